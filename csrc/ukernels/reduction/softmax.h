/* The exponentials of softmax and attention. */
#pragma once

#include "ukernels/reduction/rows.h"

/* Keeps the compiler from moving the step that gave a vector past the next such mark. */
#if defined(__aarch64__)
#define V_IN_ORDER(x) __asm__ volatile("" : "+w"(x))
#else
#define V_IN_ORDER(x) __asm__ volatile("" : "+v"(x))
#endif

/* Replaces the first `vectors` of four, none positive, by their exponentials, within 3 + |x| ULP.
 * Subtracting a peak has cost about as much already. With `flushes`, zero stands for subnormals;
 * otherwise all come back lifted (simd/subnormals.h).
 *
 * The vectors take each step in turn, which was 1.2 times as fast on Zen 3 as one after another. */
ACL_INLINE void v_softmax_terms(int vectors, bool flushes, vf32 *x0, vf32 *x1, vf32 *x2, vf32 *x3) {
    /* A minimax fit of 2^f on [-1/2, 1/2]. */
    static const float terms[] = {0.00132647273f, 0.00967151299f, 0.0555073358f,
                                  0.240222424f,   0.693147004f,   1};
    const vf32 bias = v_set(ROUNDING_BIAS + (flushes ? 127 : 127 + 64)), log2_e = v_set(LOG2_E);
    const vf32 lowest = v_set(flushes ? -88.0f : EXP_UNDERFLOW);
    vf32 n0 = bias, n1 = bias, n2 = bias, n3 = bias;
    vf32 p0 = v_set(terms[0]), p1 = p0, p2 = p0, p3 = p0;
#define V_STEP_OF(v, to, STEP)                                                                     \
    if (v < vectors) {                                                                             \
        to##v = STEP(v);                                                                           \
        V_IN_ORDER(to##v);                                                                         \
    }
#define V_STEP(to, STEP)                                                                           \
    V_STEP_OF(0, to, STEP) V_STEP_OF(1, to, STEP) V_STEP_OF(2, to, STEP) V_STEP_OF(3, to, STEP)
#define V_BOUNDED(v) v_at_least(*x##v, lowest)
#define V_ROUNDED(v) v_fma(*x##v, log2_e, bias)
#define V_FRACTION(v) v_fma(*x##v, log2_e, v_sub(bias, n##v))
#define V_HORNER(v) v_fma(p##v, *x##v, v_set(terms[k]))
#define V_SCALED(v) v_mul(p##v, v_from_bits(vi_shift_left(v_bits(n##v), 23)))
    V_STEP(*x, V_BOUNDED)
    V_STEP(n, V_ROUNDED)
    V_STEP(*x, V_FRACTION)
    ACL_UNROLL
    for (int k = 1; k < 6; k++) {
        V_STEP(p, V_HORNER)
    }
    V_STEP(*x, V_SCALED)
}

ACL_INLINE vf32 v_softmax_term(bool flushes, vf32 x) {
    v_softmax_terms(1, flushes, &x, NULL, NULL, NULL);
    return x;
}

/* The sum of exp(x - peak) over four vectors, which it stores in `terms` too. */
ACL_INLINE vf32 v_four_exponentials(bool flushes, const float *x, vf32 peak, float *terms) {
    const int64_t lanes = v_lanes();
    vf32 e0 = v_sub(v_load(x), peak), e1 = v_sub(v_load(x + lanes), peak);
    vf32 e2 = v_sub(v_load(x + 2 * lanes), peak), e3 = v_sub(v_load(x + 3 * lanes), peak);
    v_softmax_terms(4, flushes, &e0, &e1, &e2, &e3);
    v_store(terms, e0), v_store(terms + lanes, e1);
    v_store(terms + 2 * lanes, e2), v_store(terms + 3 * lanes, e3);
    return v_add(v_add(e0, e1), v_add(e2, e3));
}

/* The same for a row, lifted. */
ACL_INLINE float v_row_exponentials(const float *x, int64_t length, float peak, float *terms) {
    const int64_t lanes = v_lanes();
    const vf32 shift = v_set(peak);
    double total = 0;
    for (int64_t i = 0; i < length;) {
        const int64_t end = acl_min(length, i + V_SUM_BLOCK);
        vf32 sum = v_zero();
        for (; i + 4 * lanes <= end; i += 4 * lanes)
            sum = v_add(sum, v_four_exponentials(false, x + i, shift, terms + i));
        V_FOR_EACH(rest, count, end - i, {
            const vf32 loaded = v_keep(v_load_some(x + i + rest, count), count, shift);
            const vf32 e = v_softmax_term(false, v_sub(loaded, shift));
            sum = v_add(sum, v_keep(e, count, v_zero()));
            v_store_some(terms + i + rest, e, count);
        });
        if (length <= V_SUM_BLOCK) return v_reduce_add(sum);
        total += v_reduce_add(sum);
        i = end;
    }
    return (float)total;
}
