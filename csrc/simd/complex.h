/* Vectors of the parts of complex numbers, in the precision that V_REAL_BITS names: 32 or 64.
 *
 *   real, vreal       a number and a vector of them, with vr_* operations as in simd.h
 *   vr_fms            addend - a * b
 *   vr_even, vr_odd   every other element of two vectors; vr_zip_low and vr_zip_high undo that
 */
#pragma once

#include "simd/transpose.h"

#if V_REAL_BITS == 32
typedef float real;
#define VR_PICK(single, wide) single
#else
typedef double real;
#define VR_PICK(single, wide) wide
#endif

ACL_INLINE int64_t vr_lanes(void) { return v_lanes() / VR_PICK(1, 2); }

#if defined(ACL_TARGET_IS_sve)
typedef VR_PICK(svfloat32_t, svfloat64_t) vreal;

ACL_INLINE vreal vr_set(real x) { return VR_PICK(svdup_f32, svdup_f64)(x); }
ACL_INLINE vreal vr_load(const real *p) { return svld1(V_TRUE, p); }
ACL_INLINE void vr_store(real *p, vreal x) { svst1(V_TRUE, p, x); }
ACL_INLINE vreal vr_add(vreal a, vreal b) { return svadd_x(V_TRUE, a, b); }
ACL_INLINE vreal vr_sub(vreal a, vreal b) { return svsub_x(V_TRUE, a, b); }
ACL_INLINE vreal vr_mul(vreal a, vreal b) { return svmul_x(V_TRUE, a, b); }
ACL_INLINE vreal vr_fma(vreal a, vreal b, vreal addend) { return svmla_x(V_TRUE, addend, a, b); }
ACL_INLINE vreal vr_fms(vreal a, vreal b, vreal addend) { return svmls_x(V_TRUE, addend, a, b); }
ACL_INLINE vreal vr_even(vreal a, vreal b) { return svuzp1(a, b); }
ACL_INLINE vreal vr_odd(vreal a, vreal b) { return svuzp2(a, b); }
ACL_INLINE vreal vr_zip_low(vreal a, vreal b) { return svzip1(a, b); }
ACL_INLINE vreal vr_zip_high(vreal a, vreal b) { return svzip2(a, b); }
ACL_INLINE vreal vr_reverse(vreal x) { return svrev(x); }

#elif defined(__AVX2__)
#if defined(ACL_TARGET_IS_avx512)
typedef VR_PICK(__m512, __m512d) vreal;
#define VR_OP(name) VR_PICK(_mm512_##name##_ps, _mm512_##name##_pd)
#define VR_EIGHT(f, n) f(n), f(n + 1), f(n + 2), f(n + 3), f(n + 4), f(n + 5), f(n + 6), f(n + 7)
/* Lane i takes the element `place(i)` of a and then b. */
#define VR_SHUFFLE(a, b, place)                                                                    \
    VR_OP(permutex2var)                                                                            \
    (a,                                                                                            \
     (__m512i)VR_PICK(((__v16si){VR_EIGHT(place, 0), VR_EIGHT(place, 8)}),                         \
                      ((__v8di){VR_EIGHT(place, 0)})),                                             \
     b)
#define VR_EVEN(i) 2 * (i)
#define VR_ODD(i) 2 * (i) + 1
#define VR_LOW(i) (i) / 2 + (i) % 2 * VR_PICK(16, 8)
#define VR_HIGH(i) VR_LOW(i) + VR_PICK(8, 4)
#define VR_BACKWARDS(i) VR_PICK(15, 7) - (i)

ACL_INLINE vreal vr_even(vreal a, vreal b) { return VR_SHUFFLE(a, b, VR_EVEN); }
ACL_INLINE vreal vr_odd(vreal a, vreal b) { return VR_SHUFFLE(a, b, VR_ODD); }
ACL_INLINE vreal vr_zip_low(vreal a, vreal b) { return VR_SHUFFLE(a, b, VR_LOW); }
ACL_INLINE vreal vr_zip_high(vreal a, vreal b) { return VR_SHUFFLE(a, b, VR_HIGH); }
ACL_INLINE vreal vr_reverse(vreal x) { return VR_SHUFFLE(x, x, VR_BACKWARDS); }
#else
typedef VR_PICK(__m256, __m256d) vreal;
#define VR_OP(name) VR_PICK(_mm256_##name##_ps, _mm256_##name##_pd)

/* AVX2 shuffles within each half, which leaves the middle quarters in each other's place. */
ACL_INLINE vreal vr_swap_middle(vreal x) { return (vreal)_mm256_permute4x64_pd((__m256d)x, 0xd8); }
ACL_INLINE vreal vr_even(vreal a, vreal b) {
    return vr_swap_middle(VR_OP(shuffle)(a, b, VR_PICK(0x88, 0)));
}
ACL_INLINE vreal vr_odd(vreal a, vreal b) {
    return vr_swap_middle(VR_OP(shuffle)(a, b, VR_PICK(0xdd, 15)));
}
ACL_INLINE vreal vr_zip_low(vreal a, vreal b) {
    return VR_OP(unpacklo)(vr_swap_middle(a), vr_swap_middle(b));
}
ACL_INLINE vreal vr_zip_high(vreal a, vreal b) {
    return VR_OP(unpackhi)(vr_swap_middle(a), vr_swap_middle(b));
}
ACL_INLINE vreal vr_reverse(vreal x) {
    return VR_PICK(_mm256_permutevar8x32_ps(x, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0)),
                   _mm256_permute4x64_pd(x, 0x1b));
}
#endif

