/* The tile for fast_math, which sums in fp16 at twice the rate of fp32. */
#include "simd/simd.h"

/* 16 sums, 8 vectors of a and 2 of b. */
enum { ROWS = 8 };

#define MULTIPLY_ADD(n)                                                                            \
    __asm__ volatile("fmla %0.8h, %1.8h, %2.h[" #n "]" : "+w"(*first) : "w"(b), "x"(a))

ACL_INLINE void spill(float *sums, vf32 first, __attribute__((unused)) vf32 second) {
    const float16x8_t run = vreinterpretq_f16_f32(first);
    v_store(sums, vcvt_f32_f16(vget_low_f16(run))), v_store(sums + 4, vcvt_high_f32_f16(run));
}

#include "ukernels/gemm/half_lanes.h"

ACL_TABLE(ACL_ROW(fp16, gemm_fast_math, half_gemm, .cost = 0.28f, .tile_rows = ROWS,
                  .tile_vectors = 4));
