/* Which inputs each output of a resize reads along one axis, and with what weights. */
#pragma once

#include "core/loop.h"

enum { ACL_PICK_FLOOR, ACL_PICK_CEILING, ACL_TRIANGLE, ACL_CUBIC, ACL_COVER };

/* Output i lies at (i + before) * numerator / denominator + after in the input. */
typedef struct {
    double before, numerator, denominator, after;
    int is_single;  /* Every operation rounds to fp32. */
    int is_running; /* Each position but the first is the one before it plus the numerator. */
} acl_placement;

typedef struct {
    int64_t size, output;
    int shape;
    acl_placement placement;
    int64_t candidates; /* The inputs that are weighed for each output, some beyond the edges. */
    int64_t room;       /* No output has more taps. */
    double nudge;       /* Added to a position before a pick rounds it. */
    double stretch, cubic_a;
    int inside_only; /* Otherwise a tap beyond an edge adds to the edge's weight. */
} acl_axis_filter;

/* Output i reads inputs [first, first + count). */
typedef struct {
    int32_t first, count;
} acl_span;

/* Output i has its weights at i * room, with zeros after the last. `width` is the largest count. */
typedef struct {
    acl_span *spans;
    double *weights;
    int64_t output, room, width, total_count;
} acl_axis_taps;

acl_axis_taps acl_make_taps(const acl_axis_filter *filter, acl_span *spans, double *weights);

/* Adds up in blocks of eight, pairwise. The order shows in integer results, so it must stay. */
double acl_sum_of_many(const double *values, int64_t count, bool of_magnitudes);

ACL_INLINE double acl_sum_weights(const double *values, int64_t count, bool of_magnitudes) {
    if (count >= 8) return acl_sum_of_many(values, count, of_magnitudes);
    double sum = 0;
    for (int64_t t = 0; t < count; t++)
        sum += of_magnitudes ? __builtin_fabs(values[t]) : values[t];
    return sum;
}

/* int64 [room][output], float [room][output], or bool [output] for positions beyond the input. */
enum { ACL_TAP_INDICES, ACL_TAP_WEIGHTS, ACL_TAP_IS_OUTSIDE };

typedef struct {
    acl_axis_filter filter;
    int wanted;
    int64_t spans_offset, weights_offset;
} acl_taps_params;

/* Writes one axis's taps as a plain tensor. The window is a single point. */
extern const acl_named_loop acl_taps_loop;
