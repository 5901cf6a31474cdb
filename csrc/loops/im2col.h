/* One row of the destination for each position of a sliding window. */
#pragma once

#include "loops/sliding.h"

/* The window is (1, positions, images). */
typedef struct {
    acl_slide vertical, horizontal;
    int64_t channels;
    acl_image_strides src;
    acl_image_strides patch; /* Its `image` is the stride between positions. */
    int64_t dst_image_stride;
    int channels_last;
} acl_im2col_params;

extern const acl_named_loop acl_im2col_loop;
