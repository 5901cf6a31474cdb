#include "loops/scale.h"

ACL_LOOP(scale, (SRC, DST, TABLES), (SCALE));

static int scale_loop(const acl_work *work) {
    const char *const tables = work->tensors[TABLES];
    const acl_scale_header *const header = (const acl_scale_header *)tables;
    acl_scale_params p = *(const acl_scale_params *)work->params;
    p.chosen = header->chosen;
    for (int64_t image = work->window->start[ACL_Z]; image < work->window->end[ACL_Z]; image++) {
        const acl_scale_band band = {
            .params = &p,
            .src = work->tensors[SRC] + image * p.src.image,
            .dst = work->tensors[DST] + image * p.dst.image,
            .first_row = work->window->start[ACL_Y],
            .end_row = work->window->end[ACL_Y],
            .columns = (const acl_span *)(tables + header->places.columns),
            .column_weights = tables + header->places.column_weights,
            .rows = (const acl_span *)(tables + header->places.rows),
            .row_weights = tables + header->places.row_weights,
            .shuffles = tables + header->places.shuffles,
            .scratch = work->scratch,
        };
        ((acl_scale_fn)work->ukernels[SCALE]->function)(&band);
    }
    return 0;
}
