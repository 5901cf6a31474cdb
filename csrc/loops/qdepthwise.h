/* Depthwise convolution of 8-bit images, channels last.
 *
 * It multiplies in fp32, where sums of up to ACL_EXACT_TAPS products of bytes are exact, and FMA is
 * as fast as a widening multiply. Each input row is converted once, with its padding, into a ring
 * in scratch. A pixel there, like a tap of the weights, is a block of four vectors of channels.
 *
 * CPUs with a dot product need no ring for the usual kernels, if the weights fit in int8. They read
 * the image in place, and one instruction sums a column of ACL_STACKED_ROWS taps. */
#pragma once

#include "loops/qoutput.h"
#include "loops/sliding.h"

enum { ACL_EXACT_TAPS = 258, ACL_BLOCK_VECTORS = 4, ACL_BLOCK_OUTPUTS = 7 };
/* A dot product takes at least ACL_STACKED_CHANNELS, in kernels whose (width, stride) is listed. */
enum { ACL_STACKED_ROWS = 3, ACL_STACKED_CHANNELS = 16 };
#define ACL_DEPTHWISE_SHAPES(F) F(3, 1) F(3, 2) F(5, 1) F(5, 2)

/* One row of outputs for one block of channels. */
typedef struct {
    const acl_slide *horizontal;
    int64_t channels, kernel_rows;
    /* Rows that are new to the ring, which the micro-kernel converts first. Without a ring, the
     * sources are the kernel's rows, with NULL for padding. */
    int64_t new_rows;
    const char *const *sources, *any_source;
    float *const *targets;
    int64_t src_pixel_stride;
    int is_signed, zero_point;
    const float *const *rows; /* From the left edge of the padding. */
    const void *weights;
    int64_t all_channels, block;
    const int32_t *offsets;
    int32_t *sums; /* [output][block], in whole runs of ACL_BLOCK_OUTPUTS. */
    /* If there is one, the row's bytes go to `dst`, with `all_channels` in a pixel. It needs
     * a square kernel and no ring, and its plain form a signed image. */
    const acl_qfinish *finish;
    char *dst;
} acl_qdepthwise_row;

typedef void (*acl_qdepthwise_fn)(const acl_qdepthwise_row *row);

/* The window is (channels, output rows, images). The weights, less their zero points, are
 * [block][tap][channel] of fp32. The ring's first row holds zeros. With no `ring_pixels` they are
 * [stack of rows][kernel column][channel][4] of int8, filled out with zeros, and the window has all
 * the channels. */
typedef struct {
    acl_slide vertical, horizontal;
    acl_image_strides src, dst;
    acl_qoutput output;
    int is_signed, zero_point;
    int64_t channels, block, ring_pixels, block_rows;
    int64_t ring_offset, sums_offset, columns_offset;
} acl_qdepthwise_params;

extern const acl_named_loop acl_qdepthwise_loop;
