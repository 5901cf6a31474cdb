#include "loops/selection.h"

ACL_LOOP(selection, (SRC, DST), (SELECT));

static int selection_loop(const acl_work *work) {
    ((acl_selection_fn)work->ukernels[SELECT]->function)(work->params, work->tensors[SRC],
                                                         (int64_t *)work->tensors[DST]);
    return 0;
}
