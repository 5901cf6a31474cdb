/* 3x3 convolution by Winograd's F(m x m, 3 x 3), for m of 2 or 4.
 *
 * A block of tiles is transformed, multiplied and transformed back while it stays in cache. Each of
 * the (m + 2)^2 positions of a transformed tile is a GEMM over the channels, on the usual tile. */
#pragma once

#include "loops/elementwise.h"
#include "loops/sliding.h"

enum { ACL_WINOGRAD_LARGEST_SIDE = 6 };

/* F(4, 3) interpolates at 0, +-NEAR, +-FAR and infinity. These points give about a third of the
 * error of the usual 1 and 2, and their powers are exact. */
#define ACL_WINOGRAD_NEAR 0.625f
#define ACL_WINOGRAD_FAR 1.5f

/* One tile. Position i of its transform is at planes + i * plane_stride floats, and has room for
 * whole vectors. */
typedef struct {
    int side; /* m + 2 */
    int64_t channels, plane_stride;
    float *planes;
    /* [side][side] input pixels, or [m][m] output pixels, of which those past the image are NULL.
     */
    float *const *pixels;
    const float *const *addends; /* As the output pixels; or NULL. */
    const float *bias;           /* Or NULL. */
    float low, high;
} acl_winograd_tile;

typedef void (*acl_winograd_fn)(const acl_winograd_tile *tile);

/* The window is (output channels, tiles across the images). The weights are packed as
 * [position][panel][channel][panel width]. Strides of planes and of their rows are in floats. */
typedef struct {
    int side;
    acl_slide vertical, horizontal;
    acl_image_strides src, addend, dst;
    int64_t channels, panel_width, panels, block_tiles, block_columns;
    int64_t input_row_stride, input_plane_stride, sum_plane_stride;
    float low, high;
    acl_scalars activation;
    int64_t inputs_offset, sums_offset;
} acl_winograd_params;

extern const acl_named_loop acl_winograd_loop;
