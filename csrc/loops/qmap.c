#include "loops/qmap.h"

int acl_qmap_loop(const acl_work *work) {
    const acl_qmap_params *p = work->params;
    const int64_t start = work->window->start[ACL_X];
    char *const *tensors = work->tensors;
    ((acl_qmap_fn)work->ukernels[0]->function)(
        work->window->end[ACL_X] - start, tensors[0] + start * p->a.size,
        tensors[1] ? tensors[1] + start * p->b.size : NULL, tensors[2] + start * p->dst.size, p);
    return 0;
}
