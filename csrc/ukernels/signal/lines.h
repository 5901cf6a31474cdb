/* Lines of complex numbers in scratch, and what is done to them before and after a transform.
 *
 * A line is pairs in order, and a vector takes neighbouring ones. Lines abreast are a strip: each
 * number is a vector, with a lane for each line. These functions serve both, and may run up to a
 * vector past the count that they are given.
 */
#pragma once

#include "ukernels/signal/passes.h"

/* The real numbers that stand for one, and the points that a vector takes. */
ACL_INLINE int64_t width_of(bool abreast) { return abreast ? vr_lanes() : 1; }
ACL_INLINE int64_t step_of(bool abreast) { return abreast ? 1 : vr_lanes(); }

ACL_INLINE void load_points(bool abreast, const real *line, int64_t k, vreal *re, vreal *im) {
    const real *p = line + 2 * k * width_of(abreast);
    if (abreast)
        *re = vr_load(p), *im = vr_load(p + vr_lanes());
    else
        vr_load_pairs(p, re, im);
}

ACL_INLINE void store_points(bool abreast, real *line, int64_t k, vreal re, vreal im) {
    real *p = line + 2 * k * width_of(abreast);
    if (abreast)
        vr_store(p, re), vr_store(p + vr_lanes(), im);
    else
        vr_store_pairs(p, re, im);
}

/* These two go from point k downwards. */
ACL_INLINE void load_backwards(bool abreast, const real *line, int64_t k, vreal *re, vreal *im) {
    load_points(abreast, line, k + 1 - step_of(abreast), re, im);
    if (!abreast) *re = vr_reverse(*re), *im = vr_reverse(*im);
}

ACL_INLINE void store_backwards(bool abreast, real *line, int64_t k, vreal re, vreal im) {
    if (!abreast) re = vr_reverse(re), im = vr_reverse(im);
    store_points(abreast, line, k + 1 - step_of(abreast), re, im);
}

/* From a table of pairs, which all lines share. */
ACL_INLINE void load_factors(bool abreast, const real *table, int64_t k, vreal *re, vreal *im) {
    if (abreast)
        *re = vr_set(table[2 * k]), *im = vr_set(table[2 * k + 1]);
    else
        vr_load_pairs(table + 2 * k, re, im);
}

ACL_INLINE void clear_numbers(bool abreast, real *line, int64_t first, int64_t end) {
    const int64_t width = width_of(abreast);
    if (first < end) memset(line + first * width, 0, (end - first) * width * sizeof(real));
}

ACL_INLINE void make_real(bool abreast, real *line, int64_t k) {
    clear_numbers(abreast, line, 2 * k + 1, 2 * k + 2);
}

/* In place: a sign for the imaginary parts, any table's factors, and a scale for each part. */
ACL_INLINE void multiply_points(bool abreast, real *line, int64_t count, real sign,
                                const real *table, real re_scale, real im_scale) {
    for (int64_t k = 0; k < count; k += step_of(abreast)) {
        vreal PARTS(z), PARTS(factor);
        load_points(abreast, line, k, PLACES(z));
        z_im = vr_mul(z_im, vr_set(sign));
        if (table)
            load_factors(abreast, table, k, PLACES(factor)), vr_turn(PLACES(z), PARTS(factor));
        store_points(abreast, line, k, vr_mul(z_re, vr_set(re_scale)),
                     vr_mul(z_im, vr_set(im_scale)));
    }
}

ACL_INLINE void widen(bool abreast, const real *numbers, real *line, int64_t count) {
    for (int64_t k = 0; k < count; k += step_of(abreast))
        store_points(abreast, line, k, vr_load(numbers + k * width_of(abreast)), vr_set(0));
}

ACL_INLINE void keep_real_parts(bool abreast, const real *line, real *numbers, int64_t count) {
    for (int64_t k = 0; k < count; k += step_of(abreast)) {
        vreal PARTS(z);
        load_points(abreast, line, k, PLACES(z));
        vr_store(numbers + k * width_of(abreast), z_re);
    }
}

/* Completes a real line's spectrum from its first half. This keeps within the length. */
ACL_INLINE void mirror(bool abreast, real *line, int64_t length) {
    int64_t k = 1;
    for (; 2 * (k + step_of(abreast) - 1) < length; k += step_of(abreast)) {
        vreal PARTS(z);
        load_points(abreast, line, k, PLACES(z));
        store_backwards(abreast, line, length - k, z_re, vr_sub(vr_set(0), z_im));
    }
    for (; 2 * k < length; k++)
        line[2 * (length - k)] = line[2 * k], line[2 * (length - k) + 1] = 0 - line[2 * k + 1];
}

/* From the transform of a real line taken as `half` pairs, whose first point is repeated at its
 * end, to twice the points 0 to `half` of its spectrum. With a sign of -1, it goes back. It keeps
 * within those points if they fill two vectors. */
ACL_INLINE void untangle(bool abreast, const real *in, real *out, int64_t half, const real *turns,
                         real sign, real scale) {
    const vreal factor = vr_set(scale);
    for (int64_t k = 0; 2 * k <= half; k += step_of(abreast)) {
        vreal PARTS(a), PARTS(b), PARTS(turn);
        load_points(abreast, in, k, PLACES(a)), load_backwards(abreast, in, half - k, PLACES(b));
        load_factors(abreast, turns, k, PLACES(turn));
        const vreal even_re = vr_mul(vr_add(a_re, b_re), factor);
        const vreal even_im = vr_mul(vr_sub(a_im, b_im), factor);
        vreal odd_re = vr_sub(a_re, b_re), odd_im = vr_add(a_im, b_im);
        vr_turn(PLACES(odd), vr_mul(turn_re, factor), vr_mul(turn_im, vr_set(scale * sign)));
        store_points(abreast, out, k, vr_add(even_re, odd_re), vr_add(even_im, odd_im));
        store_backwards(abreast, out, half - k, vr_sub(even_re, odd_re), vr_sub(odd_im, even_im));
    }
}

/* Exactly `count` real numbers of each of some lines, `gap` apart, to a strip or from it. */
ACL_INLINE void transpose(bool reads, real *tensor, int64_t gap, real *strip, int64_t lines,
                          int64_t count) {
    const int64_t lanes = vr_lanes(), across = reads ? VR_STRIP_ROWS : VR_STRIP_COLUMNS;
    const int64_t along = reads ? VR_STRIP_COLUMNS : VR_STRIP_ROWS;
    const int64_t whole = lines < across ? 0 : count - count % along;
    for (int64_t i = 0; whole && i < lines; i += across) {
        const int64_t line = acl_min(i, lines - across);
        real *far = tensor + line * gap, *near = strip + line;
        for (const real *end = far + whole; far < end; far += along, near += along * lanes)
            vr_transpose_strip(reads ? far : near, reads ? gap : lanes, reads ? near : far,
                               reads ? lanes : gap);
    }
    for (int64_t line = 0; line < lines; line++)
        for (int64_t k = whole; k < count; k++) {
            real *far = tensor + line * gap + k, *near = strip + k * lanes + line;
            *(reads ? near : far) = *(reads ? far : near);
        }
}
