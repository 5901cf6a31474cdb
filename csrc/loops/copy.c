#include "loops/copy.h"

int acl_copy_loop(const acl_work *work) {
    const acl_copy_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z);
    do {
        acl_copy(work->ukernels[0], end[ACL_Y] - start[ACL_Y], end[ACL_X] - start[ACL_X],
                 acl_grid_at(work->tensors[0], p->src_strides, &cursor),
                 acl_grid_at(work->tensors[1], p->dst_strides, &cursor));
    } while (acl_cursor_next(&cursor));
    return 0;
}
