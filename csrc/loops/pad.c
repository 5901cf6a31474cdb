#include "loops/pad.h"

#include "loops/copy.h"

ACL_LOOP(pad, (SRC, DST, CONSTANTS), (COPY));

/* Consecutive padded positions that read index, index + direction, and so on. */
typedef struct {
    int64_t index, direction, length;
} run;

static int64_t modulo(int64_t x, int64_t period) { return (x % period + period) % period; }

/* The run that starts at position i, counted from the source's first element. */
static run run_from(int mode, int64_t i, int64_t size) {
    if (i >= 0 && i < size) return (run){i, 1, size - i};
    if (mode == ACL_PAD_CONSTANT || mode == ACL_PAD_EDGE || size == 1)
        return i < 0 ? (run){0, 0, -i} : (run){size - 1, 0, INT64_MAX};
    const int64_t period = mode == ACL_PAD_WRAP      ? size
                           : mode == ACL_PAD_REFLECT ? 2 * size - 2
                                                     : 2 * size;
    const int64_t phase = modulo(i, period);
    if (phase < size) return (run){phase, 1, size - phase};
    return (run){period - phase - (mode == ACL_PAD_SYMMETRIC), -1, period - phase};
}

/* The constant that fills position i of a dimension, or NULL where the source does. */
static char *constant_at(const acl_work *work, int dimension, int64_t i) {
    const acl_pad_params *p = work->params;
    if (p->mode != ACL_PAD_CONSTANT || (i >= 0 && i < p->src_shape[dimension])) return NULL;
    return work->tensors[CONSTANTS] + (2 * dimension + (i >= 0)) * p->element_size;
}

/* One copy for each run of rows and of columns. In a corner the innermost constant wins. */
static void pad_plane(const acl_work *work, int64_t src_offset, char *outer_constant, char *dst) {
    const acl_pad_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const int64_t *from = p->src_strides, *to = p->dst_strides;
    for (int64_t y = start[ACL_Y], rows; y < end[ACL_Y]; y += rows) {
        const run down = run_from(p->mode, y - p->before[ACL_Y], p->src_shape[ACL_Y]);
        char *row_constant = constant_at(work, ACL_Y, y - p->before[ACL_Y]);
        rows = acl_min(down.length, end[ACL_Y] - y);
        for (int64_t x = start[ACL_X], columns; x < end[ACL_X]; x += columns) {
            const run across = run_from(p->mode, x - p->before[ACL_X], p->src_shape[ACL_X]);
            columns = acl_min(across.length, end[ACL_X] - x);
            acl_grid src = {constant_at(work, ACL_X, x - p->before[ACL_X]), 0, 0};
            if (!src.data) src.data = row_constant ? row_constant : outer_constant;
            if (!src.data)
                src = (acl_grid){work->tensors[SRC] + (src_offset + down.index * from[ACL_Y] +
                                                       across.index * from[ACL_X]),
                                 down.direction * from[ACL_Y], across.direction * from[ACL_X]};
            acl_copy(work->ukernels[COPY], rows, columns, src,
                     (acl_grid){dst + y * to[ACL_Y] + x * to[ACL_X], to[ACL_Y], to[ACL_X]});
        }
    }
}

static int pad_loop(const acl_work *work) {
    const acl_pad_params *p = work->params;
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z);
    do {
        char *outer_constant = NULL;
        int64_t src_offset = 0;
        for (int d = work->window->rank - 1; d >= ACL_Z; d--) {
            const int64_t i = cursor.index[d] - p->before[d];
            char *constant = constant_at(work, d, i);
            if (constant) outer_constant = constant;
            src_offset += run_from(p->mode, i, p->src_shape[d]).index * p->src_strides[d];
        }
        pad_plane(work, src_offset, outer_constant,
                  work->tensors[DST] + acl_cursor_offset(&cursor, p->dst_strides));
    } while (acl_cursor_next(&cursor));
    return 0;
}
