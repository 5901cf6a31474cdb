#include "loops/block_gemm.h"

#include <math.h>

ACL_LOOP(block_gemm, (A, B, BIAS, ADDEND, DST), (TILE, ROUND, UNPACK, ACTIVATION));

/* From so many tiles of rows, parting the nibbles once beats parting them in each. */
enum { TILES_TO_WIDEN = 4 };

static const char *panel_at(const acl_work *work, int64_t column) {
    const acl_block_panel *panel = &((const acl_block_gemm_params *)work->params)->panel;
    return work->tensors[B] + column / panel->width * acl_block_panel_bytes(panel);
}

static char *result_at(const acl_work *work, int64_t row, int64_t column) {
    const acl_block_gemm_params *p = work->params;
    return work->tensors[DST] + row * p->c_stride + column * sizeof(float);
}

static acl_epilogue epilogue_at(const acl_work *work, int64_t row, int64_t column) {
    const acl_block_gemm_params *p = work->params;
    const char *bias = work->tensors[BIAS], *addend = work->tensors[ADDEND];
    const int64_t offset = column * sizeof(float);
    return (acl_epilogue){.bias = bias ? bias + offset : NULL,
                          .addend = addend ? addend + row * p->addend_stride + offset : NULL,
                          .addend_stride = p->addend_stride,
                          .alpha = 1,
                          .beta = 1,
                          .low = p->low,
                          .high = p->high};
}

static void activate(const acl_work *work, char *c, int64_t rows, int64_t columns) {
    const acl_block_gemm_params *p = work->params;
    for (int64_t row = 0; work->ukernels[ACTIVATION] && row < rows; row++, c += p->c_stride)
        ((acl_elementwise_fn)work->ukernels[ACTIVATION]->function)(columns, (const void *const *)&c,
                                                                   c, &p->activation);
}

static void run_tile(const acl_work *work, acl_block_tile *tile, int64_t row, int64_t column) {
    tile->c = result_at(work, row, column);
    tile->epilogue = epilogue_at(work, row, column);
    ((acl_block_tile_fn)work->ukernels[TILE]->function)(tile);
    activate(work, tile->c, tile->rows, tile->columns);
}

static void round_rows(const acl_work *work, const acl_block_panel *panel, int64_t first,
                       int64_t end) {
    const acl_block_gemm_params *p = work->params;
    const acl_ukernel *tile = work->ukernels[TILE];
    char *rounded = work->scratch + p->rows_offset;
    for (int64_t row = first; row < end; row += tile->tile_rows, rounded += p->tile_bytes) {
        const acl_block_rounding rounding = {panel,
                                             acl_min(tile->tile_rows, end - row),
                                             p->a_stride,
                                             tile->pairs_rows,
                                             work->tensors[A] + row * p->a_stride,
                                             rounded};
        ((acl_block_round_fn)work->ukernels[ROUND]->function)(&rounding);
    }
}

/* The rounded rows stay in L2, and each block of columns stays near while they all pass it. */
static void multiply_rounded(const acl_work *work, int64_t first_row, int64_t end_row) {
    const acl_block_gemm_params *p = work->params;
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows, end = work->window->end[ACL_X];
    const int64_t tiles = acl_ceil_div(end_row - first_row, tile_rows);
    const int64_t block_columns = tiles == 1 ? end : p->block_columns;
    const bool widens = work->ukernels[UNPACK] && tiles >= TILES_TO_WIDEN;
    const acl_block_panel panel = widens ? acl_widened_panel(p->panel) : p->panel;
    acl_block_tile tile = {.panel = &panel, .is_widened = widens, .c_stride = p->c_stride};
    tile.prefetch_step = acl_min(ACL_CACHE_LINE, acl_ceil_div(acl_block_bytes(&p->panel), tiles));
    round_rows(work, &panel, first_row, end_row);
    for (int64_t column = work->window->start[ACL_X]; column < end; column += block_columns) {
        tile.columns = acl_min(block_columns, end - column);
        const int64_t blocks = acl_ceil_div(tile.columns, panel.width) * panel.blocks;
        tile.a = work->scratch + p->rows_offset;
        tile.b = panel_at(work, column);
        tile.prefetch = tile.b + blocks * acl_block_bytes(&p->panel);
        if (widens) {
            char *widened = work->scratch + p->unpacked_offset;
            ((acl_block_unpack_fn)work->ukernels[UNPACK]->function)(&p->panel, blocks, tile.b,
                                                                    widened);
            tile.b = widened;
        }
        for (int64_t row = first_row; row < end_row; row += tile_rows) {
            tile.rows = acl_min(tile_rows, end_row - row);
            run_tile(work, &tile, row, column);
            tile.a += p->tile_bytes, tile.prefetch += blocks * tile.prefetch_step;
        }
    }
}

