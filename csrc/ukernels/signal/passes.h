/* Forward transforms of a vector of independent columns, in Stockham's passes.
 *
 * A strip is such columns: for each point, a vector of real parts and then one of imaginary parts.
 */
#pragma once

#include "simd/complex.h"

enum { MOST_PASSES = 18 }; /* 3 to this power is beyond the longest transform. */

/* The passes of one length. `left` is the product of the radices after each. */
typedef struct {
    int64_t length, count;
    int32_t left[MOST_PASSES];
    uint8_t radices[MOST_PASSES];
} series;

/* What a pass does beyond its butterflies. Without a flag it reads a strip and writes one. */
typedef enum {
    FROM_PAIRS = 1, /* Reads rows of pairs. */
    SIGNED = 2,     /* Multiplies the imaginary parts of its inputs by `sign`. */
    TURNED = 4,     /* Multiplies its outputs by roots, as each pass does but the last. */
    TWISTED = 8,    /* Multiplies them by the strip `twist`. */
    SCALED = 16,    /* Multiplies them by `scale`, and their imaginary parts by `sign` too. */
    TO_PAIRS = 32,  /* Writes rows of pairs. */
} pass_form;

typedef struct {
    const real *roots; /* exp(-2 pi i k / length), as pairs. */
    const real *twist;
    int64_t row_stride;
    real sign, scale;
} pass_terms;

/* One butterfly. The form and the radix are constants wherever this is inlined. */
typedef struct {
    pass_form form;
    pass_terms terms;
    const real *in;
    real *out;
    int64_t in_step, place, out_step, root_step;
} butterfly;

ACL_INLINE void get(butterfly at, int64_t j, vreal *re, vreal *im) {
    const real *p = at.in + j * at.in_step;
    if (at.form & FROM_PAIRS)
        vr_load_pairs(p, re, im);
    else
        *re = vr_load(p), *im = vr_load(p + vr_lanes());
    if (at.form & SIGNED) *im = vr_mul(*im, vr_set(at.terms.sign));
}

ACL_INLINE void put(butterfly at, int64_t k, vreal re, vreal im) {
    const int64_t place = at.place + k * at.out_step;
    if (at.form & TURNED && k) {
        const real *root = at.terms.roots + k * at.root_step;
        vr_turn(&re, &im, vr_set(root[0]), vr_set(root[1]));
    }
    if (at.form & TWISTED) {
        const real *twist = at.terms.twist + place;
        vr_turn(&re, &im, vr_load(twist), vr_load(twist + vr_lanes()));
    }
    if (at.form & SCALED) {
        re = vr_mul(re, vr_set(at.terms.scale));
        im = vr_mul(im, vr_set(at.terms.scale * at.terms.sign));
    }
    if (at.form & TO_PAIRS) {
        vr_store_pairs(at.out + place, re, im);
    } else {
        vr_store(at.out + place, re);
        vr_store(at.out + place + vr_lanes(), im);
    }
}

/* No struct may hold a vector, so a complex one is two variables. */
#define PARTS(z) z##_re, z##_im
#define PLACES(z) &z##_re, &z##_im

/* The sum and the difference of two inputs. */
ACL_INLINE void fold(butterfly at, int64_t j, int64_t k, vreal *sum_re, vreal *sum_im,
                     vreal *gap_re, vreal *gap_im) {
    vreal PARTS(a), PARTS(b);
    get(at, j, PLACES(a)), get(at, k, PLACES(b));
    *sum_re = vr_add(a_re, b_re), *sum_im = vr_add(a_im, b_im);
    *gap_re = vr_sub(a_re, b_re), *gap_im = vr_sub(a_im, b_im);
}

/* Output j is a + b, and output k is a - b. */
ACL_INLINE void put_sums(butterfly at, int64_t j, int64_t k, vreal a_re, vreal a_im, vreal b_re,
                         vreal b_im) {
    put(at, j, vr_add(a_re, b_re), vr_add(a_im, b_im));
    put(at, k, vr_sub(a_re, b_re), vr_sub(a_im, b_im));
}

/* Output j is a - ib, and output k is a + ib. */
ACL_INLINE void put_crossed(butterfly at, int64_t j, int64_t k, vreal a_re, vreal a_im, vreal b_re,
                            vreal b_im) {
    put(at, j, vr_add(a_re, b_im), vr_sub(a_im, b_re));
    put(at, k, vr_sub(a_re, b_im), vr_add(a_im, b_re));
}

