/* A registry row, and the macros with which a source file lists its rows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "core/cpu.h"

/* The build drops such flags from CFLAGS, but ACL_CFLAGS or a wrapper could still bring them. */
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) ||             \
    defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "acl would give wrong results with -ffast-math, -Ofast or any part of them"
#endif

#define ACL_INLINE static inline __attribute__((always_inline))
#define ACL_NOINLINE static __attribute__((noinline))
#define ACL_STRING_(text) #text
#define ACL_STRING(text) ACL_STRING_(text)
/* Asserts that iterations are independent, which holds when an output is exactly an input too. */
#define ACL_VECTORIZE _Pragma("omp simd")
#define ACL_UNROLL _Pragma("GCC unroll 32")

enum { ACL_CACHE_LINE = 64 };

typedef void (*acl_function)(void);

typedef struct {
    /* The selector is <simd>_<dtype>[_<layout>]_<op>[_<variant>]. */
    const char *simd, *dtype, *layout, *op, *variant;
    uint32_t features;
    acl_function function; /* Its real type is the contract in the loop's header. */
    float cost;            /* Cycles for 8 elements with the data in L2, measured on Zen 3. */
    int tile_rows, tile_vectors;
    int depth_step;  /* The elements of depth that an integer tile sums at once, and b groups. */
    int left_size;   /* The bytes in which a tile takes an element of a. */
    bool pairs_rows; /* Whether it takes each two rows of a interleaved, a step at a time. */
    /* If not 0, the row is the plain one before it, scheduled for the core of this part number. It
     * has the same shape and gives the same bits. */
    int core;
} acl_ukernel;

/* The build defines ACL_TARGET, ACL_TARGET_FEATURES and a distinct ACL_TABLE_NAME for each object.
 */
#define ACL_ROW(dtype_, op_, function_, ...)                                                       \
    {.simd = ACL_STRING(ACL_TARGET),                                                               \
     .dtype = ACL_STRING(dtype_),                                                                  \
     .op = ACL_STRING(op_),                                                                        \
     .features = ACL_TARGET_FEATURES,                                                              \
     .function = (acl_function)function_,                                                          \
     __VA_ARGS__},
#define ACL_TABLE(...) const acl_ukernel ACL_TABLE_NAME[] = {__VA_ARGS__{.op = NULL}}

/* Every table, then NULL. A table ends with a row whose op is NULL. */
extern const acl_ukernel *const acl_tables[];
/* The features for which this build has no rows, though the sources have. */
extern const uint32_t acl_features_left_out;

ACL_INLINE int64_t acl_min(int64_t a, int64_t b) { return a < b ? a : b; }
ACL_INLINE int64_t acl_max(int64_t a, int64_t b) { return a > b ? a : b; }
ACL_INLINE int64_t acl_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
