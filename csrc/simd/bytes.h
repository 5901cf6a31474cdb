/* The vocabulary for 8-bit integers. Every function gives the same bits on every target.
 *
 * A signed byte is handled as the unsigned one that lies 128 higher: `flip` is 0x80 for a signed
 * tensor and 0 for an unsigned one, and zero points and bounds are in the unsigned range. */
#pragma once

#include "simd/narrow.h"

typedef struct {
    int zero_point, low, high, flip;
} vrange;

/* vb_load widens one byte for each lane. vb_round_pairs rounds four vectors, none NaN, adds the
 * zero point and clamps; the first two go to `first`, and the others to `second`. */
#if defined(ACL_TARGET_IS_sve)

ACL_INLINE vi32 vb_load_sums(const void *p) { return svld1_s32(V_TRUE, p); }
ACL_INLINE void vb_store_sums(void *p, vi32 x) { svst1_s32(V_TRUE, p, x); }
ACL_INLINE vi32 vb_whole(vf32 x) { return svcvt_s32_x(V_TRUE, x); }
ACL_INLINE vi32 vb_load(const void *p, bool is_signed) {
    return is_signed ? svld1sb_s32(V_TRUE, p) : svld1ub_s32(V_TRUE, p);
}
ACL_INLINE void vb_round_one(s8 *p, vf32 x, vrange r) {
    x = v_clamp(x, v_set((float)(r.low - r.zero_point)), v_set((float)(r.high - r.zero_point)));
    svst1b_s32(V_TRUE, p, vi_add(vb_whole(v_round(x)), vi_set(r.zero_point - r.flip)));
}
ACL_INLINE void vb_round_pairs(void *first, void *second, vf32 a, vf32 b, vf32 c, vf32 d,
                               vrange r) {
    vb_round_one(first, a, r), vb_round_one((s8 *)first + v_lanes(), b, r);
    vb_round_one(second, c, r), vb_round_one((s8 *)second + v_lanes(), d, r);
}

#elif defined(__AVX2__)

#if defined(ACL_TARGET_IS_avx512)
#define VB_X86(name) _mm512_##name
ACL_INLINE vi32 vb_load_sums(const void *p) { return _mm512_loadu_si512(p); }
ACL_INLINE void vb_store_sums(void *p, vi32 x) { _mm512_storeu_si512(p, x); }
#else
#define VB_X86(name) _mm256_##name
ACL_INLINE vi32 vb_load_sums(const void *p) { return _mm256_loadu_si256(p); }
ACL_INLINE void vb_store_sums(void *p, vi32 x) { _mm256_storeu_si256(p, x); }
#endif
ACL_INLINE vi32 vb_whole(vf32 x) { return VB_X86(cvtps_epi32)(x); }
ACL_INLINE vi32 vb_load(const void *p, bool is_signed) {
    const __m128i bytes = V_MAX_LANES == 16 ? _mm_loadu_si128(p) : _mm_loadl_epi64(p);
    return is_signed ? VB_X86(cvtepi8_epi32)(bytes) : VB_X86(cvtepu8_epi32)(bytes);
}
/* The conversion overflows to INT_MIN, so the upper bound is applied before it. */
ACL_INLINE vi32 vb_round_words(vf32 a, vf32 b, vrange r) {
    const vf32 high = v_set((float)(r.high - r.zero_point));
    const vi32 words =
        VB_X86(packs_epi32)(vb_whole(v_at_most(a, high)), vb_whole(v_at_most(b, high)));
    return VB_X86(adds_epi16)(words, VB_X86(set1_epi16)((short)r.zero_point));
}
ACL_INLINE vi32 vb_round_bytes(vf32 a, vf32 b, vf32 c, vf32 d, vrange r) {
    vi32 bytes = VB_X86(packus_epi16)(vb_round_words(a, b, r), vb_round_words(c, d, r));
    bytes = VB_X86(max_epu8)(bytes, VB_X86(set1_epi8)((char)r.low));
    return v_bytes_in_order(vi_xor(bytes, VB_X86(set1_epi8)((char)r.flip)));
}
ACL_INLINE void vb_round_pairs(void *first, void *second, vf32 a, vf32 b, vf32 c, vf32 d,
                               vrange r) {
    const vi32 bytes = vb_round_bytes(a, b, c, d, r);
#if defined(ACL_TARGET_IS_avx512)
    _mm256_storeu_si256(first, _mm512_castsi512_si256(bytes));
    _mm256_storeu_si256(second, _mm512_extracti64x4_epi64(bytes, 1));
#else
    _mm_storeu_si128(first, _mm256_castsi256_si128(bytes));
    _mm_storeu_si128(second, _mm256_extracti128_si256(bytes, 1));
#endif
}

