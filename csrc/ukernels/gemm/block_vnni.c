/* The tile for block-quantized weights on VNNI. The weights are the unsigned operand. */
#include "simd/bytes.h"

#if defined(ACL_TARGET_IS_avx512)
/* 8 sums, 8 totals, 8 vectors of b and 4 broadcasts. */
enum { UNITS = 4, PAIRS = 0, VECTORS = 2, PHASES = 4 };
#define DOT "vpdpbusd"
#else
enum { UNITS = 4, PAIRS = 0, VECTORS = 1, PHASES = 4 };
#define DOT "%{vex%} vpdpbusd"
#endif

/* With the intrinsic, GCC copies sums between registers. */
ACL_INLINE vi32 add_run(vi32 sum, const char *a, vi32 b0, vi32 b1, vi32 b2, vi32 b3, int phase,
                        __attribute__((unused)) bool is_small) {
    const vi32 b = phase == 0 ? b0 : phase == 1 ? b1 : phase == 2 ? b2 : b3;
    __asm__ volatile(DOT " %2, %1, %0" : "+v"(sum) : "v"(b), "v"(vi_set(((const s32 *)a)[phase])));
    return sum;
}

#include "ukernels/gemm/block_tile.h"

ACL_TABLE(ACL_ROW(qs8, block_gemm, block_gemm, .variant = "vnni", .cost = 2.6f / V_MAX_LANES,
                  TILE_FIELDS));
