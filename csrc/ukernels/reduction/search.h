/* The position of the least or greatest of a contiguous run of fp32, or of a few columns. */
#pragma once

#include "ukernels/reduction/reduce.h"
#include "ukernels/reduction/scalar_reduce.h"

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

ACL_INLINE float first_lane(vf32 x) {
    float lane;
    v_store_part(&lane, x, 1);
    return lane;
}

#if defined(__AVX2__)
/* x86's own minimum and maximum lose NaN. A sum, on other ports, notices it for less. */
enum { SUM_WATCHES_FOR_NAN = true };

ACL_INLINE vf32 better(reduction kind, vf32 a, vf32 b) {
    return kind == LEAST ? v_at_most(a, b) : v_at_least(a, b);
}
#else
enum { SUM_WATCHES_FOR_NAN = false };

ACL_INLINE vf32 better(reduction kind, vf32 a, vf32 b) { return merge(kind, a, b); }
#endif

#if defined(ACL_TARGET_IS_avx512)
ACL_INLINE vf32 best_in_every_lane(reduction kind, vf32 x) {
    return kind == LEAST ? v_across(v_at_most, x) : v_across(v_at_least, x);
}

ACL_INLINE int64_t find_in_group(const fp32 *x, vf32 wanted) {
    uint64_t matches[2] = {0};
    ACL_UNROLL
    for (int i = 0; i < 128; i += 16)
        matches[i / 64] |= (uint64_t)v_equal(v_load(x + i), wanted) << i % 64;
    return matches[0]   ? __builtin_ctzll(matches[0])
           : matches[1] ? 64 + __builtin_ctzll(matches[1])
                        : 0;
}
#elif defined(ACL_TARGET_IS_avx2)
ACL_INLINE vf32 best_in_every_lane(reduction kind, vf32 x) {
    x = better(kind, x, _mm256_permute2f128_ps(x, x, 1));
    x = better(kind, x, _mm256_permute_ps(x, 0x4e));
    return better(kind, x, _mm256_permute_ps(x, 0xb1));
}

ACL_INLINE int64_t find_in_group(const fp32 *x, vf32 wanted) {
    uint64_t matches = 0;
    ACL_UNROLL
    for (int i = 0; i < 64; i += 8)
        matches |= (uint64_t)_mm256_movemask_ps(v_equal(v_load(x + i), wanted)) << i;
    return matches ? __builtin_ctzll(matches) : 0;
}
#else
ACL_INLINE vf32 best_in_every_lane(reduction kind, vf32 x) { return v_set(across_lanes(kind, x)); }
ACL_INLINE int64_t find_in_group(const fp32 *x, vf32 wanted) {
    return fp32_find(x, 8 * v_lanes(), first_lane(wanted));
}
#endif

ACL_INLINE vf32 best_of_four(reduction kind, const fp32 *x, vf32 *sum) {
    const int64_t lanes = v_lanes();
    const vf32 a = v_load(x), b = v_load(x + lanes), c = v_load(x + 2 * lanes),
               d = v_load(x + 3 * lanes);
    if (SUM_WATCHES_FOR_NAN) *sum = v_add(*sum, v_add(v_add(a, b), v_add(c, d)));
    return better(kind, better(kind, a, b), better(kind, c, d));
}

/* Each lane notes the group of vectors in which it first met its best, so only the first group that
 * holds the best of all is read again. Floats count far beyond a chunk's length. */
ACL_INLINE int64_t fp32_arg_run(reduction kind, const fp32 *x, int64_t length) {
    const int64_t group = 8 * v_lanes();
    if (length < group) return fp32_find(x, length, reduce_run(kind, x, length));
    vf32 best = neutral(kind), noted = v_zero(), sum = v_zero();
    for (int64_t i = 0; i < length; i += group) {
        const int64_t start = acl_min(i, length - group);
        const vf32 peak = better(kind, best_of_four(kind, x + start, &sum),
                                 best_of_four(kind, x + start + group / 2, &sum));
        const vmask wins = kind == LEAST ? v_less(peak, best) : v_less(best, peak);
        noted = v_select(wins, v_from_bits(vi_set((int32_t)start)), noted);
        best = better(kind, peak, best);
    }
    if (vm_any(v_is_nan(SUM_WATCHES_FOR_NAN ? sum : best)))
        return fp32_find(x, length, reduce_run(kind, x, length));
    const vf32 top = best_in_every_lane(kind, best);
    const vf32 starts =
        v_select(v_equal(best, top), v_from_int(v_bits(noted)), v_set(length - group));
    const int64_t start = (int64_t)first_lane(best_in_every_lane(LEAST, starts));
    return start + find_in_group(x + start, top);
}

ACL_INLINE int64_t fp32_argmin_run(const fp32 *x, int64_t n) { return fp32_arg_run(LEAST, x, n); }
ACL_INLINE int64_t fp32_argmax_run(const fp32 *x, int64_t n) {
    return fp32_arg_run(GREATEST, x, n);
}

/* A vector of neighbouring columns. The best so far stops changing at its first NaN. */
ACL_INLINE void fp32_arg_down(reduction kind, acl_reduce_block b, int64_t column, int64_t count) {
    const char *p = b.src + 4 * column;
    vf32 best = v_load_some(p, count), at = v_zero(), row = at;
    for (int64_t i = 1; i < b.length; i++) {
        const vf32 x = v_load_some(p += b.stride, count);
        const vmask holds = kind == LEAST ? v_less_equal(best, x) : v_less_equal(x, best);
        row = v_add(row, v_set(1));
        at = v_select(vm_and(vm_not(holds), v_equal(best, best)), row, at);
        best = merge(kind, x, best);
    }
    v_store_some((float *)b.dst + column, best, count);
    float rows[V_MAX_LANES];
    v_store(rows, at);
    for (int64_t c = 0; c < (count == V_ALL ? v_lanes() : count); c++)
        b.positions[column + c] = b.origin + (int32_t)rows[c];
}
