/* 16-bit fixed point, in segments of 128 bits. SVE has no better way than NEON's.
 *
 *   vwords   eight 16-bit integers in each segment
 *   vsums    four 32-bit sums in each segment
 *   vpairs   four 32-bit sums in each segment, each over neighbouring pairs of words
 */
#pragma once

#include "simd/simd.h"

#if defined(ACL_TARGET_IS_avx2)
enum { W_SEGMENTS = 2 };
typedef __m256i vwords, vsums, vpairs;

ACL_INLINE vwords w_load(const void *p) { return _mm256_loadu_si256(p); }
ACL_INLINE void w_store(void *p, vwords x) { _mm256_storeu_si256(p, x); }
ACL_INLINE vwords w_load_u8(const u8 *p) {
    return _mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)p));
}
ACL_INLINE vwords w_gather(const u8 *base, const int64_t *offsets) {
    return _mm256_loadu2_m128i((const void *)(base + offsets[1]),
                               (const void *)(base + offsets[0]));
}
ACL_INLINE void w_scatter(int16_t *p, int64_t stride, vwords x) {
    _mm256_storeu2_m128i((void *)(p + stride), (void *)p, x);
}
ACL_INLINE void w_store_u8(u8 *p, vwords first, vwords second) {
    w_store(p, _mm256_permute4x64_epi64(_mm256_packus_epi16(first, second), 0xd8));
}
ACL_INLINE vwords w_shuffle(vwords x, vwords bytes) { return _mm256_shuffle_epi8(x, bytes); }
ACL_INLINE vwords w_add_to_bytes(vwords x, u8 n) {
    return _mm256_add_epi8(x, _mm256_set1_epi8((char)n));
}
ACL_INLINE vwords w_clamp(vwords x, int16_t high) {
    return _mm256_min_epi16(_mm256_max_epi16(x, _mm256_setzero_si256()), _mm256_set1_epi16(high));
}

ACL_INLINE vwords w_mean_of_pairs(vwords a, vwords b) {
    const __m256i ones = _mm256_set1_epi8(1);
    const __m256i sum =
        _mm256_add_epi16(_mm256_maddubs_epi16(a, ones), _mm256_maddubs_epi16(b, ones));
    return _mm256_mulhrs_epi16(sum, _mm256_set1_epi16(1 << 13));
}

ACL_INLINE vsums w_start_sums(int shift) { return _mm256_set1_epi32(1 << (shift - 1)); }
ACL_INLINE void w_add_weighted(vsums *low, vsums *high, vwords a, vwords b, const int16_t *two) {
    const vwords weights = _mm256_set1_epi32(*(const s32 *)two);
    *low = _mm256_add_epi32(*low, _mm256_madd_epi16(_mm256_unpacklo_epi16(a, b), weights));
    *high = _mm256_add_epi32(*high, _mm256_madd_epi16(_mm256_unpackhi_epi16(a, b), weights));
}
ACL_INLINE vwords w_narrow_sums(vsums low, vsums high, int shift) {
    const __m256i bits = _mm256_set1_epi32(shift);
    return _mm256_packs_epi32(_mm256_srav_epi32(low, bits), _mm256_srav_epi32(high, bits));
}

ACL_INLINE vpairs w_start_pairs(int shift) { return w_start_sums(shift); }
ACL_INLINE vpairs w_add_pairs(vpairs sums, vwords a, vwords b) {
    return _mm256_add_epi32(sums, _mm256_madd_epi16(a, b));
}
ACL_INLINE vwords w_narrow_pairs(vpairs first, vpairs second, int shift) {
    return _mm256_permute4x64_epi64(w_narrow_sums(first, second, shift), 0xd8);
}

#else
#include "simd/neon_intrinsics.h"

enum { W_SEGMENTS = 1 };
typedef int16x8_t vwords;
typedef int32x4_t vsums;
typedef struct {
    int32x4_t low, high;
} vpairs;

