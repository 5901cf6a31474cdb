/* Reductions and maps over one contiguous row of floats. */
#pragma once

#include "simd/math.h"

/* A long sum is added up in fp32 for this many elements at a time, and in float64 across them. */
enum { V_SUM_BLOCK = 2048 };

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
