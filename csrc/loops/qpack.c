#include "loops/qpack.h"

ACL_LOOP(qpack, (SRC, ZERO_POINTS, DST), (PACK));

static int qpack_loop(const acl_work *work) {
    const acl_qpack_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    for (int64_t matrix = start[ACL_Y]; matrix < end[ACL_Y]; matrix++) {
        for (int64_t x = start[ACL_X]; x < end[ACL_X]; x += p->panel.width) {
            const acl_qpacking packing = {
                .panel = p->panel,
                .flip = p->flip,
                .columns = acl_min(p->panel.width, end[ACL_X] - x),
                .column_stride = p->column_stride,
                .depth_stride = p->depth_stride,
                .source = work->tensors[SRC] + matrix * p->matrix_stride + x * p->column_stride,
                .zero_points = work->tensors[ZERO_POINTS] + matrix * p->zero_point_stride + x,
                .packed = work->tensors[DST] + matrix * p->packed_stride +
                          x / p->panel.width * p->panel_stride,
            };
            ((acl_qpack_fn)work->ukernels[PACK]->function)(&packing);
        }
    }
    return 0;
}
