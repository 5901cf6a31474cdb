/* The operator lists of the integer types. T is the type, and U the unsigned type of its size. */
#pragma once

#include "ukernels/elementwise/scalar_map.h"

#define BITS(T) (8 * (unsigned)sizeof(T))
#define IS_SIGNED(T) ((T) - 1 < 1)
#define HIGHEST(T) ((T)(UINT64_MAX >> (64 - BITS(T) + IS_SIGNED(T))))
#define LOWEST(T) ((T)~HIGHEST(T))
#define IS_NEGATIVE(T, x) (IS_SIGNED(T) && (T)(x) >> (BITS(T) - 1) != 0)
#define LIMIT(T, negative) ((negative) ? LOWEST(T) : HIGHEST(T))
/* Unsigned and at least as wide as int, so that overflow wraps. */
#define WRAPPING(U, x) ((U)(x) + 0u)

/* Without branches, so that they vectorise. */
#define ADD_SATURATED(T, U)                                                                        \
    (IS_SIGNED(T) ? (IS_NEGATIVE(T, ~(x ^ y) & (x ^ (T)(WRAPPING(U, x) + (U)y)))                   \
                         ? LIMIT(T, IS_NEGATIVE(T, x))                                             \
                         : (T)(WRAPPING(U, x) + (U)y))                                             \
                  : (T)(WRAPPING(U, x) + (U)T##_within_room(x, y)))
#define SUB_SATURATED(T, U)                                                                        \
    (IS_SIGNED(T) ? (IS_NEGATIVE(T, (x ^ y) & (x ^ (T)(WRAPPING(U, x) - (U)y)))                    \
                         ? LIMIT(T, IS_NEGATIVE(T, x))                                             \
                         : (T)(WRAPPING(U, x) - (U)y))                                             \
                  : (T)(WRAPPING(U, x) - (U)(y < x ? y : x)))

/* One row serves both overflow policies. */
#define POLICY_OPERATORS(X, T, U)                                                                  \
    X(T, add, WRAPPING(U, x) + (U)y, ADD_SATURATED(T, U))                                          \
    X(T, sub, WRAPPING(U, x) - (U)y, SUB_SATURATED(T, U))                                          \
    X(T, mul, WRAPPING(U, x) * (U)y, T##_saturated_product(x, y))
#define POLICY_DEFINE(T, name, wrapped, saturated)                                                 \
    SCALAR_MAP(T##_##name##_wrap, 2, T, T, T, wrapped)                                             \
    SCALAR_MAP(T##_##name##_saturate, 2, T, T, T, saturated)                                       \
    static void T##_##name(int64_t n, const void *const *src, void *dst, const acl_scalars *s) {   \
        (s->saturate ? T##_##name##_saturate : T##_##name##_wrap)(n, src, dst, s);                 \
    }
#define POLICY_ROW(T, name, wrapped, saturated) SCALAR_ROW(T, name, 2, T, 3, 0)

/* Division by zero gives 0 and the lowest value over -1 wraps, as in NumPy. Vector units divide
 * only floats, whose quotients of up to 16 or 32 bits truncate to the right integer. */
#define DIVISION_DEFINE(T, U)                                                                      \
    ACL_INLINE T T##_quotient(T x, T y) {                                                          \
        const bool negates = IS_SIGNED(T) & (y == (T) - 1);                                        \
        const T by = ((y == 0) | negates) ? 1 : y;                                                 \
        const T q = sizeof(T) <= 2   ? (T)((float)x / by)                                          \
                    : sizeof(T) == 4 ? (T)((double)x / by)                                         \
                                     : x / by;                                                     \
        return y == 0 ? 0 : negates ? (T) - WRAPPING(U, q) : q;                                    \
    }                                                                                              \
    ACL_INLINE T T##_rest(T x, T y) {                                                              \
        const T rest = (T)(WRAPPING(U, x) - WRAPPING(U, T##_quotient(x, y)) * (U)y);               \
        return y == 0 ? 0 : rest;                                                                  \
    }                                                                                              \
    ACL_INLINE bool T##_rounds_up(T x, T y) {                                                      \
        return (T##_rest(x, y) != 0) & IS_NEGATIVE(T, x ^ y);                                      \
    }
#define DIVISION_COST(T) (sizeof(T) == 8 ? 40 : 24 / sizeof(T))

#define INTEGER_OPERATORS(X, T, U)                                                                 \
    COMPARISONS(X, T)                                                                              \
    X(T, minimum, 2, T, 3, x < y ? x : y)                                                          \
    X(T, maximum, 2, T, 3, x > y ? x : y)                                                          \
    X(T, clip, 3, T, 4, (x > y ? x : y) < z ? (x > y ? x : y) : z)                                 \
    X(T, negative, 1, T, 2, -WRAPPING(U, x))                                                       \
    X(T, abs, 1, T, 2, IS_NEGATIVE(T, x) ? -WRAPPING(U, x) : WRAPPING(U, x))                       \
    X(T, sign, 1, T, 2, IS_NEGATIVE(T, x) ? -1 : x != 0)                                           \
    X(T, trunc_div, 2, T, DIVISION_COST(T), T##_quotient(x, y))                                    \
    X(T, floor_div, 2, T, DIVISION_COST(T), T##_quotient(x, y) - T##_rounds_up(x, y))              \
    X(T, fmod, 2, T, DIVISION_COST(T), T##_rest(x, y))                                             \
    X(T, remainder, 2, T, DIVISION_COST(T), T##_rest(x, y) + (T##_rounds_up(x, y) ? y : 0))        \
    X(T, shift_left, 2, T, 3, (U)y < BITS(T) ? WRAPPING(U, x) << (U)y % BITS(T) : 0)               \
    X(T, shift_right, 2, T, 3,                                                                     \
      IS_SIGNED(T) || (U)y < BITS(T) ? x >> ((U)y < BITS(T) ? (U)y : BITS(T) - 1) : 0)

#define INTEGER_DEFINE(T, U)                                                                       \
    ACL_INLINE T T##_within_room(T x, T y) {                                                       \
        const T room = (T)((U)HIGHEST(T) - (U)x);                                                  \
        return y < room ? y : room;                                                                \
    }                                                                                              \
    ACL_INLINE T T##_saturated_product(T x, T y) {                                                 \
        T product;                                                                                 \
        return __builtin_mul_overflow(x, y, &product) ? LIMIT(T, IS_NEGATIVE(T, x ^ y)) : product; \
    }                                                                                              \
    DIVISION_DEFINE(T, U)                                                                          \
    POLICY_OPERATORS(POLICY_DEFINE, T, U) INTEGER_OPERATORS(SCALAR_DEFINE, T, U)
#define INTEGER_ROWS(T, U) POLICY_OPERATORS(POLICY_ROW, T, U) INTEGER_OPERATORS(SCALAR_ROW, T, U)

#define NARROW_INTEGERS(F) F(u8, u8) F(s8, u8) F(u16, u16) F(s16, u16) F(u32, u32) F(s32, u32)
#define WIDE_INTEGERS(F) F(u64, u64) F(s64, u64)
