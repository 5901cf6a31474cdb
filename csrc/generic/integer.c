/* 64-bit integer operators, and those that no vector unit has for any width. */
#include "scalar/integer.h"

/* Division by zero gives 0 and the lowest value over -1 wraps, as in NumPy. */
ACL_INLINE int64_t signed_quotient(int64_t x, int64_t y) {
    return y == 0 ? 0 : y == -1 ? (int64_t)-(uint64_t)x : x / y;
}
ACL_INLINE int64_t signed_fmod(int64_t x, int64_t y) { return y == 0 || y == -1 ? 0 : x % y; }
ACL_INLINE bool rounds_up(int64_t x, int64_t y) { return signed_fmod(x, y) != 0 && (x ^ y) < 0; }

ACL_INLINE uint64_t wrapping_power(uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base) result *= exponent & 1 ? base : 1;
    return result;
}

/* A negative exponent gives the true power, truncated. */
ACL_INLINE int64_t signed_power(int64_t x, int64_t y) {
    return y >= 0 || x == 1 || x == -1 ? (int64_t)wrapping_power(x, y) : 0;
}

#define DIVIDING_OPERATORS(X, T, U)                                                                \
    X(T, trunc_div, 2, T, 60, IS_SIGNED(T) ? (T)signed_quotient(x, y) : y ? x / y : 0)             \
    X(T, floor_div, 2, T, 60,                                                                      \
      IS_SIGNED(T) ? (T)(signed_quotient(x, y) - rounds_up(x, y))                                  \
      : y          ? x / y                                                                         \
                   : 0)                                                                            \
    X(T, fmod, 2, T, 60, IS_SIGNED(T) ? (T)signed_fmod(x, y) : y ? x % y : 0)                      \
    X(T, remainder, 2, T, 60,                                                                      \
      IS_SIGNED(T) ? (T)(signed_fmod(x, y) + (rounds_up(x, y) ? (int64_t)y : 0))                   \
      : y          ? x % y                                                                         \
                   : 0)                                                                            \
    X(T, pow, 2, T, 80, IS_SIGNED(T) ? (T)signed_power(x, y) : (T)wrapping_power(x, y))
#define DIVIDING_DEFINE(T, U) DIVIDING_OPERATORS(SCALAR_DEFINE, T, U)
#define DIVIDING_ROWS(T, U) DIVIDING_OPERATORS(SCALAR_ROW, T, U)

WIDE_INTEGERS(INTEGER_DEFINE)
WIDE_INTEGERS(DIVIDING_DEFINE)
NARROW_INTEGERS(DIVIDING_DEFINE)
ACL_TABLE(WIDE_INTEGERS(INTEGER_ROWS) WIDE_INTEGERS(DIVIDING_ROWS) NARROW_INTEGERS(DIVIDING_ROWS));
