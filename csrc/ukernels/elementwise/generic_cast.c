/* Casts to and from fp64 and s64. */
#include "ukernels/elementwise/cast.h"

#include <math.h>

/* Rounds towards an odd last bit, so that a second rounding to fp16 gives the nearest value. */
ACL_INLINE float round_to_odd(double x) {
    float rounded = (float)x;
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    if (rounded != x && x == x) bits = (bits - (fabsf(rounded) > fabs(x))) | 1;
    memcpy(&rounded, &bits, sizeof bits);
    return rounded;
}

#define FP64_DEFINE(T, U) CAST_DEFINE(T, fp64, FLOAT_TO_INTEGER(double, T))
#define FP64_ROWS(T, U) CAST_ROWS(T, fp64)
#define S64_DEFINE(T, U) CAST_DEFINE(T, s64, x)
#define S64_ROWS(T, U) CAST_ROWS(T, s64)

CLAMPING_CAST_DEFINE(u8, fp64)
CLAMPING_CAST_DEFINE(s8, fp64)
CLAMPING_CAST_DEFINE(u16, fp64)
CLAMPING_CAST_DEFINE(s16, fp64)
CLAMPING_CAST_DEFINE(s32, fp64)
FP64_DEFINE(u32, u32)
WIDE_INTEGERS(FP64_DEFINE)
NARROW_INTEGERS(S64_DEFINE)
BOOL_CAST_DEFINE(fp64)
BOOL_CAST_DEFINE(s64)
SCALAR_MAP(fp64_to_odd_fp32, 1, fp64, fp64, fp32, round_to_odd(x))
ACL_TABLE(NARROW_INTEGERS(FP64_ROWS) WIDE_INTEGERS(FP64_ROWS) NARROW_INTEGERS(S64_ROWS)
              BOOL_CAST_ROW(fp64) BOOL_CAST_ROW(s64)
                  ACL_ROW(fp64, cast_to_odd_fp32, fp64_to_odd_fp32, .cost = 20));
