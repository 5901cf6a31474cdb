#include "loops/suppression.h"

int acl_suppression_loop(const acl_work *work) {
    const acl_suppression_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    for (int64_t image = start[ACL_Y]; image < end[ACL_Y]; image++) {
        for (int64_t kind = start[ACL_X]; kind < end[ACL_X]; kind++) {
            const int64_t list = image * p->classes + kind;
            ((acl_suppression_fn)work->ukernels[0]->function)(
                p, (const float *)work->tensors[0] + image * p->boxes * 4,
                (const float *)work->tensors[1] + list * p->boxes,
                (int64_t *)work->tensors[2] + list * (1 + p->limit), work->scratch);
        }
    }
    return 0;
}
