#include "loops/distinct.h"

ACL_LOOP(distinct, (SRC, DST), (GROUP));

static int distinct_loop(const acl_work *work) {
    ((acl_distinct_fn)work->ukernels[GROUP]->function)(
        work->params, work->tensors[SRC], (int64_t *)work->tensors[DST], work->scratch);
    return 0;
}
