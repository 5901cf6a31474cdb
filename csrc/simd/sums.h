/* The sums of the lanes of several vectors, which share their shuffles. */
#pragma once

#include "simd/simd.h"

ACL_INLINE void v_store_four_sums(float *dst, vf32 a, vf32 b, vf32 c, vf32 d) {
#if defined(ACL_TARGET_IS_sve)
    dst[0] = v_reduce_add(a), dst[1] = v_reduce_add(b);
    dst[2] = v_reduce_add(c), dst[3] = v_reduce_add(d);
#elif defined(ACL_TARGET_IS_avx512)
    const vf32 ab = v_add(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
    const vf32 cd = v_add(_mm512_unpacklo_ps(c, d), _mm512_unpackhi_ps(c, d));
    const vf32 all = v_add(_mm512_shuffle_ps(ab, cd, 0x44), _mm512_shuffle_ps(ab, cd, 0xee));
    const __m256 half = _mm256_add_ps(_mm512_castps512_ps256(all), _mm512_extractf32x8_ps(all, 1));
    _mm_storeu_ps(dst, _mm_add_ps(_mm256_castps256_ps128(half), _mm256_extractf128_ps(half, 1)));
#elif defined(ACL_TARGET_IS_avx2)
    const vf32 ab = v_add(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
    const vf32 cd = v_add(_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
    const vf32 all = v_add(_mm256_shuffle_ps(ab, cd, 0x44), _mm256_shuffle_ps(ab, cd, 0xee));
    _mm_storeu_ps(dst, _mm_add_ps(_mm256_castps256_ps128(all), _mm256_extractf128_ps(all, 1)));
#else
    v_store(dst, vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d)));
#endif
}
