/* The contract of every GEMM tile. Convolution uses the same tiles, through row pointers. */
#pragma once

#include "core/ukernel.h"

/* Only the loops of gemm.h and qgemm.h take the tall tiles that run in streaming mode. */
enum { ACL_MAX_TILE_ROWS = 8, ACL_MAX_STREAMING_ROWS = 32 };

/* A tile is wide if one step of its panels has this many bytes. */
enum { ACL_WIDE_STEP = 4 * ACL_CACHE_LINE };

/* c = clamp(alpha * (a b + bias) + beta * addend). The addend may be c itself. */
typedef struct {
    const void *bias;   /* One for each column, or NULL. */
    const void *addend; /* NULL for none, in which case c is never read. */
    int64_t addend_stride;
    float alpha, beta, low, high;
} acl_epilogue;

/* Up to tile_rows rows of c, across any number of panels. Strides are in bytes.
 *
 * The sum runs over `taps` runs of `depth` elements. Row r of tap t starts at
 * a[t * tile_rows + r], so padding is a pointer to zeros and the tile has no border logic.
 * b is packed as [panel][tap][depth][panel width], and the last panel is filled out. */
typedef struct {
    int64_t rows, columns, taps, depth;
    /* Whether the whole product has just this panel. Otherwise it must be summed in the same order
     * as the rest, so that equal columns of b give equal results. */
    bool is_one_panel;
    const char *const *a;
    const char *b;
    int64_t panel_stride;
    char *c;
    int64_t c_stride;
    /* Moves by prefetch_step for every four steps of depth, fetching the next block of b. A wide
     * tile also fetches within a step of a few lines. */
    const char *prefetch;
    int64_t prefetch_step;
    acl_epilogue epilogue;
    /* Only for fp32 on vectors, and a whole tile: so many more follow it in c and the addend. Each
     * has the pointers of the one before, plus a_advance. */
    int64_t further_tiles, a_advance;
    /* A streaming tile takes panels of any multiple of 16 columns, and needs room for its rows. */
    int64_t panel_width;
    char *transposed;
    const struct acl_qfinish *finish; /* See qgemm.h. */
} acl_tile;

typedef void (*acl_tile_fn)(const acl_tile *tile);

/* Where part of a tile's c and addend lie, both of fp32. */
typedef struct {
    char *c;
    const char *addend;
    int64_t c_stride, addend_stride;
} acl_results;

ACL_INLINE acl_results acl_results_at(const acl_tile *t, int64_t row, int64_t column) {
    const int64_t offset = column * sizeof(float), addend_stride = t->epilogue.addend_stride;
    const char *addend = t->epilogue.addend;
    return (acl_results){t->c + row * t->c_stride + offset,
                         addend ? addend + row * addend_stride + offset : NULL, t->c_stride,
                         addend_stride};
}

/* So that the row has arrived when its sums are done. */
ACL_INLINE void acl_fetch_results(const acl_results *r, int64_t row, int lines) {
    for (int i = 0; i < lines; i++)
        __builtin_prefetch(r->c + row * r->c_stride + i * ACL_CACHE_LINE);
    for (int i = 0; r->addend && r->addend != r->c && i < lines; i++)
        __builtin_prefetch(r->addend + row * r->addend_stride + i * ACL_CACHE_LINE);
}

/* Two tiles of medium height run faster than a full one and a sliver. */
ACL_INLINE int64_t acl_next_tile_rows(int64_t left, int64_t tile_rows) {
    return left >= 2 * tile_rows ? tile_rows : left > tile_rows ? (left + 1) / 2 : left;
}

/* Blocks are of even height, since each must fetch all of b. */
ACL_INLINE int64_t acl_next_block_rows(int64_t left, int64_t block_rows, int64_t tile_rows) {
    const int64_t blocks = acl_ceil_div(left, block_rows);
    return acl_min(left, acl_ceil_div(left, blocks * tile_rows) * tile_rows);
}
