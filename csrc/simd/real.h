/* For a micro-kernel that serves float64 from the same source. In a generic file `real` is a
 * double, and a vector has one lane. Elsewhere these are the floats and vectors of simd.h. */
#pragma once

#if defined(ACL_TARGET_IS_generic)
#include <math.h>

#include "core/types.h"

#define V_ALL ((int64_t)-1)
typedef double real;
typedef double vreal;
typedef bool vmask;
typedef enum { V_FP64 } vstorage;

ACL_INLINE int64_t v_lanes(void) { return 1; }
ACL_INLINE vreal v_set(real x) { return x; }
ACL_INLINE vreal v_load(const real *p) { return *p; }
ACL_INLINE void v_store(real *p, vreal x) { *p = x; }
ACL_INLINE vreal v_load_some(const real *p, int64_t count) { return (void)count, *p; }
ACL_INLINE void v_store_some(real *p, vreal x, int64_t count) { (void)count, *p = x; }
ACL_INLINE vreal v_load_as(vstorage storage, const void *base, int64_t index, int64_t count) {
    return (void)storage, v_load_some((const real *)base + index, count);
}
ACL_INLINE void v_store_as(vstorage storage, void *base, int64_t index, vreal x, int64_t count) {
    (void)storage, v_store_some((real *)base + index, x, count);
}

ACL_INLINE vreal v_add(vreal a, vreal b) { return a + b; }
ACL_INLINE vreal v_sub(vreal a, vreal b) { return a - b; }
ACL_INLINE vreal v_mul(vreal a, vreal b) { return a * b; }
ACL_INLINE vreal v_div(vreal a, vreal b) { return a / b; }
ACL_INLINE vreal v_fma(vreal a, vreal b, vreal addend) { return a * b + addend; }
ACL_INLINE vreal v_abs(vreal x) { return fabs(x); }
ACL_INLINE vreal v_floor(vreal x) { return floor(x); }
ACL_INLINE vreal v_round(vreal x) { return rint(x); }
ACL_INLINE vreal v_max(vreal a, vreal b) { return a > b || a != a ? a : b; }
ACL_INLINE vreal v_min(vreal a, vreal b) { return a < b || a != a ? a : b; }
ACL_INLINE vreal v_clamp(vreal x, vreal low, vreal high) { return v_min(v_max(x, low), high); }
ACL_INLINE vmask v_equal(vreal a, vreal b) { return a == b; }
ACL_INLINE vreal v_select(vmask m, vreal yes, vreal no) { return m ? yes : no; }

#else
#include "simd/simd.h"

typedef float real;
typedef vf32 vreal;
#endif

#if defined(__AVX2__) && !defined(ACL_TARGET_IS_generic)
/* Separate loads take a fraction of the time of x86's gather, on AMD cores and on Intel's with
 * recent microcode. */
ACL_INLINE __m256 v_gather_eight(const float *base, const int32_t *offsets) {
#define AT(lane) _mm256_broadcast_ss(base + (offsets[lane] & INT32_MAX))
#define PAIR(lane) _mm256_blend_ps(AT(lane), AT(lane + 1), 0xaa)
#define QUAD(lane) _mm256_blend_ps(PAIR(lane), PAIR(lane + 2), 0xcc)
    return _mm256_blend_ps(QUAD(0), QUAD(4), 0xf0);
#undef AT
#undef PAIR
#undef QUAD
}
#endif

/* The elements of `base` at a whole vector of offsets. An offset of INT32_MIN gives `filler`, but
 * may read element 0. */
ACL_INLINE vreal v_gather(const real *base, const int32_t *offsets, vreal filler) {
#if defined(ACL_TARGET_IS_generic)
    return *offsets < 0 ? filler : base[*offsets];
#elif defined(ACL_TARGET_IS_avx512)
    const vf32 x = _mm512_insertf32x8(_mm512_castps256_ps512(v_gather_eight(base, offsets)),
                                      v_gather_eight(base, offsets + 8), 1);
    return v_select(_mm512_movepi32_mask(v_bits(v_load(offsets))), filler, x);
#elif defined(ACL_TARGET_IS_avx2)
    return v_select(v_load(offsets), filler, v_gather_eight(base, offsets));
#elif defined(ACL_TARGET_IS_sve)
    const svint32_t at = svld1_s32(V_TRUE, offsets);
    const svbool_t is_wanted = svcmpge_n_s32(V_TRUE, at, 0);
    return svsel(is_wanted, svld1_gather_s32index_f32(is_wanted, base, at), filler);
#else
    vf32 x = v_set(base[offsets[0] & INT32_MAX]);
    x = vsetq_lane_f32(base[offsets[1] & INT32_MAX], x, 1);
    x = vsetq_lane_f32(base[offsets[2] & INT32_MAX], x, 2);
    x = vsetq_lane_f32(base[offsets[3] & INT32_MAX], x, 3);
    return v_select(vcltq_s32(vld1q_s32(offsets), vi_set(0)), filler, x);
#endif
}
