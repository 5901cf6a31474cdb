/* Arm's half-precision tiles, one for each extension: a multiply-add by one of eight lanes of a.
 *
 * MULTIPLY_ADD(n) adds b times lane n of a to *first and perhaps *second. It is assembly, because
 * GCC copies the intrinsics' sums between registers; so the types here are only containers. */
#include "simd/simd.h"

#if defined(ACL_HAS_BF16) || defined(ACL_HAS_FHM)
/* These sum in fp32: 20 sums, 5 vectors of a and 2 of b. */
enum { ROWS = 5 };
#define MULTIPLY_ADD(n)                                                                            \
    __asm__ volatile(WIDENING(n) : "+&w"(*first), "+&w"(*second) : "w"(b), "x"(a))
#endif

#if defined(ACL_HAS_BF16)
/* Unlike the bf16 dot product, this rounds to nearest and keeps subnormals. */
#define WIDENING(n) "bfmlalb %0.4s, %2.8h, %3.h[" #n "]\n\tbfmlalt %1.4s, %2.8h, %3.h[" #n "]"
#define ROW(...) ACL_ROW(bf16, gemm, half_gemm, .variant = "mlal", .cost = 0.55f, __VA_ARGS__)
ACL_INLINE void spill(float *sums, vf32 even, vf32 odd) {
    v_store(sums, vzip1q_f32(even, odd)), v_store(sums + 4, vzip2q_f32(even, odd));
}
#elif defined(ACL_HAS_FHM)
#define WIDENING(n) "fmlal %0.4s, %2.4h, %3.h[" #n "]\n\tfmlal2 %1.4s, %2.4h, %3.h[" #n "]"
#define ROW(...) ACL_ROW(fp16, gemm, half_gemm, .variant = "fhm", .cost = 0.55f, __VA_ARGS__)
ACL_INLINE void spill(float *sums, vf32 low, vf32 high) {
    v_store(sums, low), v_store(sums + 4, high);
}
#else
/* For fast_math, this sums in fp16 at twice the rate: 16 sums, 8 vectors of a and 2 of b. */
enum { ROWS = 8 };
#define MULTIPLY_ADD(n)                                                                            \
    __asm__ volatile("fmla %0.8h, %1.8h, %2.h[" #n "]" : "+w"(*first) : "w"(b), "x"(a))
#define ROW(...) ACL_ROW(fp16, gemm_fast_math, half_gemm, .cost = 0.28f, __VA_ARGS__)
ACL_INLINE void spill(float *sums, vf32 first, __attribute__((unused)) vf32 second) {
    const float16x8_t run = vreinterpretq_f16_f32(first);
    v_store(sums, vcvt_f32_f16(vget_low_f16(run))), v_store(sums + 4, vcvt_high_f32_f16(run));
}
#endif

enum { LEFT_SIZE = 2 };
typedef uint16x8_t vleft, vright;

ACL_INLINE vleft load_left(const void *a) { return vld1q_u16(a); }
ACL_INLINE vleft load_one(const void *a) { return vld1q_dup_u16(a); }
ACL_INLINE vright load_right(const void *b, bool is_bf16) { return (void)is_bf16, vld1q_u16(b); }
ACL_INLINE void accumulate(vf32 *first, __attribute__((unused)) vf32 *second, vright b, vleft a,
                           int lane) {
#define LANE(n)                                                                                    \
    if (lane == n) MULTIPLY_ADD(n);
    LANE(0) LANE(1) LANE(2) LANE(3) LANE(4) LANE(5) LANE(6) LANE(7)
}

#include "ukernels/gemm/half_tile.h"

DEFINE_TILE(half_gemm, false)
ACL_TABLE(ROW(.tile_rows = ROWS, .tile_vectors = 4, .left_size = LEFT_SIZE));
