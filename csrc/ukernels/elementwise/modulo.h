/* Python's floor division and remainder on floats. */
#pragma once

#include <math.h>

#include "core/ukernel.h"

/* Gives the result of fmod(x, y) the sign of y. */
ACL_INLINE double floored_remainder(double truncated, double y) {
    if (truncated == 0) return copysign(0, y);
    return (truncated < 0) != (y < 0) ? truncated + y : truncated;
}

ACL_INLINE double floored_quotient(double x, double y) {
    if (y == 0) return x / y;
    const double rest = fmod(x, y);
    const double whole = nearbyint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
    return whole == 0 ? copysign(0, x / y) : whole;
}
