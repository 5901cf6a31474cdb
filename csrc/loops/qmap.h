/* Elementwise work on contiguous quantized tensors that each have one scale. */
#pragma once

#include "core/loop.h"

/* The zero point is in the range of the tensor's own type. */
typedef struct {
    float scale;
    int zero_point, is_signed;
    int64_t size; /* Bytes of an element; 0 for a table, which is not stepped along. */
} acl_qoperand;

/* The window is the elements. `low` and `high` bound an 8-bit result, in its own type. */
typedef struct {
    acl_qoperand a, b, dst;
    int low, high;
} acl_qmap_params;

typedef void (*acl_qmap_fn)(int64_t count, const char *a, const char *b, char *dst,
                            const acl_qmap_params *params);

extern const acl_named_loop acl_qmap_loop;
