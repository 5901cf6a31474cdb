/* Elementwise operators on float64, through libm. */
#include "ukernels/elementwise/modulo.h"
#include "ukernels/elementwise/scalar_map.h"

/* Adding -0 changes nothing. This way of keeping NaN has no branch, so it vectorises. */
ACL_INLINE double smaller(double x, double y) { return (x < y ? x : y) + (x != x ? x : -0.0); }
ACL_INLINE double larger(double x, double y) { return (x > y ? x : y) + (x != x ? x : -0.0); }

#define OPERATORS(X)                                                                               \
    COMPARISONS(X, fp64)                                                                           \
    X(fp64, isnan, 1, u8, 3, x != x)                                                               \
    X(fp64, isinf, 1, u8, 3, fabs(x) == INFINITY)                                                  \
    X(fp64, floor, 1, fp64, 3, floor(x))                                                           \
    X(fp64, ceil, 1, fp64, 3, ceil(x))                                                             \
    X(fp64, round, 1, fp64, 3, nearbyint(x))                                                       \
    X(fp64, trunc, 1, fp64, 3, trunc(x))                                                           \
    X(fp64, negative, 1, fp64, 2, -x)                                                              \
    X(fp64, abs, 1, fp64, 2, fabs(x))                                                              \
    X(fp64, sign, 1, fp64, 4, x > 0 ? 1 : x < 0 ? -1 : fabs(x))                                    \
    X(fp64, square, 1, fp64, 2, x *x)                                                              \
    X(fp64, reciprocal, 1, fp64, 10, 1 / x)                                                        \
    X(fp64, sqrt, 1, fp64, 18, sqrt(x))                                                            \
    X(fp64, rsqrt, 1, fp64, 28, 1 / sqrt(x))                                                       \
    X(fp64, exp, 1, fp64, 70, exp(x))                                                              \
    X(fp64, log, 1, fp64, 70, log(x))                                                              \
    X(fp64, sin, 1, fp64, 150, sin(x))                                                             \
    X(fp64, cos, 1, fp64, 150, cos(x))                                                             \
    X(fp64, asin, 1, fp64, 150, asin(x))                                                           \
    X(fp64, acos, 1, fp64, 150, acos(x))                                                           \
    X(fp64, atan, 1, fp64, 150, atan(x))                                                           \
    X(fp64, tanh, 1, fp64, 200, tanh(x))                                                           \
    X(fp64, erf, 1, fp64, 150, erf(x))                                                             \
    X(fp64, add, 2, fp64, 3, x + y)                                                                \
    X(fp64, sub, 2, fp64, 3, x - y)                                                                \
    X(fp64, mul, 2, fp64, 3, x *y)                                                                 \
    X(fp64, div, 2, fp64, 10, x / y)                                                               \
    X(fp64, minimum, 2, fp64, 4, smaller(x, y))                                                    \
    X(fp64, maximum, 2, fp64, 4, larger(x, y))                                                     \
    X(fp64, squared_difference, 2, fp64, 3, (x - y) * (x - y))                                     \
    X(fp64, fmod, 2, fp64, 150, fmod(x, y))                                                        \
    X(fp64, remainder, 2, fp64, 150, floored_remainder(fmod(x, y), y))                             \
    X(fp64, floor_div, 2, fp64, 200, floored_quotient(x, y))                                       \
    X(fp64, clip, 3, fp64, 6, smaller(larger(x, y), z))

OPERATORS(SCALAR_DEFINE)
SCALAR_MAP(any_pow, 2, fp64, fp64, fp64, pow(x, y))

/* One exponent for a whole array may have a quicker way, as in NumPy. */
static void fp64_pow(int64_t count, const void *const *src, void *dst, const acl_scalars *scalars) {
    const double y = scalars->repeated == 2 ? *(const fp64 *)src[1] : NAN;
    const acl_elementwise_fn power = y == 2     ? fp64_square
                                     : y == 0.5 ? fp64_sqrt
                                     : y == -1  ? fp64_reciprocal
                                                : any_pow;
    power(count, src, dst, scalars);
}

ACL_TABLE(OPERATORS(SCALAR_ROW) SCALAR_ROW(fp64, pow, 2, fp64, 200, 0));
