#include "loops/qdepthwise.h"

ACL_LOOP(qdepthwise, (SRC, WEIGHTS, BIAS, MULTIPLIERS, ZERO_POINT, DST),
         (CONVOLVE, REQUANTIZE, ACTIVATION));

typedef struct {
    float *rows, *zeros;
    int64_t row_floats, slots;
    char *sums;
} ring;

static void convolve_image(const acl_work *work, const ring *r, const acl_qcolumns *columns,
                           int64_t image, int64_t channel) {
    const acl_qdepthwise_params *p = work->params;
    const acl_slide v = p->vertical, h = p->horizontal;
    const int64_t *start = work->window->start, *end = work->window->end;
    const char *src = work->tensors[SRC] + image * p->src.image + channel, *sources[ACL_EXACT_TAPS];
    const float *rows[ACL_EXACT_TAPS];
    float *targets[ACL_EXACT_TAPS];
    int64_t held[ACL_EXACT_TAPS];
    for (int64_t slot = 0; slot < r->slots; slot++) held[slot] = -1;
    acl_qdepthwise_row row = {
        .horizontal = &h,
        .channels = acl_min(p->block, end[ACL_X] - channel),
        .kernel_rows = v.kernel,
        .sources = sources,
        .targets = targets,
        .src_pixel_stride = p->src.pixel,
        .is_signed = p->is_signed,
        .zero_point = p->zero_point,
        .rows = rows,
        .weights = (const float *)work->tensors[WEIGHTS] + channel * v.kernel * h.kernel,
        .offsets = columns->offsets + (channel - start[ACL_X]),
    };
    const void *zero_point = work->tensors[ZERO_POINT];
    if (zero_point)
        row.zero_point = p->is_signed ? *(const s8 *)zero_point : *(const u8 *)zero_point;
    acl_qblock block = {
        .stage = &p->output,
        .columns = row.channels,
        .sums = r->sums,
        .sums_stride = p->block * sizeof(int32_t),
        .dst_stride = p->dst.pixel,
    };
    /* Without dilation, input row y lives in slot y % slots, where the next outputs find it. */
    int64_t first_slot = 0;
    const int64_t advance = v.stride % r->slots;
    for (int64_t y = start[ACL_Y]; y < end[ACL_Y];) {
        const int64_t first = y, last = acl_min(y + p->block_rows, end[ACL_Y]);
        for (; y < last; y++) {
            row.new_rows = 0;
            for (int64_t ky = 0, slot = first_slot; ky < v.kernel; ky++, slot++) {
                const int64_t input = y * v.stride - v.before + ky * v.dilation;
                if (slot == r->slots) slot = 0;
                float *target = r->rows + slot * r->row_floats;
                const bool inside = (uint64_t)input < (uint64_t)v.input;
                rows[ky] = inside ? target : r->zeros;
                if (!inside || held[slot] == input) continue;
                held[slot] = input;
                sources[row.new_rows] = src + input * p->src.row;
                targets[row.new_rows++] = target + h.before * p->block;
            }
            row.sums = (int32_t *)r->sums + (y - first) * h.output * p->block;
            ((acl_qdepthwise_fn)work->ukernels[CONVOLVE]->function)(&row);
            first_slot += advance - (first_slot + advance >= r->slots ? r->slots : 0);
        }
        block.rows = (last - first) * h.output;
        block.dst = work->tensors[DST] + image * p->dst.image + first * p->dst.row +
                    channel * p->dst.channel;
        acl_qblock_store(block, columns, channel - start[ACL_X], work->ukernels[REQUANTIZE],
                         work->ukernels[ACTIVATION]);
    }
}

static int qdepthwise_loop(const acl_work *work) {
    const acl_qdepthwise_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    ring r = {.zeros = (float *)(work->scratch + p->ring_offset), .slots = p->vertical.kernel};
    r.row_floats = p->ring_pixels * p->block;
    r.rows = r.zeros + r.row_floats;
    r.sums = work->scratch + p->sums_offset;
    memset(r.zeros, 0, (1 + r.slots) * r.row_floats * sizeof(float));
    const acl_qcolumns columns =
        acl_qcolumns_make(&p->output, work->tensors[BIAS], work->tensors[MULTIPLIERS], work->window,
                          work->scratch + p->columns_offset);
    for (int64_t image = start[ACL_Z]; image < end[ACL_Z]; image++)
        for (int64_t channel = start[ACL_X]; channel < end[ACL_X]; channel += p->block)
            convolve_image(work, &r, &columns, image, channel);
    return 0;
}
