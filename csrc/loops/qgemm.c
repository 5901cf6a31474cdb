/* A gathered block of rows stays in cache while all of b passes it, a block of columns at a time.
 * Sums may wrap on the way, since the corrections for zero points are exact modulo 2^32 too. */
#include "loops/qgemm.h"

#include "loops/qdynamic.h"

ACL_LOOP(qgemm, (A, B, BIAS, MULTIPLIERS, ADDEND, ZERO_POINT, DST),
         (TILE, GATHER, REQUANTIZE, ACTIVATION));

typedef struct {
    acl_qrows rows;
    const char *a, *b, *addend;
    char *c;
    acl_qcolumns columns;
    char *staged, *pairs, *sums;
    const char **pointers; /* To each row of the block, as the tile takes it. */
    uint32_t *row_sums;
    int64_t depth, panel_bytes; /* Of the weights alone, with the depth filled out. */
    bool reads_in_place, can_finish;
} product;

static const char *panel_at(const acl_qgemm_params *p, const product *m, int64_t column) {
    return m->b + column / p->panel.width * p->b_strides[ACL_X];
}

/* The zero point that the gathered rows still hold. */
static int32_t left_zero_point(const acl_qrows *rows) {
    return rows->left_size == 1 ? rows->zero_point - ACL_STAGED_FLIP : 0;
}

static void subtract_column_sums(const acl_work *work, const product *m) {
    const acl_qgemm_params *p = work->params;
    const int64_t start = work->window->start[ACL_X], width = p->panel.width;
    const uint32_t zero_point = left_zero_point(&m->rows);
    const char *panel = panel_at(p, m, start);
    for (int64_t x = start; zero_point && x < work->window->end[ACL_X];
         x += width, panel += p->b_strides[ACL_X]) {
        const u32 *sums = (const u32 *)(panel + m->panel_bytes);
        u32 *offsets = (u32 *)m->columns.offsets + (x - start);
        ACL_VECTORIZE
        for (int64_t i = 0; i < width; i++) offsets[i] -= zero_point * sums[i];
    }
}

static void sum_rows(const acl_qgemm_params *p, const product *m, int64_t rows) {
    for (int64_t row = 0; row < rows; row++) {
        const char *values = m->pointers[row];
        uint32_t sum = -(uint32_t)left_zero_point(&m->rows) * (uint32_t)p->panel.depth;
        if (p->rows.left_size == 1)
            for (int64_t k = 0; k < p->panel.depth; k++)
                sum += ACL_STAGED_FLIP ? (s8)values[k] : (u8)values[k];
        else
            for (int64_t k = 0; k < p->panel.depth; k++) sum += ((const s16 *)values)[k];
        m->row_sums[row] = sum;
    }
}

static void subtract_row_sums(const acl_qgemm_params *p, const product *m, const acl_qblock *block,
                              int64_t column) {
    const int64_t width = p->panel.width;
    for (int64_t x = 0; x < block->columns; x += width) {
        const u32 *zero_points = (const u32 *)(panel_at(p, m, column + x) + m->panel_bytes) + width;
        for (int64_t row = 0; row < block->rows; row++) {
            u32 *sums = (u32 *)(block->sums + row * block->sums_stride) + x;
            const uint32_t row_sum = m->row_sums[row];
            ACL_VECTORIZE
            for (int64_t i = 0; i < width; i++) sums[i] -= row_sum * zero_points[i];
        }
    }
}

/* Interleaves each two rows in runs of 8 bytes. The pairs start two rows before the rows that
 * they overwrite. */
static void pair_rows(const product *m, int64_t rows) {
    const int64_t stride = m->rows.staged_stride, runs = m->depth / 8;
    for (int64_t row = 0; row < rows; row += 2) {
        const u64 *first = (const u64 *)(m->staged + row * stride);
        const u64 *second = (const u64 *)(m->staged + (row + 1) * stride);
        u64 *pair = (u64 *)(m->pairs + row * stride);
        ACL_VECTORIZE
        for (int64_t i = 0; i < runs; i++) pair[2 * i] = first[i], pair[2 * i + 1] = second[i];
        m->pointers[row] = (const char *)pair;
    }
}

static bool is_identity(acl_slide s) {
    return s.kernel == 1 && s.stride == 1 && !s.before && s.input == s.output;
}

