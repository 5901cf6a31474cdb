/* The tile for block-quantized weights on CPUs without a dot product. Products are summed in 16
 * bits for as long as they cannot overflow: a whole run of 4-bit weights, or two 8-bit ones. The
 * values of a are never -128. */
#include "simd/bytes.h"

#if defined(ACL_TARGET_IS_sve)
ACL_TABLE(); /* Every SVE CPU has the dot product. */
#else
#if defined(__x86_64__)
#include <tmmintrin.h>

/* 4 sums, 4 totals and 4 vectors of b leave 4 of the 16 registers. */
enum { UNITS = 4, PAIRS = 0, VECTORS = 1, PHASES = 1 };

/* SIMDe's widening multiplies are slow, so SSE gets AVX2's way. */
#if defined(ACL_TARGET_IS_avx2)
typedef __m256i vints;
#define X86(name) _mm256_##name
#else
typedef __m128i vints;
#define X86(name) _mm_##name
#endif

ACL_INLINE vints pair_products(const char *a, vi32 b, bool is_small) {
    const vints left = X86(set1_epi32)(*(const s32 *)a), right = (vints)b;
    return is_small ? X86(maddubs_epi16)(right, left)
                    : X86(maddubs_epi16)(X86(abs_epi8)(right), X86(sign_epi8)(left, right));
}

ACL_INLINE vi32 add_pairs(vi32 sum, vints pairs) {
    sum = vi_add(sum, (vi32)X86(madd_epi16)(pairs, X86(set1_epi16)(1)));
    __asm__ volatile("" : "+x"(sum)); /* Or GCC reassociates the sums, and then spills them. */
    return sum;
}

ACL_INLINE vi32 add_run(vi32 sum, const char *a, vi32 b0, vi32 b1, vi32 b2, vi32 b3,
                        __attribute__((unused)) int phase, bool is_small) {
    const vints p0 = pair_products(a, b0, is_small), p1 = pair_products(a + 4, b1, is_small);
    const vints p2 = pair_products(a + 8, b2, is_small), p3 = pair_products(a + 12, b3, is_small);
    if (!is_small) return add_pairs(add_pairs(add_pairs(add_pairs(sum, p0), p1), p2), p3);
    return add_pairs(sum, X86(add_epi16)(X86(add_epi16)(X86(add_epi16)(p0, p1), p2), p3));
}

#else

enum { UNITS = 4, PAIRS = 0, VECTORS = 2, PHASES = 1 };

/* The products of two columns are in `low`, and those of the other two in `high`. */
typedef struct {
    int16x8_t low, high;
} products;

ACL_INLINE int8x16_t load_left(const char *a) {
    return vreinterpretq_s8_s32(vdupq_n_s32(*(const s32 *)a));
}

ACL_INLINE products multiply(const char *a, vi32 b) {
    const int8x16_t left = load_left(a), right = vreinterpretq_s8_s32(b);
    return (products){vmull_s8(vget_low_s8(left), vget_low_s8(right)), vmull_high_s8(left, right)};
}

ACL_INLINE products multiply_add(products p, const char *a, vi32 b) {
    const int8x16_t left = load_left(a), right = vreinterpretq_s8_s32(b);
    return (products){vmlal_s8(p.low, vget_low_s8(left), vget_low_s8(right)),
                      vmlal_high_s8(p.high, left, right)};
}

ACL_INLINE vi32 add_run(vi32 sum, const char *a, vi32 b0, vi32 b1, vi32 b2, vi32 b3,
                        __attribute__((unused)) int phase, bool is_small) {
    const products first = multiply_add(multiply(a, b0), a + 4, b1);
    if (is_small) {
        const products all = multiply_add(multiply_add(first, a + 8, b2), a + 12, b3);
        return vpadalq_s16(sum, vpaddq_s16(all.low, all.high));
    }
    const products second = multiply_add(multiply(a + 8, b2), a + 12, b3);
    return vaddq_s32(sum, vpaddq_s32(vpadalq_s16(vpaddlq_s16(first.low), second.low),
                                     vpadalq_s16(vpaddlq_s16(first.high), second.high)));
}

#endif

#include "ukernels/gemm/block_tile.h"

ACL_TABLE(ACL_ROW(qs8, block_gemm, block_gemm, .cost = 3.0f / V_MAX_LANES, TILE_FIELDS));
#endif
