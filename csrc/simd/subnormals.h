/* Exact subnormal results at the usual speed.
 *
 * On Intel's cores a multiplication that takes or gives a subnormal goes to microcode, for some 150
 * cycles. So lanes that are `far` down a function's tail are computed 2^64 times too large, and
 * lowered at the end in integers. Arm's cores need none of this. */
#pragma once

#include "simd/simd.h"

#if defined(__x86_64__)
#define V_SUBNORMALS_ARE_SLOW true
#else
#define V_SUBNORMALS_ARE_SLOW false
#endif

#define V_LIFT 0x1p64f

/* y / V_LIFT. The sum rounds as the quotient would, and has its bits in the mantissa. */
ACL_INLINE vf32 v_lowered(vf32 y) {
    const vf32 edge = v_set(0x1p-126f * V_LIFT);
    const vf32 tiny = v_from_bits(vi_sub(v_bits(v_add(v_abs(y), edge)), v_bits(edge)));
    /* A compiler would take a selection past the product, but not a maximum. */
    const vf32 normal = v_mul(v_at_least(v_abs(y), edge), v_set(1 / V_LIFT));
    return v_with_sign_of(v_select(v_less(v_abs(y), edge), tiny, normal), y);
}

/* Both leave everything as it is if `far` is NULL. */
ACL_INLINE vf32 v_lift(vf32 y, const vmask *far) {
    return V_SUBNORMALS_ARE_SLOW && far ? v_select(*far, v_mul(y, v_set(V_LIFT)), y) : y;
}

ACL_INLINE vf32 v_lower(vf32 y, const vmask *far) {
    return V_SUBNORMALS_ARE_SLOW && far ? v_select(*far, v_lowered(y), y) : y;
}
