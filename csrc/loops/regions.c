#include "loops/regions.h"

ACL_LOOP(regions, (SRC, BOXES, IMAGES, VERDICT, DST), (POOL));

static int regions_loop(const acl_work *work) {
    const acl_regions_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    for (int64_t box = start[ACL_Z]; box < end[ACL_Z]; box++) {
        const int64_t image = ((const int64_t *)work->tensors[IMAGES])[box];
        if (image < 0 || image >= p->images) return 1;
        const acl_region region = {
            .params = p,
            .first_row = start[ACL_X],
            .end_row = end[ACL_X],
            .planes = end[ACL_Y] - start[ACL_Y],
            .box = work->tensors[BOXES] + box * p->box_bytes,
            .src = work->tensors[SRC] + image * p->src.image + start[ACL_Y] * p->src_plane_stride,
            .dst = work->tensors[DST] + box * p->dst.image + start[ACL_Y] * p->dst_plane_stride,
            .scratch = work->scratch,
        };
        ((acl_region_fn)work->ukernels[POOL]->function)(&region);
    }
    return 0;
}
