#include "loops/recurrence.h"

#include <math.h>

#include "loops/tile.h"

ACL_LOOP(recurrence, (PROJECTED, WEIGHTS, LATE_WEIGHTS, SCALES, TERMS, LENGTHS, ROUND, DST, Y),
         (CELL, LATE_CELL, TILE));

/* One phase of one step, for some sequences in one direction. */
typedef struct {
    int64_t direction, step, phase, first_row, rows;
} moment;

static float *state_at(const acl_work *work, moment at, int64_t plane) {
    const acl_recurrence_params *p = work->params;
    const int64_t row = (plane * p->directions + at.direction) * p->batch + at.first_row;
    return (float *)work->tensors[DST] + row * p->hidden;
}

static int64_t units_of(const acl_recurrence_params *p, moment at) {
    return at.phase ? p->outputs : p->hidden;
}

/* Odd steps go backwards, so that each starts with the weights that the last one left in cache. */
static int64_t to_and_fro(moment at, int64_t index, int64_t count) {
    return at.step % 2 ? count - 1 - index : index;
}

/* Leaves the sums of the units from `unit` in the scratch, as (rows, columns). */
static void multiply(const acl_work *work, moment at, int64_t unit, int64_t columns) {
    const acl_recurrence_params *p = work->params;
    const acl_ukernel *tile = work->ukernels[TILE];
    const int64_t size = sizeof(float), gates = p->gates[at.phase], width = p->panel_width;
    const int64_t panel =
        at.direction * acl_ceil_div(gates * units_of(p, at), width) + unit / width * gates;
    const float *state = state_at(work, at, at.phase ? ACL_PLANE_INNER : at.step % 2);
    const int64_t depth = at.phase ? p->hidden : p->outputs;
    const char *rows[ACL_MAX_TILE_ROWS];
    acl_tile t = {
        .taps = 1,
        .depth = depth,
        .a = rows,
        .panel_stride = depth * width * size,
        .c_stride = columns * size,
        .epilogue = {.alpha = 1, .low = -INFINITY, .high = INFINITY},
    };
    /* Several tiles take turns on each panel while it is in cache. */
    const int64_t panels = at.rows > tile->tile_rows ? 1 : ACL_RECURRENCE_BLOCKS;
    const int64_t stretches = acl_ceil_div(columns, panels * width);
    for (int64_t i = 0; i < stretches; i++) {
        const int64_t skipped = to_and_fro(at, i, stretches) * panels, column = skipped * width;
        t.prefetch = t.b = work->tensors[WEIGHTS + at.phase] + (panel + skipped) * t.panel_stride;
        t.columns = acl_min(panels * width, columns - column);
        for (int64_t row = 0; row < at.rows; row += t.rows) {
            t.rows = acl_next_tile_rows(at.rows - row, tile->tile_rows);
            for (int64_t r = 0; r < t.rows; r++)
                rows[r] = (const char *)(state + (row + r) * p->hidden);
            t.c = work->scratch + row * t.c_stride + column * size;
            ((acl_tile_fn)tile->function)(&t);
        }
    }
}

/* A sequence's rounded state: the size of a step, and the sum of its integers. */
typedef struct {
    float scale;
    int32_t total;
} rounding;

/* A state that is not finite gets such a scale. */
static rounding round_state(const float *state, int64_t count, s16 *line) {
    /* Adding this leaves a small number's nearest integer in the low bits. */
    const float shift = 0x1.8p23f;
    int32_t top = 0x0d000000; /* The bits of 2^-101, so that the reciprocal is finite. */
    for (int64_t k = 0; k < count; k++) {
        int32_t bits;
        memcpy(&bits, state + k, sizeof bits);
        top = (bits & INT32_MAX) > top ? bits & INT32_MAX : top;
    }
    float largest;
    memcpy(&largest, &top, sizeof top);
    const float factor = 127 / largest;
    int32_t total = 0;
    for (int64_t k = 0; k < count; k++) {
        const float shifted = state[k] * factor + shift;
        int32_t bits;
        memcpy(&bits, &shifted, sizeof bits);
        total += line[k] = (s8)bits;
    }
    return (rounding){largest / 127, total};
}

