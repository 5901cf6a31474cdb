/* Convolution with vectors along the pixels, for groups whose filters would not fill a vector.
 *
 * A block of the image is staged as padded planes, one for each channel and phase of the stride.
 * With its rows end to end, each tap is then a fixed distance from its output. */
#pragma once

#include "loops/elementwise.h"
#include "loops/sliding.h"

/* sums[f][i] = clamp(bias[f] + the sum over k of weights[f][k] * planes[offsets[k] + i]), for up to
 * tile_rows filters. `length` is a multiple of the tile's vectors. */
typedef struct {
    int64_t filters, steps, length, sums_pitch;
    const float *planes, *weights;
    const float *bias; /* Or NULL. */
    const int64_t *offsets;
    float *sums;
    float low, high;
    /* For `stacked_conv`, which takes one filter: the results that matter are `rows` of `columns`,
     * `pitch` apart. It may write the rest of each row's last vector. */
    int64_t rows, columns, pitch, kernel_columns;
    const acl_slide *vertical;
} acl_planar_tile;

/* `stacked_conv` is fastest on multiples of so many rows. */
enum { ACL_PLANAR_STACK = 8 };

typedef void (*acl_planar_tile_fn)(const acl_planar_tile *tile);

/* The window is (output columns, output rows, groups, images). Both images may have any strides,
 * and the weights are [group][filter][channel][kernel row][kernel column]. */
typedef struct {
    acl_slide vertical, horizontal;
    acl_image_strides src, dst;
    int64_t depth, filters; /* Of a group. */
    int64_t block_columns, block_rows, block_groups, tile_width;
    float low, high;
    acl_scalars activation;
    int64_t planes_offset, sums_offset, offsets_offset;
} acl_planar_conv_params;

extern const acl_named_loop acl_planar_conv_loop;
