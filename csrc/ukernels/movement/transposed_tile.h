/* Transposes a tile of a matrix, in the order that its strides let the cache hold. The source is
 * contiguous down its columns, and the destination along its rows. */
#pragma once

#include "loops/copy.h"
#include "simd/transpose.h"

/* A tile has this many rows of this many bytes, and stays in L1. Most orders want a narrow one. */
enum { TILE_ROWS = 64, WIDE_TILE_BYTES = 512, NARROW_TILE_BYTES = 256 };
/* Rows a multiple of this many bytes apart share few cache sets, or only one. */
enum { FEW_SETS_STRIDE = 1024, ONE_SET_STRIDE = 4096 };
/* A matrix of up to this many bytes lies in L2, where that matters less. */
enum { SMALL_MATRIX = 256 << 10 };
/* A patch this deep uses up each line of 32-bit elements that it reads. */
enum { DEEP_PATCH = 16 };

/* ACROSS writes few lines at once, and DOWNWARDS reads few. STAGED goes downwards into a buffer. */
typedef enum { ACROSS, ACROSS_DEEPLY, DOWNWARDS, STAGED } tile_order;

ACL_INLINE tile_order best_order(int size, int64_t bytes, int64_t src_stride, int64_t dst_stride) {
    const bool src_is_crowded = src_stride % FEW_SETS_STRIDE == 0;
    const bool dst_is_crowded = dst_stride % FEW_SETS_STRIDE == 0;
    const bool is_large = bytes > SMALL_MATRIX;
    if (size == 4 && dst_stride % ONE_SET_STRIDE) {
        if (dst_is_crowded ? src_is_crowded || is_large : !src_is_crowded) return ACROSS_DEEPLY;
    } else if (dst_is_crowded && is_large) {
        return STAGED;
    }
    return src_is_crowded ? DOWNWARDS : ACROSS;
}

ACL_INLINE int patch_width(int size) { return size == 4 ? V_SQUARE : 16 / size; }
ACL_INLINE int patch_depth(int size) { return 16 / size; }

/* A patch is `patch_width` columns by `depth` rows of the destination. */
ACL_INLINE void transpose_patch(int size, int depth, const char *src, int64_t src_stride, char *dst,
                                int64_t dst_stride) {
    if (size == 4)
        v_transpose_strips(depth, src, src_stride, dst, dst_stride);
    else
        v_transpose_by_zips(size, src, src_stride, dst, dst_stride);
}

/* The last patch in each direction overlaps the one before it. */
ACL_INLINE void transpose_patches(int size, int depth, bool downwards, int64_t rows,
                                  int64_t columns, acl_grid src, acl_grid dst) {
    const int width = patch_width(size);
    const int64_t src_stride = src.column_stride, dst_stride = dst.row_stride;
    const int64_t outer = downwards ? columns : rows, inner = downwards ? rows : columns;
    const int outer_step = downwards ? width : depth, inner_step = downwards ? depth : width;
    const int64_t src_step = downwards ? size : src_stride,
                  dst_step = downwards ? dst_stride : size;
    for (int64_t i = 0; i < outer; i += outer_step) {
        const int64_t line = acl_min(i, outer - outer_step);
        const char *from = src.data + line * (downwards ? src_stride : size);
        char *to = dst.data + line * (downwards ? size : dst_stride);
        for (int64_t left = inner - inner_step;;) {
            transpose_patch(size, depth, from, src_stride, to, dst_stride);
            if (!left) break;
            const int64_t step = acl_min(left, inner_step);
            left -= step, from += step * src_step, to += step * dst_step;
        }
    }
}

/* The tile holds at least one patch. */
ACL_INLINE void transpose_tile(int size, tile_order order, int64_t rows, int64_t columns,
                               acl_grid src, acl_grid dst) {
    if (order >= DOWNWARDS)
        transpose_patches(size, patch_depth(size), true, rows, columns, src, dst);
    else if (size == 4 && order == ACROSS_DEEPLY && rows >= DEEP_PATCH)
        transpose_patches(size, DEEP_PATCH, false, rows, columns, src, dst);
    else
        transpose_patches(size, patch_depth(size), false, rows, columns, src, dst);
}
