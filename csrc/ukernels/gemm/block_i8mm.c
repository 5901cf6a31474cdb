/* The tile for block-quantized weights on the matrix instruction. It takes no longer over a vector
 * of weights than the dot product does, so a single row is a pair too. */
#include "simd/bytes.h"

/* 8 sums, 8 totals, 8 vectors of b and 4 of a. */
enum { UNITS = 2, PAIRS = 1, VECTORS = 4 };

ACL_INLINE vi32 add_step(vi32 sum, const char *a, vi32 b) {
#if defined(ACL_TARGET_IS_sve)
    return svmmla_s32(sum, svld1rq_s8(svptrue_b8(), (const s8 *)a), svreinterpret_s8(b));
#else
    return vmmlaq_s32(sum, vld1q_s8((const s8 *)a), vreinterpretq_s8_s32(b));
#endif
}

ACL_INLINE vi32 add_run(vi32 sum, const char *a, vi32 b0, vi32 b1, vi32 b2, vi32 b3,
                        bool is_small) {
    (void)b2, (void)b3, (void)is_small;
    return add_step(add_step(sum, a, b0), a + 16, b1);
}

#include "ukernels/gemm/block_tile.h"

ACL_TABLE(ACL_ROW(qs8, block_gemm, block_gemm, .variant = "i8mm", .cost = 0.25f, TILE_FIELDS));
