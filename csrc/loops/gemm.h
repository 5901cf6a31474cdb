/* Matrix multiplication, and convolution as a matrix multiplication over row pointers. */
#pragma once

#include "loops/elementwise.h"
#include "loops/sliding.h"
#include "loops/tile.h"

/* The window is (columns, rows, batch...). Strides are in bytes, by window dimension. Scratch holds
 * a block of b, unless b is packed already, a streaming tile's rows, and the row pointers. */
typedef struct {
    int64_t taps, depth, element_size, panel_width;
    int64_t a_size; /* Beside half-precision weights, a may be narrower than c. */
    /* A block of b covers whole taps, or part of the depth of one. */
    int64_t block_columns, block_taps, block_depth;
    int64_t tiles_at_once; /* The most for one call of the micro-kernel. */
    int b_is_packed, is_one_panel;
    int widens_b; /* Then PACK is a cast, from packed halves into scratch. */
    int64_t a_strides[ACL_MAX_DIMS], bias_strides[ACL_MAX_DIMS];
    int64_t b_strides[ACL_MAX_DIMS]; /* X is a column or a packed panel; Y is a step of depth. */
    int64_t addend_strides[ACL_MAX_DIMS], c_strides[ACL_MAX_DIMS];
    int is_convolution; /* Then row m of c is output pixel m, counted across the images. */
    acl_slide vertical, horizontal;
    acl_image_strides image;
    float alpha, beta, low, high;
    acl_scalars activation;
    int64_t block_offset, transposed_offset, pointers_offset;
} acl_gemm_params;

extern const acl_named_loop acl_gemm_loop;