ACL_INLINE void radix_2(butterfly at) {
    vreal PARTS(a), PARTS(b);
    get(at, 0, PLACES(a)), get(at, 1, PLACES(b));
    put_sums(at, 0, 1, PARTS(a), PARTS(b));
}

ACL_INLINE void radix_3(butterfly at) {
    const vreal half = vr_set(0.5), sine = vr_set(0.86602540378443864676);
    vreal PARTS(a), PARTS(sum), PARTS(gap);
    get(at, 0, PLACES(a)), fold(at, 1, 2, PLACES(sum), PLACES(gap));
    put(at, 0, vr_add(a_re, sum_re), vr_add(a_im, sum_im));
    put_crossed(at, 1, 2, vr_fms(half, sum_re, a_re), vr_fms(half, sum_im, a_im),
                vr_mul(sine, gap_re), vr_mul(sine, gap_im));
}

ACL_INLINE void radix_4(butterfly at) {
    vreal PARTS(a), PARTS(b), PARTS(c), PARTS(d);
    fold(at, 0, 2, PLACES(a), PLACES(c)), fold(at, 1, 3, PLACES(b), PLACES(d));
    put_sums(at, 0, 2, PARTS(a), PARTS(b));
    put_crossed(at, 1, 3, PARTS(c), PARTS(d));
}

ACL_INLINE void radix_5(butterfly at) {
    const vreal cos1 = vr_set(0.30901699437494742410), sin1 = vr_set(0.95105651629515357212);
    const vreal cos2 = vr_set(-0.80901699437494742410), sin2 = vr_set(0.58778525229247312917);
    vreal PARTS(a), PARTS(s1), PARTS(d1), PARTS(s2), PARTS(d2);
    get(at, 0, PLACES(a));
    fold(at, 1, 4, PLACES(s1), PLACES(d1)), fold(at, 2, 3, PLACES(s2), PLACES(d2));
    put(at, 0, vr_add(a_re, vr_add(s1_re, s2_re)), vr_add(a_im, vr_add(s1_im, s2_im)));
    put_crossed(at, 1, 4, vr_fma(cos2, s2_re, vr_fma(cos1, s1_re, a_re)),
                vr_fma(cos2, s2_im, vr_fma(cos1, s1_im, a_im)),
                vr_fma(sin2, d2_re, vr_mul(sin1, d1_re)), vr_fma(sin2, d2_im, vr_mul(sin1, d1_im)));
    put_crossed(at, 2, 3, vr_fma(cos1, s2_re, vr_fma(cos2, s1_re, a_re)),
                vr_fma(cos1, s2_im, vr_fma(cos2, s1_im, a_im)),
                vr_fms(sin1, d2_re, vr_mul(sin2, d1_re)), vr_fms(sin1, d2_im, vr_mul(sin2, d1_im)));
}

ACL_INLINE void radix_8(butterfly at) {
    vreal PARTS(s0), PARTS(s1), PARTS(s2), PARTS(s3), PARTS(d0), PARTS(d1), PARTS(d2), PARTS(d3);
    fold(at, 0, 4, PLACES(s0), PLACES(d0)), fold(at, 2, 6, PLACES(s2), PLACES(d2));
    fold(at, 1, 5, PLACES(s1), PLACES(d1)), fold(at, 3, 7, PLACES(s3), PLACES(d3));
    put_sums(at, 0, 4, vr_add(s0_re, s2_re), vr_add(s0_im, s2_im), vr_add(s1_re, s3_re),
             vr_add(s1_im, s3_im));
    put_crossed(at, 2, 6, vr_sub(s0_re, s2_re), vr_sub(s0_im, s2_im), vr_sub(s1_re, s3_re),
                vr_sub(s1_im, s3_im));
    /* Outputs 1 and 7 are d0 + u -+ i (v + d2), and outputs 3 and 5 are d0 - u -+ i (v - d2). */
    const vreal root = vr_set(0.70710678118654752440);
    const vreal u_re = vr_sub(d1_re, d3_re), u_im = vr_sub(d1_im, d3_im);
    const vreal v_re = vr_add(d1_re, d3_re), v_im = vr_add(d1_im, d3_im);
    put_crossed(at, 1, 7, vr_fma(root, u_re, d0_re), vr_fma(root, u_im, d0_im),
                vr_fma(root, v_re, d2_re), vr_fma(root, v_im, d2_im));
    put_crossed(at, 5, 3, vr_fms(root, u_re, d0_re), vr_fms(root, u_im, d0_im),
                vr_fms(root, v_re, d2_re), vr_fms(root, v_im, d2_im));
}

