/* Elementwise micro-kernels from a scalar expression, which the compiler vectorises for each
 * target. They serve the operators whose lanes change width, and the integer types. */
#ifndef ACL_SCALAR_MAP_H
#define ACL_SCALAR_MAP_H

#include "core/types.h"
#include "loops/elementwise.h"

/* Defines the micro-kernel `name`. The expression sees x, y, z and `scalars`. */
#define SCALAR_MAP(name, inputs, First, Other, Out, expression)                                    \
    static void name(int64_t count, const void *const *src, void *dst,                             \
                     __attribute__((unused)) const acl_scalars *scalars) {                         \
        const First *xs = src[0];                                                                  \
        const Other *ys = src[inputs > 1], *zs = src[inputs > 2 ? 2 : 0];                          \
        Out *out = dst;                                                                            \
        ACL_VECTORIZE                                                                              \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const First x = xs[i];                                                                 \
            __attribute__((unused)) const Other y = inputs > 1 ? ys[i] : 0,                        \
                                                z = inputs > 2 ? zs[i] : 0;                        \
            out[i] = (Out)(expression);                                                            \
        }                                                                                          \
    }

/* Both take an entry of an operator list: (type, name, tensors, output type, cost, expression). */
#define SCALAR_DEFINE(type, name, inputs, Out, cycles, expression)                                 \
    SCALAR_MAP(type##_##name, inputs, type, type, Out, expression)
#define SCALAR_ROW(type, name, inputs, Out, cycles, expression)                                    \
    ACL_ROW(type, name, type##_##name, .cost = cycles * sizeof(type) / 4.0f)

/* Greater and greater-or-equal swap their operands. */
#define COMPARISONS(X, T)                                                                          \
    X(T, equal, 2, u8, 3, x == y)                                                                  \
    X(T, not_equal, 2, u8, 3, x != y)                                                              \
    X(T, less, 2, u8, 3, x < y)                                                                    \
    X(T, less_equal, 2, u8, 3, x <= y)

#endif