ACL_INLINE vwords w_load(const void *p) { return vreinterpretq_s16_u8(vld1q_u8(p)); }
ACL_INLINE void w_store(void *p, vwords x) { vst1q_u8(p, vreinterpretq_u8_s16(x)); }
ACL_INLINE vwords w_load_u8(const u8 *p) { return vreinterpretq_s16_u16(vmovl_u8(vld1_u8(p))); }
/* Each segment from, or to, a place of its own. */
ACL_INLINE vwords w_gather(const u8 *base, const int64_t *offsets) {
    return w_load(base + offsets[0]);
}
ACL_INLINE void w_scatter(int16_t *p, __attribute__((unused)) int64_t stride, vwords x) {
    w_store(p, x);
}
ACL_INLINE void w_store_u8(u8 *p, vwords first, vwords second) {
    vst1q_u8(p, vcombine_u8(vqmovun_s16(first), vqmovun_s16(second)));
}
/* Picks bytes within each segment; an index of 128 or more gives zero. */
ACL_INLINE vwords w_shuffle(vwords x, vwords bytes) {
    return vreinterpretq_s16_u8(vqtbl1q_u8(vreinterpretq_u8_s16(x), vreinterpretq_u8_s16(bytes)));
}
ACL_INLINE vwords w_add_to_bytes(vwords x, u8 n) {
    return vreinterpretq_s16_u8(vaddq_u8(vreinterpretq_u8_s16(x), vdupq_n_u8(n)));
}
ACL_INLINE vwords w_clamp(vwords x, int16_t high) {
    return vminq_s16(vmaxq_s16(x, vdupq_n_s16(0)), vdupq_n_s16(high));
}

/* The rounded mean of the four bytes in each word of a and of b. */
ACL_INLINE vwords w_mean_of_pairs(vwords a, vwords b) {
    const uint16x8_t sum = vpadalq_u8(vpaddlq_u8(vreinterpretq_u8_s16(a)), vreinterpretq_u8_s16(b));
    return vreinterpretq_s16_u16(vrshrq_n_u16(sum, 2));
}

/* Sums start at a half, so that narrowing by `shift` bits rounds. */
ACL_INLINE vsums w_start_sums(int shift) { return vdupq_n_s32(1 << (shift - 1)); }
/* Adds a * two[0] + b * two[1], for the low and the high half of each segment. */
ACL_INLINE void w_add_weighted(vsums *low, vsums *high, vwords a, vwords b, const int16_t *two) {
    *low = vmlal_n_s16(vmlal_n_s16(*low, vget_low_s16(a), two[0]), vget_low_s16(b), two[1]);
    *high = vmlal_n_s16(vmlal_n_s16(*high, vget_high_s16(a), two[0]), vget_high_s16(b), two[1]);
}
ACL_INLINE vwords w_narrow_sums(vsums low, vsums high, int shift) {
#if defined(__aarch64__)
    const int32x4_t bits = vdupq_n_s32(-shift);
    return vqmovn_high_s32(vqmovn_s32(vshlq_s32(low, bits)), vshlq_s32(high, bits));
#else /* SIMDe shifts by a vector one lane at a time. */
    return vcombine_s16(vqmovn_s32(low >> shift), vqmovn_s32(high >> shift));
#endif
}

ACL_INLINE vpairs w_start_pairs(int shift) {
    const int32x4_t half = vreinterpretq_s32_s64(vdupq_n_s64(1 << (shift - 1)));
    return (vpairs){half, half};
}
ACL_INLINE vpairs w_add_pairs(vpairs sums, vwords a, vwords b) {
    return (vpairs){vmlal_s16(sums.low, vget_low_s16(a), vget_low_s16(b)),
                    vmlal_s16(sums.high, vget_high_s16(a), vget_high_s16(b))};
}
/* All the sums of `first`, and then those of `second`. */
ACL_INLINE vwords w_narrow_pairs(vpairs first, vpairs second, int shift) {
    return w_narrow_sums(vpaddq_s32(first.low, first.high), vpaddq_s32(second.low, second.high),
                         shift);
}
#endif

enum { W_LANES = 8 * W_SEGMENTS };
