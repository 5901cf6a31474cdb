#include "loops/im2col.h"

#include "loops/copy.h"

ACL_LOOP(im2col, (SRC, DST, PADDING), (COPY));

/* Copies taps by channels, in the order that is contiguous in the patch. */
static void copy_taps(const acl_work *work, int64_t taps, acl_grid src, char *dst) {
    const acl_im2col_params *p = work->params;
    if (p->channels_last)
        acl_copy(work->ukernels[COPY], taps, p->channels, src,
                 (acl_grid){dst, p->patch.pixel, p->patch.channel});
    else
        acl_copy(work->ukernels[COPY], p->channels, taps,
                 (acl_grid){src.data, src.column_stride, src.row_stride},
                 (acl_grid){dst, p->patch.channel, p->patch.pixel});
}

static void write_patch(const acl_work *work, char *image, int64_t position, char *patch) {
    const acl_im2col_params *p = work->params;
    const acl_slide *vertical = &p->vertical, *horizontal = &p->horizontal;
    const acl_taps ys = acl_taps_at(vertical, position / horizontal->output);
    const acl_taps xs = acl_taps_at(horizontal, position % horizontal->output);
    const acl_grid padding = {work->tensors[PADDING], 0, 0};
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

/* How many positions from this one on lie in its row, and read whole contiguous rows of taps. */
static int64_t plain_positions(const acl_im2col_params *p, int64_t position) {
    const acl_slide *horizontal = &p->horizontal;
    if (!p->channels_last || horizontal->dilation != 1 ||
        p->src.pixel != p->channels * p->src.channel)
        return 0;
    const int64_t x = position % horizontal->output, origin = acl_taps_at(horizontal, x).origin;
    const int64_t room = horizontal->input - horizontal->kernel - origin;
    return origin < 0 || room < 0 ? 0
                                  : acl_min(room / horizontal->stride + 1, horizontal->output - x);
}

/* One copy for each row of taps serves all such positions. */
static void write_plain_patches(const acl_work *work, char *image, int64_t position, int64_t count,
                                char *patch) {
    const acl_im2col_params *p = work->params;
    const acl_slide *vertical = &p->vertical, *horizontal = &p->horizontal;
    const acl_taps ys = acl_taps_at(vertical, position / horizontal->output);
    image += acl_taps_at(horizontal, position % horizontal->output).origin * p->src.pixel;
    for (int64_t ky = 0; ky < vertical->kernel; ky++) {
        acl_grid src = {work->tensors[PADDING], 0, 0};
        if (ky >= ys.first && ky < ys.end)
            src = (acl_grid){image + (ys.origin + ky * vertical->dilation) * p->src.row,
                             horizontal->stride * p->src.pixel, p->src.channel};
        acl_copy(work->ukernels[COPY], count, horizontal->kernel * p->channels, src,
                 (acl_grid){patch + ky * p->patch.row, p->patch.image, p->patch.channel});
    }
}

static int im2col_loop(const acl_work *work) {
    const acl_im2col_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    for (int64_t n = start[ACL_Z]; n < end[ACL_Z]; n++) {
        char *image = work->tensors[SRC] + n * p->src.image;
        for (int64_t position = start[ACL_Y]; position < end[ACL_Y];) {
            char *patch = work->tensors[DST] + n * p->dst_image_stride + position * p->patch.image;
            const int64_t count = acl_min(plain_positions(p, position), end[ACL_Y] - position);
            if (count)
                write_plain_patches(work, image, position, count, patch);
            else
                write_patch(work, image, position, patch);
            position += acl_max(count, 1);
        }
    }
    return 0;
}
