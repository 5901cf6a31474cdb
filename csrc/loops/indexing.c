#include "loops/indexing.h"

static acl_grid grid_of(const acl_work *work, int tensor, const acl_cursor *cursor) {
    const acl_index_params *p = work->params;
    if (!work->tensors[tensor]) return (acl_grid){0};
    return acl_grid_at(work->tensors[tensor], p->strides[tensor], cursor);
}

int acl_index_loop(const acl_work *work) {
    const acl_index_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z);
    do {
        const acl_index_block block = {
            .rows = end[ACL_Y] - start[ACL_Y],
            .columns = end[ACL_X] - start[ACL_X],
            .lowest = p->lowest,
            .length = p->length,
            .axis_stride = p->axis_stride,
            .indices = grid_of(work, 0, &cursor),
            .plain = grid_of(work, 1, &cursor),
            .indexed = grid_of(work, 2, &cursor),
        };
        if (((acl_index_fn)work->ukernels[0]->function)(&block)) return 1;
    } while (acl_cursor_next(&cursor));
    return 0;
}

int acl_sequence_loop(const acl_work *work) {
    ((acl_sequence_fn)work->ukernels[0]->function)(
        work->window->start[ACL_X], work->window->end[ACL_X], work->tensors[0], work->params);
    return 0;
}
