/* Pixels of bytes, with a vector for each channel. Every function gives the same bits everywhere.
 *
 *   vplane    p_lanes() bytes
 *   vshorts   half as many 16-bit integers
 *
 * p_even and p_odd turn every other byte b into (b - 128) * 256, and p_load_half does so with
 * consecutive ones. p_scaled multiplies that by an even factor and drops 16 bits. p_join drops
 * ACL_COLOR_BITS more, saturates, and puts the even and the odd ones back in turn. */
#pragma once

#include "loops/color.h"
#include "simd/simd.h"

enum { P_MAX_LANES = 4 * V_MAX_LANES };

#if defined(ACL_TARGET_IS_sve)
typedef svuint8_t vplane;
typedef svint16_t vshorts;
#define P_TRUE svptrue_b8()

ACL_INLINE vplane p_set(u8 x) { return svdup_u8(x); }
ACL_INLINE vplane p_max(vplane a, vplane b) { return svmax_x(P_TRUE, a, b); }
ACL_INLINE vplane p_load(const u8 *p) { return svld1(P_TRUE, p); }
ACL_INLINE void p_store(u8 *p, vplane x) { svst1(P_TRUE, p, x); }
ACL_INLINE void p_load2(const u8 *p, vplane *a, vplane *b) {
    const svuint8x2_t x = svld2(P_TRUE, p);
    *a = svget2(x, 0), *b = svget2(x, 1);
}
ACL_INLINE void p_load3(const u8 *p, vplane *a, vplane *b, vplane *c) {
    const svuint8x3_t x = svld3(P_TRUE, p);
    *a = svget3(x, 0), *b = svget3(x, 1), *c = svget3(x, 2);
}
ACL_INLINE void p_load4(const u8 *p, vplane *a, vplane *b, vplane *c, vplane *d) {
    const svuint8x4_t x = svld4(P_TRUE, p);
    *a = svget4(x, 0), *b = svget4(x, 1), *c = svget4(x, 2), *d = svget4(x, 3);
}
ACL_INLINE void p_store3(u8 *p, vplane a, vplane b, vplane c) {
    svst3(P_TRUE, p, svcreate3(a, b, c));
}
ACL_INLINE void p_store4(u8 *p, vplane a, vplane b, vplane c, vplane d) {
    svst4(P_TRUE, p, svcreate4(a, b, c, d));
}

ACL_INLINE vplane p_flip(vplane x, u8 bits) { return sveor_n_u8_x(P_TRUE, x, bits); }
ACL_INLINE vshorts p_even(vplane x) { return svreinterpret_s16(svtrn1(p_set(0), p_flip(x, 0x80))); }
ACL_INLINE vshorts p_odd(vplane x) { return svreinterpret_s16(svtrn2(p_set(0), p_flip(x, 0x80))); }
ACL_INLINE vshorts p_load_half(const u8 *p) {
    return p_even(svreinterpret_u8(svld1ub_u16(P_TRUE, p)));
}
ACL_INLINE vshorts p_shorts(int x) { return svdup_s16((int16_t)x); }
ACL_INLINE vshorts p_add(vshorts a, vshorts b) { return svadd_x(P_TRUE, a, b); }
ACL_INLINE vshorts p_scaled(vshorts x, int factor) { return svmulh_x(P_TRUE, x, p_shorts(factor)); }
ACL_INLINE vplane p_saturated(vshorts x) {
    x = svasr_n_s16_x(P_TRUE, x, ACL_COLOR_BITS);
    return svreinterpret_u8(svmin_n_s16_x(P_TRUE, svmax_n_s16_x(P_TRUE, x, 0), 255));
}
ACL_INLINE vplane p_join(vshorts even, vshorts odd) {
    return svtrn1(p_saturated(even), p_saturated(odd));
}

#elif defined(ACL_TARGET_IS_avx2)
typedef __m256i vplane, vshorts;

/* Byte j of each half is F(j, n). */
#define P_FOUR(F, j, n) F(j, n), F((j + 1), n), F((j + 2), n), F((j + 3), n)
#define P_HALF(F, n) P_FOUR(F, 0, n), P_FOUR(F, 4, n), P_FOUR(F, 8, n), P_FOUR(F, 12, n)
#define P_BYTES(F, n) _mm256_setr_epi8(P_HALF(F, n), P_HALF(F, n))
#define P_SHUFFLED(x, F, n) _mm256_shuffle_epi8(x, P_BYTES(F, n))
/* Among n interleaved channels, where byte j of them laid end to end comes from. */
#define P_UNZIP(j, n) (j % (16 / n) * n + j / (16 / n))
/* Sixteen pixels of three channels fill three segments. Channel n of pixel j has this place in its
 * segment, and no other pixel's has. P_PIXEL is the inverse. */
