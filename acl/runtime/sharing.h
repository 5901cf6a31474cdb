/* How many threads a step is worth, and into which parts a plan cuts it. No result depends on
 * either. */
#ifndef ACL_SHARING_H
#define ACL_SHARING_H

#include <math.h>

#include "core/loop.h"

/* A step's window is cut into counts[0] by counts[1] parts along two of its dimensions. */
typedef struct {
    int dimensions[2], counts[2];
} team_split;

/* What a kernel says of its work. `Sharing` in splitting.py describes the fields. */
typedef struct {
    double cycles, least_cycles, most_rounds, most_parts;
    double load_b, load_a, block_rows, block_columns, least_rows, most_columns;
    int dimension, prefers_whole_y;
} team_sharing;

/* In cycles: the least work for each of two threads, and the most between two looks for signals. */
typedef struct {
    double least_work, longest_part;
    int is_mixed;
} team_machine;

/* Each thread's share is cut into up to so many parts, each of at least so many cycles. A part
 * starts with cold caches, so equal cores get few; but a little core's last part must be small. */
enum { ROUNDS = 3, ROUND_CYCLES = 600000, MIXED_ROUNDS = 12, MIXED_ROUND_CYCLES = 20000 };
/* Parts for each thread of a step that takes minutes. They are numbered with an int. */
enum { MOST_WAVES = 4096 };
/* Inside a plan's parallel region a step costs a few cache misses, not a fork and a join. */
enum { OPEN_REGION_DISCOUNT = 8 };
/* The share of its last part for which one of several equal cores keeps the others waiting. */
static const double STRAGGLE = 0.08;

typedef struct {
    const team_sharing *sharing;
    const team_machine *machine;
    const acl_window *window;
    const int64_t *steps;
} shared_step;

/* Waking and joining a team takes longer as it grows. */
static inline double team_least_work(const team_machine *machine, int threads) {
    return machine->least_work * (1 + log2(fmax(threads, 2) / 2) / 4);
}

/* How many minimum workloads the step holds. Plans and `get_mws` both rest on this. */
static inline double team_workloads(const team_sharing *sharing, double least_work) {
    const double workloads = sharing->cycles / least_work;
    return sharing->cycles < sharing->least_cycles ? fmin(workloads, 1) : workloads;
}

static inline int64_t iterations_of(shared_step step, int d) {
    return acl_ceil_div(step.window->end[d] - step.window->start[d], step.steps[d]);
}

static inline team_split split_of(int first, int second, int64_t first_count,
                                  int64_t second_count) {
    return (team_split){{first, second}, {(int)first_count, (int)second_count}};
}

static inline team_split split_plainly(shared_step step, int64_t parts) {
    const int first = step.sharing->dimension;
    const int64_t iterations = iterations_of(step, first);
    int second = first == 0;
    for (int d = 0; d < step.window->rank; d++)
        if (d != first && iterations_of(step, d) > iterations_of(step, second)) second = d;
    if (iterations >= parts) return split_of(first, 0, parts, 1);
    const int64_t further = acl_min(acl_ceil_div(parts, iterations), iterations_of(step, second));
    return split_of(second, first, further, iterations);
}

static inline team_split split_whole_y(shared_step step, int64_t threads, int64_t rounds) {
    const int64_t count = iterations_of(step, ACL_Y);
    if (count < 4 * threads && count % threads)
        return split_plainly(step, threads * acl_max(rounds, 2));
    if (count % threads == 0 && count < 4 * threads * rounds)
        while (count / threads % rounds) rounds--;
    return split_of(ACL_Y, 0, acl_min(count, threads * rounds), 1);
}

static inline double time_of_part(const team_sharing *s, double rows, double columns) {
    columns = fmin(columns, s->most_columns);
    const double b_loads = fmax(1, ceil(rows / s->block_rows));
    const double a_loads = fmax(1, ceil(columns / s->block_columns));
    return (fmax(rows, s->least_rows) + s->load_b * b_loads) * columns + s->load_a * rows * a_loads;
}

/* The grid that finishes soonest, given that every part brings in its own operands. */
static inline team_split split_product(shared_step step, int64_t threads, int64_t rounds) {
    const int64_t batch = iterations_of(step, ACL_Z), x = iterations_of(step, ACL_X);
    const int64_t y = iterations_of(step, ACL_Y), rows = step.window->end[ACL_Y];
    if (batch >= 4 * threads || (batch % threads == 0 && !step.machine->is_mixed))
        return split_of(ACL_Z, 0, acl_min(batch, threads * rounds), 1);
    team_split best = split_of(ACL_X, ACL_Y, 1, 1);
    double least = INFINITY;
    for (int64_t across = 1; across <= acl_min(threads * rounds, x); across++)
        for (int64_t parts = threads; parts <= threads * rounds; parts += threads) {
            if (across > parts || (parts % across && across != x)) continue;
            const int64_t down = acl_min(parts / across, y);
            const double average = time_of_part(step.sharing, (double)rows / down,
                                                (double)(x * step.steps[ACL_X]) / across);
            const double largest =
                time_of_part(step.sharing, acl_min(rows, acl_ceil_div(y, down) * step.steps[ACL_Y]),
                             acl_ceil_div(x, across) * step.steps[ACL_X]);
            const double time = (acl_ceil_div(across * down, threads) - 1) * average +
                                largest * (1 + (step.machine->is_mixed ? 1 : STRAGGLE));
            if (time < least) least = time, best = split_of(ACL_X, ACL_Y, across, down);
        }
    return best;
}

/* A part for each thread, or a few each, which lets fast cores take more. */
static inline team_split team_split_step(shared_step step, int team, double least_work) {
    const team_sharing *s = step.sharing;
    const bool is_mixed = step.machine->is_mixed;
    const int64_t threads = fmax(1, fmin(team, team_workloads(s, least_work)));
    /* A long step is cut as if for more threads, since signals are noticed only between parts. */
    const int64_t waves = fmin(ceil(s->cycles / threads / step.machine->longest_part), MOST_WAVES);
    const int64_t shares = threads * acl_max(1, waves);
    if (shares == 1) return split_of(0, 0, 1, 1);
    const double most = (is_mixed ? MIXED_ROUNDS : ROUNDS) * threads / shares;
    const double worthwhile = fmin(s->cycles / (is_mixed ? MIXED_ROUND_CYCLES : ROUND_CYCLES),
                                   is_mixed ? INFINITY : s->most_parts);
    const int64_t rounds = fmax(1, fmin(fmin(most, s->most_rounds), worthwhile / shares));
    if (s->load_b) return split_product(step, shares, rounds);
    return s->prefers_whole_y ? split_whole_y(step, shares, rounds)
                              : split_plainly(step, shares * rounds);
}

/* Only a region that is worth opening makes the small steps in it cheaper to share. */
static inline double team_least_work_in_plan(const team_machine *machine, int threads,
                                             double cycles, double steps) {
    const double least = team_least_work(machine, threads);
    return least / fmax(1, fmin(fmin(steps, cycles / least), OPEN_REGION_DISCOUNT));
}

#endif
