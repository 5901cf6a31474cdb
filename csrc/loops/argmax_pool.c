#include "loops/argmax_pool.h"

ACL_LOOP(argmax_pool, (SRC, DST, INDICES), (POOL));

static int argmax_pool_loop(const acl_work *work) {
    const acl_argmax_pool_params *p = work->params;
    const acl_slide *s = p->slides;
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_X);
    do {
        const int64_t row = cursor.index[ACL_X], plane = cursor.index[ACL_Y];
        const int64_t image = cursor.index[ACL_Z];
        const int64_t from = image * s[0].input * s[1].input * s[2].input * p->channels;
        const int64_t to =
            ((image * s[0].output + plane) * s[1].output + row) * s[2].output * p->channels;
        ((acl_argmax_pool_fn)work->ukernels[POOL]->function)(
            p, image, plane, row, (const float *)work->tensors[SRC] + from,
            (float *)work->tensors[DST] + to, (int64_t *)work->tensors[INDICES] + to);
    } while (acl_cursor_next(&cursor));
    return 0;
}