#define P_PLACE(j, n) ((3 * j + n) % 16)
#define P_PIXEL(j, n) (11 * (j + 16 - n) % 16)
#define P_THIRD(j, n) (j % 3 == n ? -1 : 0)

ACL_INLINE vplane p_set(u8 x) { return _mm256_set1_epi8((char)x); }
ACL_INLINE vplane p_max(vplane a, vplane b) { return _mm256_max_epu8(a, b); }
ACL_INLINE vplane p_load(const u8 *p) { return _mm256_loadu_si256((const void *)p); }
ACL_INLINE void p_store(u8 *p, vplane x) { _mm256_storeu_si256((void *)p, x); }

/* One segment from each half of the pixels. */
ACL_INLINE vplane p_segments(const u8 *p, int index, int channels) {
    return _mm256_loadu2_m128i((const void *)(p + 16 * (index + channels)),
                               (const void *)(p + 16 * index));
}
/* Bytes from a, b and c in turn. */
ACL_INLINE vplane p_in_turn(vplane a, vplane b, vplane c) {
    return a ^ ((a ^ b) & P_BYTES(P_THIRD, 1)) ^ ((a ^ c) & P_BYTES(P_THIRD, 2));
}
ACL_INLINE void p_load2(const u8 *p, vplane *a, vplane *b) {
    const vplane x = P_SHUFFLED(p_segments(p, 0, 2), P_UNZIP, 2);
    const vplane y = P_SHUFFLED(p_segments(p, 1, 2), P_UNZIP, 2);
    *a = _mm256_unpacklo_epi64(x, y), *b = _mm256_unpackhi_epi64(x, y);
}
ACL_INLINE void p_load3(const u8 *p, vplane *a, vplane *b, vplane *c) {
    const vplane x = p_segments(p, 0, 3), y = p_segments(p, 1, 3), z = p_segments(p, 2, 3);
    *a = P_SHUFFLED(p_in_turn(x, z, y), P_PLACE, 0);
    *b = P_SHUFFLED(p_in_turn(y, x, z), P_PLACE, 1);
    *c = P_SHUFFLED(p_in_turn(z, y, x), P_PLACE, 2);
}
ACL_INLINE void p_load4(const u8 *p, vplane *a, vplane *b, vplane *c, vplane *d) {
    vplane x[4];
    for (int i = 0; i < 4; i++) x[i] = P_SHUFFLED(p_segments(p, i, 4), P_UNZIP, 4);
    const vplane ab0 = _mm256_unpacklo_epi32(x[0], x[1]), ab1 = _mm256_unpacklo_epi32(x[2], x[3]);
    const vplane cd0 = _mm256_unpackhi_epi32(x[0], x[1]), cd1 = _mm256_unpackhi_epi32(x[2], x[3]);
    *a = _mm256_unpacklo_epi64(ab0, ab1), *b = _mm256_unpackhi_epi64(ab0, ab1);
    *c = _mm256_unpacklo_epi64(cd0, cd1), *d = _mm256_unpackhi_epi64(cd0, cd1);
}
ACL_INLINE void p_store3(u8 *p, vplane a, vplane b, vplane c) {
    a = P_SHUFFLED(a, P_PIXEL, 0), b = P_SHUFFLED(b, P_PIXEL, 1), c = P_SHUFFLED(c, P_PIXEL, 2);
    const vplane x = p_in_turn(a, b, c), y = p_in_turn(b, c, a), z = p_in_turn(c, a, b);
    p_store(p, _mm256_permute2x128_si256(x, y, 0x20));
    p_store(p + 32, _mm256_blend_epi32(z, x, 0xf0));
    p_store(p + 64, _mm256_permute2x128_si256(y, z, 0x31));
}
ACL_INLINE void p_store4(u8 *p, vplane a, vplane b, vplane c, vplane d) {
    const vplane ab0 = _mm256_unpacklo_epi8(a, b), ab1 = _mm256_unpackhi_epi8(a, b);
    const vplane cd0 = _mm256_unpacklo_epi8(c, d), cd1 = _mm256_unpackhi_epi8(c, d);
    const vplane w = _mm256_unpacklo_epi16(ab0, cd0), x = _mm256_unpackhi_epi16(ab0, cd0);
    const vplane y = _mm256_unpacklo_epi16(ab1, cd1), z = _mm256_unpackhi_epi16(ab1, cd1);
    p_store(p, _mm256_permute2x128_si256(w, x, 0x20));
    p_store(p + 32, _mm256_permute2x128_si256(y, z, 0x20));
    p_store(p + 64, _mm256_permute2x128_si256(w, x, 0x31));
    p_store(p + 96, _mm256_permute2x128_si256(y, z, 0x31));
}

