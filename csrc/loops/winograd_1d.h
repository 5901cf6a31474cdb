/* Convolution along rows by Winograd's algorithm, for filters of any length and dilation.
 *
 * A tile is four outputs, a dilation apart. The filter is cut into groups of four taps, and
 * F(4, 4) interpolates each at three pairs of points and at infinity. The inputs of a tile's next
 * group are those of a later tile, so every input is transformed once, and the groups are the taps
 * of one GEMM for each position. Infinity sees only a group's last tap, so a short group has no
 * product there. A single tap that would be left over leads the first group, and adds the point 0.
 * Filters of 3, 5, 7 and 11 taps so take 6, 8, 13 and 20 products for four outputs. */
#pragma once

#include "loops/winograd.h"

enum { ACL_WINOGRAD_1D_OUTPUTS = 4, ACL_WINOGRAD_1D_GROUPS = 8, ACL_WINOGRAD_1D_BLOCK = 96 };

/* The positions are +-1/2, +-1 and +-2, and then as far as `side` goes, infinity and 0. The
 * micro-kernels take an acl_winograd_tile of `side` input pixels, or of four output pixels. */
enum { ACL_AT_INFINITY = 6, ACL_AT_ZERO, ACL_WINOGRAD_1D_SIDE };

/* The window is (output channels, tiles of all rows). Neighbouring tiles take turns among the
 * phases of the dilation. The weights are packed as [panel][position][group][channel][panel width].
 * Strides of planes and of their rows are in floats. */
typedef struct {
    int side, is_one_panel;
    int64_t groups[ACL_WINOGRAD_1D_SIDE]; /* That have a product at each position. */
    acl_slide vertical, horizontal;
    acl_image_strides src, addend, dst;
    int64_t row_tiles, channels, panel_width, panel_stride, block_tiles, block_columns;
    int64_t input_row_stride, input_plane_stride, sum_plane_stride;
    float low, high;
    acl_scalars activation;
    int64_t inputs_offset, sums_offset;
} acl_winograd_1d_params;

extern const acl_named_loop acl_winograd_1d_loop;