/* Puts a row of integers where the tile reads it, and in its form. */
static void stage_row(const acl_work *work, const s16 *line, int64_t row) {
    const acl_recurrence_params *p = work->params;
    const int64_t depth = p->panel.depth, own = p->pairs_rows ? row % 2 : 0;
    u8 *staged = (u8 *)work->scratch + p->staged_offset + (row - own) * p->staged_stride;
    if (work->ukernels[TILE]->left_size == sizeof(s16))
        memcpy(staged, line, depth * sizeof(s16));
    else if (p->pairs_rows)
        for (int64_t k = 0; k < depth; k++) staged[k + (k / 8 + own) * 8] = (u8)line[k];
    else
        for (int64_t k = 0; k < depth; k++) staged[k] = (u8)line[k] ^ 0x80 ^ ACL_STAGED_FLIP;
}

/* As `multiply`, for weights of bytes. */
static void multiply_bytes(const acl_work *work, moment at, int64_t unit, int64_t columns) {
    const acl_recurrence_params *p = work->params;
    const acl_ukernel *tile = work->ukernels[TILE];
    const int64_t width = p->panel_width, all_columns = p->gates[0] * p->hidden;
    const int64_t first = unit * p->gates[0], panels = acl_ceil_div(columns, width);
    const int64_t depth = acl_ceil_div(p->panel.depth, p->panel.step) * p->panel.step;
    const uint32_t zero_point = tile->left_size == 1 ? 0x80 - ACL_STAGED_FLIP : 0;
    const float *state = state_at(work, at, at.step % 2);
    rounding rounded[ACL_RECURRENCE_TILES * ACL_MAX_TILE_ROWS];
    for (int64_t row = 0; row < at.rows; row++) {
        s16 *line = (s16 *)(work->scratch + p->line_offset);
        rounded[row] = round_state(state + row * p->hidden, p->panel.depth, line);
        stage_row(work, line, row);
    }
    const char *rows[ACL_MAX_TILE_ROWS];
    acl_tile t = {
        .columns = width,
        .taps = 1,
        .depth = depth,
        .a = rows,
        .panel_stride = (depth + 2 * sizeof(s32)) * width,
        .c = work->scratch + p->integers_offset,
        .c_stride = width * sizeof(s32),
        .epilogue = {.bias = memset(work->scratch + p->zeros_offset, 0, width * sizeof(s32))},
    };
    for (int64_t i = 0; i < panels; i++) {
        const int64_t column = to_and_fro(at, i, panels) * width;
        const int64_t count = acl_min(width, columns - column);
        const int64_t panel =
            at.direction * acl_ceil_div(all_columns, width) + (first + column) / width;
        t.prefetch = t.b = work->tensors[WEIGHTS] + panel * t.panel_stride;
        const u32 *column_sums = (const u32 *)(t.b + depth * width),
                  *zero_points = column_sums + width;
        const float *scales =
            (float *)work->tensors[SCALES] + at.direction * all_columns + first + column;
        for (int64_t row = 0; row < at.rows; row += t.rows) {
            t.rows = acl_min(at.rows - row, tile->tile_rows);
            for (int64_t r = 0; r < t.rows; r++)
                rows[r] = work->scratch + p->staged_offset + (row + r) * p->staged_stride;
            ((acl_tile_fn)tile->function)(&t);
            for (int64_t r = 0; r < t.rows; r++) {
                const rounding own = rounded[row + r];
                const u32 *integers = (const u32 *)t.c + r * width;
                float *sums = (float *)work->scratch + (row + r) * columns + column;
                ACL_VECTORIZE
                for (int64_t j = 0; j < count; j++) {
                    const uint32_t excess =
                        zero_point * column_sums[j] + own.total * zero_points[j];
                    sums[j] = (float)(int32_t)(integers[j] - excess) * (own.scale * scales[j]);
                }
            }
        }
    }
}

