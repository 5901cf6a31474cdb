/* Operators that depend only on the size of an element. */
#include "ukernels/elementwise/scalar_map.h"

typedef u8 x8;
typedef u16 x16;
typedef u32 x32;
typedef u64 x64;

#define OPERATORS(X, T)                                                                            \
    X(T, and, 2, T, 3, x &y)                                                                       \
    X(T, or, 2, T, 3, x | y)                                                                       \
    X(T, xor, 2, T, 3, x ^ y)                                                                      \
    X(T, invert, 1, T, 2, ~x)
#define DEFINE(T) OPERATORS(SCALAR_DEFINE, T) SCALAR_MAP(T##_where, 3, u8, T, T, x ? y : z)
#define ROWS(T) OPERATORS(SCALAR_ROW, T) SCALAR_ROW(T, where, 3, T, 4, 0)
#define SIZES(F) F(x8) F(x16) F(x32) F(x64)

SIZES(DEFINE)
ACL_TABLE(SIZES(ROWS));
