/* Random numbers from a counter. A draw takes a key of its own, and each of its elements is a
 * function of that key and its position, so threads can share them out in any way. */
#pragma once

#include "core/loop.h"

/* Elements are made a block at a time: the first half from the counters' low words, and the second
 * from their high words. */
enum { ACL_RANDOM_BLOCK = 128 };

/* A generator is a seed and a count of its draws. This counts one more, atomically, and returns its
 * key. */
typedef uint64_t (*acl_draw_fn)(uint64_t *generator, uint64_t salt);

/* Uniform numbers run from a to b, and are then held within least and most. Normal ones have the
 * mean a and the deviation b. */
typedef struct {
    double a, b, least, most;
} acl_noise_params;

/* Writes the elements from `first`, where a block begins, up to `end`. */
typedef void (*acl_noise_fn)(uint64_t key, int64_t first, int64_t end, void *dst,
                             const acl_noise_params *params);

/* The window is the rows. */
typedef struct {
    int64_t classes, samples;
} acl_choice_params;

/* Picks classes in proportion to one row of weights, whose running totals go to `totals`. Sample i
 * takes the counter `first + i`. Returns nonzero unless their sum is positive and finite. */
typedef int (*acl_choice_fn)(uint64_t key, int64_t first, const float *weights, double *totals,
                             int64_t *dst, const acl_choice_params *params);

typedef struct {
    int64_t salt_mask; /* All ones, or zero to leave the salt out. */
} acl_draw_params;

extern const acl_named_loop acl_draw_loop, acl_noise_loop, acl_choice_loop;
