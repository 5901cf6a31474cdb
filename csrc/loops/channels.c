#include "loops/channels.h"

int acl_channel_loop(const acl_work *work) {
    const acl_channel_block block = {
        .params = work->params,
        .first = work->window->start[ACL_X],
        .end = work->window->end[ACL_X],
        .first_image = work->window->start[ACL_Y],
        .end_image = work->window->end[ACL_Y],
        .src = work->tensors[0],
        .tables = {(const float *)work->tensors[1], (const float *)work->tensors[2],
                   (const float *)work->tensors[3]},
        .dst = work->tensors[4],
        .scratch = (float *)work->scratch,
    };
    ((acl_channel_fn)work->ukernels[0]->function)(&block);
    return 0;
}
