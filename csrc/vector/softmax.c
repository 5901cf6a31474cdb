/* Softmax and its logarithm. */
#include "loops/axis.h"
#include "simd/rows.h"

ACL_INLINE void softmax_row(bool logarithm, const float *x, float *y, int64_t length) {
    const float peak = v_row_peak(x, length);
    const float sum = v_row_exponentials(x, length, peak, logarithm ? NULL : y);
    if (!logarithm) {
        v_row_scale(y, length, 1 / sum);
        return;
    }
    const vf32 shift = v_set(peak), log_sum = v_log(v_set(sum));
    for (int64_t i = 0; i < length; i += v_lanes()) {
        const int64_t count = length - i >= v_lanes() ? V_ALL : length - i;
        v_store_some(y + i, v_sub(v_sub(v_load_some(x + i, count), shift), log_sum), count);
    }
}

ACL_INLINE void softmax_columns(bool logarithm, const float *x, float *y, int64_t length,
                                int64_t stride, int64_t count) {
    vf32 peak = v_set(-INFINITY), sum = v_zero(), lost = sum;
    for (int64_t i = 0; i < length; i++)
        peak = v_at_least(peak, v_load_some(x + i * stride, count));
    for (int64_t first = 0; first < length; first += 64) {
        vf32 part = lost;
        for (int64_t i = first; i < acl_min(length, first + 64); i++) {
            const vf32 e = v_exp_nonpositive(v_sub(v_load_some(x + i * stride, count), peak));
            part = v_add(part, e);
            if (!logarithm) v_store_some(y + i * stride, e, count);
        }
        /* Kahan's compensation. */
        const vf32 next = v_add(sum, part);
        lost = v_sub(part, v_sub(next, sum));
        sum = next;
    }
    const vf32 factor = logarithm ? v_log(sum) : v_div(v_set(1.0f), sum);
    for (int64_t i = 0; i < length; i++) {
        const vf32 value = v_load_some((logarithm ? x : y) + i * stride, count);
        v_store_some(y + i * stride,
                     logarithm ? v_sub(v_sub(value, peak), factor) : v_mul(value, factor), count);
    }
}

ACL_INLINE void softmax(bool logarithm, const acl_axis_block *b) {
    for (int64_t slice = 0; slice < b->slices; slice++) {
        const float *x = (const float *)b->src + slice * b->length * b->inner;
        float *y = (float *)b->dst + slice * b->length * b->inner;
        if (b->inner == 1) {
            softmax_row(logarithm, x, y, b->length);
            continue;
        }
        int64_t c = 0;
        for (; c + v_lanes() <= b->columns; c += v_lanes())
            softmax_columns(logarithm, x + c, y + c, b->length, b->inner, V_ALL);
        if (c < b->columns)
            softmax_columns(logarithm, x + c, y + c, b->length, b->inner, b->columns - c);
    }
}

static void fp32_softmax(const acl_axis_block *block) { softmax(false, block); }
static void fp32_log_softmax(const acl_axis_block *block) { softmax(true, block); }

ACL_TABLE(ACL_ROW(fp32, softmax, fp32_softmax, .cost = 11)
              ACL_ROW(fp32, log_softmax, fp32_log_softmax, .cost = 11));
