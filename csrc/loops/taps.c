#include "loops/taps.h"

#include <math.h>

ACL_LOOP(taps, (DST), (SCALE));

ACL_INLINE double position_of(const acl_placement *p, int64_t i, double previous) {
    if (p->is_running && i) return previous + p->numerator;
    if (p->is_single)
        return ((float)i + (float)p->before) * (float)p->numerator / (float)p->denominator +
               (float)p->after;
    const double scaled = ((double)i + p->before) * p->numerator;
    return (p->denominator == 1 ? scaled : scaled / p->denominator) + p->after;
}

/* A model's region of interest can put a position anywhere, or make it NaN. */
ACL_INLINE double bounded(double x) { return fabs(x) < 0x1p40 ? x : x > 0 ? 0x1p40 : -0x1p40; }

/* x86's baseline has no instruction for this. */
ACL_INLINE int64_t rounded_down(double x) { return (int64_t)x - ((double)(int64_t)x > x); }

ACL_INLINE int64_t clamped(int64_t index, int64_t size) {
    return acl_max(0, acl_min(index, size - 1));
}

static void pick(const acl_axis_filter f, acl_axis_taps *taps) {
    double position = 0;
    for (int64_t i = 0; i < f.output; i++) {
        position = position_of(&f.placement, i, position);
        const double x =
            bounded(f.placement.is_single ? (float)position + (float)f.nudge : position + f.nudge);
        const int64_t index = f.shape == ACL_PICK_FLOOR ? rounded_down(x) : -rounded_down(-x);
        taps->spans[i] = (acl_span){(int32_t)clamped(index, f.size), 1};
        taps->weights[i] = 1;
    }
    taps->width = 1, taps->total_count = f.output;
}

ACL_INLINE double weight_at(int shape, double a, double d) {
    if (shape == ACL_TRIANGLE) return d < 1 ? 1 - d : 0;
    if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? (((d - 5) * d + 8) * d - 4) * a : 0;
}

/* Spans leave out the zeros at either end. Returns the largest count. */
ACL_INLINE int64_t weigh(int shape, int64_t candidates, int64_t room, double stretch,
                         const acl_axis_filter f, acl_span *spans, double *row) {
    int64_t width = 1;
    for (int64_t i = 0; i < f.output; i++, row += room) {
        const double position = bounded(position_of(&f.placement, i, 0));
        /* What an output covers of an input is exact in units of 1 / output. */
        const int64_t start = i * f.size;
        const int64_t lowest =
            shape == ACL_COVER ? start / f.output : rounded_down(position) + 1 - candidates / 2;
        int64_t first = -1, last = -1;
        for (int64_t t = 0; t < room; t++) row[t] = 0;
        for (int64_t t = 0; t < candidates; t++) {
            const int64_t index = lowest + t, inside = clamped(index, f.size);
            const double weight =
                shape == ACL_COVER
                    ? (double)acl_max(0, acl_min((index + 1) * f.output, start + f.size) -
                                             acl_max(index * f.output, start))
                    : weight_at(shape, f.cubic_a, fabs((double)index - position) / stretch);
            if (weight == 0 || (f.inside_only && inside != index)) continue;
            if (first < 0) first = inside;
            row[inside - first] += weight;
            last = inside;
        }
        spans[i] =
            (acl_span){(int32_t)(first < 0 ? f.size - 1 : first), (int32_t)(last - first + 1)};
        width = acl_max(width, last - first + 1);
    }
    return width;
}

ACL_INLINE void normalize(int64_t width, bool evens_counts, int64_t size, acl_axis_taps *taps) {
    const acl_axis_taps t = *taps;
    int64_t total_count = 0;
    for (int64_t i = 0; i < t.output; i++) {
        double *const row = t.weights + i * t.room;
        if (evens_counts) {
            const int64_t excess = acl_max(0, t.spans[i].first + width - size);
            for (int64_t k = width - 1; excess && k >= 0; k--)
                row[k] = k >= excess ? row[k - excess] : 0;
            t.spans[i] = (acl_span){(int32_t)(t.spans[i].first - excess), (int32_t)width};
        }
        total_count += t.spans[i].count;
        const double total = acl_sum_weights(row, width, false);
        if (total != 0 && total != 1)
            for (int64_t k = 0; k < width; k++) row[k] /= total;
    }
    taps->width = width, taps->total_count = total_count;
}

acl_axis_taps acl_make_taps(const acl_axis_filter *f, acl_span *spans, double *weights) {
    acl_axis_taps taps = {spans, weights, f->output, f->room, 0, 0};
    if (f->shape == ACL_PICK_FLOOR || f->shape == ACL_PICK_CEILING) {
        pick(*f, &taps);
        return taps;
    }
    int64_t width;
    if (f->shape == ACL_COVER)
        width = weigh(ACL_COVER, f->candidates, f->room, 1, *f, spans, weights);
    else if (f->shape == ACL_TRIANGLE && f->stretch == 1 && f->room == 2)
        width = weigh(ACL_TRIANGLE, 2, 2, 1, *f, spans, weights);
    else if (f->shape == ACL_CUBIC && f->stretch == 1 && f->room == 4)
        width = weigh(ACL_CUBIC, 4, 4, 1, *f, spans, weights);
    else
        width = weigh(f->shape, f->candidates, f->room, f->stretch, *f, spans, weights);
    /* The micro-kernels are faster with equal counts. */
    if (width == 2)
        normalize(2, true, f->size, &taps);
    else if (width == 4 && f->candidates == 4)
        normalize(4, true, f->size, &taps);
    else
        normalize(width, false, f->size, &taps);
    return taps;
}

double acl_sum_of_many(const double *values, int64_t count, bool of_magnitudes) {
    if (count > 128) {
        const int64_t half = count / 2 & -8;
        return acl_sum_of_many(values, half, of_magnitudes) +
               acl_sum_of_many(values + half, count - half, of_magnitudes);
    }
    double s[8] = {0};
    int64_t t = 0;
    for (; t + 8 <= count; t += 8)
        for (int k = 0; k < 8; k++) s[k] += of_magnitudes ? fabs(values[t + k]) : values[t + k];
    double sum = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
    for (; t < count; t++) sum += of_magnitudes ? fabs(values[t]) : values[t];
    return sum;
}

static int taps_loop(const acl_work *work) {
    const acl_taps_params *p = work->params;
    const acl_axis_filter *f = &p->filter;
    void *const dst = work->tensors[DST];
    if (p->wanted == ACL_TAP_IS_OUTSIDE) {
        double position = 0;
        for (int64_t i = 0; i < f->output; i++) {
            position = position_of(&f->placement, i, position);
            ((bool *)dst)[i] = position < 0 || position > (double)(f->size - 1);
        }
        return 0;
    }
    const acl_axis_taps taps = acl_make_taps(f, (acl_span *)(work->scratch + p->spans_offset),
                                             (double *)(work->scratch + p->weights_offset));
    for (int64_t t = 0; t < f->room; t++)
        for (int64_t i = 0; i < f->output; i++)
            if (p->wanted == ACL_TAP_INDICES)
                ((int64_t *)dst)[t * f->output + i] = clamped(taps.spans[i].first + t, f->size);
            else
                ((float *)dst)[t * f->output + i] = (float)taps.weights[i * f->room + t];
    return 0;
}
