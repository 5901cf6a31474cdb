/* Scalar types under their selector tokens. They may sit at any address, as NumPy's can. */
#pragma once

#include "core/ukernel.h"

/* In the other order, GCC 14 and 15 crash on aarch64 when such a type is passed by value. */
#define ACL_UNALIGNED __attribute__((may_alias, aligned(1)))
typedef uint8_t u8;
typedef int8_t s8;
typedef uint16_t ACL_UNALIGNED u16;
typedef int16_t ACL_UNALIGNED s16;
typedef uint32_t ACL_UNALIGNED u32;
typedef int32_t ACL_UNALIGNED s32;
typedef uint64_t ACL_UNALIGNED u64;
typedef int64_t ACL_UNALIGNED s64;
typedef uint16_t ACL_UNALIGNED fp16; /* Storage only. */
typedef float ACL_UNALIGNED fp32;
typedef double ACL_UNALIGNED fp64;
