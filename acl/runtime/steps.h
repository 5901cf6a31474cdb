/* What a program is made of. */
#ifndef ACL_STEPS_H
#define ACL_STEPS_H

#include "core/loop.h"
#include "sharing.h"

enum { GUARD_MOST_HOLES = 4 };

/* See guards.h. The loop is NULL unless guards are on. */
typedef struct {
    acl_loop loop;
    const void *params;
    int64_t bytes, hole_count;
    int64_t
        holes[GUARD_MOST_HOLES]; /* The offsets of pages in the scratch that must not be touched. */
} guard_params;

/* A configured kernel. Its loop's parameters follow it in memory. */
typedef struct {
    acl_callee callee;
    acl_window window;
    int64_t steps[ACL_MAX_DIMS];
    team_sharing sharing;
    guard_params guard;
} team_kernel;

typedef struct {
    int buffer;
    int64_t offset, advance; /* It moves on by `advance` with each round. */
} team_tensor;

/* `round_length` steps in a row run `rounds` times, which each of them says. Usually both are 1. */
typedef struct {
    const team_kernel *kernel;
    int64_t rounds;
    int kernel_number, round_length, tensor_count;
    team_tensor tensors[ACL_MAX_TENSORS];
} team_step;

/* A run of a step: one of the `serial` so far. */
typedef struct {
    int step, round_start;
    int64_t round, serial;
} team_position;

static inline void team_advance(team_position *at, const team_step *steps) {
    const team_step *done = &steps[at->step++];
    at->serial++;
    if (at->step - at->round_start < done->round_length) return;
    if (++at->round < done->rounds)
        at->step = at->round_start;
    else
        at->round = 0, at->round_start = at->step;
}

#endif
