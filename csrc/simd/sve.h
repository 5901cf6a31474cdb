/* The vocabulary of simd.h on SVE, at any vector length. */
#include <arm_sve.h>

#define V_MAX_LANES 64
#define V_TRUE svptrue_b32()
typedef svfloat32_t vf32;
typedef svint32_t vi32;
typedef svbool_t vmask;
typedef svfloat32_t vquad; /* Repeated in every 128-bit segment. */

ACL_INLINE int64_t v_lanes(void) { return (int64_t)svcntw(); }

ACL_INLINE vmask vm_first(int64_t count) { return svwhilelt_b32((int64_t)0, count); }
ACL_INLINE vmask vm_and(vmask a, vmask b) { return svand_z(V_TRUE, a, b); }
ACL_INLINE vmask vm_not(vmask a) { return svnot_z(V_TRUE, a); }
ACL_INLINE bool vm_any(vmask a) { return svptest_any(V_TRUE, a); }

ACL_INLINE vf32 v_set(float x) { return svdup_f32(x); }
ACL_INLINE vf32 v_load(const void *p) { return svld1_f32(V_TRUE, p); }
ACL_INLINE void v_store(void *p, vf32 x) { svst1_f32(V_TRUE, p, x); }
ACL_INLINE vf32 v_load_part(const void *p, int64_t count) { return svld1_f32(vm_first(count), p); }
ACL_INLINE void v_store_part(void *p, vf32 x, int64_t count) { svst1_f32(vm_first(count), p, x); }
ACL_INLINE vf32 v_load_fp16(const void *p) {
    return svcvt_f32_x(V_TRUE, svreinterpret_f16(svld1uh_u32(V_TRUE, p)));
}
ACL_INLINE void v_store_fp16(void *p, vf32 x) {
    svst1h_u32(V_TRUE, p, svreinterpret_u32(svcvt_f16_x(V_TRUE, x)));
}
ACL_INLINE vf32 v_load_u8(const void *p) { return svcvt_f32_x(V_TRUE, svld1ub_u32(V_TRUE, p)); }
ACL_INLINE void v_store_u8(void *p, vf32 x) {
    svst1b_u32(V_TRUE, p, svmin_n_u32_x(V_TRUE, svcvt_u32_x(V_TRUE, svrintn_x(V_TRUE, x)), 255));
}

ACL_INLINE vf32 v_add(vf32 a, vf32 b) { return svadd_x(V_TRUE, a, b); }
ACL_INLINE vf32 v_sub(vf32 a, vf32 b) { return svsub_x(V_TRUE, a, b); }
ACL_INLINE vf32 v_mul(vf32 a, vf32 b) { return svmul_x(V_TRUE, a, b); }
ACL_INLINE vf32 v_div(vf32 a, vf32 b) { return svdiv_x(V_TRUE, a, b); }
ACL_INLINE vf32 v_fma(vf32 a, vf32 b, vf32 addend) { return svmla_x(V_TRUE, addend, a, b); }
ACL_INLINE vf32 v_sqrt(vf32 x) { return svsqrt_x(V_TRUE, x); }
ACL_INLINE vf32 v_abs(vf32 x) { return svabs_x(V_TRUE, x); }
ACL_INLINE vf32 v_negate(vf32 x) { return svneg_x(V_TRUE, x); }
ACL_INLINE vf32 v_floor(vf32 x) { return svrintm_x(V_TRUE, x); }
ACL_INLINE vf32 v_ceil(vf32 x) { return svrintp_x(V_TRUE, x); }
ACL_INLINE vf32 v_round(vf32 x) { return svrintn_x(V_TRUE, x); }
ACL_INLINE vf32 v_trunc(vf32 x) { return svrintz_x(V_TRUE, x); }

ACL_INLINE vf32 v_max(vf32 a, vf32 b) { return svmax_x(V_TRUE, a, b); }
ACL_INLINE vf32 v_min(vf32 a, vf32 b) { return svmin_x(V_TRUE, a, b); }
ACL_INLINE vf32 v_at_least(vf32 x, vf32 bound) { return v_max(x, bound); }
ACL_INLINE vf32 v_at_most(vf32 x, vf32 bound) { return v_min(x, bound); }

ACL_INLINE vmask v_equal(vf32 a, vf32 b) { return svcmpeq(V_TRUE, a, b); }
ACL_INLINE vmask v_less(vf32 a, vf32 b) { return svcmplt(V_TRUE, a, b); }
ACL_INLINE vmask v_less_equal(vf32 a, vf32 b) { return svcmple(V_TRUE, a, b); }
ACL_INLINE vf32 v_select(vmask m, vf32 yes, vf32 no) { return svsel(m, yes, no); }

ACL_INLINE vi32 v_bits(vf32 x) { return svreinterpret_s32(x); }
ACL_INLINE vf32 v_from_bits(vi32 x) { return svreinterpret_f32(x); }
ACL_INLINE vf32 v_from_int(vi32 x) { return svcvt_f32_x(V_TRUE, x); }
ACL_INLINE vi32 v_to_int(vf32 x) { return svcvt_s32_x(V_TRUE, x); }
ACL_INLINE vi32 vi_set(int32_t x) { return svdup_s32(x); }
ACL_INLINE vi32 vi_add(vi32 a, vi32 b) { return svadd_x(V_TRUE, a, b); }
ACL_INLINE vi32 vi_sub(vi32 a, vi32 b) { return svsub_x(V_TRUE, a, b); }
ACL_INLINE vi32 vi_and(vi32 a, vi32 b) { return svand_x(V_TRUE, a, b); }
ACL_INLINE vi32 vi_or(vi32 a, vi32 b) { return svorr_x(V_TRUE, a, b); }
ACL_INLINE vi32 vi_xor(vi32 a, vi32 b) { return sveor_x(V_TRUE, a, b); }
#define vi_shift_left(x, bits) svlsl_n_s32_x(V_TRUE, x, bits)
#define vi_shift_right(x, bits) svasr_n_s32_x(V_TRUE, x, bits)

ACL_INLINE float v_reduce_add(vf32 x) { return svaddv(V_TRUE, x); }
ACL_INLINE float v_reduce_max(vf32 x) { return svmaxv(V_TRUE, x); }

ACL_INLINE vquad v_load_quad(const float *p) { return svld1rq(V_TRUE, p); }
ACL_INLINE vf32 v_fma_lane(vf32 a, vquad quad, int lane, vf32 addend) {
    switch (lane) {
    case 0: return svmla_lane(addend, a, quad, 0);
    case 1: return svmla_lane(addend, a, quad, 1);
    case 2: return svmla_lane(addend, a, quad, 2);
    default: return svmla_lane(addend, a, quad, 3);
    }
}
