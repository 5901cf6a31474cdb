#include "loops/channels.h"

ACL_LOOP(channel, (SRC, FIRST_TABLE, SECOND_TABLE, THIRD_TABLE, DST), (OPERATOR));

static int channel_loop(const acl_work *work) {
    const acl_channel_block block = {
        .params = work->params,
        .first = work->window->start[ACL_X],
        .end = work->window->end[ACL_X],
        .first_image = work->window->start[ACL_Y],
        .end_image = work->window->end[ACL_Y],
        .src = work->tensors[SRC],
        .tables = {(const float *)work->tensors[FIRST_TABLE],
                   (const float *)work->tensors[SECOND_TABLE],
                   (const float *)work->tensors[THIRD_TABLE]},
        .dst = work->tensors[DST],
        .scratch = (float *)work->scratch,
    };
    ((acl_channel_fn)work->ukernels[OPERATOR]->function)(&block);
    return 0;
}
