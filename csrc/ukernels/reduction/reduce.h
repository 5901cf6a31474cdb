/* Reduces a contiguous run of fp32 to one value. */
#pragma once

#include "simd/simd.h"

typedef enum { SUM, SQUARES, PRODUCT, LEAST, GREATEST } reduction;

ACL_INLINE vf32 neutral(reduction kind) {
    return v_set(kind == LEAST ? INFINITY : kind == GREATEST ? -INFINITY : kind == PRODUCT);
}

ACL_INLINE vf32 merge(reduction kind, vf32 x, vf32 total) {
    switch (kind) {
    case PRODUCT: return v_mul(x, total);
    case LEAST: return v_min(x, total);
    case GREATEST: return v_max(x, total);
    default: return v_add(x, total);
    }
}

ACL_INLINE vf32 term(reduction kind, const void *p, int64_t count) {
    const vf32 x = v_load_some(p, count);
    return kind == SQUARES ? v_mul(x, x) : x;
}

ACL_INLINE vf32 two_terms(reduction kind, const char *p, int64_t apart, int64_t count) {
    return merge(kind, term(kind, p, count), term(kind, p + apart, count));
}

ACL_INLINE float across_lanes(reduction kind, vf32 x) {
    if (kind == LEAST) return -v_reduce_max(v_negate(x));
    if (kind == GREATEST) return v_reduce_max(x);
    if (kind != PRODUCT) return v_reduce_add(x);
    float factors[V_MAX_LANES], product = 1;
    v_store(factors, x);
    for (int64_t i = 0; i < v_lanes(); i++) product *= factors[i];
    return product;
}

ACL_INLINE float reduce_run(reduction kind, const fp32 *x, int64_t length) {
    const int64_t lanes = v_lanes(), bytes = 4 * lanes;
    vf32 t0 = neutral(kind), t1 = t0, t2 = t0, t3 = t0;
    int64_t i = 0;
    if (length >= 8 * lanes) {
        for (; i + 8 * lanes <= length; i += 8 * lanes) {
            const char *p = (const char *)(x + i);
            t0 = merge(kind, two_terms(kind, p, bytes, V_ALL), t0);
            t1 = merge(kind, two_terms(kind, p + 2 * bytes, bytes, V_ALL), t1);
            t2 = merge(kind, two_terms(kind, p + 4 * bytes, bytes, V_ALL), t2);
            t3 = merge(kind, two_terms(kind, p + 6 * bytes, bytes, V_ALL), t3);
        }
        t0 = merge(kind, merge(kind, t0, t1), merge(kind, t2, t3));
    }
    for (; i + lanes <= length; i += lanes) t0 = merge(kind, term(kind, x + i, V_ALL), t0);
    if (i < length)
        t0 = merge(kind, v_keep(term(kind, x + i, length - i), length - i, neutral(kind)), t0);
    return across_lanes(kind, t0);
}
