/* Softmax and its logarithm. */
#include "ukernels/reduction/softmax.h"
#include "loops/axis.h"

/* Short rows go through each stage together, so that one's reduction overlaps another's work. */
enum { ROWS_AT_ONCE = 32, ELEMENTS_AT_ONCE = 1024 };
/* Columns taken together, and the rows that are added up before they join the total. */
enum { COLUMN_BLOCK = 512, ROW_BLOCK = 128 };

/* For the logarithm, terms at the peak are counted apart from the sum of the rest, so that a
 * confident class keeps its tiny result. Returns what the term adds to that sum. */
ACL_INLINE vf32 unless_at_peak(vf32 term, vf32 *peaks) {
    const vf32 whole = v_select(v_equal(term, v_set(1.0f)), term, v_zero());
    *peaks = v_add(*peaks, whole);
    return v_sub(term, whole);
}

/* The sum of exp(x - peak), less one. */
ACL_INLINE float row_excess(const float *x, int64_t length, float peak) {
    const int64_t lanes = v_lanes();
    const vf32 shift = v_set(peak);
    double total = 0, at_peak = 0;
    for (int64_t i = 0; i < length;) {
        const int64_t end = acl_min(length, i + V_SUM_BLOCK);
        vf32 sum = v_zero(), peaks = sum;
        for (; i + 4 * lanes <= end; i += 4 * lanes) {
            vf32 e0 = v_sub(v_load(x + i), shift), e1 = v_sub(v_load(x + i + lanes), shift);
            vf32 e2 = v_sub(v_load(x + i + 2 * lanes), shift),
                 e3 = v_sub(v_load(x + i + 3 * lanes), shift);
            v_softmax_terms(4, true, &e0, &e1, &e2, &e3);
            e0 = unless_at_peak(e0, &peaks), e1 = unless_at_peak(e1, &peaks);
            e2 = unless_at_peak(e2, &peaks), e3 = unless_at_peak(e3, &peaks);
            sum = v_add(sum, v_add(v_add(e0, e1), v_add(e2, e3)));
        }
        V_FOR_EACH(rest, count, end - i, {
            const vf32 loaded = v_keep(v_load_some(x + i + rest, count), count, shift);
            const vf32 e = v_keep(v_softmax_term(true, v_sub(loaded, shift)), count, v_zero());
            sum = v_add(sum, unless_at_peak(e, &peaks));
        });
        total += v_reduce_add(sum), at_peak += v_reduce_add(peaks);
        i = end;
    }
    return (float)(total + (at_peak - 1));
}

ACL_INLINE vf32 log_of_one_plus(vf32 x) {
    const vf32 one = v_set(1.0f);
    return v_select(v_less(x, one), v_log1p_unit(x), v_log(v_add(x, one)));
}

/* What finishes a row, given the sum of its lifted exponentials, or for the logarithm its excess.
 */
ACL_INLINE void factors_from_sums(bool logarithm, float *sums, int64_t length) {
    V_FOR_EACH(i, count, length, {
        const vf32 sum = v_keep(v_load(sums + i), count, v_set(1.0f));
        v_store(sums + i, logarithm ? log_of_one_plus(sum) : v_div(v_set(1.0f), sum));
    });
}

/* No sum of fewer than 2^32 terms makes the share of a term above the bound subnormal. */
ACL_INLINE vf32 share_of(vf32 term, vf32 factor, int64_t count) {
    const vf32 bound = v_set(0x1p-94f * V_LIFT);
    if (V_SUBNORMALS_ARE_SLOW && vm_any(v_less(v_keep(term, count, bound), bound)))
        return v_lowered(v_mul(term, v_mul(factor, v_set(V_LIFT))));
    return v_mul(term, factor);
}

ACL_INLINE void terms_to_shares(float *y, int64_t length, vf32 factor) {
    const int64_t lanes = v_lanes();
    for (; length >= 4 * lanes; length -= 4 * lanes, y += 4 * lanes) {
#define SHARE(v) share##v = share_of(v_load(y + v * lanes), factor, V_ALL)
        const vf32 SHARE(0), SHARE(1), SHARE(2), SHARE(3);
        v_store(y, share0), v_store(y + lanes, share1);
        v_store(y + 2 * lanes, share2), v_store(y + 3 * lanes, share3);
    }
    V_FOR_EACH(i, count, length,
               v_store_some(y + i, share_of(v_load_some(y + i, count), factor, count), count));
}

