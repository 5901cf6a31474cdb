#include "loops/rotary.h"

ACL_LOOP(rotary, (ACL_ROTARY_NAMES), (ROTATE));

static int rotary_loop(const acl_work *work) {
    const acl_rotary_params *p = work->params;
    const int64_t start = work->window->start[ACL_X], end = work->window->end[ACL_X];
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Y);
    do {
        char *firsts[ACL_ROTARY_TENSORS], *rows[ACL_ROTARY_TENSORS];
        for (int t = 0; t < ACL_ROTARY_TENSORS; t++)
            firsts[t] = acl_locate(work, t, &cursor, p->strides[t].steps);
        for (int64_t row = start; row < end; row++) {
            for (int t = 0; t < ACL_ROTARY_TENSORS; t++)
                rows[t] = firsts[t] + row * p->strides[t].steps[ACL_X];
            ((acl_rotary_fn)work->ukernels[ROTATE]->function)(p->half, p->second_angle, rows);
        }
    } while (acl_cursor_next(&cursor));
    return 0;
}
