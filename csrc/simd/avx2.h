/* The vocabulary of simd.h on AVX2, FMA and F16C. */
#include <immintrin.h>

#define V_MAX_LANES 8
typedef __m256 vf32;
typedef __m256i vi32;
typedef __m256 vmask;
typedef const float *vquad; /* A broadcast from memory is free here, so the quad stays there. */

ACL_INLINE int64_t v_lanes(void) { return 8; }

ACL_INLINE vmask vm_first(int64_t count) {
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), lanes));
}
ACL_INLINE vmask vm_and(vmask a, vmask b) { return _mm256_and_ps(a, b); }
ACL_INLINE vmask vm_not(vmask a) {
    return _mm256_xor_ps(a, _mm256_castsi256_ps(_mm256_set1_epi32(-1)));
}
ACL_INLINE bool vm_any(vmask a) { return _mm256_movemask_ps(a) != 0; }

ACL_INLINE vf32 v_set(float x) { return _mm256_set1_ps(x); }
ACL_INLINE vf32 v_load(const void *p) { return _mm256_loadu_ps(p); }
ACL_INLINE void v_store(void *p, vf32 x) { _mm256_storeu_ps(p, x); }
ACL_INLINE vf32 v_load_part(const void *p, int64_t count) {
    return _mm256_maskload_ps(p, _mm256_castps_si256(vm_first(count)));
}
/* A masked store takes some 40 micro-operations on AMD cores. */
ACL_INLINE void v_store_part(void *address, vf32 x, int64_t count) {
    fp32 *p = address;
    if (count & 8) _mm256_storeu_ps(address, x);
    __m128 rest = _mm256_castps256_ps128(x);
    if (count & 4) {
        _mm_storeu_ps(address, rest);
        rest = _mm256_extractf128_ps(x, 1);
        p += 4;
    }
    if (count & 2) {
        *(s64 *)p = _mm_cvtsi128_si64(_mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
        p += 2;
    }
    if (count & 1) *p = _mm_cvtss_f32(rest);
}
ACL_INLINE void v_stream(float *aligned, vf32 x) { _mm256_stream_ps(aligned, x); }
ACL_INLINE vf32 v_load_fp16(const void *p) { return _mm256_cvtph_ps(_mm_loadu_si128(p)); }
ACL_INLINE void v_store_fp16(void *p, vf32 x) {
    _mm_storeu_si128(p, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
ACL_INLINE vf32 v_load_u8(const void *p) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64(p)));
}
ACL_INLINE void v_store_u8(void *p, vf32 x) {
    const __m256i whole = _mm256_cvtps_epi32(x);
    const __m128i words =
        _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    _mm_storel_epi64(p, _mm_packus_epi16(words, words));
}

ACL_INLINE vf32 v_add(vf32 a, vf32 b) { return _mm256_add_ps(a, b); }
ACL_INLINE vf32 v_sub(vf32 a, vf32 b) { return _mm256_sub_ps(a, b); }
ACL_INLINE vf32 v_mul(vf32 a, vf32 b) { return _mm256_mul_ps(a, b); }
ACL_INLINE vf32 v_div(vf32 a, vf32 b) { return _mm256_div_ps(a, b); }
ACL_INLINE vf32 v_fma(vf32 a, vf32 b, vf32 addend) { return _mm256_fmadd_ps(a, b, addend); }
ACL_INLINE vf32 v_sqrt(vf32 x) { return _mm256_sqrt_ps(x); }
ACL_INLINE vf32 v_abs(vf32 x) { return _mm256_andnot_ps(v_set(-0.0f), x); }
ACL_INLINE vf32 v_negate(vf32 x) { return _mm256_xor_ps(v_set(-0.0f), x); }
ACL_INLINE vf32 v_floor(vf32 x) { return _mm256_floor_ps(x); }
ACL_INLINE vf32 v_ceil(vf32 x) { return _mm256_ceil_ps(x); }
ACL_INLINE vf32 v_round(vf32 x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT); }
ACL_INLINE vf32 v_trunc(vf32 x) { return _mm256_round_ps(x, _MM_FROUND_TO_ZERO); }

