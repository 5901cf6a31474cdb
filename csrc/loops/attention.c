#include "loops/attention.h"

ACL_LOOP(attention, (ACL_ATTENTION_NAMES), (ATTEND, TILE));

static int attention_loop(const acl_work *work) {
    const acl_attention_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    acl_attention_head head = {.params = p, .tile = work->ukernels[TILE], .scratch = work->scratch};
    const int64_t spans = p->phase == ACL_ATTEND_SPANS ? p->spans : 1;
    for (int64_t unit = start[ACL_Y]; unit < end[ACL_Y]; unit++) {
        const int64_t index = unit / spans, span = unit % spans;
        memcpy(head.tensors, work->tensors, sizeof head.tensors);
        head.first_key = span * p->span_keys;
        head.end_key = span == spans - 1 ? p->keys : head.first_key + p->span_keys;
        if (p->phase != ACL_ATTEND_WHOLE)
            head.tensors[PARTS] += (index * p->spans + span) * p->queries * p->strides[PARTS].row;
        for (int64_t d = 0, rest = index; d < p->batch_rank; rest /= p->batch[d++])
            for (int t = 0; t < ACL_ATTENTION_TENSORS; t++)
                if (head.tensors[t]) head.tensors[t] += rest % p->batch[d] * p->strides[t].batch[d];
        for (int64_t query = start[ACL_X]; query < end[ACL_X]; query += p->block_queries) {
            head.first_query = query;
            head.end_query = acl_min(end[ACL_X], query + p->block_queries);
            ((acl_attention_fn)work->ukernels[ATTEND]->function)(&head);
        }
    }
    return 0;
}
