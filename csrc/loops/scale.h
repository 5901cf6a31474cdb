/* Resizing, channels last, as two passes of a filter whose taps come from tables. */
#ifndef ACL_SCALE_H
#define ACL_SCALE_H

#include "loops/sliding.h"

/* Output i reads inputs [first, first + count), with the weights at i * taps. */
typedef struct {
    int32_t first, count;
} acl_span;

/* On uint8, the weights of the first pass are multiples of 2^-14, which makes it exact. The second
 * pass uses no FMA, so every instruction set gives the same bytes. */
enum { ACL_SCALE_WEIGHT_BITS = 14 };

/* Rows of pixels are contiguous. Scratch holds vertical_taps + 1 entries of (pointer, tag), and
 * then as many rows of row_capacity floats. */
typedef struct {
    int64_t channels, src_width, dst_width, horizontal_taps, vertical_taps, row_capacity;
    acl_image_strides src, dst;
    int vertical_first;
    int clamp_between; /* Pillow's uint8 passes each saturate. */
} acl_scale_params;

typedef struct {
    const acl_scale_params *params;
    const char *src;
    char *dst;
    int64_t first_row, end_row;
    const acl_span *columns, *rows;
    const float *column_weights, *row_weights;
    char *scratch;
} acl_scale_band;

typedef void (*acl_scale_fn)(const acl_scale_band *band);

/* The window is (1, output rows, images). Tensors: source, destination, and the spans and weights
 * of the columns and of the rows. */
int acl_scale_loop(const acl_work *work);

#endif
