#include "loops/indexing.h"

ACL_LOOP(index, (INDICES, PLAIN, INDEXED, VERDICT), (VISIT));
ACL_LOOP(sequence, (DST), (COUNT));

/* Rows of so few columns are walked down their columns, in bands that stay in L1. */
enum { FEW_COLUMNS = 4, LEAST_BAND = 16, BAND = 256 };

static acl_grid grid_of(const acl_work *work, int tensor, const acl_cursor *cursor,
                        const int64_t *strides) {
    if (!work->tensors[tensor]) return (acl_grid){work->tensors[INDICES], 0, 0};
    return acl_grid_at(work->tensors[tensor] + work->window->start[ACL_Z] * strides[ACL_Z], strides,
                       cursor);
}

/* Updates to one place differ along one axis only, so they keep their order. */
static int visit_by_columns(acl_index_fn visit, const acl_index_block *b) {
    acl_index_block band = *b;
    band.rows = b->columns;
    for (int64_t row = 0; row < b->rows; row += BAND) {
        band.columns = acl_min(BAND, b->rows - row);
        band.indices = acl_turned(acl_shifted(b->indices, row, 0));
        band.plain = acl_turned(acl_shifted(b->plain, row, 0));
        band.indexed = acl_turned(acl_shifted(b->indexed, row, 0));
        if (visit(&band)) return 1;
    }
    return 0;
}

static int index_loop(const acl_work *work) {
    const acl_index_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const acl_index_fn visit = (acl_index_fn)work->ukernels[VISIT]->function;
    acl_index_block block = {
        .planes = end[ACL_Z] - start[ACL_Z],
        .rows = end[ACL_Y] - start[ACL_Y],
        .columns = end[ACL_X] - start[ACL_X],
        .lowest = p->lowest,
        .length = p->length,
        .axis_stride = p->axis_stride,
        .indices_plane_stride = p->indices_strides[ACL_Z],
        .plain_plane_stride = p->plain_strides[ACL_Z],
        .indexed_plane_stride = p->indexed_strides[ACL_Z],
    };
    const bool by_columns =
        block.columns <= FEW_COLUMNS && block.rows >= LEAST_BAND && p->indices_strides[ACL_X];
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z + 1);
    do {
        block.indices = grid_of(work, INDICES, &cursor, p->indices_strides);
        block.plain = grid_of(work, PLAIN, &cursor, p->plain_strides);
        block.indexed = grid_of(work, INDEXED, &cursor, p->indexed_strides);
        if (by_columns ? visit_by_columns(visit, &block) : visit(&block)) return 1;
    } while (acl_cursor_next(&cursor));
    return 0;
}

static int sequence_loop(const acl_work *work) {
    ((acl_sequence_fn)work->ukernels[COUNT]->function)(
        work->window->start[ACL_X], work->window->end[ACL_X], work->tensors[DST], work->params);
    return 0;
}
