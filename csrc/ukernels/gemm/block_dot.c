/* The tile for block-quantized weights on the dot product instruction. */
#include "simd/bytes.h"

/* 8 sums, 8 totals, 8 vectors of b and 4 of a. */
enum { UNITS = 4, PAIRS = 0, VECTORS = 2, PHASES = 4 };

/* With the intrinsic, GCC copies sums between registers, and each copy takes a multiply's slot. */
#if defined(ACL_TARGET_IS_sve)
#define LOAD_LEFT(a) svld1rq_s8(svptrue_b8(), a)
#define DOT(n) __asm__ volatile("sdot %0.s, %1.b, %2.b[" #n "]" : "+w"(sum) : "w"(b##n), "y"(left))
#else
#define LOAD_LEFT vld1q_s8
#define DOT(n)                                                                                     \
    __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[" #n "]" : "+w"(sum) : "w"(b##n), "w"(left))
#endif

ACL_INLINE vi32 add_run(vi32 sum, const char *a, vi32 b0, vi32 b1, vi32 b2, vi32 b3, int phase,
                        __attribute__((unused)) bool is_small) {
    const __auto_type left = LOAD_LEFT((const s8 *)a);
    if (phase == 0) DOT(0);
    if (phase == 1) DOT(1);
    if (phase == 2) DOT(2);
    if (phase == 3) DOT(3);
    return sum;
}

#include "ukernels/gemm/block_tile.h"

ACL_TABLE(ACL_ROW(qs8, block_gemm, block_gemm, .variant = "dot", .cost = 0.38f, TILE_FIELDS));
