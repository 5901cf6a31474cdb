/* Rotary position embedding, on rows of two halves:
 * src * cos + concat(-upper, lower) * sin. */
#pragma once

#include "core/loop.h"

#define ACL_ROTARY_NAMES SRC, COS, SIN, UPPER, LOWER, DST
enum { ACL_ROTARY_TENSORS = 6 };

/* One contiguous row of each tensor. */
typedef void (*acl_rotary_fn)(int64_t half, char *const *rows);

typedef struct {
    int64_t steps[ACL_MAX_DIMS]; /* In bytes, by window dimension. */
} acl_rotary_strides;

/* The window is the rows. */
typedef struct {
    int64_t half;
    acl_rotary_strides strides[ACL_ROTARY_TENSORS];
} acl_rotary_params;

extern const acl_named_loop acl_rotary_loop;