static void run_cells(const acl_work *work, moment at, int64_t first, int64_t end) {
    const acl_recurrence_params *p = work->params;
    const int64_t hidden = p->hidden, gates = p->gates[at.phase];
    const int64_t time = p->is_reversed[at.direction] ? p->steps - 1 - at.step : at.step;
    const int64_t *lengths = (const int64_t *)work->tensors[LENGTHS];
    const float *terms = (float *)work->tensors[TERMS] + at.direction * p->term_count * hidden;
    const float *sums = (const float *)work->scratch;
    for (int64_t row = 0; row < at.rows; row++) {
        const int64_t place = (time * p->batch + at.first_row + row) * p->directions + at.direction;
        const float *projected =
            (float *)work->tensors[PROJECTED] + place * p->input_gates * hidden;
        for (int64_t unit = first; unit < end; unit += p->panel_width) {
            const int64_t own = row * hidden + unit;
            const acl_cell cell = {
                .options = at.direction ? &p->second : &p->first,
                .units = acl_min(p->panel_width, end - unit),
                .hidden = hidden,
                .sums = sums,
                .projected = projected + unit,
                .terms = terms + unit,
                .before = state_at(work, at, at.step % 2) + own,
                .after = state_at(work, at, 1 - at.step % 2) + own,
                .y = (float *)work->tensors[Y] + place * p->outputs + unit,
                .kept = state_at(work, at, ACL_PLANE_KEPT) + own,
                .inner = state_at(work, at, ACL_PLANE_INNER) + own,
            };
            sums += gates * cell.units;
            if (!lengths || time < lengths[at.first_row + row]) {
                ((acl_cell_fn)work->ukernels[CELL + at.phase]->function)(&cell);
                continue;
            }
            /* The second phase multiplies this, and stray bits could be slow subnormals. */
            if (p->gates[1] && !at.phase) {
                memset(cell.inner, 0, cell.units * sizeof(float));
                continue;
            }
            memcpy(cell.after, cell.before, cell.units * sizeof(float));
            memset(cell.y, 0, cell.units * sizeof(float));
        }
    }
}

static void run_phase(const acl_work *work, moment at) {
    const acl_recurrence_params *p = work->params;
    const int64_t start = work->window->start[ACL_X];
    const int64_t end = acl_min(work->window->end[ACL_X], units_of(p, at));
    const int64_t span = p->panel_width * ACL_RECURRENCE_BLOCKS;
    const int64_t spans = acl_ceil_div(end - start, span);
    for (int64_t i = 0; i < spans; i++) {
        const int64_t first = start + to_and_fro(at, i, spans) * span;
        const int64_t units = acl_min(span, end - first);
        (work->tensors[SCALES] ? multiply_bytes : multiply)(work, at, first,
                                                            units * p->gates[at.phase]);
        run_cells(work, at, first, first + units);
    }
}

static int recurrence_loop(const acl_work *work) {
    const acl_recurrence_params *p = work->params;
    const acl_window *window = work->window;
    const int64_t phases = p->gates[1] ? 2 : 1, round = *(const int64_t *)work->tensors[ROUND];
    if (round < 0 || round > p->steps * phases / p->ticks) return 1;
    const int64_t end = acl_min((round + 1) * p->ticks, p->steps * phases);
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows;
    moment at;
    for (at.direction = window->start[ACL_Z]; at.direction < window->end[ACL_Z]; at.direction++)
        for (at.first_row = window->start[ACL_Y]; at.first_row < window->end[ACL_Y];
             at.first_row += at.rows) {
            at.rows = acl_next_block_rows(window->end[ACL_Y] - at.first_row,
                                          ACL_RECURRENCE_TILES * tile_rows, tile_rows);
            for (int64_t tick = round * p->ticks; tick < end; tick++) {
                at.step = tick / phases, at.phase = tick % phases;
                run_phase(work, at);
            }
        }
    return 0;
}