/* Whether a is a matrix whose rows gathering would only copy, for a tile on Arm's dot product. */
static bool suits_tile_as_it_is(const acl_work *work) {
    const acl_qgemm_params *p = work->params;
    const acl_qrows *r = &p->rows;
    return ACL_STAGED_FLIP && r->flip == ACL_STAGED_FLIP && r->left_size == 1 && !p->pairs_rows &&
           p->panel.depth == r->depth && r->depth % p->panel.step == 0 &&
           is_identity(r->vertical) && is_identity(r->horizontal) &&
           work->window->end[ACL_Y] <= r->horizontal.output;
}

static void gather_rows(const acl_work *work, const product *m, int64_t first, int64_t rows) {
    const acl_qgemm_params *p = work->params;
    if (m->reads_in_place) {
        const int64_t pixel = m->rows.image.pixel;
        const char *row = m->a + first * pixel, **pointers = m->pointers;
        for (int64_t i = 0; i < rows; i++, row += pixel) pointers[i] = row;
        return;
    }
    const acl_slide o = p->overlap;
    const int64_t stride = m->rows.staged_stride, x = first % o.output;
    int64_t gathered = 0;
    for (int64_t row = 0, end = o.output - x; row < rows; end += o.output) {
        for (; row < acl_min(end, rows); row++, gathered += o.stride)
            m->pointers[row] = m->staged + gathered * stride;
        gathered += o.kernel - o.stride;
    }
    ((acl_qgather_fn)work->ukernels[GATHER]->function)(
        &m->rows, m->a, first / o.output * o.input + x * o.stride, gathered, m->staged);
}

/* The output stage goes down columns, where it would wait for each line in turn. */
ACL_INLINE void fetch_rows(const char *first, int64_t rows, int64_t stride, int64_t bytes) {
    if (stride == bytes) bytes *= rows, rows = 1;
    for (; rows > 0; rows--, first += stride)
        for (int64_t i = 0; i < bytes; i += ACL_CACHE_LINE) __builtin_prefetch(first + i, 0, 2);
}

ACL_INLINE int64_t next_tile_rows(bool pairs_rows, int64_t left, int64_t tile_rows) {
    return pairs_rows ? acl_min(left, tile_rows) : acl_next_tile_rows(left, tile_rows);
}

/* Shallow tiles are brief, so this loop is kept bare. */
ACL_NOINLINE void finish_rows(const acl_work *work, acl_tile *tile, const char *const *pointers,
                              int64_t rows, int64_t steps) {
    const acl_tile_fn multiply = (acl_tile_fn)work->ukernels[TILE]->function;
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows,
                  fetched = steps * tile->prefetch_step;
    const bool pairs_rows = work->ukernels[TILE]->pairs_rows;
    for (int64_t height; rows > 0; rows -= height, pointers += height) {
        tile->rows = height = next_tile_rows(pairs_rows, rows, tile_rows);
        tile->a = pointers;
        multiply(tile);
        tile->c += height * tile->c_stride;
        tile->prefetch += fetched;
    }
}

static void multiply_block(const acl_work *work, const product *m, int64_t first_row, int64_t rows,
                           int64_t column) {
    const acl_qgemm_params *p = work->params;
    const int64_t start = work->window->start[ACL_X], end = work->window->end[ACL_X];
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows;
    const int64_t columns = acl_min(p->block_columns, end - column);
    const int64_t addend_stride = p->addend_strides[ACL_Y], c_stride = p->c_strides[ACL_Y];
    char *const dst = m->c + first_row * c_stride + column * p->c_size;
    const char *addend =
        m->addend ? m->addend + first_row * addend_stride + column * sizeof(float) : NULL;

    /* Between them, the tiles of this block fetch the next one. They take a step for each 16 bytes
     * of a row. */
    const int64_t steps = acl_ceil_div(columns, p->panel.width) * m->depth * p->rows.left_size / 16;
    const int64_t share = 16 / p->rows.left_size * p->panel.width / acl_ceil_div(rows, tile_rows);
    acl_tile tile = {
        .columns = columns,
        .taps = 1,
        .depth = m->depth,
        .b = panel_at(p, m, column),
        .panel_stride = p->b_strides[ACL_X],
        .c = m->sums,
        .c_stride = p->block_columns * sizeof(s32),
        .prefetch = panel_at(p, m, column + columns < end ? column + columns : start),
        .prefetch_step = acl_min(share + 1, ACL_CACHE_LINE),
        .epilogue = {.bias = m->columns.offsets + (column - start)},
        .panel_width = p->panel.width,
        .transposed = work->scratch + p->transposed_offset,
    };
    if (m->can_finish && columns % (2 * p->panel.width / work->ukernels[TILE]->tile_vectors) == 0) {
        const acl_qfinish finish = acl_qfinish_make(&p->output, &m->columns, column - start);
        tile.finish = &finish, tile.c = dst, tile.c_stride = c_stride;
        finish_rows(work, &tile, m->pointers, rows, steps);
        return;
    }
    for (int64_t row = 0; row < rows; row += tile.rows) {
        tile.rows = next_tile_rows(p->pairs_rows, rows - row, tile_rows);
        tile.a = m->pointers + row;
        fetch_rows(dst + row * c_stride, tile.rows, c_stride, columns * p->c_size);
        if (addend)
            fetch_rows(addend + row * addend_stride, tile.rows, addend_stride,
                       columns * sizeof(float));
        ((acl_tile_fn)work->ukernels[TILE]->function)(&tile);
        tile.c += tile.rows * tile.c_stride;
        tile.prefetch += steps * tile.prefetch_step;
    }

    const acl_qblock block = {
        .stage = &p->output,
        .rows = rows,
        .columns = columns,
        .sums = m->sums,
        .sums_stride = tile.c_stride,
        .addend = addend,
        .addend_stride = addend_stride,
        .dst = dst,
        .dst_stride = c_stride,
    };
    if (p->b_has_zero_points) subtract_row_sums(p, m, &block, column);
    acl_qblock_store(block, &m->columns, column - start, work->ukernels[REQUANTIZE],
                     work->ukernels[ACTIVATION]);
}

