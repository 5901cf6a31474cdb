/* The tile for fast_math, which sums in fp16 at twice the rate of fp32. */
#include "simd/simd.h"

/* 16 sums, 8 vectors of a and 2 of b. */
enum { ROWS = 8, LEFT_SIZE = 2 };
typedef float16x8_t vleft, vright, vsum;

ACL_INLINE vsum no_sum(void) { return vdupq_n_f16(0); }
ACL_INLINE vleft load_left(const void *a) { return vld1q_f16(a); }
ACL_INLINE vleft load_one(const void *a) { return vld1q_dup_f16(a); }
ACL_INLINE vright load_right(const void *b, bool is_bf16) { return (void)is_bf16, vld1q_f16(b); }
/* Assembly, because GCC copies the intrinsic's sums between registers. */
ACL_INLINE void accumulate(vsum *run, vsum *unused, vright b, vleft a, int lane) {
    (void)unused;
#define LANE(n)                                                                                    \
    if (lane == n) __asm__ volatile("fmla %0.8h, %1.8h, %2.h[" #n "]" : "+w"(*run) : "w"(b), "x"(a))
    LANE(0);
    LANE(1);
    LANE(2);
    LANE(3);
    LANE(4);
    LANE(5);
    LANE(6);
    LANE(7);
}
ACL_INLINE void spill(float *sums, vsum run, vsum unused) {
    (void)unused;
    v_store(sums, vcvt_f32_f16(vget_low_f16(run))), v_store(sums + 4, vcvt_high_f32_f16(run));
}

#include "simd/half_tile.h"

DEFINE_TILE(half_gemm, false)
ACL_TABLE(ACL_ROW(fp16, gemm_fast_math, half_gemm, .cost = 0.28f, .tile_rows = ROWS,
                  .tile_vectors = 4));
