/* Rotary position embedding, on rows of two halves:
 * src * cos + concat(-upper, lower) * sin. */
#pragma once

#include "core/loop.h"

#define ACL_ROTARY_NAMES SRC, COS, SIN, UPPER, LOWER, DST
enum { ACL_ROTARY_TENSORS = 6 };

/* One contiguous row of each tensor. The second half's angles begin at `second_angle`. */
typedef void (*acl_rotary_fn)(int64_t half, int64_t second_angle, char *const *rows);

typedef struct {
    int64_t steps[ACL_MAX_DIMS]; /* In bytes, by window dimension. */
} acl_rotary_strides;

/* The window is the rows. */
typedef struct {
    int64_t half, second_angle;
    acl_rotary_strides strides[ACL_ROTARY_TENSORS];
} acl_rotary_params;

extern const acl_named_loop acl_rotary_loop;