static void multiply(const acl_work *work, const product *m) {
    const acl_qgemm_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows;
    subtract_column_sums(work, m);
    for (int64_t row = start[ACL_Y], rows; row < end[ACL_Y]; row += rows) {
        rows = acl_next_block_rows(end[ACL_Y] - row, p->block_rows, tile_rows);
        gather_rows(work, m, row, rows);
        if (p->b_has_zero_points) sum_rows(p, m, rows);
        if (p->pairs_rows) pair_rows(m, rows);
        for (int64_t column = start[ACL_X]; column < end[ACL_X]; column += p->block_columns)
            multiply_block(work, m, row, rows, column);
    }
}

static void scale_multipliers(const acl_work *work, float *multipliers) {
    const float scale = ((const acl_qchoice *)work->tensors[ZERO_POINT])->scale;
    const int64_t columns = work->window->end[ACL_X] - work->window->start[ACL_X];
    ACL_VECTORIZE
    for (int64_t i = 0; i < columns; i++) multipliers[i] *= scale;
}

static int qgemm_loop(const acl_work *work) {
    const acl_qgemm_params *p = work->params;
    product m = {.rows = p->rows, .sums = work->scratch + p->sums_offset};
    m.depth = acl_ceil_div(p->panel.depth, p->panel.step) * p->panel.step;
    m.panel_bytes = m.depth * p->panel.width;
    m.staged = work->scratch + p->staged_offset;
    m.pairs = work->scratch + p->pairs_offset;
    m.pointers = (const char **)(work->scratch + p->pointers_offset);
    m.row_sums = (uint32_t *)(work->scratch + p->row_sums_offset);
    if (work->tensors[ZERO_POINT])
        m.rows.zero_point = *(const u8 *)work->tensors[ZERO_POINT] ^ p->rows.flip;

    const bool is_streaming = work->ukernels[TILE]->tile_rows > ACL_MAX_TILE_ROWS;
    m.reads_in_place = !is_streaming && suits_tile_as_it_is(work);

    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z);
    do {
        m.a = acl_locate(work, A, &cursor, p->a_strides);
        m.b = acl_locate(work, B, &cursor, p->b_strides);
        m.addend = acl_locate(work, ADDEND, &cursor, p->addend_strides);
        m.c = acl_locate(work, DST, &cursor, p->c_strides);
        m.columns =
            acl_qcolumns_make(&p->output, acl_locate(work, BIAS, &cursor, p->column_strides),
                              acl_locate(work, MULTIPLIERS, &cursor, p->column_strides),
                              work->window, work->scratch + p->columns_offset);
        if (p->is_dynamic) scale_multipliers(work, m.columns.multipliers);
        m.can_finish =
            !is_streaming && !p->b_has_zero_points && acl_can_finish(&p->output, &m.columns);
        multiply(work, &m);
    } while (acl_cursor_next(&cursor));
    return 0;
}
