#include "loops/depthwise.h"

ACL_LOOP(depthwise, (SRC, WEIGHTS, BIAS, DST), (CONVOLVE, ACTIVATION));

static void activate(const acl_work *work, const acl_depthwise_row *row, int64_t y) {
    const acl_depthwise_params *p = work->params;
    const bool dense = p->dst.pixel == row->channels * p->dst.channel;
    for (int64_t x = 0; x < (dense ? 1 : p->horizontal.output); x++) {
        void *pixel = row->dst + y * p->dst.row + x * p->dst.pixel;
        ((acl_elementwise_fn)work->ukernels[ACTIVATION]->function)(
            row->channels * (dense ? p->horizontal.output : 1), (const void *const *)&pixel, pixel,
            &p->activation);
    }
}

static int depthwise_loop(const acl_work *work) {
    const acl_depthwise_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const int64_t channel = start[ACL_X] * (int64_t)sizeof(float);
    const bool pairs_rows =
        work->ukernels[CONVOLVE]->tile_rows == 2 && p->vertical.stride == p->vertical.dilation;
    acl_depthwise_row row = {
        .horizontal = &p->horizontal,
        .channels = end[ACL_X] - start[ACL_X],
        .src_row_stride = p->src.row * p->vertical.dilation,
        .src_pixel_stride = p->src.pixel,
        .weight_stride = p->weight_stride,
        .bias = work->tensors[BIAS] ? work->tensors[BIAS] + channel : NULL,
        .dst_pixel_stride = p->dst.pixel,
        .low = p->low,
        .high = p->high,
    };
    for (int64_t image = start[ACL_Z]; image < end[ACL_Z]; image++) {
        for (int64_t y = start[ACL_Y], rows; y < end[ACL_Y]; y += rows) {
            const acl_taps taps = acl_taps_at(&p->vertical, y);
            row.kernel_rows = taps.end - taps.first;
            rows =
                1 + (pairs_rows && y + 1 < end[ACL_Y] && taps.origin >= 0 &&
                     taps.origin + p->vertical.kernel * p->vertical.dilation < p->vertical.input);
            row.next_dst_row = (rows - 1) * p->dst.row;
            row.src = work->tensors[SRC] + image * p->src.image + channel +
                      (taps.origin + taps.first * p->vertical.dilation) * p->src.row;
            row.weights = work->tensors[WEIGHTS] +
                          taps.first * p->horizontal.kernel * p->weight_stride + channel;
            row.dst = work->tensors[DST] + image * p->dst.image + y * p->dst.row + channel;
            ((acl_depthwise_fn)work->ukernels[CONVOLVE]->function)(&row);
            for (int64_t i = 0; work->ukernels[ACTIVATION] && i < rows; i++)
                activate(work, &row, i);
        }
    }
    return 0;
}