ACL_INLINE void softmax_rows(bool logarithm, const float *x, float *y, int64_t rows,
                             int64_t length) {
    float peaks[ROWS_AT_ONCE], factors[ROWS_AT_ONCE + V_MAX_LANES];
    for (int64_t r = 0; r < rows; r++) peaks[r] = v_row_peak(x + r * length, length);
    for (int64_t r = 0; r < rows; r++)
        factors[r] = logarithm
                         ? row_excess(x + r * length, length, peaks[r])
                         : v_row_exponentials(x + r * length, length, peaks[r], y + r * length);
    factors_from_sums(logarithm, factors, rows);
    for (int64_t r = 0; r < rows; r++, x += length, y += length) {
        const vf32 peak = v_set(peaks[r]), factor = v_set(factors[r]);
        if (logarithm)
            V_FOR_EACH(
                i, count, length,
                v_store_some(y + i, v_sub(v_sub(v_load_some(x + i, count), peak), factor), count));
        else
            terms_to_shares(y, length, factor);
    }
}

ACL_INLINE void softmax_columns(bool logarithm, const float *x, float *y, int64_t length,
                                int64_t stride, int64_t columns) {
    _Alignas(64) float peaks[COLUMN_BLOCK + V_MAX_LANES], part[COLUMN_BLOCK + V_MAX_LANES],
        sums[COLUMN_BLOCK + V_MAX_LANES], ties[COLUMN_BLOCK + V_MAX_LANES];
#define LOAD(from) v_load_some(from + i * stride + c, count)
    for (int64_t c = 0; c < columns; c += v_lanes()) {
        v_store(peaks + c, v_set(-INFINITY));
        v_store(part + c, v_zero()), v_store(sums + c, v_zero());
        if (logarithm) v_store(ties + c, v_set(-1.0f));
    }
    for (int64_t i = 0; i < length; i++)
        V_FOR_EACH(c, count, columns, v_store(peaks + c, v_at_least(v_load(peaks + c), LOAD(x))));
    for (int64_t i = 0; i < length; i++) {
        V_FOR_EACH(c, count, columns, {
            vf32 e = v_softmax_term(logarithm, v_sub(LOAD(x), v_load(peaks + c)));
            if (logarithm) {
                vf32 at_peak = v_load(ties + c);
                e = unless_at_peak(e, &at_peak);
                v_store(ties + c, at_peak);
            } else {
                v_store_some(y + i * stride + c, e, count);
            }
            v_store(part + c, v_add(v_load(part + c), e));
        });
        if ((i + 1) % ROW_BLOCK == 0 || i + 1 == length) v_row_carry(part, sums, columns);
    }
    if (logarithm) v_row_carry(ties, sums, columns);
    factors_from_sums(logarithm, sums, columns);
    for (int64_t i = 0; i < length; i++)
        V_FOR_EACH(c, count, columns, {
            const vf32 factor = v_load(sums + c);
            v_store_some(y + i * stride + c,
                         logarithm ? v_sub(v_sub(LOAD(x), v_load(peaks + c)), factor)
                                   : share_of(LOAD(y), factor, count),
                         count);
        });
}

ACL_INLINE void softmax(bool logarithm, const acl_axis_block *b) {
    const int64_t length = b->length, inner = b->inner;
    const int64_t step =
        inner > 1 ? 1 : acl_max(1, acl_min(ROWS_AT_ONCE, ELEMENTS_AT_ONCE / length));
    for (int64_t slice = 0; slice < b->slices; slice += step) {
        const float *x = (const float *)b->src + slice * length * inner;
        float *y = (float *)b->dst + slice * length * inner;
        if (inner == 1) softmax_rows(logarithm, x, y, acl_min(step, b->slices - slice), length);
        for (int64_t c = 0; inner > 1 && c < b->columns; c += COLUMN_BLOCK)
            softmax_columns(logarithm, x + c, y + c, length, inner,
                            acl_min(COLUMN_BLOCK, b->columns - c));
    }
}

static void fp32_softmax(const acl_axis_block *block) { softmax(false, block); }
static void fp32_log_softmax(const acl_axis_block *block) { softmax(true, block); }

ACL_TABLE(ACL_ROW(fp32, softmax, fp32_softmax, .cost = 11)
              ACL_ROW(fp32, log_softmax, fp32_log_softmax, .cost = 11));
