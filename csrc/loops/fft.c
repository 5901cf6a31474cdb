#include "loops/fft.h"

ACL_LOOP(fft, (SRC, TABLE, TAPER, DST), (TRANSFORM));

static char *first_line(const acl_work *work, int tensor, const acl_cursor *cursor,
                        const acl_fft_side *side) {
    const acl_fft_params *p = work->params;
    const int64_t place = acl_cursor_offset(cursor, side->line_strides) +
                          work->window->start[ACL_X] * side->line_strides[ACL_X];
    return work->tensors[tensor] ? work->tensors[tensor] + place * p->size : NULL;
}

static int fft_loop(const acl_work *work) {
    const acl_fft_params *p = work->params;
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Y);
    do {
        const acl_fft_block block = {
            .params = p,
            .lines = work->window->end[ACL_X] - work->window->start[ACL_X],
            .src = first_line(work, SRC, &cursor, &p->src),
            .taper = work->tensors[TAPER],
            .table = work->tensors[TABLE],
            .dst = first_line(work, DST, &cursor, &p->dst),
            .scratch = work->scratch,
        };
        ((acl_fft_fn)work->ukernels[TRANSFORM]->function)(&block);
    } while (acl_cursor_next(&cursor));
    return 0;
}
