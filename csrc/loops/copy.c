#include "loops/copy.h"

ACL_LOOP(copy, (SRC, DST), (COPY));

static int copy_loop(const acl_work *work) {
    const acl_copy_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    acl_copy_block block = {.planes = end[ACL_Z] - start[ACL_Z],
                            .rows = end[ACL_Y] - start[ACL_Y],
                            .columns = end[ACL_X] - start[ACL_X],
                            .src_plane_stride = p->src_strides[ACL_Z],
                            .dst_plane_stride = p->dst_strides[ACL_Z]};
    char *src = work->tensors[SRC] + start[ACL_Z] * block.src_plane_stride;
    char *dst = work->tensors[DST] + start[ACL_Z] * block.dst_plane_stride;
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z + 1);
    do {
        block.src = acl_grid_at(src, p->src_strides, &cursor);
        block.dst = acl_grid_at(dst, p->dst_strides, &cursor);
        ((acl_copy_fn)work->ukernels[COPY]->function)(&block);
    } while (acl_cursor_next(&cursor));
    return 0;
}
