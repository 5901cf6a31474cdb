/* Every type converts to and from three hubs (fp32, fp64 and s64), so any cast is two steps at
 * most. Only narrow integers, whose casts are common and cheap, have a row for each pair. */
#pragma once

#include "ukernels/elementwise/integer.h"

/* Truncates and saturates; NaN gives 0. The highest value may round up as a float, hence >=. */
#define FLOAT_TO_INTEGER(F, T)                                                                     \
    (x >= (F)HIGHEST(T) ? HIGHEST(T) : (T)(x > (F)LOWEST(T) ? x : x == x ? (F)LOWEST(T) : 0))

/* The same in fewer steps, for a T whose bounds both Hub and int32 hold. Given constant bounds, GCC
 * would clamp with blends, not min and max. */
#define CLAMPING_CAST_DEFINE(T, Hub)                                                               \
    SCALAR_MAP(T##_to_##Hub, 1, T, T, Hub, x)                                                      \
    static void T##_from_##Hub##_run(int64_t count, const void *const *src, void *dst,             \
                                     const acl_scalars *s) {                                       \
        static volatile const Hub bounds[] = {LOWEST(T), HIGHEST(T)};                              \
        const Hub low = bounds[0], high = bounds[1], *xs = src[0];                                 \
        (void)s;                                                                                   \
        _Pragma("GCC ivdep") for (int64_t i = 0; i < count; i++) {                                 \
            const Hub x = xs[i], raised = x > low ? x : low,                                       \
                      clamped = raised < high ? raised : high;                                     \
            ((T *)dst)[i] = (T)(int32_t)(IS_SIGNED(T) && x != x ? 0 : clamped);                    \
        }                                                                                          \
    }                                                                                              \
    SCALAR_UKERNEL(T##_from_##Hub, 1, Hub, Hub, T)

#define CAST_DEFINE(T, Hub, from_hub)                                                              \
    SCALAR_MAP(T##_to_##Hub, 1, T, T, Hub, x) SCALAR_MAP(T##_from_##Hub, 1, Hub, Hub, T, from_hub)
#define CAST_ROWS(T, Hub)                                                                          \
    ACL_ROW(T, cast_to_##Hub, T##_to_##Hub, .cost = sizeof(Hub) / 2)                               \
    ACL_ROW(T, cast_from_##Hub, T##_from_##Hub, .cost = sizeof(Hub))

/* The other direction is in ukernels/elementwise/boolean.c. */
#define BOOL_CAST_DEFINE(Hub) SCALAR_MAP(bool_from_##Hub, 1, Hub, Hub, u8, x != 0)
#define BOOL_CAST_ROW(Hub) ACL_ROW(b8, cast_from_##Hub, bool_from_##Hub, .cost = sizeof(Hub) / 2)
