/* A block of b stays in L2 while every row of a passes it; a tile's rows of a stay in L1 while the
 * block's panels pass them. So a is never packed. */
#include "loops/gemm.h"

#include <math.h>

#include "loops/copy.h"

ACL_LOOP(gemm, (A, B, BIAS, ADDEND, DST, ZEROS), (TILE, PACK, ACTIVATION));

typedef struct {
    const char *a, *b, *bias, *addend;
    char *c;
} matrices;

typedef struct {
    int64_t column, columns, tap, taps, k, depth;
} block;

typedef struct {
    int64_t image, y, x;
} pixel;

static int64_t first_step(const acl_gemm_params *p, block b) { return b.tap * p->depth + b.k; }

static block block_at(const acl_work *work, int64_t column, int64_t tap, int64_t k) {
    const acl_gemm_params *p = work->params;
    return (block){column, acl_min(p->block_columns, work->window->end[ACL_X] - column),
                   tap,    acl_min(p->block_taps, p->taps - tap),
                   k,      acl_min(p->block_depth, p->depth - k)};
}

/* After the last block comes one with no columns. */
static block next_block(const acl_work *work, block b) {
    const acl_gemm_params *p = work->params;
    if (b.k + b.depth < p->depth) return block_at(work, b.column, b.tap, b.k + b.depth);
    if (b.tap + b.taps < p->taps) return block_at(work, b.column, b.tap + b.taps, 0);
    return block_at(work, b.column + b.columns, 0, 0);
}

static const char *packed_block(const acl_gemm_params *p, const char *packed, block b) {
    return packed + b.column / p->panel_width * p->b_strides[ACL_X] +
           first_step(p, b) * p->b_strides[ACL_Y];
}

/* Row-major b is read a row at a time. Its rows are too short for hardware prefetchers. */
ACL_INLINE void pack_rows(char *panels, const char *source, int64_t stride, int64_t steps,
                          int64_t bytes, int64_t row_bytes) {
    enum { PIECE = 32, ROWS_AHEAD = 8 };
    for (int64_t step = 0; step < steps; step++, source += stride, panels += row_bytes) {
        for (int64_t x = 0; x < bytes; x += row_bytes) {
            __builtin_prefetch(source + ROWS_AHEAD * stride + x + row_bytes - 1);
            for (int64_t i = 0; i < row_bytes; i += PIECE)
                memcpy(panels + x * steps + i, source + x + i, PIECE);
        }
    }
}

static void pack_block(const acl_work *work, const char *source, block b) {
    const acl_gemm_params *p = work->params;
    const int64_t size = p->element_size, steps = b.taps * b.depth,
                  row_bytes = p->panel_width * size;
    const int64_t column_stride = p->b_strides[ACL_X], step_stride = p->b_strides[ACL_Y];
    const int64_t whole = b.columns - b.columns % p->panel_width;
    source += b.column * column_stride + first_step(p, b) * step_stride;
    char *const packed = work->scratch + p->block_offset;
    if (whole < b.columns) memset(packed + whole * steps * size, 0, steps * row_bytes);
    const int64_t by_rows = column_stride == size ? whole : 0;
    if (by_rows && row_bytes == ACL_CACHE_LINE)
        pack_rows(packed, source, step_stride, steps, by_rows * size, ACL_CACHE_LINE);
    else if (by_rows)
        pack_rows(packed, source, step_stride, steps, by_rows * size, row_bytes);
    for (int64_t x = by_rows; x < b.columns; x += p->panel_width)
        acl_copy(work->ukernels[PACK], steps, acl_min(p->panel_width, b.columns - x),
                 (acl_grid){(char *)source + x * column_stride, step_stride, column_stride},
                 (acl_grid){packed + x * steps * size, row_bytes, size});
}

/* For a tile that takes b only as fp32. */
static void widen_block(const acl_work *work, const char *packed, block b) {
    const acl_gemm_params *p = work->params;
    const int64_t count = b.taps * b.depth * p->panel_width;
    const char *panel = packed_block(p, packed, b);
    float *widened = (float *)(work->scratch + p->block_offset);
    for (int64_t x = 0; x < b.columns;
         x += p->panel_width, panel += p->b_strides[ACL_X], widened += count)
        ((acl_elementwise_fn)work->ukernels[PACK]->function)(count, (const void *const *)&panel,
                                                             widened, NULL);
}

static void move_along(const acl_gemm_params *p, pixel *at, int64_t pixels) {
    if ((at->x += pixels) < p->horizontal.output) return;
    at->x = 0;
    if (++at->y == p->vertical.output) at->y = 0, at->image++;
}