/* By the definition. The radix's own roots are `spacing` apart among the length's. */
ACL_INLINE void radix_odd(butterfly at, int64_t radix, int64_t spacing) {
    for (int64_t k = 0; 2 * k < radix; k++) {
        vreal PARTS(a), b_re = vr_set(0), b_im = vr_set(0);
        get(at, 0, PLACES(a));
        for (int64_t j = 1, power = k; 2 * j < radix; j++) {
            const real *root = at.terms.roots + 2 * spacing * power;
            const vreal cosine = vr_set(root[0]), minus_sine = vr_set(root[1]);
            vreal PARTS(sum), PARTS(gap);
            fold(at, j, radix - j, PLACES(sum), PLACES(gap));
            a_re = vr_fma(cosine, sum_re, a_re), a_im = vr_fma(cosine, sum_im, a_im);
            b_re = vr_fms(minus_sine, gap_re, b_re), b_im = vr_fms(minus_sine, gap_im, b_im);
            power += power + k < radix ? k : k - radix;
        }
        if (k)
            put_crossed(at, k, radix - k, PARTS(a), PARTS(b));
        else
            put(at, 0, PARTS(a));
    }
}

/* `done` is the product of the earlier radices, and `left` that of the later ones. */
typedef struct {
    int64_t radix, done, left;
    const real *in;
    real *out;
} pass;

ACL_INLINE void each_butterfly(pass_form form, int64_t kind, pass p, pass_terms terms) {
    const int64_t point = 2 * vr_lanes(), radix = kind ? kind : p.radix;
    const int64_t done = form & (FROM_PAIRS | SIGNED) ? 1 : p.done;
    const int64_t left = form & TURNED ? p.left : 1;
    const int64_t in_unit = form & FROM_PAIRS ? terms.row_stride : point;
    const int64_t out_unit = form & TO_PAIRS ? terms.row_stride : point;
    butterfly at = {form, terms, p.in, p.out, done * left * in_unit, 0, done * out_unit, 0};
    for (int64_t group = 0; group < left; group++) {
        for (int64_t i = 0; i < done; i++, at.in += in_unit, at.place += out_unit) {
            switch (kind) {
            case 2: radix_2(at); break;
            case 3: radix_3(at); break;
            case 4: radix_4(at); break;
            case 5: radix_5(at); break;
            case 8: radix_8(at); break;
            default: radix_odd(at, radix, done * left);
            }
        }
        at.place += (radix - 1) * at.out_step, at.root_step += 2 * done;
    }
}

ACL_INLINE void any_radix(pass_form form, const pass *p, const pass_terms *terms) {
    switch (p->radix) {
    case 2: each_butterfly(form, 2, *p, *terms); break;
    case 3: each_butterfly(form, 3, *p, *terms); break;
    case 4: each_butterfly(form, 4, *p, *terms); break;
    case 5: each_butterfly(form, 5, *p, *terms); break;
    case 8: each_butterfly(form, 8, *p, *terms); break;
    default: each_butterfly(form, 0, *p, *terms);
    }
}

typedef void pass_fn(const pass *p, const pass_terms *terms);
#define DEFINE_PASS(name, form)                                                                    \
    ACL_NOINLINE void name(const pass *p, const pass_terms *terms) { any_radix(form, p, terms); }
DEFINE_PASS(pass_from_pairs, FROM_PAIRS | SIGNED | TURNED)
DEFINE_PASS(signed_pass, SIGNED | TURNED)
DEFINE_PASS(inner_pass, TURNED)
DEFINE_PASS(last_pass, 0)
DEFINE_PASS(scaled_pass, SCALED)
DEFINE_PASS(twisted_pass, TWISTED)
DEFINE_PASS(twisted_pass_from_pairs, FROM_PAIRS | SIGNED | TWISTED)
DEFINE_PASS(pass_to_pairs, SCALED | TO_PAIRS)

/* The passes write the two strips in turn, and the last writes `out` if that is given. The input
 * may be the second strip. A lone pass counts as the last. Returns where the result is. */
ACL_INLINE real *run_series(const series *s, const pass_terms *terms, pass_fn *first, pass_fn *last,
                            const real *in, real *out, real *strip, real *other_strip) {
    pass p = {.done = 1, .in = in};
    for (int64_t i = 0; i < s->count; i++, p.done *= p.radix, p.in = p.out) {
        const bool is_last = i == s->count - 1;
        p.radix = s->radices[i], p.left = s->left[i];
        p.out = is_last && out ? out : i % 2 ? other_strip : strip;
        (is_last ? last : i ? inner_pass : first)(&p, terms);
    }
    return p.out;
}
