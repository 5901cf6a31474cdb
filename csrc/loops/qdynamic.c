#include "loops/qdynamic.h"

#include <math.h>

#include "loops/qmap.h"

ACL_LOOP(qdynamic, (SRC, RANGES, DST, CHOICE), (QUANTIZE));

static acl_qchoice choose(const acl_range *ranges) {
    float low = 0, high = 0;
    bool has_nan = false;
    for (int i = 0; i < ACL_RANGE_PARTS; i++) {
        low = ranges[i].low < low ? ranges[i].low : low;
        high = ranges[i].high > high ? ranges[i].high : high;
        has_nan |= isnan(ranges[i].high);
    }
    const float step = has_nan ? NAN : (high - low) / 255, scale = step == 0 ? 1 : step;
    const float steps = rintf(-low / scale);
    return (acl_qchoice){(u8)(steps > 255 ? 255 : steps > 0 ? steps : 0), scale};
}

static int qdynamic_loop(const acl_work *work) {
    const acl_qdynamic_params *p = work->params;
    const int64_t start = work->window->start[ACL_X];
    const acl_qchoice choice = choose((const acl_range *)work->tensors[RANGES]);
    if (!start) *(acl_qchoice *)work->tensors[CHOICE] = choice;
    if (!p->count) return 0;
    const acl_qmap_params map = {.dst = {.scale = choice.scale, .zero_point = choice.zero_point},
                                 .high = UINT8_MAX};
    ((acl_qmap_fn)work->ukernels[QUANTIZE]->function)(work->window->end[ACL_X] - start,
                                                      work->tensors[SRC] + start * sizeof(float),
                                                      NULL, work->tensors[DST] + start, &map);
    return 0;
}
