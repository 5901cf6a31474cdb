/* Plans a transform and works out its factors. Being a kernel, it lets one template serve every
 * length. */
#pragma once

#include "ukernels/signal/transform.h"

/* Returns whether the radices make up the whole length. */
static bool factorize(int64_t length, series *s) {
    *s = (series){.length = length};
    int twos = __builtin_ctzll(length);
    int64_t rest = length >> twos;
    /* The last pass multiplies by no roots, which saves the most where its radix is large. */
    if (twos == 1) s->radices[s->count++] = 2, twos--;
    for (int radix = 3; rest > 1 && radix <= ACL_FFT_LARGEST_RADIX; radix += 2)
        for (; rest % radix == 0; rest /= radix) s->radices[s->count++] = radix;
    for (; twos % 3; twos -= 2) s->radices[s->count++] = 4;
    for (; twos; twos -= 3) s->radices[s->count++] = 8;
    if (!s->count) s->radices[s->count++] = 1;
    for (int i = 0; i < s->count; i++) s->left[i] = (int32_t)(length /= s->radices[i]);
    return rest == 1;
}

/* The least length of small factors in which the convolution does not wrap around. */
static int64_t padded_length(int64_t points) {
    static const int64_t leading[] = {9, 10, 12, 15, 16};
    for (int shift = 0;; shift++)
        for (int i = 0; i < 5; i++)
            if (leading[i] << shift >= 2 * points - 1) return leading[i] << shift;
}

/* Of the matrices that fit the strips, takes the one that moves the fewest vectors. */
static void choose_matrix(fft_plan *plan, int64_t side) {
    const int64_t length = plan->whole.length, lanes = vr_lanes();
    int64_t least = INT64_MAX;
    for (int64_t rows = 1; rows * rows <= length; rows++) {
        const int64_t columns = length / rows;
        if (rows * columns != length || columns > side) continue;
        series first, second;
        factorize(rows, &first), factorize(columns, &second);
        const int64_t across = acl_ceil_div(columns, lanes), down = acl_ceil_div(rows, lanes);
        const int64_t moves = across * rows * first.count + across * down * lanes +
                              down * columns * (second.count + (rows < lanes));
        if (moves <= least) least = moves, plan->first = first, plan->second = second;
    }
}

/* The roots of unity of one order. An angle in the first quadrant is the sum of a coarse one and a
 * fine one, so few sines are needed. */
typedef struct {
    int64_t order;
    int shift;
    double *fine, *coarse;
} circle;

static void quadrant_point(int64_t part, int64_t order, double *point) {
    const bool is_steep = 2 * part > order;
    const double angle = M_PI_2 * ((double)(is_steep ? order - part : part) / (double)order);
    point[is_steep] = cos(angle), point[!is_steep] = sin(angle);
}

static circle circle_of(const acl_fft_block *b, int64_t order) {
    const int shift = (64 - __builtin_clzll(order)) / 2;
    double *fine = (double *)(b->scratch + b->params->circle_offset), *coarse = fine + (2 << shift);
    for (int64_t i = 0; i < 1 << shift; i++) quadrant_point(i, order, fine + 2 * i);
    for (int64_t i = 0; i << shift < order; i++) quadrant_point(i << shift, order, coarse + 2 * i);
    return (circle){order, shift, fine, coarse};
}

/* exp(-2 pi i k / order), for k below the order. It is exact on the axes. */
ACL_INLINE void find_root(const circle *c, int64_t k, real *re, real *im) {
    const int quadrant = (4 * k >= c->order) + (2 * k >= c->order) + (4 * k >= 3 * c->order);
    const int64_t part = 4 * k - quadrant * c->order;
    const double *a = c->coarse + 2 * (part >> c->shift);
    const double *b = c->fine + 2 * (part & ((1 << c->shift) - 1));
    const double cosine = a[0] * b[0] - a[1] * b[1], sine = a[1] * b[0] + a[0] * b[1];
    const double around[] = {cosine, -sine, -cosine, sine, cosine};
    *re = (real)around[quadrant], *im = (real)around[quadrant + 1];
}

static void write_roots(const circle *c, int64_t count, real *roots) {
    const int64_t spacing = c->order / count;
    for (int64_t k = 0; k < count; k++) find_root(c, k * spacing, roots + 2 * k, roots + 2 * k + 1);
}

static void write_twist(const circle *c, int64_t rows, int64_t columns, real *twist) {
    const int64_t lanes = vr_lanes();
    for (int64_t column = 0; column < columns; column += lanes)
        for (int64_t row = 0; row < rows; row++, twist += 2 * lanes)
            for (int64_t lane = 0; lane < lanes; lane++) {
                const int64_t own = acl_min(strip_start(column, columns) + lane, columns - 1);
                find_root(c, row * own, twist + lane, twist + lanes + lane);
            }
}

/* -i exp(-2 pi i k / length). */
static void write_turns(const acl_fft_block *b, real *turns) {
    const circle c = circle_of(b, b->params->length);
    for (int64_t k = 0; k <= b->params->points / 2 + vr_lanes(); k++) {
        find_root(&c, acl_min(k, b->params->points), turns + 2 * k + 1, turns + 2 * k);
        turns[2 * k + 1] = -turns[2 * k + 1];
    }
}

/* The chirp is exp(-pi i k^2 / points), and the filter is the spectrum of its conjugate. */
static void write_convolution(const acl_fft_block *b, int64_t padded, real *chirp, real *filter) {
    const int64_t points = b->params->points;
    const circle c = circle_of(b, 2 * points);
    clear_numbers(false, chirp, 2 * points, 2 * (points + vr_lanes()));
    clear_numbers(false, filter, 0, 2 * (padded + vr_lanes()));
    for (int64_t k = 0, square = 0; k < points; square += 2 * k++ + 1) {
        if (square >= c.order) square -= c.order;
        find_root(&c, square, chirp + 2 * k, chirp + 2 * k + 1);
        real *before = filter + 2 * (k ? padded - k : 0);
        before[0] = filter[2 * k] = chirp[2 * k];
        before[1] = filter[2 * k + 1] = -chirp[2 * k + 1];
    }
    transform_line(b, filter, filter, 1, (real)(1.0 / (double)padded), (stretch){0}, (stretch){0});
}

static void fft_table(const acl_fft_block *given) {
    const acl_fft_params *p = given->params;
    acl_fft_block b = *given;
    char *table = b.dst;
    b.table = table;
    fft_plan *plan = (fft_plan *)table;
    if (!factorize(p->points, &plan->whole)) factorize(padded_length(p->points), &plan->whole);
    choose_matrix(plan, p->side);

    const int64_t length = plan->whole.length;
    const circle c = circle_of(&b, length);
    if (p->has_whole) write_roots(&c, length, (real *)(table + p->places.whole));
    write_roots(&c, plan->first.length, (real *)(table + p->places.first));
    write_roots(&c, plan->second.length, (real *)(table + p->places.second));
    write_twist(&c, plan->first.length, plan->second.length, (real *)(table + p->places.twist));
    if (p->points < p->length) write_turns(&b, (real *)(table + p->places.turns));
    if (length > p->points)
        write_convolution(&b, length, (real *)(table + p->places.chirp),
                          (real *)(table + p->places.filter));
}
