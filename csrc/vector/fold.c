/* Reductions of fp32, and the extremes of integers of up to 32 bits. */
#include "scalar/fold.h"

#include "scalar/integer.h"
#include "simd/simd.h"

typedef enum { SUM, SQUARES, PRODUCT, LEAST, GREATEST } fold_kind;

ACL_INLINE vf32 neutral(fold_kind kind) {
    return v_set(kind == LEAST ? INFINITY : kind == GREATEST ? -INFINITY : kind == PRODUCT);
}

ACL_INLINE vf32 merge(fold_kind kind, vf32 x, vf32 total) {
    switch (kind) {
    case PRODUCT: return v_mul(x, total);
    case LEAST: return v_min(x, total);
    case GREATEST: return v_max(x, total);
    default: return v_add(x, total);
    }
}

ACL_INLINE vf32 term(fold_kind kind, const void *p, int64_t count) {
    const vf32 x = v_load_some(p, count);
    return kind == SQUARES ? v_mul(x, x) : x;
}

ACL_INLINE vf32 two_terms(fold_kind kind, const char *p, int64_t apart, int64_t count) {
    return merge(kind, term(kind, p, count), term(kind, p + apart, count));
}

ACL_INLINE float across_lanes(fold_kind kind, vf32 x) {
    if (kind == LEAST) return -v_reduce_max(v_negate(x));
    if (kind == GREATEST) return v_reduce_max(x);
    if (kind != PRODUCT) return v_reduce_add(x);
    float factors[V_MAX_LANES], product = 1;
    v_store(factors, x);
    for (int64_t i = 0; i < v_lanes(); i++) product *= factors[i];
    return product;
}

ACL_INLINE float fold_run(fold_kind kind, const fp32 *x, int64_t length) {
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

ACL_INLINE void fold_vector(fold_kind kind, int rows, bool first, const char *p, int64_t stride,
                            float *out, int64_t count) {
    vf32 x = rows == 1 ? term(kind, p, count) : two_terms(kind, p, stride, count);
    if (rows == 4) x = merge(kind, x, two_terms(kind, p + 2 * stride, stride, count));
    v_store_some(out, merge(kind, x, first ? neutral(kind) : v_load_some(out, count)), count);
}

ACL_INLINE void fold_rows(fold_kind kind, int rows, int64_t row, acl_fold_block b) {
    const char *p = b.src + row * b.stride;
    float *out = b.dst;
    int64_t c = 0;
    for (; c + v_lanes() <= b.columns; c += v_lanes())
        fold_vector(kind, rows, row == 0, p + 4 * c, b.stride, out + c, V_ALL);
    if (c < b.columns)
        fold_vector(kind, rows, row == 0, p + 4 * c, b.stride, out + c, b.columns - c);
}

ACL_INLINE void fold(fold_kind kind, acl_fold_block b) {
    if (b.along) {
        for (int64_t c = 0; c < b.columns; c++)
            ((float *)b.dst)[c] = fold_run(kind, (const fp32 *)(b.src + c * b.stride), b.length);
        return;
    }
    int64_t row = 0;
    for (; row + 4 <= b.length; row += 4) fold_rows(kind, 4, row, b);
    for (; row < b.length; row++) fold_rows(kind, 1, row, b);
}

static void fp32_reduce_sum(const acl_fold_block *b) { fold(SUM, *b); }
static void fp32_reduce_sum_of_squares(const acl_fold_block *b) { fold(SQUARES, *b); }
static void fp32_reduce_prod(const acl_fold_block *b) { fold(PRODUCT, *b); }
static void fp32_reduce_min(const acl_fold_block *b) { fold(LEAST, *b); }
static void fp32_reduce_max(const acl_fold_block *b) { fold(GREATEST, *b); }
ACL_INLINE float fp32_reduce_min_run(const fp32 *x, int64_t n) { return fold_run(LEAST, x, n); }
ACL_INLINE float fp32_reduce_max_run(const fp32 *x, int64_t n) { return fold_run(GREATEST, x, n); }

SCALAR_FIND(fp32, find_slowly)

/* Each lane's position within a vector. */
static const float LANES[64] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
                                32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47,
                                48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63};

/* Walks backwards, so that each lane notes its first match last. No branch depends on the values.
 */
ACL_INLINE int64_t fp32_find(const fp32 *x, int64_t length, float wanted) {
    const int64_t lanes = v_lanes();
    if (length < lanes || wanted != wanted) return fp32_find_slowly(x, length, wanted);
    const vf32 target = v_set(wanted);
    vi32 start = vi_set(length - lanes);
    vf32 noted = v_from_bits(vi_set(length));
#pragma GCC unroll 4
    for (int64_t i = length - lanes; i > 0; i -= lanes, start = vi_sub(start, vi_set(lanes)))
        noted = v_select(v_equal(v_load(x + i), target), v_from_bits(start), noted);
    noted = v_select(v_equal(v_load(x), target), v_zero(), noted);
    return (int64_t)across_lanes(LEAST, v_add(v_from_int(v_bits(noted)), v_load(LANES)));
}

#define DEFINE(T, U) EXTREMES_DEFINE(T, 1) SCALAR_FIND(T, find) ARG_DEFINE(T)
#define ROWS(T, U) EXTREMES_ROWS(T, sizeof(T) * 0.4f) ARG_ROWS(T, 2)

ARG_DEFINE(fp32)
NARROW_INTEGERS(DEFINE)
ACL_TABLE(TOTALS_ROWS(fp32, 1.5f) EXTREMES_ROWS(fp32, 1.5f) ARG_ROWS(fp32, 2)
              NARROW_INTEGERS(ROWS));
