/* The vocabulary of simd.h on AVX-512 F, VL, BW and DQ. */
#include <immintrin.h>

#define V_MAX_LANES 16
typedef __m512 vf32;
typedef __m512i vi32;
typedef __mmask16 vmask;
typedef const float *vquad; /* A broadcast from memory is free here, so the quad stays there. */

ACL_INLINE int64_t v_lanes(void) { return 16; }

/* For a count from 0 to 16. */
ACL_INLINE vmask vm_first(int64_t count) { return (vmask)((1u << count) - 1); }
ACL_INLINE vmask vm_and(vmask a, vmask b) { return _kand_mask16(a, b); }
ACL_INLINE vmask vm_not(vmask a) { return _knot_mask16(a); }
ACL_INLINE bool vm_any(vmask a) { return a != 0; }

ACL_INLINE vf32 v_set(float x) { return _mm512_set1_ps(x); }
ACL_INLINE vf32 v_load(const void *p) { return _mm512_loadu_ps(p); }
ACL_INLINE void v_store(void *p, vf32 x) { _mm512_storeu_ps(p, x); }
ACL_INLINE vf32 v_load_part(const void *p, int64_t count) {
    return _mm512_maskz_loadu_ps(vm_first(count), p);
}
ACL_INLINE void v_store_part(void *p, vf32 x, int64_t count) {
    _mm512_mask_storeu_ps(p, vm_first(count), x);
}
ACL_INLINE void v_stream(float *aligned, vf32 x) { _mm512_stream_ps(aligned, x); }
ACL_INLINE vf32 v_load_fp16(const void *p) { return _mm512_cvtph_ps(_mm256_loadu_si256(p)); }
ACL_INLINE void v_store_fp16(void *p, vf32 x) {
    _mm256_storeu_si256(p, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
ACL_INLINE vf32 v_load_u8(const void *p) {
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128(p)));
}
ACL_INLINE void v_store_u8(void *p, vf32 x) {
    const __m512i whole = _mm512_max_epi32(_mm512_cvtps_epi32(x), _mm512_setzero_si512());
    _mm_storeu_si128(p, _mm512_cvtusepi32_epi8(whole));
}

ACL_INLINE vf32 v_add(vf32 a, vf32 b) { return _mm512_add_ps(a, b); }
ACL_INLINE vf32 v_sub(vf32 a, vf32 b) { return _mm512_sub_ps(a, b); }
ACL_INLINE vf32 v_mul(vf32 a, vf32 b) { return _mm512_mul_ps(a, b); }
ACL_INLINE vf32 v_div(vf32 a, vf32 b) { return _mm512_div_ps(a, b); }
ACL_INLINE vf32 v_fma(vf32 a, vf32 b, vf32 addend) { return _mm512_fmadd_ps(a, b, addend); }
ACL_INLINE vf32 v_sqrt(vf32 x) { return _mm512_sqrt_ps(x); }
ACL_INLINE vf32 v_abs(vf32 x) { return _mm512_andnot_ps(v_set(-0.0f), x); }
ACL_INLINE vf32 v_negate(vf32 x) { return _mm512_xor_ps(v_set(-0.0f), x); }
ACL_INLINE vf32 v_floor(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEG_INF); }
ACL_INLINE vf32 v_ceil(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_POS_INF); }
ACL_INLINE vf32 v_round(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT); }
ACL_INLINE vf32 v_trunc(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_ZERO); }

ACL_INLINE vmask v_equal(vf32 a, vf32 b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
ACL_INLINE vmask v_less(vf32 a, vf32 b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
ACL_INLINE vmask v_less_equal(vf32 a, vf32 b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
ACL_INLINE vf32 v_select(vmask m, vf32 yes, vf32 no) { return _mm512_mask_blend_ps(m, no, yes); }

/* x86 returns its second operand when either is NaN. */
ACL_INLINE vf32 v_at_least(vf32 x, vf32 bound) { return _mm512_max_ps(bound, x); }
ACL_INLINE vf32 v_at_most(vf32 x, vf32 bound) { return _mm512_min_ps(bound, x); }
ACL_INLINE vf32 v_max(vf32 a, vf32 b) { return _mm512_mask_max_ps(a, v_equal(a, a), a, b); }
ACL_INLINE vf32 v_min(vf32 a, vf32 b) { return _mm512_mask_min_ps(a, v_equal(a, a), a, b); }

ACL_INLINE vi32 v_bits(vf32 x) { return _mm512_castps_si512(x); }
ACL_INLINE vf32 v_from_bits(vi32 x) { return _mm512_castsi512_ps(x); }
ACL_INLINE vf32 v_from_int(vi32 x) { return _mm512_cvtepi32_ps(x); }
ACL_INLINE vi32 vi_set(int32_t x) { return _mm512_set1_epi32(x); }
ACL_INLINE vi32 v_to_int(vf32 x) {
    const vi32 whole = _mm512_maskz_cvttps_epi32(v_equal(x, x), x); /* Overflow gives INT_MIN. */
    return _mm512_mask_mov_epi32(whole, v_less_equal(v_set(0x1p31f), x), vi_set(INT32_MAX));
}
ACL_INLINE vi32 vi_add(vi32 a, vi32 b) { return _mm512_add_epi32(a, b); }
ACL_INLINE vi32 vi_sub(vi32 a, vi32 b) { return _mm512_sub_epi32(a, b); }
ACL_INLINE vi32 vi_and(vi32 a, vi32 b) { return _mm512_and_si512(a, b); }
ACL_INLINE vi32 vi_or(vi32 a, vi32 b) { return _mm512_or_si512(a, b); }
ACL_INLINE vi32 vi_xor(vi32 a, vi32 b) { return _mm512_xor_si512(a, b); }
#define vi_shift_left(x, bits) _mm512_slli_epi32(x, bits)
#define vi_shift_right(x, bits) _mm512_srai_epi32(x, bits)

/* Joins the lanes by halves, and leaves the result in every one. */
ACL_INLINE vf32 v_across(vf32 (*join)(vf32, vf32), vf32 x) {
    x = join(x, _mm512_shuffle_f32x4(x, x, 0x4e));
    x = join(x, _mm512_shuffle_f32x4(x, x, 0xb1));
    x = join(x, _mm512_permute_ps(x, 0x4e));
    return join(x, _mm512_permute_ps(x, 0xb1));
}
ACL_INLINE float v_reduce_add(vf32 x) { return _mm512_cvtss_f32(v_across(v_add, x)); }
ACL_INLINE float v_reduce_max(vf32 x) { return _mm512_cvtss_f32(v_across(v_max, x)); }

ACL_INLINE vquad v_load_quad(const float *p) { return p; }
ACL_INLINE vf32 v_fma_lane(vf32 a, vquad quad, int lane, vf32 addend) {
    return v_fma(a, v_set(quad[lane]), addend);
}
