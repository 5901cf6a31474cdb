/* Matrix multiplication, and convolution as a matrix multiplication over row pointers. */
#ifndef ACL_GEMM_H
#define ACL_GEMM_H

#include "loops/elementwise.h"
#include "loops/sliding.h"
#include "loops/tile.h"

enum { ACL_GEMM_A, ACL_GEMM_B, ACL_GEMM_BIAS, ACL_GEMM_ADDEND, ACL_GEMM_C, ACL_GEMM_ZEROS };

/* The window is (columns, rows, batch...). Micro-kernels: the tile, a copy, and an activation or
 * NULL. Strides are in bytes, by window dimension. Scratch holds a block of b, unless b is packed
 * already, and then the row pointers. */
typedef struct {
    int64_t taps, depth, element_size, panel_width;
    int64_t a_size; /* Beside half-precision weights, a may be narrower than c. */
    /* A block of b covers whole taps, or part of the depth of one. */
    int64_t block_columns, block_taps, block_depth;
    int b_is_packed, is_one_panel;
    int widens_b; /* Then micro-kernel 1 is a cast, from packed halves into scratch. */
    int64_t a_strides[ACL_MAX_DIMS], bias_strides[ACL_MAX_DIMS];
    int64_t b_strides[ACL_MAX_DIMS]; /* X is a column or a packed panel; Y is a step of depth. */
    int64_t addend_strides[ACL_MAX_DIMS], c_strides[ACL_MAX_DIMS];
    int is_convolution; /* Then row m of c is output pixel m, counted across the images. */
    acl_slide vertical, horizontal;
    acl_image_strides image;
    float alpha, beta, low, high;
    acl_scalars activation;
} acl_gemm_params;

int acl_gemm_loop(const acl_work *work);

#endif
