/* Moves weights into the panels of loops/block_panel.h, and columns out of them. */
#pragma once

#include "loops/block_panel.h"

/* Numbers of 2, 4 or 8 bits that lie end to end, the lowest bits first; or with 32 bits, floats.
 * The steps count numbers. With no bits there are none. */
typedef struct {
    int64_t bits, column_step, depth_step;
} acl_block_source;

/* The window is the source's columns, which become the panels' from `first_column` on.
 * An integer is stored as (itself ^ sign) + lift. The depth of the scales and zero points counts
 * the source's blocks, each of which may be several of the panel's. */
typedef struct {
    acl_block_panel panel;
    acl_block_source values, scales, zero_points;
    int64_t first_column, source_block, sign, lift;
} acl_block_pack_params;

typedef struct {
    int64_t start, end; /* Columns of the source, all in one panel. */
    const u8 *values, *scales, *zero_points;
    u8 *packed;
} acl_block_packing;

/* False if fp16 cannot hold a scale or a zero point. */
typedef bool (*acl_block_pack_fn)(const acl_block_pack_params *p, const acl_block_packing *packing);

/* The window is the indices, which are int64. Each gives a row of fp32, or of zeros if it is out of
 * range. */
typedef struct {
    acl_block_panel panel;
    int64_t columns;
} acl_block_gather_params;

typedef void (*acl_block_column_fn)(const acl_block_panel *p, const u8 *panel, int64_t column,
                                    float *dst);

extern const acl_named_loop acl_block_pack_loop, acl_block_gather_loop;
