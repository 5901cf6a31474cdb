#include "loops/qrange.h"

ACL_LOOP(qrange, (SRC, DST), (MEASURE));

static int qrange_loop(const acl_work *work) {
    const acl_qrange_params *p = work->params;
    const acl_range_fn measure = (acl_range_fn)work->ukernels[MEASURE]->function;
    acl_range *ranges = (acl_range *)work->tensors[DST];
    for (int64_t i = work->window->start[ACL_X]; i < work->window->end[ACL_X]; i++) {
        const int64_t first = i * p->part, count = acl_min(p->part, p->count - first);
        ranges[i] = count > 0 ? measure(count, (const float *)work->tensors[SRC] + first)
                              : (acl_range){0, 0};
    }
    return 0;
}
