#include "loops/pad.h"

#include "loops/copy.h"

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
    return work->tensors[2] + (2 * dimension + (i >= 0)) * p->element_size;
}

int acl_pad_loop(const acl_work *work) {
    const acl_pad_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const int64_t *from = p->src_strides, *to = p->dst_strides;
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z);
    do {
        /* In a corner the innermost padded dimension gives the constant. */
        char *outer_constant = NULL;
        int64_t src_offset = start[ACL_X] * from[ACL_X];
        for (int d = work->window->rank - 1; d >= ACL_Z; d--) {
            const int64_t i = cursor.index[d] - p->before[d];
            char *constant = constant_at(work, d, i);
            if (constant) outer_constant = constant;
            src_offset += run_from(p->mode, i, p->src_shape[d]).index * from[d];
        }
        char *dst = work->tensors[1] + acl_cursor_offset(&cursor, to) + start[ACL_X] * to[ACL_X];
        for (int64_t y = start[ACL_Y]; y < end[ACL_Y];) {
            const int64_t i = y - p->before[ACL_Y];
            const run next = run_from(p->mode, i, p->src_shape[ACL_Y]);
            const int64_t rows = acl_min(next.length, end[ACL_Y] - y);
            char *constant = constant_at(work, ACL_Y, i);
            acl_grid src = {constant ? constant : outer_constant, 0, 0};
            if (!src.data)
                src = (acl_grid){work->tensors[0] + src_offset + next.index * from[ACL_Y],
                                 next.direction * from[ACL_Y], from[ACL_X]};
            acl_copy(work->ukernels[0], rows, end[ACL_X] - start[ACL_X], src,
                     (acl_grid){dst + y * to[ACL_Y], to[ACL_Y], to[ACL_X]});
            y += rows;
        }
    } while (acl_cursor_next(&cursor));
    return 0;
}
