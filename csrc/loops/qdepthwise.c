#include "loops/qdepthwise.h"

ACL_LOOP(qdepthwise, (SRC, WEIGHTS, BIAS, MULTIPLIERS, ZERO_POINT, DST),
         (CONVOLVE, REQUANTIZE, ACTIVATION));

typedef struct {
    float *rows, *zeros;
    int64_t row_floats, slots, first_slot;
    int64_t held[ACL_EXACT_TAPS];
    const float *kernel_rows[ACL_EXACT_TAPS];
    float *targets[ACL_EXACT_TAPS];
} ring;

/* Without dilation, input row y lives in slot y % slots, where the next outputs find it. Leaves
 * among the sources only those that are new, and returns their number. */
static int64_t turn_ring(const acl_qdepthwise_params *p, ring *r, int64_t top,
                         const char **sources) {
    int64_t new_rows = 0;
    for (int64_t ky = 0, slot = r->first_slot; ky < r->slots; ky++, slot++) {
        const int64_t input = top + ky * p->vertical.dilation;
        if (slot == r->slots) slot = 0;
        float *target = r->rows + slot * r->row_floats;
        r->kernel_rows[ky] = sources[ky] ? target : r->zeros;
        if (!sources[ky] || r->held[slot] == input) continue;
        r->held[slot] = input;
        sources[new_rows] = sources[ky];
        r->targets[new_rows++] = target + p->horizontal.before * p->block;
    }
    r->first_slot += p->vertical.stride;
    if (r->first_slot >= r->slots) r->first_slot %= r->slots;
    return new_rows;
}

static void convolve_image(const acl_work *work, ring *r, const acl_qcolumns *columns,
                           int64_t image, int64_t channel) {
    const acl_qdepthwise_params *p = work->params;
    const acl_slide v = p->vertical, h = p->horizontal;
    const int64_t *start = work->window->start, *end = work->window->end;
    const char *src = work->tensors[SRC] + image * p->src.image + channel, *sources[ACL_EXACT_TAPS];
    r->first_slot = 0;
    for (int64_t slot = 0; slot < r->slots; slot++) r->held[slot] = -1;
    acl_qdepthwise_row row = {
        .horizontal = &h,
        .channels = acl_min(p->block, end[ACL_X] - channel),
        .kernel_rows = v.kernel,
        .sources = sources,
        .targets = r->targets,
        .src_pixel_stride = p->src.pixel,
        .is_signed = p->is_signed,
        .zero_point = p->zero_point,
        .rows = r->kernel_rows,
        .weights = work->tensors[WEIGHTS] + channel * 4 * (r->slots ? v.kernel * h.kernel : 1),
        .all_channels = p->channels,
        .block = p->block,
        .offsets = columns->offsets + (channel - start[ACL_X]),
    };
    const void *zero_point = work->tensors[ZERO_POINT];
    if (zero_point)
        row.zero_point = p->is_signed ? *(const s8 *)zero_point : *(const u8 *)zero_point;
    acl_qblock block = {
        .stage = &p->output,
        .columns = row.channels,
        .sums = work->scratch + p->sums_offset,
        .sums_stride = p->block * sizeof(int32_t),
        .dst_stride = p->dst.pixel,
    };
    acl_qfinish finish;
    if (!r->slots && v.kernel == h.kernel && acl_can_finish(&p->output, columns)) {
        finish = acl_qfinish_make(&p->output, columns, channel - start[ACL_X]);
        if (!p->is_signed && finish.form == ACL_FINISH_PLAIN) finish.form = ACL_FINISH_BOUNDED;
        row.finish = &finish;
    }
    char *const dst = work->tensors[DST] + image * p->dst.image + channel * p->dst.channel;
    for (int64_t y = start[ACL_Y]; y < end[ACL_Y];) {
        const int64_t first = y, last = acl_min(y + p->block_rows, end[ACL_Y]);
        for (; y < last; y++) {
            const int64_t top = y * v.stride - v.before;
            for (int64_t ky = 0, input = top; ky < v.kernel; ky++, input += v.dilation)
                sources[ky] = (uint64_t)input < (uint64_t)v.input ? src + input * p->src.row : NULL;
            /* In a chain, only rows near the window exist. */
            row.any_source = src + acl_min(acl_max(top, 0), v.input - 1) * p->src.row;
            if (r->slots) row.new_rows = turn_ring(p, r, top, sources);
            row.sums = (int32_t *)block.sums + (y - first) * h.output * p->block;
            row.dst = dst + y * p->dst.row;
            ((acl_qdepthwise_fn)work->ukernels[CONVOLVE]->function)(&row);
        }
        if (row.finish) continue;
        block.rows = (last - first) * h.output;
        block.dst = dst + first * p->dst.row;
        acl_qblock_store(block, columns, channel - start[ACL_X], work->ukernels[REQUANTIZE],
                         work->ukernels[ACTIVATION]);
    }
}

static int qdepthwise_loop(const acl_work *work) {
    const acl_qdepthwise_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    ring r;
    r.zeros = (float *)(work->scratch + p->ring_offset);
    r.slots = p->ring_pixels ? p->vertical.kernel : 0;
    r.row_floats = p->ring_pixels * p->block;
    r.rows = r.zeros + r.row_floats;
    memset(r.zeros, 0, (1 + r.slots) * r.row_floats * sizeof(float));
    /* A last block of too few channels overlaps the one before. */
    const int64_t last = end[ACL_X] - (r.slots ? 1 : ACL_STACKED_CHANNELS);
    const acl_qcolumns columns =
        acl_qcolumns_make(&p->output, work->tensors[BIAS], work->tensors[MULTIPLIERS], work->window,
                          work->scratch + p->columns_offset);
    for (int64_t image = start[ACL_Z]; image < end[ACL_Z]; image++)
        for (int64_t channel = start[ACL_X]; channel < end[ACL_X]; channel += p->block)
            convolve_image(work, &r, &columns, image, acl_min(channel, last));
    return 0;
}
