/* Conversion between formats of 8-bit pixels. */
#pragma once

#include "core/types.h"
#include "loops/sliding.h"

/* Sums have this many bits after the point. */
enum { ACL_COLOR_BITS = 5 };

/* The first four are also the bytes of a pixel; ACL_YUYV has two that share their chroma. The last
 * two have rows of luma, and then the chroma of each square of four: in pairs, or as two planes
 * whose rows lie two to a row of the frame. */
enum { ACL_GRAY = 1, ACL_YUYV, ACL_TRIPLES, ACL_QUADS, ACL_CHROMA_PAIRS, ACL_CHROMA_PLANES };

/* A term is (byte - 128) * factor / 256, rounded down, and factors are even.
 * Grey is `bias` and a term for each of three channels, with the first three factors.
 * From YUV, each channel is `bias` and a term of luma with factor 0. With the chroma in the order
 * in which it is stored, the first channel adds the first with factor 1, green both with 2 and 3,
 * and the third channel the second with 4. */
typedef struct {
    int packing, channels; /* Of the source, and of the result. */
    int swaps;             /* The first and the third channel change places. */
    int black;             /* Lower luma counts as this. */
    int bias, factors[5];
} acl_color;

/* A row, and for the last two packings its chroma. A row of YUV has an even width. */
typedef void (*acl_color_fn)(const acl_color *color, const u8 *const src[3], u8 *dst,
                             int64_t width);

/* A region of frames with contiguous rows. In YUV its `left` and `width` are even. */
typedef struct {
    acl_color color;
    int64_t frame_height, frame_width, top, left, width;
    int64_t image_stride, row_stride;
} acl_frames;

ACL_INLINE int64_t acl_bytes_in_row(int packing, int64_t pixels) {
    return packing <= ACL_QUADS ? packing * pixels : pixels;
}

/* Converts a row of the region. */
void acl_convert_row(const acl_frames *frames, const acl_ukernel *ukernel, const char *src,
                     int64_t image, int64_t row, char *dst);

/* The window is (1, rows, images). */
typedef struct {
    acl_frames frames;
    acl_image_strides dst;
} acl_color_params;

extern const acl_named_loop acl_color_loop;
