/* Max pooling that also tells where each maximum is. */
#pragma once

#include "loops/sliding.h"

enum { ACL_POOLED_AXES = 3 };

/* The window is (output rows, output planes, images). The tensors are contiguous, and (images,
 * planes, rows, pixels, channels). An index is the sum of each coordinate times its step, and a
 * pixel's part of it is below 2^31. Of equals the first wins, and of NaNs the last. A window that
 * holds no pixel gives -infinity at -1. */
typedef struct {
    acl_slide slides[ACL_POOLED_AXES];
    int64_t steps[ACL_POOLED_AXES];
    int64_t channels, image_step, channel_step;
} acl_argmax_pool_params;

/* One row of results, from the whole of one image. */
typedef void (*acl_argmax_pool_fn)(const acl_argmax_pool_params *params, int64_t image,
                                   int64_t plane, int64_t row, const float *src, float *values,
                                   int64_t *indices);

extern const acl_named_loop acl_argmax_pool_loop;
