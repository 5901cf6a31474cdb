/* Multiply-adds for tiles whose sums fill the registers. */
#pragma once

#include "simd/simd.h"

/* Given an intrinsic, GCC moves sums between registers, and puts off products until inputs spill.
 */
ACL_INLINE void v_accumulate(vf32 *sum, vf32 a, vf32 b) {
#if defined(__AVX2__)
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(*sum) : "v"(a), "v"(b));
#elif defined(ACL_TARGET_IS_sve)
    __asm__ volatile("fmla %0.s, %3/m, %1.s, %2.s" : "+w"(*sum) : "w"(a), "w"(b), "Upl"(V_TRUE));
#elif defined(__aarch64__)
    __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(*sum) : "w"(a), "w"(b));
#else
    *sum = v_fma(a, b, *sum);
#endif
}

ACL_INLINE void v_accumulate_lane(vf32 *sum, vf32 a, vquad quad, int lane) {
#if defined(__AVX2__)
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
