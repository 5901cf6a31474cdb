/* 3x3 convolution by Winograd's F(m x m, 3 x 3), for m of 2 or 4.
 *
 * A block of tiles is transformed, multiplied and transformed back while it stays in cache. Each of
 * the (m + 2)^2 positions of a transformed tile is a GEMM over the channels, on the usual tile. */
#ifndef ACL_WINOGRAD_H
#define ACL_WINOGRAD_H

#include "loops/elementwise.h"
#include "loops/sliding.h"

enum { ACL_WINOGRAD_LARGEST_SIDE = 6 };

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

/* The window is (output channels, tiles across the images). Tensors: source, weights packed as
 * [position][panel][channel][panel width], bias, addend, destination, zeros. Micro-kernels: the
 * input transform, the GEMM tile, the output transform, and an activation or NULL. Scratch holds
 * the planes of the inputs, and then those of the sums. Strides of planes and of their rows are in
 * floats. */
typedef struct {
    int side;
    acl_slide vertical, horizontal;
    acl_image_strides src, addend, dst;
    int64_t channels, panel_width, panels, block_tiles, block_columns;
    int64_t input_row_stride, input_plane_stride, sum_plane_stride;
    float low, high;
    acl_scalars activation;
} acl_winograd_params;

int acl_winograd_loop(const acl_work *work);

#endif
