#include "loops/qpack.h"

int acl_qpack_loop(const acl_work *work) {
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
                .source = work->tensors[0] + matrix * p->matrix_stride + x * p->column_stride,
                .zero_points = work->tensors[1] + matrix * p->zero_point_stride + x,
                .packed = work->tensors[2] + matrix * p->packed_stride +
                          x / p->panel.width * p->panel_stride,
            };
            ((acl_qpack_fn)work->ukernels[0]->function)(&packing);
        }
    }
    return 0;
}
