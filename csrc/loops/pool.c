#include "loops/pool.h"

ACL_LOOP(pool, (SRC, DST), (POOL));

/* The first position whose window passes the end of the image, or the number of positions. */
static int64_t end_of_whole_windows(const acl_slide *axis) {
    const int64_t room = axis->input + axis->before - (axis->kernel - 1) * axis->dilation;
    return acl_min(axis->output, acl_ceil_div(acl_max(0, room), axis->stride));
}

static int pool_loop(const acl_work *work) {
    const acl_pool_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    acl_pool_row row = {
        .horizontal = &p->horizontal,
        .channels = end[ACL_X] - start[ACL_X],
        .count_padding = p->count_padding,
        .src_row_stride = p->src.row * p->vertical.dilation,
        .src_pixel_stride = p->src.pixel,
        .dst_pixel_stride = p->dst.pixel,
        .src_step = p->src.row * p->vertical.stride,
        .dst_step = p->dst.row,
    };
    const int64_t whole_end =
        p->is_planar ? acl_min(end[ACL_Y], end_of_whole_windows(&p->vertical)) : 0;
    for (int64_t image = start[ACL_Z]; image < end[ACL_Z]; image++) {
        for (int64_t y = start[ACL_Y]; y < end[ACL_Y]; y += row.rows) {
            const acl_taps taps = acl_taps_at(&p->vertical, y);
            row.rows = taps.origin >= 0 && y < whole_end ? whole_end - y : 1;
            row.kernel_rows = taps.end - taps.first;
            row.counted_rows = acl_counted_taps(&p->vertical, taps, p->count_padding);
            row.src = work->tensors[SRC] + image * p->src.image + start[ACL_X] * p->src.channel +
                      (taps.origin + taps.first * p->vertical.dilation) * p->src.row;
            row.dst = work->tensors[DST] + image * p->dst.image + start[ACL_X] * p->dst.channel +
                      y * p->dst.row;
            ((acl_pool_fn)work->ukernels[POOL]->function)(&row);
        }
    }
    return 0;
}
