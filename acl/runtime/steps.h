/* What a program is made of. */
#ifndef ACL_STEPS_H
#define ACL_STEPS_H

#include "core/loop.h"
#include "sharing.h"

enum { GUARD_MOST_HOLES = 4, TEAM_MAX_DEPTH = 64 };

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
    int64_t flushes; /* Whether its loop runs with subnormals taken as zero. */
} team_kernel;

typedef struct {
    int buffer;
    int64_t offset, advance; /* It moves on by `advance` with each innermost round. */
} team_tensor;

typedef struct {
    const team_kernel *kernel;
    double expected_runs;
    int kernel_number, tensor_count;
    team_tensor tensors[ACL_MAX_TENSORS];
} team_step;

/* The steps from `first` to before `end`, at least one, run `rounds` times. If there is a
 * condition, that byte is read before each round, and a zero ends the repetition. A program lists
 * each repetition before those inside it, and `following` is the first that is not inside. */
typedef struct {
    int first, end, following, has_condition;
    int64_t rounds;
    team_tensor condition;
} team_repetition;

typedef struct {
    int repetition;
    int64_t round;
} team_round;

/* How far a run has come. `next` is the first repetition that lies ahead. */
typedef struct {
    int step, next, depth;
    team_round open[TEAM_MAX_DEPTH];
} team_position;

static inline void team_start(team_position *at) { at->step = at->next = at->depth = 0; }

/* Begins a round of the innermost open repetition, or leaves it. */
static inline void team_turn(team_position *at, const team_repetition *repetition, bool goes_on) {
    at->step = goes_on ? repetition->first : repetition->end;
    at->next = goes_on ? at->open[at->depth - 1].repetition + 1 : repetition->following;
    at->depth -= !goes_on;
}

/* Enters, repeats and leaves repetitions until a step is next, or the end. It stops short at a
 * condition and returns its repetition, which the caller must turn. */
static inline const team_repetition *team_settle(team_position *at, const team_repetition *all,
                                                 int count) {
    for (;;) {
        if (at->depth && at->step == all[at->open[at->depth - 1].repetition].end)
            at->open[at->depth - 1].round++;
        else if (at->next < count && all[at->next].first == at->step)
            at->open[at->depth++] = (team_round){at->next, 0};
        else
            return NULL;
        const team_round now = at->open[at->depth - 1];
        const team_repetition *repetition = &all[now.repetition];
        const bool has_rounds = now.round < repetition->rounds;
        if (has_rounds && repetition->has_condition) return repetition;
        team_turn(at, repetition, has_rounds);
    }
}

#endif
