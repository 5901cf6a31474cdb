/* Products of fp32 rows with the panels of loops/block_panel.h. */
#pragma once

#include "loops/block_panel.h"
#include "loops/elementwise.h"
#include "loops/tile.h"

/* How far ahead a kernel that reads each weight once fetches them, in bytes. Measured on Zen 4. */
enum { ACL_BLOCK_LOOKAHEAD = 2048 };

/* The usual size of a block has too few runs for a loop, so the kernels spell them out. */
enum { ACL_SHORT_BLOCK = 2 * ACL_RUN };

/* Rows that are rounded to int8, in the order that a tile reads them. For each block come the
 * terms of every row, and then its runs, each with 16 bytes of every row. A tile that pairs rows
 * has each two interleaved by 8 bytes, and an odd one twice. For 4-bit weights, the values that
 * meet a chunk's low nibbles come before those that meet its high ones.
 *
 * The terms are where the integer sum starts, the block's scale, and, only for weights with zero
 * points, the sum of the values as a float. */
enum { ACL_TERM_START, ACL_TERM_SCALE, ACL_TERM_SUM };

#if defined(__aarch64__)
/* Broadcasts and conversions would take multiplies' slots. So each term fills 16 bytes, and sums
 * start from the bits of 1.5 * 2^23, which makes them floats already. No sum reaches 2^22. */
enum { ACL_TERM_BYTES = 16, ACL_SUM_ORIGIN = 0x4b400000 };
#else
enum { ACL_TERM_BYTES = 4, ACL_SUM_ORIGIN = 0 };
#endif
enum { ACL_SUMS_ARE_FLOATS = ACL_SUM_ORIGIN != 0 };

/* For many rows, 4-bit panels are widened. Each chunk becomes one of its low nibbles and one of its
 * high ones, and the header fp32 in the lanes of a tile's sums. Arm's tiles take signed weights, so
 * there whole zero points go into the values. This is the panel as the tile then sees it. */
ACL_INLINE acl_block_panel acl_widened_panel(acl_block_panel p) {
    if (ACL_SUMS_ARE_FLOATS && p.has_whole_zero_points) p.zero_point_size = 0;
    return p;
}

/* Whether a widened panel holds, after its scales, their products with minus the origin. Those are
 * exact for scales that came from fp16. */
ACL_INLINE bool acl_folds_origin(const acl_block_panel *p) {
    return ACL_SUMS_ARE_FLOATS && p->scale_size == sizeof(fp16) && !p->zero_point_size;
}

/* A unit is a row, or a pair of them. */
ACL_INLINE int64_t acl_unit_term_bytes(bool has_zero_points) {
    return (has_zero_points ? 3 : 2) * ACL_TERM_BYTES;
}

typedef struct {
    const acl_block_panel *panel;
    int64_t rows, stride;
    bool pairs_rows;
    const char *source;
    char *rounded;
} acl_block_rounding;

typedef void (*acl_block_round_fn)(const acl_block_rounding *rounding);

/* Up to tile_rows rows of c, across any number of panels: clamp(a b + bias + addend).
 * For `block_gemm` the rows of a are rounded. For `block_gemv` they are floats, `a_stride` bytes
 * apart, and zeros fill their last block. */
typedef struct {
    const acl_block_panel *panel;
    bool is_widened; /* Then the tile also fetches from `prefetch`, which moves on with each block.
                      */
    int64_t rows, columns;
    const char *a, *b, *prefetch;
    char *c;
    int64_t a_stride, c_stride, prefetch_step;
    acl_epilogue epilogue;
} acl_block_tile;

typedef void (*acl_block_tile_fn)(const acl_block_tile *tile);

/* So many blocks: `block_widen` widens them, and `block_dequantize` makes part of a panel of
 * loops/tile.h. */
typedef void (*acl_block_unpack_fn)(const acl_block_panel *panel, int64_t blocks,
                                    const char *packed, char *unpacked);

/* The window is (columns, rows). Strides are in bytes. The micro-kernels tell the algorithm:
 *
 *   round, tile, unpack   on rounded rows; for many of them, 4-bit panels are widened first
 *   tile                  on a few rows of floats
 *   tile, unpack          the fp32 tile, on `pass_blocks` blocks at a time of dequantized panels */
typedef struct {
    acl_block_panel panel;
    int64_t a_stride, addend_stride, c_stride;
    int64_t block_rows, block_columns, pass_blocks;
    int64_t tile_bytes; /* Of a whole tile's rounded rows. */
    float low, high;
    acl_scalars activation;
    int64_t unpacked_offset, rows_offset;
} acl_block_gemm_params;

extern const acl_named_loop acl_block_gemm_loop;
