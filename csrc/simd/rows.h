/* Folds and maps over one contiguous row of floats. */
#ifndef ACL_SIMD_ROWS_H
#define ACL_SIMD_ROWS_H

#include "simd/math.h"

/* A long sum is added up in fp32 for this many elements at a time, and in float64 across them. */
enum { V_SUM_BLOCK = 2048 };
enum { V_FETCH_AHEAD = 4096 }; /* Bytes. */

/* Runs a statement for each vector of a row, at `index`, with `count` lanes or V_ALL. */
#define V_FOR_EACH(index, count, length, ...)                                                      \
    do {                                                                                           \
        const int64_t index##_end = (length);                                                      \
        int64_t index = 0;                                                                         \
        _Pragma("GCC unroll 2") for (; index + v_lanes() <= index##_end; index += v_lanes()) {     \
            const int64_t count = V_ALL;                                                           \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        if (index < index##_end) {                                                                 \
            const int64_t count = index##_end - index;                                             \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

/* For a pass that is bound by arithmetic, and so can hide the next rows' cache misses. */
ACL_INLINE void v_fetch_ahead(const float *x, int64_t length) {
    for (int64_t i = 0; i < length; i += 16)
        __builtin_prefetch((const char *)((uintptr_t)(x + i) + V_FETCH_AHEAD));
}

/* A NaN may or may not be dropped, which suits callers whose later steps spread it anyway. */
ACL_INLINE float v_row_peak(const float *x, int64_t length) {
    const int64_t lanes = v_lanes();
    vf32 m0 = v_set(-INFINITY), m1 = m0, m2 = m0, m3 = m0;
    int64_t i = 0;
    for (; i + 4 * lanes <= length; i += 4 * lanes) {
        m0 = v_at_least(m0, v_load(x + i));
        m1 = v_at_least(m1, v_load(x + i + lanes));
        m2 = v_at_least(m2, v_load(x + i + 2 * lanes));
        m3 = v_at_least(m3, v_load(x + i + 3 * lanes));
    }
    for (; i + lanes <= length; i += lanes) m0 = v_at_least(m0, v_load(x + i));
    if (i < length) m1 = v_at_least(m1, v_keep(v_load_part(x + i, length - i), length - i, m1));
    return v_reduce_max(v_at_least(v_at_least(m0, m1), v_at_least(m2, m3)));
}

/* The sum of exp(x - peak). The terms are stored too, unless `terms` is NULL. */
ACL_INLINE float v_row_exponentials(const float *x, int64_t length, float peak, float *terms) {
    const int64_t lanes = v_lanes();
    const vf32 shift = v_set(peak);
    double total = 0;
    for (int64_t i = 0; i < length;) {
        const int64_t end = acl_min(length, i + V_SUM_BLOCK);
        vf32 sum = v_zero();
        for (; i + 4 * lanes <= end; i += 4 * lanes) {
            const vf32 e0 = v_exp_nonpositive(v_sub(v_load(x + i), shift));
            const vf32 e1 = v_exp_nonpositive(v_sub(v_load(x + i + lanes), shift));
            const vf32 e2 = v_exp_nonpositive(v_sub(v_load(x + i + 2 * lanes), shift));
            const vf32 e3 = v_exp_nonpositive(v_sub(v_load(x + i + 3 * lanes), shift));
            v_fetch_ahead(x + i, 4 * lanes);
            if (terms) v_fetch_ahead(terms + i, 4 * lanes);
            sum = v_add(sum, v_add(v_add(e0, e1), v_add(e2, e3)));
            if (!terms) continue;
            v_store(terms + i, e0), v_store(terms + i + lanes, e1);
            v_store(terms + i + 2 * lanes, e2), v_store(terms + i + 3 * lanes, e3);
        }
        while (i < end) {
            const int64_t count = end - i >= lanes ? V_ALL : end - i;
            const vf32 loaded = v_keep(v_load_some(x + i, count), count, shift);
            const vf32 e = v_exp_nonpositive(v_sub(loaded, shift));
            sum = v_add(sum, v_keep(e, count, v_zero()));
            if (terms) v_store_some(terms + i, e, count);
            i = acl_min(i + lanes, end);
        }
        total += v_reduce_add(sum);
    }
    return (float)total;
}

/* Adds each part to its total. What the total cannot take stays in the part, as in Kahan's sum.
 * Both rows have room for whole vectors. */
ACL_INLINE void v_row_carry(float *parts, float *totals, int64_t length) {
    for (int64_t i = 0; i < length; i += v_lanes()) {
        const vf32 before = v_load(totals + i), after = v_add(before, v_load(parts + i));
        const vf32 rest = v_sub(v_load(parts + i), v_sub(after, before));
        v_store(parts + i, v_select(v_less(v_abs(after), v_set(INFINITY)), rest, v_zero()));
        v_store(totals + i, after);
    }
}

ACL_INLINE void v_row_scale(float *x, int64_t length, float scale) {
    const int64_t lanes = v_lanes();
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + lanes <= length; i += lanes) v_store(x + i, v_mul(v_load(x + i), v_set(scale)));
    if (i < length)
        v_store_part(x + i, v_mul(v_load_part(x + i, length - i), v_set(scale)), length - i);
}

#endif
