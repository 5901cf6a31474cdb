/* fp32 operators that give bool. */
#include <math.h>

#include "scalar/map.h"

#define OPERATORS(X)                                                                               \
    COMPARISONS(X, fp32)                                                                           \
    X(fp32, isnan, 1, u8, 2, x != x)                                                               \
    X(fp32, isinf, 1, u8, 2, fabsf(x) == INFINITY)

OPERATORS(SCALAR_DEFINE)
ACL_TABLE(OPERATORS(SCALAR_ROW));
