/* Pooling, channels last. */
#pragma once

#include "loops/sliding.h"

/* One row of output pixels, as in depthwise.h. A sum is divided by the taps counted:
 * `counted_rows` times those along the row, with or without the padding. */
typedef struct {
    const acl_slide *horizontal;
    int64_t channels, kernel_rows, counted_rows;
    int count_padding;
    const char *src;
    int64_t src_row_stride, src_pixel_stride;
    char *dst;
    int64_t dst_pixel_stride;
    /* A planar micro-kernel takes so many such rows, these many bytes apart. */
    int64_t rows, src_step, dst_step;
} acl_pool_row;

/* The most that a side of a planar window may reach over. It is summed in one fp32 chain. */
enum { ACL_LONGEST_PLANAR_SIDE = 64 };

typedef void (*acl_pool_fn)(const acl_pool_row *row);

/* The overhang of ceil mode, beyond the padding, never counts. */
ACL_INLINE int64_t acl_counted_taps(const acl_slide *axis, acl_taps taps, bool count_padding) {
    if (!count_padding) return taps.end - taps.first;
    const int64_t room = axis->input + axis->after - taps.origin;
    return room > (axis->kernel - 1) * axis->dilation ? axis->kernel
                                                      : acl_ceil_div(room, axis->dilation);
}

/* The window is (channels, output rows, images). */
typedef struct {
    acl_slide vertical, horizontal;
    acl_image_strides src, dst;
    int count_padding, is_planar;
} acl_pool_params;

extern const acl_named_loop acl_pool_loop;
