#include "loops/pool.h"

ACL_LOOP(pool, (SRC, DST), (POOL));

/* The first position whose window passes the end of the image, or the number of positions. */
static int64_t end_of_whole_windows(const acl_slide *axis) {
    const int64_t room = axis->input + axis->before - (axis->kernel - 1) * axis->dilation;
    return acl_min(axis->output, acl_ceil_div(acl_max(0, room), axis->stride));
}

/* So many planes of up to so many bytes, or of one row, are pooled abreast: a row of each at a
 * time. */
enum { PLANES_ABREAST = 32, SMALL_PLANE = 2048 };

static int pool_loop(const acl_work *work) {
    const acl_pool_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const bool is_abreast = p->is_planar && end[ACL_Z] - start[ACL_Z] > end[ACL_Y] - start[ACL_Y] &&
                            (p->vertical.output == 1 ||
                             p->vertical.input * p->horizontal.input * p->src.pixel <= SMALL_PLANE);
    acl_pool_row row = {
        .horizontal = &p->horizontal,
        .channels = end[ACL_X] - start[ACL_X],
        .count_padding = p->count_padding,
        .src_row_stride = p->src.row * p->vertical.dilation,
        .src_pixel_stride = p->src.pixel,
        .dst_pixel_stride = p->dst.pixel,
        .src_step = is_abreast ? p->src.image : p->src.row * p->vertical.stride,
        .dst_step = is_abreast ? p->dst.image : p->dst.row,
    };
    const int64_t whole_end =
        p->is_planar && !is_abreast ? acl_min(end[ACL_Y], end_of_whole_windows(&p->vertical)) : 0;
    for (int64_t image = start[ACL_Z], images; image < end[ACL_Z]; image += images) {
        images = is_abreast ? acl_min(PLANES_ABREAST, end[ACL_Z] - image) : 1;
        for (int64_t y = start[ACL_Y], rows; y < end[ACL_Y]; y += rows) {
            const acl_taps taps = acl_taps_at(&p->vertical, y);
            rows = taps.origin >= 0 && y < whole_end ? whole_end - y : 1;
            row.rows = images * rows;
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
