#include "loops/axis.h"

int acl_axis_loop(const acl_work *work) {
    const acl_axis_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const int64_t slice = start[ACL_Y], column = start[ACL_X];
    const acl_axis_block block = {
        .slices = end[ACL_Y] - slice,
        .columns = end[ACL_X] - column,
        .length = p->length,
        .inner = p->inner,
        .src = work->tensors[0] + (slice * p->length * p->inner + column) * p->src_size,
        .weight = work->tensors[1],
        .bias = work->tensors[2],
        .dst = work->tensors[3] + (slice * p->dst_length * p->inner + column) * p->dst_size,
        .scratch = work->scratch,
        .scalars = &p->scalars,
    };
    ((acl_axis_fn)work->ukernels[0]->function)(&block);
    return 0;
}
