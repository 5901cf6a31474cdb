/* Runs of 16 floats, which round to one 128-bit vector of bytes. SVE has no better way than NEON's.
 *
 *   vrun       a vector of 32-bit integers, in which a run's lanes are folded together
 *   vbytes16   the rounded run
 */
#pragma once

#include "simd/simd.h"

#if defined(__AVX2__)
typedef __m128i vbytes16;

ACL_INLINE __m128i r_join_lanes(__m128i x, bool by_max) {
    const __m128i halves = _mm_shuffle_epi32(x, 0x4e);
    x = by_max ? _mm_max_epi32(x, halves) : _mm_add_epi32(x, halves);
    const __m128i neighbours = _mm_shuffle_epi32(x, 0xb1);
    return by_max ? _mm_max_epi32(x, neighbours) : _mm_add_epi32(x, neighbours);
}
ACL_INLINE int32_t r_join_halves(__m256i x, bool by_max) {
    const __m128i low = _mm256_castsi256_si128(x), high = _mm256_extracti128_si256(x, 1);
    return _mm_cvtsi128_si32(
        r_join_lanes(by_max ? _mm_max_epi32(low, high) : _mm_add_epi32(low, high), by_max));
}
ACL_INLINE vbytes16 r_shuffle(vbytes16 x, const u8 *order) {
    return _mm_shuffle_epi8(x, _mm_loadu_si128((const void *)order));
}
#endif

#if defined(ACL_TARGET_IS_avx512)
typedef __m512i vrun;

ACL_INLINE vrun r_zero(void) { return vi_set(0); }
ACL_INLINE vrun r_widen_range(vrun largest, const float *x) {
    return _mm512_max_epi32(largest, v_bits(v_abs(v_load(x))));
}
ACL_INLINE vbytes16 r_round(const float *x, float factor, vrun *sums) {
    const vi32 whole = _mm512_cvtps_epi32(v_mul(v_load(x), v_set(factor)));
    *sums = vi_add(*sums, whole);
    return _mm512_cvtepi32_epi8(whole);
}
ACL_INLINE int32_t r_largest(vrun x) {
    return r_join_halves(
        _mm256_max_epi32(_mm512_castsi512_si256(x), _mm512_extracti64x4_epi64(x, 1)), true);
}
ACL_INLINE int32_t r_total(vrun x) {
    return r_join_halves(
        _mm256_add_epi32(_mm512_castsi512_si256(x), _mm512_extracti64x4_epi64(x, 1)), false);
}

#elif defined(ACL_TARGET_IS_avx2)
typedef __m256i vrun;

ACL_INLINE vrun r_zero(void) { return vi_set(0); }
ACL_INLINE vrun r_widen_range(vrun largest, const float *x) {
    return _mm256_max_epi32(
        largest, _mm256_max_epi32(v_bits(v_abs(v_load(x))), v_bits(v_abs(v_load(x + 8)))));
}
ACL_INLINE vbytes16 r_round(const float *x, float factor, vrun *sums) {
    const vi32 low = _mm256_cvtps_epi32(v_mul(v_load(x), v_set(factor)));
    const vi32 high = _mm256_cvtps_epi32(v_mul(v_load(x + 8), v_set(factor)));
    *sums = vi_add(*sums, vi_add(low, high));
    const vi32 words = _mm256_packs_epi32(low, high);
    return _mm_shuffle_epi32(
        _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)), 0xd8);
}
ACL_INLINE int32_t r_largest(vrun x) { return r_join_halves(x, true); }
ACL_INLINE int32_t r_total(vrun x) { return r_join_halves(x, false); }

#else
#include "simd/neon_intrinsics.h"

typedef int32x4_t vrun;
typedef int8x16_t vbytes16;

ACL_INLINE vrun r_zero(void) { return vdupq_n_s32(0); }
ACL_INLINE vrun r_magnitudes(const float *x) {
    return vreinterpretq_s32_f32(vabsq_f32(vld1q_f32(x)));
}
/* Magnitudes are compared by their bits, in which NaN is the largest. */
ACL_INLINE vrun r_widen_range(vrun largest, const float *x) {
    return vmaxq_s32(largest, vmaxq_s32(vmaxq_s32(r_magnitudes(x), r_magnitudes(x + 4)),
                                        vmaxq_s32(r_magnitudes(x + 8), r_magnitudes(x + 12))));
}
ACL_INLINE int16x8_t r_round_four(const float *x, float factor) {
    const float32x4_t scaled = vmulq_n_f32(vld1q_f32(x), factor);
    /* Floats near 1.5 * 2^23 are whole, and their low bits are the integer. */
    return vreinterpretq_s16_f32(vaddq_f32(scaled, vdupq_n_f32(0x1.8p23f)));
}
ACL_INLINE int8x16_t r_round_eight(const float *x, float factor) {
    return vreinterpretq_s8_s16(vuzp1q_s16(r_round_four(x, factor), r_round_four(x + 4, factor)));
}
/* rint(x * factor), for products that int8 holds. They are also added to the sums. */
ACL_INLINE vbytes16 r_round(const float *x, float factor, vrun *sums) {
    const vbytes16 bytes = vuzp1q_s8(r_round_eight(x, factor), r_round_eight(x + 8, factor));
    *sums = vpadalq_s16(*sums, vpaddlq_s8(bytes));
    return bytes;
}
ACL_INLINE vbytes16 r_shuffle(vbytes16 x, const u8 *order) {
    return vqtbl1q_s8(x, vld1q_u8(order));
}
ACL_INLINE int32_t r_largest(vrun x) { return vmaxvq_s32(x); }
ACL_INLINE int32_t r_total(vrun x) { return vaddvq_s32(x); }
#endif
