#include "loops/scale.h"

int acl_scale_loop(const acl_work *work) {
    const acl_scale_params *p = work->params;
    for (int64_t image = work->window->start[ACL_Z]; image < work->window->end[ACL_Z]; image++) {
        const acl_scale_band band = {
            .params = p,
            .src = work->tensors[0] + image * p->src.image,
            .dst = work->tensors[1] + image * p->dst.image,
            .first_row = work->window->start[ACL_Y],
            .end_row = work->window->end[ACL_Y],
            .columns = (const acl_span *)work->tensors[2],
            .column_weights = work->tensors[3],
            .rows = (const acl_span *)work->tensors[4],
            .row_weights = work->tensors[5],
            .shuffles = work->tensors[6],
            .scratch = work->scratch,
        };
        ((acl_scale_fn)work->ukernels[0]->function)(&band);
    }
    return 0;
}
