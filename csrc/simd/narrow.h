/* Stores floats as one byte each: as flags, or as pixels. Four vectors narrow to a whole one. */
#pragma once

#include "simd/simd.h"

/* A mask in the form in which an operator returns it: all bits or none. */
ACL_INLINE vf32 v_flags(vmask mask) {
#if defined(ACL_TARGET_IS_avx2)
    return mask;
#else
    return v_select(mask, v_from_bits(vi_set(-1)), v_zero());
#endif
}

ACL_INLINE void v_store_flags(void *base, int64_t index, vf32 flags, int64_t count) {
    v_store_as(V_U8, base, index, v_from_bits(vi_and(v_bits(flags), v_bits(v_set(1.0f)))), count);
}

#if defined(ACL_TARGET_IS_avx512)
/* Packing works within 128-bit quarters, which this undoes. */
ACL_INLINE __m512i v_bytes_in_order(__m512i packed) {
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return _mm512_permutexvar_epi32(order, packed);
}
#elif defined(ACL_TARGET_IS_avx2)
/* Packing works within 128-bit halves, which this undoes. */
ACL_INLINE __m256i v_bytes_in_order(__m256i packed) {
    return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
#elif defined(ACL_TARGET_IS_sve)
ACL_INLINE svuint8_t v_low_bytes(svint32_t a, svint32_t b, svint32_t c, svint32_t d) {
    const svint16_t low = svuzp1(svreinterpret_s16(a), svreinterpret_s16(b));
    const svint16_t high = svuzp1(svreinterpret_s16(c), svreinterpret_s16(d));
    return svuzp1(svreinterpret_u8(low), svreinterpret_u8(high));
}
#else
ACL_INLINE uint8x16_t v_low_bytes(int32x4_t a, int32x4_t b, int32x4_t c, int32x4_t d) {
    const int16x8_t low = vuzp1q_s16(vreinterpretq_s16_s32(a), vreinterpretq_s16_s32(b));
    const int16x8_t high = vuzp1q_s16(vreinterpretq_s16_s32(c), vreinterpretq_s16_s32(d));
    return vuzp1q_u8(vreinterpretq_u8_s16(low), vreinterpretq_u8_s16(high));
}
#endif

ACL_INLINE void v_store_four_flags(uint8_t *dst, vf32 a, vf32 b, vf32 c, vf32 d) {
#if defined(ACL_TARGET_IS_avx512)
    const __m512i bytes = _mm512_packs_epi16(_mm512_packs_epi32(v_bits(a), v_bits(b)),
                                             _mm512_packs_epi32(v_bits(c), v_bits(d)));
    v_store(dst, v_from_bits(_mm512_abs_epi8(v_bytes_in_order(bytes))));
#elif defined(ACL_TARGET_IS_avx2)
    const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(v_bits(a), v_bits(b)),
                                             _mm256_packs_epi32(v_bits(c), v_bits(d)));
    v_store(dst, v_from_bits(_mm256_abs_epi8(v_bytes_in_order(bytes))));
#elif defined(ACL_TARGET_IS_sve)
    const svuint8_t bytes = v_low_bytes(v_bits(a), v_bits(b), v_bits(c), v_bits(d));
    svst1(svptrue_b8(), dst, svand_x(svptrue_b8(), bytes, 1));
#else
    vst1q_u8(dst, vandq_u8(v_low_bytes(v_bits(a), v_bits(b), v_bits(c), v_bits(d)), vdupq_n_u8(1)));
#endif
}

/* A pixel is truncated and saturated, and NaN gives 0. */
ACL_INLINE vf32 v_pixels(vf32 x) {
    return v_trunc(v_select(v_less(v_zero(), x), v_at_most(x, v_set(255.0f)), v_zero()));
}

/* The same as integers. On AVX, what should be 0 may be negative: packing saturates it. */
ACL_INLINE vi32 v_whole_pixels(vf32 x) {
#if defined(ACL_TARGET_IS_avx512)
    return _mm512_cvttps_epi32(v_at_most(x, v_set(255.0f)));
#elif defined(ACL_TARGET_IS_avx2)
    return _mm256_cvttps_epi32(v_at_most(x, v_set(255.0f)));
#elif defined(ACL_TARGET_IS_sve)
    return svreinterpret_s32(svmin_n_u32_x(V_TRUE, svcvt_u32_x(V_TRUE, x), 255));
#elif defined(__aarch64__)
    return vreinterpretq_s32_u32(vminq_u32(vcvtq_u32_f32(x), vdupq_n_u32(255)));
#else
    return vcvtq_s32_f32(v_pixels(x));
#endif
}

ACL_INLINE void v_store_four_pixels(uint8_t *dst, vf32 x0, vf32 x1, vf32 x2, vf32 x3) {
    const vi32 a = v_whole_pixels(x0), b = v_whole_pixels(x1);
    const vi32 c = v_whole_pixels(x2), d = v_whole_pixels(x3);
#if defined(ACL_TARGET_IS_avx512)
    const __m512i bytes = _mm512_packus_epi16(_mm512_packs_epi32(a, b), _mm512_packs_epi32(c, d));
    v_store(dst, v_from_bits(v_bytes_in_order(bytes)));
#elif defined(ACL_TARGET_IS_avx2)
    const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
    v_store(dst, v_from_bits(v_bytes_in_order(bytes)));
#elif defined(ACL_TARGET_IS_sve)
    svst1(svptrue_b8(), dst, v_low_bytes(a, b, c, d));
#else
    vst1q_u8(dst, v_low_bytes(a, b, c, d));
#endif
}
