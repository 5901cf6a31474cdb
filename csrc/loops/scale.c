#include "loops/scale.h"

ACL_LOOP(scale, (SRC, DST, COLUMNS, COLUMN_WEIGHTS, ROWS, ROW_WEIGHTS, SHUFFLES), (SCALE));

static int scale_loop(const acl_work *work) {
    const acl_scale_params *p = work->params;
    for (int64_t image = work->window->start[ACL_Z]; image < work->window->end[ACL_Z]; image++) {
        const acl_scale_band band = {
            .params = p,
            .src = work->tensors[SRC] + image * p->src.image,
            .dst = work->tensors[DST] + image * p->dst.image,
            .first_row = work->window->start[ACL_Y],
            .end_row = work->window->end[ACL_Y],
            .columns = (const acl_span *)work->tensors[COLUMNS],
            .column_weights = work->tensors[COLUMN_WEIGHTS],
            .rows = (const acl_span *)work->tensors[ROWS],
            .row_weights = work->tensors[ROW_WEIGHTS],
            .shuffles = work->tensors[SHUFFLES],
            .scratch = work->scratch,
        };
        ((acl_scale_fn)work->ukernels[SCALE]->function)(&band);
    }
    return 0;
}
