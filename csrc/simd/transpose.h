/* Transposes a square of 32-bit elements in registers. Strides are in bytes. */
#ifndef ACL_SIMD_TRANSPOSE_H
#define ACL_SIMD_TRANSPOSE_H

#include "simd/simd.h"

#if defined(ACL_TARGET_IS_avx2)
enum { V_SQUARE = 8 };

ACL_INLINE void v_transpose_square(const char *src, int64_t src_stride, char *dst,
                                   int64_t dst_stride) {
    ACL_UNROLL
    for (int half = 0; half < 2; half++, src += 16, dst += 4 * dst_stride) {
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
        v_store(dst, _mm256_shuffle_ps(a, c, 0x44));
        v_store(dst + dst_stride, _mm256_shuffle_ps(a, c, 0xee));
        v_store(dst + 2 * dst_stride, _mm256_shuffle_ps(b, d, 0x44));
        v_store(dst + 3 * dst_stride, _mm256_shuffle_ps(b, d, 0xee));
    }
}

#else
/* SVE has no better way than NEON's. */
#include "simd/neon_intrinsics.h"

enum { V_SQUARE = 4 };

ACL_INLINE void v_transpose_square(const char *src, int64_t src_stride, char *dst,
                                   int64_t dst_stride) {
    uint32x4_t r[4];
    ACL_UNROLL
    for (int i = 0; i < 4; i++) memcpy(&r[i], src + i * src_stride, sizeof r[i]);
    const uint32x4_t a = vzip1q_u32(r[0], r[2]), b = vzip2q_u32(r[0], r[2]);
    const uint32x4_t c = vzip1q_u32(r[1], r[3]), d = vzip2q_u32(r[1], r[3]);
    const uint32x4_t out[4] = {vzip1q_u32(a, c), vzip2q_u32(a, c), vzip1q_u32(b, d),
                               vzip2q_u32(b, d)};
    ACL_UNROLL
    for (int i = 0; i < 4; i++) memcpy(dst + i * dst_stride, &out[i], sizeof out[i]);
}
#endif

#endif