/* Writes a whole tile's worth, which is quicker than counting. The buffer has room for the excess.
 */
ACL_INLINE void point_evenly(const char **pointers, int64_t tile_rows, const char *first,
                             int64_t stride) {
    do {
        ACL_UNROLL
        for (int row = 0; row < ACL_MAX_TILE_ROWS; row++, first += stride) *pointers++ = first;
    } while (__builtin_expect((tile_rows -= ACL_MAX_TILE_ROWS) > 0, false));
}

/* Writes the pointers of `rows` output pixels, and moves `at` past them. */
static void point_at_pixels(const acl_work *work, const char *images, block b, int64_t rows,
                            pixel *at, const char **pointers) {
    const acl_gemm_params *p = work->params;
    const acl_slide v = p->vertical, h = p->horizontal;
    const acl_image_strides strides = p->image;
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows;
    const int64_t first_ky = b.tap ? b.tap / h.kernel : 0, first_kx = b.tap - first_ky * h.kernel;
    const char *zeros = work->tensors[ZEROS];
    const int64_t leftmost = at->x * h.stride - h.before;
    const int64_t rightmost = leftmost + (rows - 1) * h.stride + (h.kernel - 1) * h.dilation;
    if (at->x + rows <= h.output && leftmost >= 0 && rightmost < h.input) {
        const char *column =
            images + at->image * strides.image + b.k * p->a_size + leftmost * strides.pixel;
        int64_t y = at->y * v.stride - v.before + first_ky * v.dilation, kx = first_kx;
        for (int64_t tap = 0; tap < b.taps; tap++, pointers += tile_rows) {
            if ((uint64_t)y < (uint64_t)v.input)
                point_evenly(pointers, tile_rows,
                             column + y * strides.row + kx * h.dilation * strides.pixel,
                             h.stride * strides.pixel);
            else
                point_evenly(pointers, tile_rows, zeros, 0);
            if (++kx == h.kernel) kx = 0, y += v.dilation;
        }
        move_along(p, at, rows);
        return;
    }
    for (int64_t row = 0; row < rows; row++) {
        const char *image = images + at->image * strides.image + b.k * p->a_size;
        const int64_t left = at->x * h.stride - h.before;
        int64_t y = at->y * v.stride - v.before + first_ky * v.dilation, kx = first_kx;
        for (int64_t tap = 0; tap < b.taps; tap++) {
            const int64_t x = left + kx * h.dilation;
            const bool inside = (uint64_t)y < (uint64_t)v.input && (uint64_t)x < (uint64_t)h.input;
            pointers[tap * tile_rows + row] =
                inside ? image + y * strides.row + x * strides.pixel : zeros;
            if (++kx == h.kernel) kx = 0, y += v.dilation;
        }
        move_along(p, at, 1);
    }
}

/* How many output pixels from `at` on, in its row, have no padding in their windows. */
static int64_t pixels_inside(const acl_gemm_params *p, pixel at) {
    const acl_slide v = p->vertical, h = p->horizontal;
    const int64_t top = at.y * v.stride - v.before, left = at.x * h.stride - h.before;
    const int64_t room = h.input - 1 - left - (h.kernel - 1) * h.dilation;
    if (top < 0 || top + (v.kernel - 1) * v.dilation >= v.input || left < 0 || room < 0) return 0;
    return acl_min(room / h.stride + 1, h.output - at.x);
}

/* The whole tiles that the next call takes beyond its first, with `left` rows to go. */
static int64_t further_tiles(const acl_gemm_params *p, pixel at, int64_t left, int64_t tile_rows) {
    if (p->tiles_at_once == 1) return 0;
    if (left % tile_rows) left -= tile_rows; /* The last two share what remains. */
    if (p->is_convolution) left = acl_min(left, pixels_inside(p, at));
    return acl_max(0, acl_min(p->tiles_at_once, left / tile_rows) - 1);
}

/* The next block of b, as runs of cache lines that the tiles fetch while they compute. */
typedef struct {
    const char *start;
    int64_t runs, run_stride, lines, line_stride, fetched;
} lookahead;

