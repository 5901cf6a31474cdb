/* 64-bit integer operators, and powers, which no vector unit has for any width. */
#include "ukernels/elementwise/integer.h"

ACL_INLINE uint64_t wrapping_power(uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base) result *= exponent & 1 ? base : 1;
    return result;
}

/* A negative exponent gives the true power, truncated. */
ACL_INLINE int64_t signed_power(int64_t x, int64_t y) {
    return y >= 0 || x == 1 || x == -1 ? (int64_t)wrapping_power(x, y) : 0;
}

#define POWER(X, T)                                                                                \
    X(T, pow, 2, T, 80, IS_SIGNED(T) ? (T)signed_power(x, y) : (T)wrapping_power(x, y))
#define POWER_DEFINE(T, U) POWER(SCALAR_DEFINE, T)
#define POWER_ROW(T, U) POWER(SCALAR_ROW, T)

WIDE_INTEGERS(INTEGER_DEFINE)
WIDE_INTEGERS(POWER_DEFINE)
NARROW_INTEGERS(POWER_DEFINE)
ACL_TABLE(WIDE_INTEGERS(INTEGER_ROWS) WIDE_INTEGERS(POWER_ROW) NARROW_INTEGERS(POWER_ROW));
