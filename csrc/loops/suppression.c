#include "loops/suppression.h"

ACL_LOOP(suppression, (BOXES, SCORES, DST), (SUPPRESS));

static int suppression_loop(const acl_work *work) {
    const acl_suppression_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    for (int64_t image = start[ACL_Y]; image < end[ACL_Y]; image++) {
        for (int64_t kind = start[ACL_X]; kind < end[ACL_X]; kind++) {
            const int64_t list = image * p->classes + kind;
            ((acl_suppression_fn)work->ukernels[SUPPRESS]->function)(
                p, (const float *)work->tensors[BOXES] + image * p->boxes * 4,
                (const float *)work->tensors[SCORES] + list * p->boxes,
                (int64_t *)work->tensors[DST] + list * (1 + p->limit), work->scratch);
        }
    }
    return 0;
}