static void multiply_few(const acl_work *work, int64_t first_row, int64_t end_row) {
    const acl_block_gemm_params *p = work->params;
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows, end = work->window->end[ACL_X];
    const int64_t block_columns = end_row - first_row <= tile_rows ? end : p->block_columns;
    const int64_t bytes = p->panel.depth * sizeof(float);
    const int64_t stride = p->panel.blocks * p->panel.block * sizeof(float);
    char *const padded = work->scratch + p->rows_offset;
    for (int64_t row = first_row; row < end_row; row++) {
        char *copy = padded + (row - first_row) * stride;
        memcpy(copy, work->tensors[A] + row * p->a_stride, bytes);
        memset(copy + bytes, 0, stride - bytes);
    }
    acl_block_tile tile = {.panel = &p->panel, .a_stride = stride, .c_stride = p->c_stride};
    for (int64_t column = work->window->start[ACL_X]; column < end; column += block_columns) {
        tile.columns = acl_min(block_columns, end - column);
        tile.b = panel_at(work, column);
        for (int64_t row = first_row; row < end_row; row += tile_rows) {
            tile.rows = acl_min(tile_rows, end_row - row);
            tile.a = padded + (row - first_row) * stride;
            run_tile(work, &tile, row, column);
        }
    }
}

/* One pass of the fp32 tile over some blocks of some columns, which adds to what c holds. */
static void multiply_dequantized(const acl_work *work, int64_t column, int64_t columns,
                                 int64_t block, int64_t blocks) {
    const acl_block_gemm_params *p = work->params;
    const acl_block_panel *panel = &p->panel;
    const int64_t k = block * panel->block, end_row = work->window->end[ACL_Y];
    const bool is_last = block + blocks == panel->blocks;
    const char *rows[ACL_MAX_TILE_ROWS];
    char *const floats = work->scratch + p->unpacked_offset;
    acl_tile tile = {.columns = columns,
                     .taps = 1,
                     .depth = acl_min(blocks * panel->block, panel->depth - k),
                     .a = rows,
                     .b = floats,
                     .panel_stride = blocks * panel->block * panel->width * sizeof(float),
                     .c_stride = p->c_stride,
                     .prefetch = floats};
    for (int64_t x = 0; x < columns; x += panel->width)
        ((acl_block_unpack_fn)work->ukernels[UNPACK]->function)(
            panel, blocks, panel_at(work, column + x) + block * acl_block_bytes(panel),
            floats + x / panel->width * tile.panel_stride);
    for (int64_t row = work->window->start[ACL_Y]; row < end_row; row += tile.rows) {
        tile.rows = acl_next_tile_rows(end_row - row, work->ukernels[TILE]->tile_rows);
        for (int64_t i = 0; i < ACL_MAX_TILE_ROWS; i++)
            rows[i] = work->tensors[A] + (row + i) * p->a_stride + k * sizeof(float);
        tile.c = result_at(work, row, column);
        acl_epilogue *e = &tile.epilogue;
        *e = epilogue_at(work, row, column);
        if (block) e->bias = NULL, e->addend = tile.c, e->addend_stride = p->c_stride;
        if (!is_last) e->low = -INFINITY, e->high = INFINITY;
        ((acl_tile_fn)work->ukernels[TILE]->function)(&tile);
        if (is_last) activate(work, tile.c, tile.rows, columns);
    }
}

static int block_gemm_loop(const acl_work *work) {
    const acl_block_gemm_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    if (work->ukernels[ROUND]) {
        for (int64_t row = start[ACL_Y], rows; row < end[ACL_Y]; row += rows) {
            rows = acl_next_block_rows(end[ACL_Y] - row, p->block_rows,
                                       work->ukernels[TILE]->tile_rows);
            multiply_rounded(work, row, row + rows);
        }
    } else if (!work->ukernels[UNPACK]) {
        multiply_few(work, start[ACL_Y], end[ACL_Y]);
    } else {
        for (int64_t column = start[ACL_X]; column < end[ACL_X]; column += p->block_columns)
            for (int64_t block = 0; block < p->panel.blocks; block += p->pass_blocks)
                multiply_dequantized(work, column, acl_min(p->block_columns, end[ACL_X] - column),
                                     block, acl_min(p->pass_blocks, p->panel.blocks - block));
    }
    return 0;
}
