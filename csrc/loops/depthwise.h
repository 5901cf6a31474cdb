/* Depthwise convolution, channels last. */
#pragma once

#include "loops/elementwise.h"
#include "loops/sliding.h"

/* One row of output pixels. Rows of the kernel that fall in the padding are already left out.
 * Channels are contiguous; strides are in bytes. */
typedef struct {
    const acl_slide *horizontal;
    int64_t channels, kernel_rows;
    const char *src; /* Pixel 0 of the first row that the kernel covers. */
    int64_t src_row_stride, src_pixel_stride;
    const char *weights; /* [kernel row][kernel column][channel] */
    int64_t weight_stride;
    const char *bias; /* Or NULL. */
    char *dst;
    int64_t dst_pixel_stride;
    float low, high;
    /* For a micro-kernel whose tile_rows is 2. If not 0, the next row of outputs is wanted too,
     * this far on. Its kernel lies one row of the kernel lower, and clear of the padding as this
     * one's is. */
    int64_t next_dst_row;
} acl_depthwise_row;

typedef void (*acl_depthwise_fn)(const acl_depthwise_row *row);

/* The window is (channels, output rows, images). */
typedef struct {
    acl_slide vertical, horizontal;
    acl_image_strides src, dst;
    int64_t weight_stride;
    float low, high;
    acl_scalars activation;
} acl_depthwise_params;

extern const acl_named_loop acl_depthwise_loop;
