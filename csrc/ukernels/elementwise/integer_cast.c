/* Casts among integers of up to 32 bits. They wrap, so the target's sign makes no difference, and
 * neither does the source's if it is the wider one. */
#include "ukernels/elementwise/scalar_map.h"

typedef u8 b8;

#define CASTS(X)                                                                                   \
    X(u8, cast_to_u16, 1, u16, 4, x)                                                               \
    X(s8, cast_to_u16, 1, u16, 4, x)                                                               \
    X(b8, cast_to_u16, 1, u16, 4, x != 0)                                                          \
    X(u8, cast_to_u32, 1, u32, 8, x)                                                               \
    X(s8, cast_to_u32, 1, u32, 8, x)                                                               \
    X(b8, cast_to_u32, 1, u32, 8, x != 0)                                                          \
    X(u16, cast_to_u32, 1, u32, 4, x)                                                              \
    X(s16, cast_to_u32, 1, u32, 4, x)                                                              \
    X(u16, cast_to_u8, 1, u8, 2, x)                                                                \
    X(u16, cast_to_b8, 1, u8, 2, x != 0)                                                           \
    X(u32, cast_to_u16, 1, u16, 2, x)                                                              \
    X(u32, cast_to_u8, 1, u8, 2, x)                                                                \
    X(u32, cast_to_b8, 1, u8, 2, x != 0)

CASTS(SCALAR_DEFINE)
ACL_TABLE(CASTS(SCALAR_ROW));
