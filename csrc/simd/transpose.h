/* Shuffles bytes, and transposes a square of elements, in registers. Strides are in bytes. */
#pragma once

#include "simd/simd.h"

#if defined(__AVX2__)
enum { V_SQUARE = 8 };
typedef __m128i vbytes;

#define V_ZIP(bits, high, a, b) (high ? _mm_unpackhi_epi##bits(a, b) : _mm_unpacklo_epi##bits(a, b))

ACL_INLINE vbytes v_shuffle_bytes(vbytes x, vbytes places) { return _mm_shuffle_epi8(x, places); }
#else
/* SVE has no better way than NEON's. */
#include "simd/neon_intrinsics.h"

enum { V_SQUARE = 4 };
typedef uint64x2_t vbytes;

#define V_ZIP_AS(bits, zip, a, b) (vbytes) zip##_u##bits((vlanes##bits)a, (vlanes##bits)b)
#define V_ZIP(bits, high, a, b) (high ? V_ZIP_AS(bits, vzip2q, a, b) : V_ZIP_AS(bits, vzip1q, a, b))
typedef uint8x16_t vlanes8;
typedef uint16x8_t vlanes16;
typedef uint32x4_t vlanes32;
typedef uint64x2_t vlanes64;

ACL_INLINE vbytes v_shuffle_bytes(vbytes x, vbytes places) {
    return (vbytes)vqtbl1q_u8((vlanes8)x, (vlanes8)places);
}
#endif

/* Interleaves the low or the high halves of two vectors. */
ACL_INLINE vbytes v_zip(int size, bool high, vbytes a, vbytes b) {
    switch (size) {
    case 1: return V_ZIP(8, high, a, b);
    case 2: return V_ZIP(16, high, a, b);
    case 4: return V_ZIP(32, high, a, b);
    default: return V_ZIP(64, high, a, b);
    }
}

/* A square of 16-byte rows. Each round moves one bit of the row's number into the column's. */
ACL_INLINE void v_transpose_by_zips(int size, const char *src, int64_t src_stride, char *dst,
                                    int64_t dst_stride) {
    const int side = 16 / size;
    vbytes rows[16], zipped[16];
    ACL_UNROLL
    for (int i = 0; i < side; i++) memcpy(&rows[i], src + i * src_stride, 16);
    ACL_UNROLL
    for (int round = 0; round < __builtin_ctz(side); round++) {
        ACL_UNROLL
        for (int i = 0; i < side; i++)
            zipped[i] = v_zip(size, i % 2, rows[i / 2], rows[i / 2 + side / 2]);
        ACL_UNROLL
        for (int i = 0; i < side; i++) rows[i] = zipped[i];
    }
    ACL_UNROLL
    for (int i = 0; i < side; i++) memcpy(dst + i * dst_stride, &rows[i], 16);
}

/* V_SQUARE rows of four 32-bit elements become four rows. */
ACL_INLINE void v_transpose_strip(const char *src, int64_t src_stride, char *dst,
                                  int64_t dst_stride) {
#if defined(__AVX2__)
    __m256 r[4];
    /* Loading the two 128-bit halves apart does the cross-lane step for free. */
    ACL_UNROLL
    for (int i = 0; i < 4; i++) {
        const __m128 low = _mm_loadu_ps((const void *)(src + i * src_stride));
        const __m128 high = _mm_loadu_ps((const void *)(src + (i + 4) * src_stride));
        r[i] = _mm256_insertf128_ps(_mm256_castps128_ps256(low), high, 1);
    }
    const __m256 a = _mm256_unpacklo_ps(r[0], r[1]), b = _mm256_unpackhi_ps(r[0], r[1]);
    const __m256 c = _mm256_unpacklo_ps(r[2], r[3]), d = _mm256_unpackhi_ps(r[2], r[3]);
    _mm256_storeu_ps((void *)dst, _mm256_shuffle_ps(a, c, 0x44));
    _mm256_storeu_ps((void *)(dst + dst_stride), _mm256_shuffle_ps(a, c, 0xee));
    _mm256_storeu_ps((void *)(dst + 2 * dst_stride), _mm256_shuffle_ps(b, d, 0x44));
    _mm256_storeu_ps((void *)(dst + 3 * dst_stride), _mm256_shuffle_ps(b, d, 0xee));
#else
    v_transpose_by_zips(4, src, src_stride, dst, dst_stride);
#endif
}

/* V_SQUARE rows of `length` 32-bit elements, a multiple of four. */
ACL_INLINE void v_transpose_strips(int length, const char *src, int64_t src_stride, char *dst,
                                   int64_t dst_stride) {
    ACL_UNROLL
    for (int i = 0; i < length; i += 4)
        v_transpose_strip(src + 4 * i, src_stride, dst + i * dst_stride, dst_stride);
}
