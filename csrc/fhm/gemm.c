/* The fp16 tile on the widening multiply-add, which sums in fp32. */
#include "simd/simd.h"

/* 20 sums, 5 vectors of a and 2 of b. */
enum { ROWS = 5, LEFT_SIZE = 2 };
typedef float16x8_t vleft, vright;
typedef vf32 vsum;

ACL_INLINE vsum no_sum(void) { return v_zero(); }
ACL_INLINE vleft load_left(const void *a) { return vld1q_f16(a); }
ACL_INLINE vleft load_one(const void *a) { return vld1q_dup_f16(a); }
ACL_INLINE vright load_right(const void *b, bool is_bf16) { return (void)is_bf16, vld1q_f16(b); }
/* Assembly, because GCC copies the intrinsic's sums between registers. */
ACL_INLINE void accumulate(vsum *low, vsum *high, vright b, vleft a, int lane) {
#define LANE(n)                                                                                    \
    if (lane == n)                                                                                 \
    __asm__ volatile("fmlal %0.4s, %2.4h, %3.h[" #n "]\n\tfmlal2 %1.4s, %2.4h, %3.h[" #n "]"       \
                     : "+&w"(*low), "+&w"(*high)                                                   \
                     : "w"(b), "x"(a))
    LANE(0);
    LANE(1);
    LANE(2);
    LANE(3);
    LANE(4);
    LANE(5);
    LANE(6);
    LANE(7);
}
ACL_INLINE void spill(float *sums, vsum low, vsum high) {
    v_store(sums, low), v_store(sums + 4, high);
}

#include "simd/half_tile.h"

DEFINE_TILE(half_gemm, false)
ACL_TABLE(ACL_ROW(fp16, gemm, half_gemm, .variant = "fhm", .cost = 0.55f, .tile_rows = ROWS,
                  .tile_vectors = 4));
