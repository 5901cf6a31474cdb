#include "loops/qwinograd.h"

ACL_LOOP(qwinograd, (SRC, WEIGHTS, BIAS, MULTIPLIERS, DST),
         (TILE, GATHER, TRANSFORM_TILES, TRANSFORM_SUMS, REQUANTIZE, ACTIVATION));

typedef struct {
    int64_t first_tile, tiles, column, columns, padded_columns;
    int32_t *sums, *pixels;
    char *staged;
} block;

static void multiply(const acl_work *work, const block *b) {
    static const int32_t no_bias[ACL_SPARE_COLUMNS];
    const acl_qwinograd_params *p = work->params;
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows,
                  row_bytes = p->rows.depth * sizeof(s16);
    const int64_t position_bytes = row_bytes * p->panel_width;
    const char *pointers[ACL_MAX_TILE_ROWS];
    acl_tile tile = {
        .columns = b->columns,
        .taps = 1,
        .depth = p->rows.depth,
        .a = pointers,
        .b = work->tensors[WEIGHTS] + b->column * ACL_POSITIONS * row_bytes,
        .panel_stride = ACL_POSITIONS * position_bytes,
        .c_stride = b->padded_columns * sizeof(s32),
        .prefetch_step = ACL_CACHE_LINE,
        .epilogue = {.bias = no_bias},
    };
    for (int position = 0; position < ACL_POSITIONS; position++, tile.b += position_bytes) {
        tile.c = (char *)b->sums + position * p->block_rows * tile.c_stride;
        tile.prefetch = tile.b + position_bytes;
        for (int64_t row = 0; row < b->tiles; row += tile.rows) {
            tile.rows = acl_next_tile_rows(b->tiles - row, tile_rows);
            for (int64_t i = 0; i < tile.rows; i++)
                pointers[i] = b->staged + (row + i) * p->rows.staged_stride + position * row_bytes;
            ((acl_tile_fn)work->ukernels[TILE]->function)(&tile);
            tile.c += tile.rows * tile.c_stride;
            tile.prefetch += row_bytes / 16 * ACL_CACHE_LINE;
        }
    }
}

/* Neighbouring tiles make runs of pixels. The last row and column of tiles may overhang. */
static void store(const acl_work *work, const block *b, const acl_qcolumns *columns) {
    const acl_qwinograd_params *p = work->params;
    const int64_t across = p->rows.horizontal.output, down = p->rows.vertical.output;
    const int64_t first = b->column - work->window->start[ACL_X];
    ((acl_transform_sums_fn)work->ukernels[TRANSFORM_SUMS]->function)(
        b->sums, b->pixels, columns->offsets + first, b->tiles, p->block_rows, b->padded_columns);
    acl_qblock run = {.stage = &p->output,
                      .columns = b->columns,
                      .sums_stride = b->padded_columns * sizeof(s32),
                      .dst_stride = p->dst.pixel};
    int64_t line = b->first_tile / across, x = b->first_tile % across;
    for (int64_t done = 0, count; done < b->tiles; done += count, line++, x = 0) {
        count = acl_min(across - x, b->tiles - done);
        const int64_t top = line % down * 2;
        run.rows = acl_min(2 * count, p->width - 2 * x);
        for (int64_t dy = 0; dy < 2 && top + dy < p->height; dy++) {
            run.sums = (char *)b->pixels + (dy * p->block_rows + done) * 2 * run.sums_stride;
            run.dst = work->tensors[DST] + line / down * p->dst.image + (top + dy) * p->dst.row +
                      2 * x * p->dst.pixel + b->column * p->dst.channel;
            acl_qblock_store(run, columns, first, work->ukernels[REQUANTIZE],
                             work->ukernels[ACTIVATION]);
        }
    }
}

static int qwinograd_loop(const acl_work *work) {
    const acl_qwinograd_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    block b = {.sums = (int32_t *)(work->scratch + p->sums_offset),
               .pixels = (int32_t *)(work->scratch + p->pixels_offset),
               .staged = work->scratch + p->staged_offset};
    const acl_qcolumns columns =
        acl_qcolumns_make(&p->output, work->tensors[BIAS], work->tensors[MULTIPLIERS], work->window,
                          work->scratch + p->columns_offset);
    for (b.first_tile = start[ACL_Y]; b.first_tile < end[ACL_Y]; b.first_tile += b.tiles) {
        b.tiles = acl_next_block_rows(end[ACL_Y] - b.first_tile, p->block_rows,
                                      work->ukernels[TILE]->tile_rows);
        ((acl_qgather_fn)work->ukernels[GATHER]->function)(&p->rows, work->tensors[SRC],
                                                           b.first_tile, b.tiles, b.staged);
        ((acl_transform_tiles_fn)work->ukernels[TRANSFORM_TILES]->function)(
            b.staged, b.tiles, p->rows.staged_stride, p->rows.depth);
        for (b.column = start[ACL_X]; b.column < end[ACL_X]; b.column += p->block_columns) {
            b.columns = acl_min(p->block_columns, end[ACL_X] - b.column);
            b.padded_columns = acl_ceil_div(b.columns, p->panel_width) * p->panel_width;
            multiply(work, &b);
            store(work, &b, &columns);
        }
    }
    return 0;
}