/* x86 returns its second operand when either is NaN. */
ACL_INLINE vf32 v_at_least(vf32 x, vf32 bound) { return _mm256_max_ps(bound, x); }
ACL_INLINE vf32 v_at_most(vf32 x, vf32 bound) { return _mm256_min_ps(bound, x); }
ACL_INLINE vf32 v_max(vf32 a, vf32 b) {
    return _mm256_or_ps(_mm256_max_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}
ACL_INLINE vf32 v_min(vf32 a, vf32 b) {
    return _mm256_or_ps(_mm256_min_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

ACL_INLINE vmask v_equal(vf32 a, vf32 b) { return _mm256_cmp_ps(a, b, _CMP_EQ_OQ); }
ACL_INLINE vmask v_less(vf32 a, vf32 b) { return _mm256_cmp_ps(a, b, _CMP_LT_OQ); }
ACL_INLINE vmask v_less_equal(vf32 a, vf32 b) { return _mm256_cmp_ps(a, b, _CMP_LE_OQ); }
ACL_INLINE vf32 v_select(vmask m, vf32 yes, vf32 no) { return _mm256_blendv_ps(no, yes, m); }

ACL_INLINE vi32 v_bits(vf32 x) { return _mm256_castps_si256(x); }
ACL_INLINE vf32 v_from_bits(vi32 x) { return _mm256_castsi256_ps(x); }
ACL_INLINE vf32 v_from_int(vi32 x) { return _mm256_cvtepi32_ps(x); }
ACL_INLINE vi32 v_to_int(vf32 x) {
    const vmask is_large = _mm256_cmp_ps(x, v_set(0x1p31f), _CMP_GE_OQ);
    const vi32 whole = _mm256_cvttps_epi32(_mm256_and_ps(x, v_equal(x, x)));
    return _mm256_xor_si256(whole, v_bits(is_large)); /* Overflow gave INT_MIN. */
}
ACL_INLINE vi32 vi_set(int32_t x) { return _mm256_set1_epi32(x); }
ACL_INLINE vi32 vi_add(vi32 a, vi32 b) { return _mm256_add_epi32(a, b); }
ACL_INLINE vi32 vi_sub(vi32 a, vi32 b) { return _mm256_sub_epi32(a, b); }
ACL_INLINE vi32 vi_and(vi32 a, vi32 b) { return _mm256_and_si256(a, b); }
ACL_INLINE vi32 vi_or(vi32 a, vi32 b) { return _mm256_or_si256(a, b); }
ACL_INLINE vi32 vi_xor(vi32 a, vi32 b) { return _mm256_xor_si256(a, b); }
#define vi_shift_left(x, bits) _mm256_slli_epi32(x, bits)
#define vi_shift_right(x, bits) _mm256_srai_epi32(x, bits)

ACL_INLINE float v_reduce_add(vf32 x) {
    x = v_add(x, _mm256_permute2f128_ps(x, x, 1));
    x = v_add(x, _mm256_permute_ps(x, 0x4e));
    return _mm256_cvtss_f32(v_add(x, _mm256_permute_ps(x, 0xb1)));
}
ACL_INLINE float v_reduce_max(vf32 x) {
    x = v_max(x, _mm256_permute2f128_ps(x, x, 1));
    x = v_max(x, _mm256_permute_ps(x, 0x4e));
    return _mm256_cvtss_f32(v_max(x, _mm256_permute_ps(x, 0xb1)));
}

ACL_INLINE vquad v_load_quad(const float *p) { return p; }
ACL_INLINE vf32 v_fma_lane(vf32 a, vquad quad, int lane, vf32 addend) {
    return v_fma(a, v_set(quad[lane]), addend);
}
