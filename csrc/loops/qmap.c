#include "loops/qmap.h"

ACL_LOOP(qmap, (A, B, DST), (OPERATOR));

static int qmap_loop(const acl_work *work) {
    const acl_qmap_params *p = work->params;
    const int64_t start = work->window->start[ACL_X];
    char *const *tensors = work->tensors;
    ((acl_qmap_fn)work->ukernels[OPERATOR]->function)(
        work->window->end[ACL_X] - start, tensors[A] + start * p->a.size,
        tensors[B] ? tensors[B] + start * p->b.size : NULL, tensors[DST] + start * p->dst.size, p);
    return 0;
}
