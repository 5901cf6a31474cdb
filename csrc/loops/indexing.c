#include "loops/indexing.h"

/* Rows of so few columns are walked down their columns, in bands that stay in L1. */
enum { FEW_COLUMNS = 4, LEAST_BAND = 16, BAND = 256 };

static acl_grid grid_of(const acl_work *work, int tensor, const acl_cursor *cursor) {
    const int64_t *strides = ((const acl_index_params *)work->params)->strides[tensor];
    if (!work->tensors[tensor]) return (acl_grid){work->tensors[0], 0, 0};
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

int acl_index_loop(const acl_work *work) {
    const acl_index_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const acl_index_fn visit = (acl_index_fn)work->ukernels[0]->function;
    acl_index_block block = {
        .planes = end[ACL_Z] - start[ACL_Z],
        .rows = end[ACL_Y] - start[ACL_Y],
        .columns = end[ACL_X] - start[ACL_X],
        .lowest = p->lowest,
        .length = p->length,
        .axis_stride = p->axis_stride,
        .plane_strides = {p->strides[0][ACL_Z], p->strides[1][ACL_Z], p->strides[2][ACL_Z]},
    };
    const bool by_columns =
        block.columns <= FEW_COLUMNS && block.rows >= LEAST_BAND && p->strides[0][ACL_X];
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z + 1);
    do {
        block.indices = grid_of(work, 0, &cursor);
        block.plain = grid_of(work, 1, &cursor);
        block.indexed = grid_of(work, 2, &cursor);
        if (by_columns ? visit_by_columns(visit, &block) : visit(&block)) return 1;
    } while (acl_cursor_next(&cursor));
    return 0;
}

int acl_sequence_loop(const acl_work *work) {
    ((acl_sequence_fn)work->ukernels[0]->function)(
        work->window->start[ACL_X], work->window->end[ACL_X], work->tensors[0], work->params);
    return 0;
}
