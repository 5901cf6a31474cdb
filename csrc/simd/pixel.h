/* Four floats whatever the vector length: a pixel's channels, or four taps of a grey image. */
#pragma once

#include "simd/simd.h"

#if defined(__AVX2__)
typedef __m128 vpixel;

ACL_INLINE vpixel pixel_set(float x) { return _mm_set1_ps(x); }
ACL_INLINE vpixel pixel_fma(vpixel a, vpixel b, vpixel addend) {
    return _mm_fmadd_ps(a, b, addend);
}
ACL_INLINE vpixel pixel_load_pairs(const float *a, const float *b) {
    return _mm_loadh_pi(_mm_castsi128_ps(_mm_loadl_epi64((const void *)a)), (const void *)b);
}
ACL_INLINE vpixel pixel_add_pairs(vpixel a, vpixel b) {
    return _mm_shuffle_ps(a, b, 0x88) + _mm_shuffle_ps(a, b, 0xdd);
}

#else
#include "simd/neon_intrinsics.h"

typedef float32x4_t vpixel;

ACL_INLINE vpixel pixel_set(float x) { return vdupq_n_f32(x); }
ACL_INLINE vpixel pixel_fma(vpixel a, vpixel b, vpixel addend) { return vfmaq_f32(addend, a, b); }
/* Two floats from each place. */
ACL_INLINE vpixel pixel_load_pairs(const float *a, const float *b) {
    return vcombine_f32(vld1_f32(a), vld1_f32(b));
}
/* The sums of neighbouring lanes: those of a, and then those of b. */
ACL_INLINE vpixel pixel_add_pairs(vpixel a, vpixel b) { return vpaddq_f32(a, b); }
#endif

ACL_INLINE vpixel pixel_load(const float *p) {
    vpixel x;
    memcpy(&x, p, sizeof x);
    return x;
}
ACL_INLINE void pixel_store(float *p, vpixel x) { memcpy(p, &x, sizeof x); }
