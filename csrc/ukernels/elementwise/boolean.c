/* Operators that read bool. Any byte but 0 is true, as in NumPy: Pillow's masks hold 255. */
#include "ukernels/elementwise/scalar_map.h"

typedef u8 b8;

#define OPERATORS(X)                                                                               \
    X(b8, not, 1, u8, 3, !x)                                                                       \
    X(b8, and, 2, u8, 4, (x != 0) & (y != 0))                                                      \
    X(b8, or, 2, u8, 4, (x | y) != 0)                                                              \
    X(b8, xor, 2, u8, 4, !x != !y)                                                                 \
    X(b8, equal, 2, u8, 4, !x == !y)                                                               \
    X(b8, less, 2, u8, 4, !x & (y != 0))                                                           \
    X(b8, less_equal, 2, u8, 4, !x | (y != 0))                                                     \
    X(b8, cast_to_u8, 1, u8, 3, x != 0)                                                            \
    X(b8, cast_to_fp32, 1, fp32, 8, x != 0)                                                        \
    X(b8, cast_to_fp64, 1, fp64, 16, x != 0)                                                       \
    X(b8, cast_to_s64, 1, s64, 16, x != 0)

OPERATORS(SCALAR_DEFINE)
ACL_TABLE(OPERATORS(SCALAR_ROW));