ACL_INLINE vshorts p_shorts(int x) { return _mm256_set1_epi16((short)x); }
ACL_INLINE vplane p_flip(vplane x, u8 bits) { return x ^ p_set(bits); }
ACL_INLINE vshorts p_even(vplane x) { return _mm256_slli_epi16(p_flip(x, 0x80), 8); }
ACL_INLINE vshorts p_odd(vplane x) { return p_flip(x, 0x80) & p_shorts(-256); }
ACL_INLINE vshorts p_load_half(const u8 *p) {
    return p_even(_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)p)));
}
ACL_INLINE vshorts p_add(vshorts a, vshorts b) { return _mm256_add_epi16(a, b); }
ACL_INLINE vshorts p_scaled(vshorts x, int factor) {
    return _mm256_mulhi_epi16(x, p_shorts(factor));
}
ACL_INLINE vplane p_join(vshorts even, vshorts odd) {
    const vplane halves = _mm256_packus_epi16(_mm256_srai_epi16(even, ACL_COLOR_BITS),
                                              _mm256_srai_epi16(odd, ACL_COLOR_BITS));
    return P_SHUFFLED(halves, P_UNZIP, 8);
}

#else
typedef uint8x16_t vplane;
typedef int16x8_t vshorts;

ACL_INLINE vplane p_set(u8 x) { return vdupq_n_u8(x); }
ACL_INLINE vplane p_max(vplane a, vplane b) { return vmaxq_u8(a, b); }
ACL_INLINE vplane p_load(const u8 *p) { return vld1q_u8(p); }
ACL_INLINE void p_store(u8 *p, vplane x) { vst1q_u8(p, x); }
ACL_INLINE void p_load2(const u8 *p, vplane *a, vplane *b) {
    const uint8x16x2_t x = vld2q_u8(p);
    *a = x.val[0], *b = x.val[1];
}
ACL_INLINE void p_load3(const u8 *p, vplane *a, vplane *b, vplane *c) {
    const uint8x16x3_t x = vld3q_u8(p);
    *a = x.val[0], *b = x.val[1], *c = x.val[2];
}
ACL_INLINE void p_load4(const u8 *p, vplane *a, vplane *b, vplane *c, vplane *d) {
    const uint8x16x4_t x = vld4q_u8(p);
    *a = x.val[0], *b = x.val[1], *c = x.val[2], *d = x.val[3];
}
ACL_INLINE void p_store3(u8 *p, vplane a, vplane b, vplane c) {
    const uint8x16x3_t x = {{a, b, c}};
    vst3q_u8(p, x);
}
ACL_INLINE void p_store4(u8 *p, vplane a, vplane b, vplane c, vplane d) {
    const uint8x16x4_t x = {{a, b, c, d}};
    vst4q_u8(p, x);
}

ACL_INLINE vplane p_flip(vplane x, u8 bits) { return veorq_u8(x, p_set(bits)); }
ACL_INLINE vshorts p_even(vplane x) {
    return vreinterpretq_s16_u8(vtrn1q_u8(p_set(0), p_flip(x, 0x80)));
}
ACL_INLINE vshorts p_odd(vplane x) {
    return vreinterpretq_s16_u8(vtrn2q_u8(p_set(0), p_flip(x, 0x80)));
}
ACL_INLINE vshorts p_load_half(const u8 *p) {
    return p_even(vreinterpretq_u8_u16(vmovl_u8(vld1_u8(p))));
}
ACL_INLINE vshorts p_shorts(int x) { return vdupq_n_s16((int16_t)x); }
ACL_INLINE vshorts p_add(vshorts a, vshorts b) { return vaddq_s16(a, b); }
#ifdef __aarch64__
ACL_INLINE vshorts p_scaled(vshorts x, int factor) { return vqdmulhq_s16(x, p_shorts(factor / 2)); }
#else
/* SIMDe's vqdmulh is scalar, and shifts negative numbers left. */
ACL_INLINE vshorts p_scaled(vshorts x, int factor) {
    return (vshorts)_mm_mulhi_epi16((__m128i)x, _mm_set1_epi16((int16_t)factor));
}
#endif
ACL_INLINE vplane p_saturated(vshorts x) {
    return vcombine_u8(vqshrun_n_s16(x, ACL_COLOR_BITS), vdup_n_u8(0));
}
ACL_INLINE vplane p_join(vshorts even, vshorts odd) {
    return vzip1q_u8(p_saturated(even), p_saturated(odd));
}
#endif

ACL_INLINE int64_t p_lanes(void) { return 4 * v_lanes(); }
