#include "loops/suppression.h"

ACL_LOOP(suppression, (BOXES, SCORES, LABELS, DST), (SUPPRESS));

static int suppression_loop(const acl_work *work) {
    const acl_suppression_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const int64_t *labels = (const int64_t *)work->tensors[LABELS];
    for (int64_t image = start[ACL_Y]; image < end[ACL_Y]; image++) {
        for (int64_t kind = start[ACL_X]; kind < end[ACL_X]; kind++) {
            const int64_t list = image * p->classes + kind;
            ((acl_suppression_fn)work->ukernels[SUPPRESS]->function)(
                p, (const float *)work->tensors[BOXES] + image * p->boxes * 4,
                (const float *)work->tensors[SCORES] + list * p->boxes,
                labels ? labels + image * p->boxes : NULL, (int64_t *)work->tensors[DST] + list,
                work->scratch);
        }
    }
    return 0;
}
