/* The tile for block-quantized weights on the matrix instruction. It takes no longer over a vector
 * of weights than the dot product does, so a single row is a pair too. */
#include "simd/bytes.h"

/* Each pair has 4 sums and 4 totals. With two pairs NEON waits for loads; with three GCC copies
 * SVE's sums. */
#if defined(ACL_TARGET_IS_sve)
enum { UNITS = 2, PAIRS = 1, VECTORS = 4, PHASES = 2 };
#else
enum { UNITS = 3, PAIRS = 1, VECTORS = 4, PHASES = 2 };
#endif

ACL_INLINE vi32 add_step(vi32 sum, const char *a, vi32 b) {
#if defined(ACL_TARGET_IS_sve)
    return svmmla_s32(sum, svld1rq_s8(svptrue_b8(), (const s8 *)a), svreinterpret_s8(b));
#else
    /* With the intrinsic, GCC copies sums between registers. */
    __asm__ volatile("smmla %0.4s, %1.16b, %2.16b"
                     : "+w"(sum)
                     : "w"(vld1q_s8((const s8 *)a)), "w"(b));
    return sum;
#endif
}

ACL_INLINE vi32 add_run(vi32 sum, const char *a, vi32 b0, vi32 b1, vi32 b2, vi32 b3, int phase,
                        bool is_small) {
    (void)b2, (void)b3, (void)is_small;
    return add_step(sum, a + 16 * phase, phase ? b1 : b0);
}

#include "ukernels/gemm/block_tile.h"

ACL_TABLE(ACL_ROW(qs8, block_gemm, block_gemm, .variant = "i8mm", .cost = 0.25f, TILE_FIELDS));
