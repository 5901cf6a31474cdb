#include "loops/gemv.h"

ACL_LOOP(gemv, (A, B, DST), (MULTIPLY));

static float *locate(const acl_work *work, int tensor, const acl_cursor *cursor,
                     const int64_t *strides) {
    const int64_t *start = work->window->start;
    const int64_t offset = start[ACL_X] * strides[ACL_X] + start[ACL_Y] * strides[ACL_Y];
    return (float *)(work->tensors[tensor] + offset + acl_cursor_offset(cursor, strides));
}

static int gemv_loop(const acl_work *work) {
    const acl_gemv_params *p = work->params;
    const int64_t size = sizeof(float);
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z);
    do {
        const acl_gemv product = {
            .rows = work->window->end[ACL_Y] - work->window->start[ACL_Y],
            .columns = work->window->end[ACL_X] - work->window->start[ACL_X],
            .depth = p->depth,
            .a = locate(work, A, &cursor, p->a_strides),
            .b = locate(work, B, &cursor, p->b_strides),
            .c = locate(work, DST, &cursor, p->c_strides),
            .a_stride = p->a_strides[ACL_Y] / size,
            .b_stride = p->b_stride / size,
            .c_row_stride = p->c_strides[ACL_Y] / size,
            .c_column_stride = p->c_strides[ACL_X] / size,
        };
        ((acl_gemv_fn)work->ukernels[MULTIPLY]->function)(&product);
    } while (acl_cursor_next(&cursor));
    return 0;
}
