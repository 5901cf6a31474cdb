#include "loops/copy.h"

ACL_INLINE acl_grid grid_at(char *data, const int64_t *strides, const acl_cursor *cursor) {
    const int64_t *start = cursor->window->start;
    data += start[ACL_X] * strides[ACL_X] + start[ACL_Y] * strides[ACL_Y];
    return (acl_grid){data + acl_cursor_offset(cursor, strides), strides[ACL_Y], strides[ACL_X]};
}

int acl_copy_loop(const acl_work *work) {
    const acl_copy_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z);
    do {
        acl_copy(work->ukernels[0], end[ACL_Y] - start[ACL_Y], end[ACL_X] - start[ACL_X],
                 grid_at(work->tensors[0], p->src_strides, &cursor),
                 grid_at(work->tensors[1], p->dst_strides, &cursor));
    } while (acl_cursor_next(&cursor));
    return 0;
}
