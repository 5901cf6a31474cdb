#include "loops/sample.h"

ACL_LOOP(sample, (SRC, COORDINATES, GAINS, DST), (SAMPLE));

static int sample_loop(const acl_work *work) {
    const acl_sample_params *p = work->params;
    acl_sample_run run = {
        .first = work->window->start[ACL_X],
        .end = work->window->end[ACL_X],
        .fill = memset(work->scratch + p->fill_offset, 0, p->fill_bytes),
        .offsets = work->scratch + p->offsets_offset,
        .weights = work->scratch + p->weights_offset,
    };
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Y);
    do {
        run.src = acl_locate(work, SRC, &cursor, p->src_strides);
        run.coordinates = acl_locate(work, COORDINATES, &cursor, p->coordinates_strides);
        run.gains = acl_locate(work, GAINS, &cursor, p->gains_strides);
        run.dst = acl_locate(work, DST, &cursor, p->dst_strides);
        ((acl_sample_fn)work->ukernels[SAMPLE]->function)(p, &run);
    } while (acl_cursor_next(&cursor));
    return 0;
}
