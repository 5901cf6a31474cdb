/* Depthwise convolution of 8-bit images, channels last.
 *
 * It multiplies in fp32, where sums of up to ACL_EXACT_TAPS products of bytes are exact, and FMA is
 * as fast as a widening multiply. Each input row is converted once, with its padding, into a ring
 * in scratch. A pixel there, like a tap of the weights, is a block of four vectors of channels. */
#pragma once

#include "loops/qoutput.h"
#include "loops/sliding.h"

enum { ACL_EXACT_TAPS = 258, ACL_BLOCK_VECTORS = 4, ACL_BLOCK_OUTPUTS = 7 };

/* One row of outputs for one block of channels. */
typedef struct {
    const acl_slide *horizontal;
    int64_t channels, kernel_rows;
    /* Rows that are new to the ring, which the micro-kernel converts first. */
    int64_t new_rows;
    const char *const *sources;
    float *const *targets;
    int64_t src_pixel_stride;
    int is_signed, zero_point;
    const float *const *rows; /* From the left edge of the padding. */
    const float *weights;     /* [kernel row][kernel column][block] */
    const int32_t *offsets;
    int32_t *sums; /* [output][block], in whole runs of ACL_BLOCK_OUTPUTS. */
} acl_qdepthwise_row;

typedef void (*acl_qdepthwise_fn)(const acl_qdepthwise_row *row);

/* The window is (channels, output rows, images). The weights, less their zero points, are
 * [block][tap][channel] of fp32. The ring's first row holds zeros. */
typedef struct {
    acl_slide vertical, horizontal;
    acl_image_strides src, dst;
    acl_qoutput output;
    int is_signed, zero_point;
    int64_t block, ring_pixels, block_rows;
    int64_t ring_offset, sums_offset, columns_offset;
} acl_qdepthwise_params;

extern const acl_named_loop acl_qdepthwise_loop;
