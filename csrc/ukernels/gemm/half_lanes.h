/* What Arm's half-precision tiles share: a multiply-add by one of eight 16-bit lanes of a.
 *
 * The including file defines ROWS, spill, and MULTIPLY_ADD(n), which adds b times lane n of a to
 * *first and perhaps *second. It is assembly, because GCC copies the intrinsics' sums between
 * registers; so the types here are only containers. */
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
