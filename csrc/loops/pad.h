/* Padding, as np.pad does it. */
#pragma once

#include "core/loop.h"

enum { ACL_PAD_CONSTANT, ACL_PAD_EDGE, ACL_PAD_REFLECT, ACL_PAD_SYMMETRIC, ACL_PAD_WRAP };

/* The window is the destination's. Any dimension may be padded. The constants are
 * [dimension][before, after]. */
typedef struct {
    int mode;
    int64_t element_size;
    int64_t src_shape[ACL_MAX_DIMS], before[ACL_MAX_DIMS];
    int64_t src_strides[ACL_MAX_DIMS], dst_strides[ACL_MAX_DIMS];
} acl_pad_params;

extern const acl_named_loop acl_pad_loop;
