/* Multiply-adds for tiles whose sums fill the registers. */
#ifndef ACL_SIMD_ACCUMULATE_H
#define ACL_SIMD_ACCUMULATE_H

#include "simd/simd.h"

/* Given the choice of x86's three forms of FMA, GCC moves sums between registers until one spills.
 */
ACL_INLINE void v_accumulate(vf32 *sum, vf32 a, vf32 b) {
#if defined(ACL_TARGET_IS_avx2)
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(*sum) : "x"(a), "x"(b));
#else
    *sum = v_fma(a, b, *sum);
#endif
}

ACL_INLINE void v_accumulate_lane(vf32 *sum, vf32 a, vquad quad, int lane) {
#if defined(ACL_TARGET_IS_avx2)
    v_accumulate(sum, a, v_set(quad[lane]));
#elif defined(ACL_TARGET_IS_sve)
    /* With the intrinsic, GCC copies sums between registers, and each copy takes an FMA's slot. */
#define CASE(n)                                                                                    \
    case n:                                                                                        \
        __asm__ volatile("fmla %0.s, %1.s, %2.s[" #n "]" : "+w"(*sum) : "w"(a), "y"(quad));        \
        break;
    switch (lane) {
        CASE(0)
        CASE(1)
        CASE(2)
        CASE(3)
    }
#undef CASE
#else
    *sum = v_fma_lane(a, quad, lane, *sum);
#endif
}

#endif
