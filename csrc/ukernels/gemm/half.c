/* Casts of bf16, and on AVX the tiles that widen fp16 or bf16 weights in registers. On Arm that
 * would take issue slots from the multiplies, so there the loop widens a block at a time. */
#include "loops/elementwise.h"
#include "simd/accumulate.h"

static void bf16_to_fp32(int64_t count, const void *const *src, void *dst, const acl_scalars *s) {
    const u16 *halves = src[0];
    (void)s;
    ACL_VECTORIZE
    for (int64_t i = 0; i < count; i++) ((u32 *)dst)[i] = (uint32_t)halves[i] << 16;
}

/* Ties go to even, and NaN stays NaN. */
static void bf16_from_fp32(int64_t count, const void *const *src, void *dst, const acl_scalars *s) {
    const u32 *floats = src[0];
    (void)s;
    ACL_VECTORIZE
    for (int64_t i = 0; i < count; i++) {
        const uint32_t bits = floats[i], rounded = bits + 0x7fff + (bits >> 16 & 1);
        ((u16 *)dst)[i] = ((bits & 0x7fffffff) > 0x7f800000 ? bits | 0x400000 : rounded) >> 16;
    }
}

#define CAST_ROWS                                                                                  \
    ACL_ROW(bf16, cast_to_fp32, bf16_to_fp32, .cost = 1)                                           \
    ACL_ROW(bf16, cast_from_fp32, bf16_from_fp32, .cost = 3)

#if defined(__AVX2__)

#define RUN V_MAX_LANES
enum { ROWS = RUN == 16 ? 8 : 6, LEFT_SIZE = 4 };
typedef vquad vleft;
typedef vf32 vright;

ACL_INLINE vleft load_left(const void *a) { return a; }
ACL_INLINE vleft load_one(const void *a) { return a; }
ACL_INLINE vright load_right(const void *b, bool is_bf16) {
    if (!is_bf16) return v_load_fp16(b);
#if defined(ACL_TARGET_IS_avx512)
    return v_from_bits(vi_shift_left(_mm512_cvtepu16_epi32(_mm256_loadu_si256(b)), 16));
#else
    const __m256i to_high_halves =
        _mm256_setr_epi16(-1, 0x0100, -1, 0x0302, -1, 0x0504, -1, 0x0706, -1, 0x0908, -1, 0x0b0a,
                          -1, 0x0d0c, -1, 0x0f0e);
    const __m256i twice = _mm256_broadcastsi128_si256(_mm_loadu_si128(b));
    return v_from_bits(_mm256_shuffle_epi8(twice, to_high_halves));
#endif
}
ACL_INLINE void accumulate(vf32 *run, vf32 *unused, vright b, vleft a, int lane) {
    (void)unused, v_accumulate(run, b, v_set(a[lane]));
}
ACL_INLINE void spill(float *sums, vf32 run, vf32 unused) { (void)unused, v_store(sums, run); }

#include "ukernels/gemm/half_tile.h"

DEFINE_TILE(fp16_gemm, false)
DEFINE_TILE(bf16_gemm, true)
#define TILE_ROW(type)                                                                             \
    ACL_ROW(type, gemm, type##_gemm, .cost = 0.6f, .tile_rows = ROWS, .tile_vectors = 2,           \
            .left_size = LEFT_SIZE)
ACL_TABLE(CAST_ROWS TILE_ROW(fp16) TILE_ROW(bf16));
#else
ACL_TABLE(CAST_ROWS);
#endif
