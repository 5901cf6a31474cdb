/* Exact products of 8-bit matrices, and convolution as such a product.
 *
 * A block of rows of a is first gathered into scratch in the form that the tile multiplies, which
 * settles padding, signedness and ragged depths in one place. The tile then has the contract of
 * loops/tile.h with one tap, a depth that is a multiple of its step, int32 for the bias and for c,
 * and no other epilogue. It may write whole panels, and may read 16 bytes past a row or a panel.
 *
 * Arm's vector tiles may be given a `finish`, if the columns are whole pairs of vectors. Then c is
 * the bytes of the result. Those on a dot product read nothing past a row. */
#pragma once

#include "loops/qoutput.h"
#include "loops/sliding.h"
#include "loops/tile.h"

/* The tiles that take bytes want them signed on Arm, and unsigned on x86. */
#if defined(__aarch64__)
enum { ACL_STAGED_FLIP = 0x80 };
#else
enum { ACL_STAGED_FLIP = 0 };
#endif

/* A row of a matrix is a window of one pixel. The zero point is in the unsigned range. */
typedef struct {
    int64_t depth; /* Of one tap. */
    acl_slide vertical, horizontal;
    acl_image_strides image;
    int flip, zero_point;
    int left_size; /* 2: int16 less the zero point. 1: bytes, with the zero point left in. */
    int64_t staged_stride;
} acl_qrows;

/* Gathers `count` rows from `first`. It may write ACL_CACHE_LINE bytes past the last. */
typedef void (*acl_qgather_fn)(const acl_qrows *rows, const char *images, int64_t first,
                               int64_t count, char *staged);

/* A packed panel is [depth / step][width][step] of int8, then as int32 each column's sum, and then
 * each column's zero point. Unsigned weights are stored 128 lower, as are their zero points. */
typedef struct {
    int64_t depth, step, width;
} acl_qpanel;

/* The window is (columns, rows, batch...). Strides are in bytes, by window dimension. */
typedef struct {
    acl_qrows rows;
    /* How the rows of a slide along each line of what `rows` gathers. If that is single columns of
     * the windows, neighbouring rows overlap and share them; otherwise the kernel here is 1. */
    acl_slide overlap;
    acl_qpanel panel;
    acl_qoutput output;
    int b_has_zero_points, pairs_rows;
    int is_dynamic; /* The zero point begins an acl_qchoice, whose scale joins the multipliers. */
    int64_t block_rows, block_columns, c_size;
    int64_t a_strides[ACL_MAX_DIMS], b_strides[ACL_MAX_DIMS], column_strides[ACL_MAX_DIMS];
    int64_t addend_strides[ACL_MAX_DIMS], c_strides[ACL_MAX_DIMS];
    int64_t sums_offset, pairs_offset, staged_offset, columns_offset, row_sums_offset,
        pointers_offset, transposed_offset;
} acl_qgemm_params;

extern const acl_named_loop acl_qgemm_loop;
