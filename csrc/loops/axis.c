#include "loops/axis.h"

ACL_LOOP(axis, (SRC, WEIGHT, BIAS, DST), (OPERATOR));

static int axis_loop(const acl_work *work) {
    const acl_axis_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const int64_t slice = start[ACL_Y], column = start[ACL_X];
    const acl_axis_block block = {
        .slices = end[ACL_Y] - slice,
        .columns = end[ACL_X] - column,
        .length = p->length,
        .inner = p->inner,
        .src = work->tensors[SRC] + (slice * p->length * p->inner + column) * p->src_size,
        .weight = work->tensors[WEIGHT],
        .bias = work->tensors[BIAS],
        .dst = work->tensors[DST] + (slice * p->dst_length * p->inner + column) * p->dst_size,
        .ranking = work->scratch + p->ranking_offset,
        .spare = work->scratch + p->spare_offset,
        .capacity = p->capacity,
        .scalars = &p->scalars,
    };
    ((acl_axis_fn)work->ukernels[OPERATOR]->function)(&block);
    return 0;
}
