/* Four floats whatever the vector length: a pixel's channels, or four taps of a grey image. */
#ifndef ACL_SIMD_PIXEL_H
#define ACL_SIMD_PIXEL_H

#include "simd/simd.h"

#if defined(ACL_TARGET_IS_avx2)
typedef __m128 vpixel;

ACL_INLINE vpixel pixel_load_u8(const void *p) {
    return _mm_cvtepi32_ps(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(*(const s32 *)p)));
}
ACL_INLINE vpixel pixel_load_fp16(const void *p) { return _mm_cvtph_ps(_mm_loadl_epi64(p)); }
ACL_INLINE vpixel pixel_set(float x) { return _mm_set1_ps(x); }

#else
#include "simd/neon_intrinsics.h"

typedef float32x4_t vpixel;

ACL_INLINE vpixel pixel_load_u8(const void *p) {
    const uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(*(const u32 *)p));
    return vcvtq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
}
ACL_INLINE vpixel pixel_load_fp16(const void *p) {
    float16x4_t half;
    memcpy(&half, p, sizeof half);
    return vcvt_f32_f16(half);
}
ACL_INLINE vpixel pixel_set(float x) { return vdupq_n_f32(x); }
#endif

ACL_INLINE vpixel pixel_load(vstorage storage, const void *base, int64_t index) {
    if (storage == V_U8) return pixel_load_u8((const u8 *)base + index);
    if (storage == V_FP16) return pixel_load_fp16((const fp16 *)base + index);
    vpixel x;
    memcpy(&x, (const fp32 *)base + index, sizeof x);
    return x;
}

/* Reads `count` elements only. */
ACL_INLINE vpixel pixel_load_part(vstorage storage, const void *base, int64_t index,
                                  int64_t count) {
    const int64_t size = v_storage_size(storage);
    char staged[sizeof(vpixel)] = {0};
    for (int64_t i = 0; i < 4; i++)
        if (i < count) memcpy(staged + i * size, (const char *)base + (index + i) * size, size);
    return pixel_load(storage, staged, 0);
}

#endif