#else

ACL_INLINE vi32 vb_load_sums(const void *p) { return v_bits(v_load(p)); }
ACL_INLINE void vb_store_sums(void *p, vi32 x) { v_store(p, v_from_bits(x)); }
ACL_INLINE vi32 vb_whole(vf32 x) { return vcvtq_s32_f32(x); }
ACL_INLINE vi32 vb_load(const void *p, bool is_signed) {
    const uint32x2_t bytes = vdup_n_u32(*(const u32 *)p);
    const int16x8_t words = is_signed ? vmovl_s8(vreinterpret_s8_u32(bytes))
                                      : vreinterpretq_s16_u16(vmovl_u8(vreinterpret_u8_u32(bytes)));
    return vmovl_s16(vget_low_s16(words));
}
ACL_INLINE int16x4_t vb_round_words(vf32 x) {
#if defined(__aarch64__)
    return vqmovn_s32(vcvtnq_s32_f32(x));
#else
    return vqmovn_s32(vb_whole(v_round(x))); /* SIMDe's vcvtnq does not saturate. */
#endif
}
ACL_INLINE uint8x8_t vb_round_bytes(vf32 a, vf32 b, vrange r) {
    const int16x8_t words = vcombine_s16(vb_round_words(a), vb_round_words(b));
    return vqmovun_s16(vqaddq_s16(words, vdupq_n_s16((int16_t)r.zero_point)));
}
ACL_INLINE void vb_round_pairs(void *first, void *second, vf32 a, vf32 b, vf32 c, vf32 d,
                               vrange r) {
    uint8x16_t bytes = vcombine_u8(vb_round_bytes(a, b, r), vb_round_bytes(c, d, r));
    bytes = vminq_u8(vmaxq_u8(bytes, vdupq_n_u8((u8)r.low)), vdupq_n_u8((u8)r.high));
    bytes = veorq_u8(bytes, vdupq_n_u8((u8)r.flip));
    vst1_u8(first, vget_low_u8(bytes));
    vst1_u8(second, vget_high_u8(bytes));
}

#endif

/* A copy of a few bytes, too short to be worth a call. */
ACL_INLINE void vb_copy_few(void *to, const void *from, int64_t count) {
    char *dst = to;
    const char *src = from;
    for (; count >= 8; count -= 8, dst += 8, src += 8) {
        memcpy(dst, src, 8);
        __asm__("" : "+r"(dst)); /* Or the compiler makes it a call again. */
    }
    if (count & 4) memcpy(dst, src, 4), dst += 4, src += 4;
    if (count & 2) memcpy(dst, src, 2), dst += 2, src += 2;
    if (count & 1) *dst = *src;
}

/* As vb_round_pairs, but only `count` bytes go to each place, unless that is V_ALL. */
ACL_INLINE void vb_round_some(void *first, void *second, vf32 a, vf32 b, vf32 c, vf32 d, vrange r,
                              int64_t count) {
    if (count == V_ALL) {
        vb_round_pairs(first, second, a, b, c, d, r);
        return;
    }
#if defined(ACL_TARGET_IS_avx512)
    const vi32 bytes = vb_round_bytes(a, b, c, d, r);
    const __mmask32 mask = (__mmask32)((UINT64_C(1) << count) - 1);
    _mm256_mask_storeu_epi8(first, mask, _mm512_castsi512_si256(bytes));
    _mm256_mask_storeu_epi8(second, mask, _mm512_extracti64x4_epi64(bytes, 1));
#else
    char staged[2][2 * V_MAX_LANES];
    vb_round_pairs(staged[0], staged[1], a, b, c, d, r);
    vb_copy_few(first, staged[0], count), vb_copy_few(second, staged[1], count);
#endif
}