static lookahead plan_lookahead(const acl_gemm_params *p, const char *b, block next) {
    const int64_t size = p->element_size, steps = next.taps * next.depth;
    const int64_t across = p->b_strides[ACL_X], down = p->b_strides[ACL_Y];
    const char *start = p->b_is_packed ? packed_block(p, b, next)
                                       : b + next.column * across + first_step(p, next) * down;
    if (!p->b_is_packed && across == size)
        return (lookahead){start,          acl_ceil_div(next.columns * size, ACL_CACHE_LINE) + 1,
                           ACL_CACHE_LINE, steps,
                           down,           0};
    const int64_t runs = p->b_is_packed ? acl_ceil_div(next.columns, p->panel_width) : next.columns;
    if (across == steps * down)
        return (lookahead){start, 1, 0, runs * across / ACL_CACHE_LINE, ACL_CACHE_LINE, 0};
    if (p->b_is_packed)
        return (lookahead){start, runs, across, steps * down / ACL_CACHE_LINE, ACL_CACHE_LINE, 0};
    return (lookahead){
        start, acl_ceil_div(steps * size, ACL_CACHE_LINE), ACL_CACHE_LINE, runs, across, 0};
}

/* Where there are many tiles, each asks for a line several times over. The fetches then come slowly
 * enough for memory, and leave the tile's own loads their share of the cache's buffers. Where there
 * are few, a wide tile takes longer strides to reach the end of the block. */
static void spread_lookahead(const acl_gemm_params *p, lookahead *ahead, int64_t fetches) {
    while (ahead->line_stride > 8 && ahead->line_stride <= ACL_CACHE_LINE &&
           2 * ahead->runs * ahead->lines <= fetches)
        ahead->lines *= 2, ahead->line_stride /= 2;
    const bool is_wide = p->b_is_packed && p->b_strides[ACL_Y] >= ACL_WIDE_STEP;
    while (is_wide && ahead->line_stride < ACL_WIDE_STEP && ahead->runs == 1 &&
           ahead->lines > fetches)
        ahead->lines /= 2, ahead->line_stride *= 2;
}

static void advance_lookahead(lookahead *ahead, int64_t fetches, acl_tile *tile) {
    const bool is_done = ahead->runs <= 0 || ahead->lines == 0;
    tile->prefetch = is_done ? tile->b : ahead->start + ahead->fetched * ahead->line_stride;
    tile->prefetch_step = is_done ? 0 : ahead->line_stride;
    if ((ahead->fetched += fetches) < ahead->lines) return;
    ahead->start += ahead->run_stride;
    ahead->runs--;
    ahead->fetched = 0;
}

/* Once b is fetched, each tile fetches the next one's rows of a, if they lie close together. */
static int64_t step_through_a(const acl_gemm_params *p, block b, int64_t tile_rows,
                              int64_t fetches) {
    const int64_t stride = p->a_strides[ACL_Y];
    if (p->is_convolution || !fetches || stride <= 0 || stride > 2 * b.depth * p->a_size) return 0;
    return acl_min(ACL_CACHE_LINE, tile_rows * stride / fetches);
}

/* Hardware prefetchers follow dense rows, but are slow to start on each of several distant ones. */
static void warm_next_rows(const acl_gemm_params *p, const acl_tile *tile, int64_t rows) {
    for (int64_t i = 0; i < tile->rows; i++)
        for (int line = 0; line < 4; line++)
            __builtin_prefetch(tile->a[i] + rows * p->a_strides[ACL_Y] + line * ACL_CACHE_LINE, 0,
                               2);
}

static void activate(const acl_work *work, const acl_tile *tile, int64_t rows) {
    const acl_gemm_params *p = work->params;
    const bool dense = tile->c_stride == tile->columns * p->element_size;
    for (int64_t row = 0; row < (dense ? 1 : rows); row++) {
        void *c = tile->c + row * tile->c_stride;
        ((acl_elementwise_fn)work->ukernels[ACTIVATION]->function)(
            dense ? rows * tile->columns : tile->columns, (const void *const *)&c, c,
            &p->activation);
    }
}

