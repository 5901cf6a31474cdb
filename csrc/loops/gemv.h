/* Products of a few rows, or of narrow or shallow matrices, with a matrix that is read in place.
 * Packing it would cost more than the product does. */
#pragma once

#include "core/loop.h"

/* Strides are in floats. The rows of a are contiguous, and so is one direction of b: the one that
 * names the micro-kernel. b_stride is along the other. For small_gemm, the rows of b and of c are.
 */
typedef struct {
    int64_t rows, columns, depth;
    const float *a, *b;
    float *c;
    int64_t a_stride, b_stride, c_row_stride, c_column_stride;
} acl_gemv;

typedef void (*acl_gemv_fn)(const acl_gemv *product);

/* The window is (columns, rows, batch...). Strides are in bytes, by window dimension. */
typedef struct {
    int64_t depth, b_stride;
    int64_t a_strides[ACL_MAX_DIMS], b_strides[ACL_MAX_DIMS], c_strides[ACL_MAX_DIMS];
} acl_gemv_params;

extern const acl_named_loop acl_gemv_loop;