ACL_INLINE vreal vr_set(real x) { return VR_OP(set1)(x); }
ACL_INLINE vreal vr_load(const real *p) { return VR_OP(loadu)(p); }
ACL_INLINE void vr_store(real *p, vreal x) { VR_OP(storeu)(p, x); }
ACL_INLINE vreal vr_add(vreal a, vreal b) { return VR_OP(add)(a, b); }
ACL_INLINE vreal vr_sub(vreal a, vreal b) { return VR_OP(sub)(a, b); }
ACL_INLINE vreal vr_mul(vreal a, vreal b) { return VR_OP(mul)(a, b); }
ACL_INLINE vreal vr_fma(vreal a, vreal b, vreal addend) { return VR_OP(fmadd)(a, b, addend); }
ACL_INLINE vreal vr_fms(vreal a, vreal b, vreal addend) { return VR_OP(fnmadd)(a, b, addend); }

#else
typedef VR_PICK(float32x4_t, float64x2_t) vreal;
#define VR_OP(name) VR_PICK(name##_f32, name##_f64)

ACL_INLINE vreal vr_set(real x) { return VR_PICK(vdupq_n_f32(x), vdupq_n_f64(x)); }
ACL_INLINE vreal vr_load(const real *p) { return VR_PICK(vld1q_f32(p), vld1q_f64(p)); }
ACL_INLINE void vr_store(real *p, vreal x) { VR_PICK(vst1q_f32(p, x), vst1q_f64(p, x)); }
ACL_INLINE vreal vr_add(vreal a, vreal b) { return VR_OP(vaddq)(a, b); }
ACL_INLINE vreal vr_sub(vreal a, vreal b) { return VR_OP(vsubq)(a, b); }
ACL_INLINE vreal vr_mul(vreal a, vreal b) { return VR_OP(vmulq)(a, b); }
ACL_INLINE vreal vr_fma(vreal a, vreal b, vreal addend) { return VR_OP(vfmaq)(addend, a, b); }
ACL_INLINE vreal vr_fms(vreal a, vreal b, vreal addend) { return VR_OP(vfmsq)(addend, a, b); }
ACL_INLINE vreal vr_even(vreal a, vreal b) { return VR_OP(vuzp1q)(a, b); }
ACL_INLINE vreal vr_odd(vreal a, vreal b) { return VR_OP(vuzp2q)(a, b); }
ACL_INLINE vreal vr_zip_low(vreal a, vreal b) { return VR_OP(vzip1q)(a, b); }
ACL_INLINE vreal vr_zip_high(vreal a, vreal b) { return VR_OP(vzip2q)(a, b); }
ACL_INLINE vreal vr_reverse(vreal x) {
    return VR_PICK(vrev64q_f32(vextq_f32(x, x, 2)), vextq_f64(x, x, 1));
}
#endif

/* A vector's worth of complex numbers, which memory has as pairs. */
ACL_INLINE void vr_load_pairs(const real *p, vreal *re, vreal *im) {
    const vreal low = vr_load(p), high = vr_load(p + vr_lanes());
    *re = vr_even(low, high), *im = vr_odd(low, high);
}

ACL_INLINE void vr_store_pairs(real *p, vreal re, vreal im) {
    vr_store(p, vr_zip_low(re, im));
    vr_store(p + vr_lanes(), vr_zip_high(re, im));
}

/* Multiplies one complex vector by another. */
ACL_INLINE void vr_turn(vreal *re, vreal *im, vreal by_re, vreal by_im) {
    const vreal turned = vr_fms(*im, by_im, vr_mul(*re, by_re));
    *im = vr_fma(*re, by_im, vr_mul(*im, by_re)), *re = turned;
}

/* A vector has a whole number of either. */
enum { VR_STRIP_ROWS = V_SQUARE / VR_PICK(1, 2), VR_STRIP_COLUMNS = VR_PICK(4, 2) };

/* Strides are in elements. */
ACL_INLINE void vr_transpose_strip(const real *src, int64_t src_stride, real *dst,
                                   int64_t dst_stride) {
#if V_REAL_BITS == 32
    v_transpose_strip((const char *)src, 4 * src_stride, (char *)dst, 4 * dst_stride);
#elif defined(__AVX2__)
    const __m256d a = _mm256_loadu2_m128d(src + 2 * src_stride, src);
    const __m256d b = _mm256_loadu2_m128d(src + 3 * src_stride, src + src_stride);
    _mm256_storeu_pd(dst, _mm256_unpacklo_pd(a, b));
    _mm256_storeu_pd(dst + dst_stride, _mm256_unpackhi_pd(a, b));
#else
    v_transpose_by_zips(8, (const char *)src, 8 * src_stride, (char *)dst, 8 * dst_stride);
#endif
}
