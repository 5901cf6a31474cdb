/* The vocabulary of simd.h on baseline Armv8.0 NEON. */
#include "simd/neon_intrinsics.h"

#define V_MAX_LANES 4
typedef float32x4_t vf32;
typedef int32x4_t vi32;
typedef uint32x4_t vmask;
typedef float32x4_t vquad;

ACL_INLINE int64_t v_lanes(void) { return 4; }

ACL_INLINE vmask vm_first(int64_t count) {
    static const int32_t lanes[4] = {0, 1, 2, 3};
    return vcltq_s32(vld1q_s32(lanes), vdupq_n_s32((int32_t)count));
}
ACL_INLINE vmask vm_and(vmask a, vmask b) { return vandq_u32(a, b); }
ACL_INLINE vmask vm_not(vmask a) { return vmvnq_u32(a); }
ACL_INLINE bool vm_any(vmask a) { return vmaxvq_u32(a) != 0; }

ACL_INLINE vf32 v_set(float x) { return vdupq_n_f32(x); }
ACL_INLINE vf32 v_load(const void *p) {
    vf32 x;
    memcpy(&x, p, sizeof x);
    return x;
}
ACL_INLINE void v_store(void *p, vf32 x) { memcpy(p, &x, sizeof x); }
ACL_INLINE vf32 v_load_part(const void *address, int64_t count) {
    const fp32 *p = address;
    vf32 x = vsetq_lane_f32(p[0], v_set(0.0f), 0);
    if (count > 1) x = vsetq_lane_f32(p[1], x, 1);
    if (count > 2) x = vsetq_lane_f32(p[2], x, 2);
    if (count > 3) x = vsetq_lane_f32(p[3], x, 3);
    return x;
}
ACL_INLINE void v_store_part(void *address, vf32 x, int64_t count) {
    fp32 *p = address;
    p[0] = vgetq_lane_f32(x, 0);
    if (count > 1) p[1] = vgetq_lane_f32(x, 1);
    if (count > 2) p[2] = vgetq_lane_f32(x, 2);
    if (count > 3) p[3] = vgetq_lane_f32(x, 3);
}
ACL_INLINE vf32 v_load_fp16(const void *p) {
    float16x4_t half;
    memcpy(&half, p, sizeof half);
    return vcvt_f32_f16(half);
}
ACL_INLINE void v_store_fp16(void *p, vf32 x) {
    const float16x4_t half = vcvt_f16_f32(x);
    memcpy(p, &half, sizeof half);
}
ACL_INLINE vf32 v_load_u8(const void *p) {
    const uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(*(const u32 *)p));
    return vcvtq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
}
ACL_INLINE void v_store_u8(void *p, vf32 x) {
    const uint16x4_t words = vqmovun_s32(vcvtnq_s32_f32(x));
    *(u32 *)p = vget_lane_u32(vreinterpret_u32_u8(vqmovn_u16(vcombine_u16(words, words))), 0);
}

ACL_INLINE vf32 v_add(vf32 a, vf32 b) { return vaddq_f32(a, b); }
ACL_INLINE vf32 v_sub(vf32 a, vf32 b) { return vsubq_f32(a, b); }
ACL_INLINE vf32 v_mul(vf32 a, vf32 b) { return vmulq_f32(a, b); }
ACL_INLINE vf32 v_div(vf32 a, vf32 b) { return vdivq_f32(a, b); }
ACL_INLINE vf32 v_fma(vf32 a, vf32 b, vf32 addend) { return vfmaq_f32(addend, a, b); }
ACL_INLINE vf32 v_sqrt(vf32 x) { return vsqrtq_f32(x); }
ACL_INLINE vf32 v_abs(vf32 x) { return vabsq_f32(x); }
ACL_INLINE vf32 v_negate(vf32 x) { return vnegq_f32(x); }
ACL_INLINE vf32 v_floor(vf32 x) { return vrndmq_f32(x); }
ACL_INLINE vf32 v_ceil(vf32 x) { return vrndpq_f32(x); }
ACL_INLINE vf32 v_round(vf32 x) { return vrndnq_f32(x); }
ACL_INLINE vf32 v_trunc(vf32 x) { return vrndq_f32(x); }

ACL_INLINE vf32 v_max(vf32 a, vf32 b) { return vmaxq_f32(a, b); }
ACL_INLINE vf32 v_min(vf32 a, vf32 b) { return vminq_f32(a, b); }
ACL_INLINE vf32 v_at_least(vf32 x, vf32 bound) { return v_max(x, bound); }
ACL_INLINE vf32 v_at_most(vf32 x, vf32 bound) { return v_min(x, bound); }

ACL_INLINE vmask v_equal(vf32 a, vf32 b) { return vceqq_f32(a, b); }
ACL_INLINE vmask v_less(vf32 a, vf32 b) { return vcltq_f32(a, b); }
ACL_INLINE vmask v_less_equal(vf32 a, vf32 b) { return vcleq_f32(a, b); }
ACL_INLINE vf32 v_select(vmask m, vf32 yes, vf32 no) { return vbslq_f32(m, yes, no); }

ACL_INLINE vi32 v_bits(vf32 x) { return vreinterpretq_s32_f32(x); }
ACL_INLINE vf32 v_from_bits(vi32 x) { return vreinterpretq_f32_s32(x); }
ACL_INLINE vf32 v_from_int(vi32 x) { return vcvtq_f32_s32(x); }
ACL_INLINE vi32 v_to_int(vf32 x) { return vcvtq_s32_f32(x); }
ACL_INLINE vi32 vi_set(int32_t x) { return vdupq_n_s32(x); }
ACL_INLINE vi32 vi_add(vi32 a, vi32 b) { return vaddq_s32(a, b); }
ACL_INLINE vi32 vi_sub(vi32 a, vi32 b) { return vsubq_s32(a, b); }
ACL_INLINE vi32 vi_and(vi32 a, vi32 b) { return vandq_s32(a, b); }
ACL_INLINE vi32 vi_or(vi32 a, vi32 b) { return vorrq_s32(a, b); }
ACL_INLINE vi32 vi_xor(vi32 a, vi32 b) { return veorq_s32(a, b); }
#define vi_shift_left(x, bits) vshlq_n_s32(x, bits)
#define vi_shift_right(x, bits) vshrq_n_s32(x, bits)

ACL_INLINE float v_reduce_add(vf32 x) { return vaddvq_f32(x); }
/* SIMDe's vmaxvq_f32 drops NaN. */
ACL_INLINE float v_reduce_max(vf32 x) {
    x = v_max(x, vextq_f32(x, x, 2));
    return vgetq_lane_f32(v_max(x, vrev64q_f32(x)), 0);
}

ACL_INLINE vquad v_load_quad(const float *p) { return v_load(p); }
ACL_INLINE vf32 v_fma_lane(vf32 a, vquad quad, int lane, vf32 addend) {
    switch (lane) {
    case 0: return vfmaq_laneq_f32(addend, a, quad, 0);
    case 1: return vfmaq_laneq_f32(addend, a, quad, 1);
    case 2: return vfmaq_laneq_f32(addend, a, quad, 2);
    default: return vfmaq_laneq_f32(addend, a, quad, 3);
    }
}
