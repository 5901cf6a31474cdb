/* Stores the results of comparisons as one byte each. */
#ifndef ACL_SIMD_FLAGS_H
#define ACL_SIMD_FLAGS_H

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

ACL_INLINE void v_store_four_flags(uint8_t *dst, vf32 a, vf32 b, vf32 c, vf32 d) {
#if defined(ACL_TARGET_IS_avx2)
    const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(v_bits(a), v_bits(b)),
                                             _mm256_packs_epi32(v_bits(c), v_bits(d)));
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    v_store(dst, v_from_bits(_mm256_abs_epi8(_mm256_permutevar8x32_epi32(bytes, order))));
#elif defined(ACL_TARGET_IS_sve)
    const svint16_t low = svuzp1(svreinterpret_s16(a), svreinterpret_s16(b));
    const svint16_t high = svuzp1(svreinterpret_s16(c), svreinterpret_s16(d));
    const svuint8_t bytes = svuzp1(svreinterpret_u8(low), svreinterpret_u8(high));
    svst1(svptrue_b8(), dst, svand_x(svptrue_b8(), bytes, 1));
#else
    const int16x8_t low = vuzp1q_s16(vreinterpretq_s16_f32(a), vreinterpretq_s16_f32(b));
    const int16x8_t high = vuzp1q_s16(vreinterpretq_s16_f32(c), vreinterpretq_s16_f32(d));
    const uint8x16_t bytes = vuzp1q_u8(vreinterpretq_u8_s16(low), vreinterpretq_u8_s16(high));
    vst1q_u8(dst, vandq_u8(bytes, vdupq_n_u8(1)));
#endif
}

#endif