static void multiply_block(const acl_work *work, const matrices *m, block b, block next) {
    const acl_gemm_params *p = work->params;
    const int64_t size = p->element_size, tile_rows = work->ukernels[TILE]->tile_rows;
    const int64_t first_row = work->window->start[ACL_Y], end_row = work->window->end[ACL_Y];
    const bool is_first = b.tap == 0 && b.k == 0, is_last = next.tap == 0 && next.k == 0;
    const int64_t panel_bytes = b.taps * b.depth * p->panel_width * size;
    const bool is_in_place = p->b_is_packed && !p->widens_b;
    const char **pointers = (const char **)(work->scratch + p->pointers_offset);
    if (p->widens_b) widen_block(work, m->b, b);
    if (!p->b_is_packed) pack_block(work, m->b, b);

    const char *addend = is_first ? m->addend : m->c;
    /* With a field left out, GCC would clear the whole struct in a way that is slow to start. */
    acl_tile tile = {
        .rows = 0,
        .columns = b.columns,
        .taps = b.taps,
        .depth = b.depth,
        .is_one_panel = p->is_one_panel,
        .a = pointers,
        .b = is_in_place ? packed_block(p, m->b, b) : work->scratch + p->block_offset,
        .panel_stride = is_in_place ? p->b_strides[ACL_X] : panel_bytes,
        .c = NULL,
        .c_stride = p->c_strides[ACL_Y],
        .prefetch = NULL,
        .prefetch_step = 0,
        .epilogue = {.bias = is_first && m->bias ? m->bias + b.column * size : NULL,
                     .addend = addend,
                     .addend_stride = is_first ? p->addend_strides[ACL_Y] : p->c_strides[ACL_Y],
                     .alpha = p->alpha,
                     .beta = is_first ? p->beta : 1,
                     .low = is_last ? p->low : -INFINITY,
                     .high = is_last ? p->high : INFINITY},
        .further_tiles = 0,
        .a_advance = tile_rows * (p->is_convolution ? p->horizontal.stride * p->image.pixel
                                                    : p->a_strides[ACL_Y]),
        .panel_width = p->panel_width,
        .transposed = work->scratch + p->transposed_offset,
    };

    lookahead ahead = next.columns ? plan_lookahead(p, m->b, next) : (lookahead){0};
    const int64_t fetches_per_tile =
        acl_ceil_div(b.columns, p->panel_width) * b.taps * (b.depth / (p->a_size == 2 ? 8 : 4));

    if (next.columns)
        spread_lookahead(p, &ahead,
                         acl_ceil_div(end_row - first_row, tile_rows) * fetches_per_tile);

    const int64_t a_step = step_through_a(p, b, tile_rows, fetches_per_tile);

    const bool rows_are_apart = !p->is_convolution && p->a_strides[ACL_Y] != b.depth * p->a_size;
    pixel at = {0};
    if (p->is_convolution) {
        const int64_t line = first_row / p->horizontal.output;
        at = (pixel){line / p->vertical.output, line % p->vertical.output,
                     first_row % p->horizontal.output};
    }
    for (int64_t row = first_row, rows; row < end_row; row += rows) {
        tile.rows = acl_next_tile_rows(end_row - row, tile_rows);
        tile.further_tiles = further_tiles(p, at, end_row - row, tile_rows);
        rows = tile.rows + tile.further_tiles * tile_rows;
        if (p->is_convolution) {
            point_at_pixels(work, m->a, b, tile.rows, &at, pointers);
            move_along(p, &at, rows - tile.rows);
        } else {
            point_evenly(pointers, tile_rows, m->a + row * p->a_strides[ACL_Y] + b.k * p->a_size,
                         p->a_strides[ACL_Y]);
        }
        tile.c = m->c + row * tile.c_stride + b.column * size;
        if (addend)
            tile.epilogue.addend = addend + row * tile.epilogue.addend_stride + b.column * size;
        if (row == first_row || ahead.runs > 0) {
            advance_lookahead(&ahead, fetches_per_tile * (1 + tile.further_tiles), &tile);
        } else {
            tile.prefetch = a_step ? pointers[0] + rows * p->a_strides[ACL_Y] : tile.b;
            tile.prefetch_step = a_step;
        }
        if (rows_are_apart && row + rows + tile_rows <= end_row) warm_next_rows(p, &tile, rows);
        ((acl_tile_fn)work->ukernels[TILE]->function)(&tile);
        if (is_last && work->ukernels[ACTIVATION]) activate(work, &tile, rows);
    }
}

static int gemm_loop(const acl_work *work) {
    const acl_gemm_params *p = work->params;
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z);
    do {
        const matrices m = {acl_locate(work, A, &cursor, p->a_strides),
                            acl_locate(work, B, &cursor, p->b_strides),
                            acl_locate(work, BIAS, &cursor, p->bias_strides),
                            acl_locate(work, ADDEND, &cursor, p->addend_strides),
                            acl_locate(work, DST, &cursor, p->c_strides)};
        for (block b = block_at(work, work->window->start[ACL_X], 0, 0); b.columns > 0;) {
            const block next = next_block(work, b);
            multiply_block(work, &m, b, next);
            b = next;
        }
    } while (acl_cursor_next(&cursor));
    return 0;
}
