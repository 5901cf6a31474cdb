/* The fp16 tile on the widening multiply-add, which sums in fp32. */
#include "simd/simd.h"

/* 20 sums, 5 vectors of a and 2 of b. */
enum { ROWS = 5 };

#define MULTIPLY_ADD(n)                                                                            \
    __asm__ volatile("fmlal %0.4s, %2.4h, %3.h[" #n "]\n\tfmlal2 %1.4s, %2.4h, %3.h[" #n "]"       \
                     : "+&w"(*first), "+&w"(*second)                                               \
                     : "w"(b), "x"(a))

ACL_INLINE void spill(float *sums, vf32 low, vf32 high) {
    v_store(sums, low), v_store(sums + 4, high);
}

#include "ukernels/gemm/half_lanes.h"

ACL_TABLE(ACL_ROW(fp16, gemm, half_gemm, .variant = "fhm", .cost = 0.55f, .tile_rows = ROWS,
                  .tile_vectors = 4));
