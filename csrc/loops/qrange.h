/* The range of each of a fixed number of parts of a tensor, so that threads can share the search.
 */
#pragma once

#include "core/loop.h"

enum { ACL_RANGE_PARTS = 32 };

/* It includes zero. A NaN among the values shows in `high`. */
typedef struct {
    float low, high;
} acl_range;

typedef acl_range (*acl_range_fn)(int64_t count, const float *values);

/* The window is the parts, each of `part` elements while they last. */
typedef struct {
    int64_t count, part;
} acl_qrange_params;

extern const acl_named_loop acl_qrange_loop;
