/* The bf16 tile on the widening multiply-add. Unlike the bf16 dot product, it rounds to nearest and
 * keeps subnormals. */
#include "simd/simd.h"

/* 20 sums, 5 vectors of a and 2 of b. */
enum { ROWS = 5 };

#define MULTIPLY_ADD(n)                                                                            \
    __asm__ volatile("bfmlalb %0.4s, %2.8h, %3.h[" #n "]\n\tbfmlalt %1.4s, %2.8h, %3.h[" #n "]"    \
                     : "+&w"(*first), "+&w"(*second)                                               \
                     : "w"(b), "x"(a))

ACL_INLINE void spill(float *sums, vf32 even, vf32 odd) {
    v_store(sums, vzip1q_f32(even, odd)), v_store(sums + 4, vzip2q_f32(even, odd));
}

#include "ukernels/gemm/half_lanes.h"

ACL_TABLE(ACL_ROW(bf16, gemm, half_gemm, .variant = "mlal", .cost = 0.55f, .tile_rows = ROWS,
                  .tile_vectors = 4));
