#include "loops/im2col.h"

#include "loops/copy.h"

/* Copies taps by channels, in the order that is contiguous in the patch. */
static void copy_taps(const acl_work *work, int64_t taps, acl_grid src, char *dst) {
    const acl_im2col_params *p = work->params;
    if (p->channels_last)
        acl_copy(work->ukernels[0], taps, p->channels, src,
                 (acl_grid){dst, p->patch.pixel, p->patch.channel});
    else
        acl_copy(work->ukernels[0], p->channels, taps,
                 (acl_grid){src.data, src.column_stride, src.row_stride},
                 (acl_grid){dst, p->patch.channel, p->patch.pixel});
}

static void write_patch(const acl_work *work, char *image, int64_t position, char *patch) {
    const acl_im2col_params *p = work->params;
    const acl_slide *vertical = &p->vertical, *horizontal = &p->horizontal;
    const acl_taps ys = acl_taps_at(vertical, position / horizontal->output);
    const acl_taps xs = acl_taps_at(horizontal, position % horizontal->output);
    const acl_grid padding = {work->tensors[2], 0, 0};
    for (int64_t ky = 0; ky < vertical->kernel; ky++, patch += p->patch.row) {
        if (ky < ys.first || ky >= ys.end || xs.first == xs.end) {
            copy_taps(work, horizontal->kernel, padding, patch);
            continue;
        }
        char *first = image + (ys.origin + ky * vertical->dilation) * p->src.row +
                      (xs.origin + xs.first * horizontal->dilation) * p->src.pixel;
        const acl_grid taps = {first, horizontal->dilation * p->src.pixel, p->src.channel};
        copy_taps(work, xs.first, padding, patch);
        copy_taps(work, xs.end - xs.first, taps, patch + xs.first * p->patch.pixel);
        copy_taps(work, horizontal->kernel - xs.end, padding, patch + xs.end * p->patch.pixel);
    }
}

int acl_im2col_loop(const acl_work *work) {
    const acl_im2col_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    for (int64_t image = start[ACL_Z]; image < end[ACL_Z]; image++)
        for (int64_t position = start[ACL_Y]; position < end[ACL_Y]; position++)
            write_patch(work, work->tensors[0] + image * p->src.image, position,
                        work->tensors[1] + image * p->dst_image_stride + position * p->patch.image);
    return 0;
}
