/* Exponentials and logarithms on the vector vocabulary. math.h says where the bounds and the
 * coefficients come from. */
#pragma once

#include "simd/subnormals.h"

/* ln 2, split so that the first part times any exponent is exact without FMA. */
#define LN2_HIGH 0.693359375f
#define LN2_LOW -2.12194440e-4f
#define LOG2_E 1.44269504f
/* Adding this rounds to an integer, and leaves that integer in the low bits. */
#define ROUNDING_BIAS 12582912.0f
/* exp rounds to 0 below the first and to infinity above the second. */
#define EXP_UNDERFLOW -104.0f
#define EXP_OVERFLOW 89.0f

ACL_INLINE vf32 v_horner(vf32 x, const float *coefficients, int count) {
    vf32 sum = v_set(coefficients[0]);
    ACL_UNROLL
    for (int i = 1; i < count; i++) sum = v_fma(sum, x, v_set(coefficients[i]));
    return sum;
}
#define V_POLYNOMIAL(x, ...)                                                                       \
    v_horner(x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

#define EXP_TERMS(scale)                                                                           \
    0.00139057881f * scale, 0.00836348813f * scale, 0.0416667685f * scale, 0.166665763f * scale,   \
        0.5f * scale, 1.0f * scale

/* Writes x as n ln 2 + r. Returns r, and leaves n + `exponent_bias` in the low bits of `n_bits`. */
ACL_INLINE vf32 v_reduce_by_ln2(vf32 x, float exponent_bias, vi32 *n_bits) {
    const vf32 bias = v_set(ROUNDING_BIAS + exponent_bias);
    const vf32 biased = v_fma(x, v_set(LOG2_E), bias), n = v_sub(biased, bias);
    *n_bits = v_bits(biased);
    return v_fma(n, v_set(-LN2_LOW), v_fma(n, v_set(-LN2_HIGH), x));
}

/* v_exp_usual is v_exp for |x| up to this. */
#define EXP_USUAL_LIMIT 86.0f
/* Below minus this, an exponential is near the subnormals. Lifted, it is still lost beside 1. */
#define EXP_FAR 80.0f

/* v_exp and v_exp_lifted, which is for x <= 0, are within 2 ULP. v_gaussian is exp(-a^2 / 2) for a
 * up to 15; it keeps what rounding a^2 loses, which would cost 100 ULP in the tail. Lanes that are
 * `far` come back lifted. */
#if defined(ACL_TARGET_IS_avx512)
/* A table of 2^(i/16) fits one register and halves the polynomial. `biased` is n + EXP_BIAS, which
 * has i in its low bits. */
#define EXP_BIAS (ROUNDING_BIAS / 16)

/* 2^n exp(r * unit), for a unit that is a power of two. vscalefps rounds n down. */
ACL_INLINE vf32 v_exp_of_parts(vf32 biased, vf32 n, vf32 r, float unit, const vmask *far) {
    static const float sixteenths[] = {1.00000000f, 1.04427373f, 1.09050775f, 1.13878858f,
                                       1.18920708f, 1.24185777f, 1.29683959f, 1.35425556f,
                                       1.41421354f, 1.47682619f, 1.54221082f, 1.61049032f,
                                       1.68179286f, 1.75625217f, 1.83400810f, 1.91520655f};
    const vf32 entry = v_lift(_mm512_permutexvar_ps(v_bits(biased), v_load(sixteenths)), far);
    const vf32 slope = V_POLYNOMIAL(r, unit * unit * unit / 6, 0.500016f * unit * unit, unit);
    return _mm512_scalef_ps(v_fma(v_mul(entry, r), slope, entry), n);
}

ACL_INLINE vf32 v_exp_by_table(vf32 x, bool is_precise, const vmask *far) {
    /* What each entry loses by rounding. Functions built on exp have no room for that. */
    static const float shortfalls[] = {
        0.00000000f,      4.62854715e-08f,  -1.19921575e-08f, 4.72978208e-08f,
        3.19341815e-08f,  3.62105723e-08f,  -3.09907229e-08f, -7.47521334e-09f,
        1.71142709e-08f,  -3.04768335e-08f, 5.23333421e-09f,  6.10759132e-09f,
        -1.47196060e-08f, -5.25879518e-09f, -6.12825968e-09f, 5.14060927e-09f};
    const vf32 biased = v_fma(x, v_set(LOG2_E), v_set(EXP_BIAS)),
               n = v_sub(biased, v_set(EXP_BIAS));
    vf32 r = v_fma(n, v_set(-LN2_LOW), v_fma(n, v_set(-LN2_HIGH), x));
    if (is_precise) r = v_add(r, _mm512_permutexvar_ps(v_bits(biased), v_load(shortfalls)));
    return v_exp_of_parts(biased, n, r, 1, far);
}

ACL_INLINE vf32 v_exp_usual(vf32 x) { return v_exp_by_table(x, false, NULL); }
ACL_INLINE vf32 v_exp(vf32 x) {
    const vmask far = v_less(x, v_set(-EXP_FAR));
    const vf32 bounded = v_clamp(x, v_set(EXP_UNDERFLOW), v_set(EXP_OVERFLOW));
    return v_lower(v_exp_by_table(bounded, false, &far), &far);
}
ACL_INLINE vf32 v_exp_lifted(vf32 x, const vmask *far) {
    return v_exp_by_table(v_at_least(x, v_set(EXP_UNDERFLOW)), true, far);
}

/* One part of ln 2 costs 5 ULP at the far end, where gelu has room for it. */
ACL_INLINE vf32 v_gaussian(vf32 a, const vmask *far) {
    const vf32 square = v_mul(a, a), lost = v_fma(a, a, v_negate(square));
    const vf32 biased = v_fma(square, v_set(-LOG2_E / 2), v_set(EXP_BIAS)),
               n = v_sub(biased, v_set(EXP_BIAS));
    return v_exp_of_parts(biased, n, v_add(v_fma(n, v_set(2 * 0.693147182f), square), lost), -0.5f,
                          far);
}
#else
ACL_INLINE vf32 v_exp(vf32 x) {
    vi32 n;
    const vf32 r = v_reduce_by_ln2(v_clamp(x, v_set(EXP_UNDERFLOW), v_set(EXP_OVERFLOW)), 254, &n);
    /* 2^n does not fit one float at either end of the range, so it is applied in two halves. */
    const vi32 half = vi_shift_right(n, 1);
    const vf32 y = v_mul(V_POLYNOMIAL(r, EXP_TERMS(1), 1.0f), v_from_bits(vi_shift_left(half, 23)));
    const vmask far = v_less(x, v_set(-EXP_FAR));
    return v_lower(v_mul(v_lift(y, &far), v_from_bits(vi_shift_left(vi_sub(n, half), 23))), &far);
}

ACL_INLINE vf32 v_exp_usual(vf32 x) {
    vi32 n;
    const vf32 r = v_reduce_by_ln2(x, 0, &n);
    return v_from_bits(vi_add(v_bits(V_POLYNOMIAL(r, EXP_TERMS(1), 1.0f)), vi_shift_left(n, 23)));
}

/* exp(x + correction) for x <= 0 and a tiny correction; pass NULL for none. */
ACL_INLINE vf32 v_exp_corrected(vf32 x, const vf32 *correction, const vmask *far) {
    vi32 n;
    vf32 r = v_reduce_by_ln2(v_at_least(x, v_set(EXP_UNDERFLOW)), 127 + 32, &n);
    if (correction) r = v_add(r, *correction);
    /* The polynomial carries 2^-32, so that a single factor reaches the subnormals. */
    return v_mul(V_POLYNOMIAL(r, EXP_TERMS(0x1p-32f), 0x1p-32f),
                 v_lift(v_from_bits(vi_shift_left(n, 23)), far));
}

ACL_INLINE vf32 v_exp_lifted(vf32 x, const vmask *far) { return v_exp_corrected(x, NULL, far); }

ACL_INLINE vf32 v_gaussian(vf32 a, const vmask *far) {
    const vf32 minus_half = v_set(-0.5f);
#if defined(__FMA__) || defined(__aarch64__)
    const vf32 factor = v_mul(a, minus_half), exponent = v_mul(factor, a);
    const vf32 lost = v_fma(factor, a, v_negate(exponent));
#else
    /* The square of the top 12 bits is exact. */
    const vf32 top = v_from_bits(vi_and(v_bits(a), vi_set(-4096)));
    const vf32 exact = v_mul(v_mul(top, minus_half), top);
    const vf32 rest = v_mul(v_sub(a, top), v_mul(v_add(a, top), minus_half));
    const vf32 exponent = v_add(exact, rest), lost = v_add(v_sub(exact, exponent), rest);
#endif
    return v_exp_corrected(exponent, &lost, far);
}
#endif

ACL_INLINE vf32 v_exp_nonpositive(vf32 x) { return v_exp_lifted(x, NULL); }

/* exp(x) - 1 for x <= 0. 2 ULP. */
ACL_INLINE vf32 v_expm1_nonpositive(vf32 x) {
    vi32 n;
    const vf32 r = v_reduce_by_ln2(v_at_least(x, v_set(-20.0f)), 127, &n);
    const vf32 scale = v_from_bits(vi_shift_left(n, 23));
    return v_fma(scale, v_mul(r, V_POLYNOMIAL(r, EXP_TERMS(1))), v_sub(scale, v_set(1.0f)));
}

/* v_log is within 2 ULP. v_log_usual is the same while |v_log_size(x)| is up to this. */
#define LOG_USUAL_LIMIT 125.0f

#if defined(ACL_TARGET_IS_avx512)
/* x is 2^n m, with m in [3/4, 3/2). The tables are for the nearest sixteenth to m, modulo 16.
 * vgetmantps and vgetexpps carry subnormals, zeros, infinities and negatives by themselves. */
ACL_INLINE vf32 v_log(vf32 x) {
    static const float reciprocals[] = {1.00000000f,  0.941176474f, 0.888888896f, 0.842105269f,
                                        0.800000012f, 0.761908472f, 0.727272749f, 0.695655942f,
                                        0.666666687f, 0.639996171f, 0.615388393f, 0.592592597f,
                                        1.33333337f,  1.23076916f,  1.14284956f,  1.06666672f};
    static const float logarithms[] = {0.00000000f,   0.0606246181f, 0.117783025f,  0.171850249f,
                                       0.223143533f,  0.271928847f,  0.318453699f,  0.362900078f,
                                       0.405465066f,  0.446293086f,  0.485501677f,  0.523248136f,
                                       -0.287682116f, -0.207639307f, -0.133524761f, -0.0645385757f};
    const vf32 m = _mm512_getmant_ps(x, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan);
    const vf32 n = v_sub(_mm512_getexp_ps(x), _mm512_getexp_ps(m));
    const vi32 nearest = v_bits(v_add(m, v_set(ROUNDING_BIAS / 16)));
    const vf32 r = v_fma(m, _mm512_permutexvar_ps(nearest, v_load(reciprocals)), v_set(-1.0f));
    const vf32 base =
        v_fma(n, v_set(0.693147182f), _mm512_permutexvar_ps(nearest, v_load(logarithms)));
    return v_add(base, v_fma(v_mul(r, r), V_POLYNOMIAL(r, 0.2f, -0.25015f, 1.0f / 3, -0.5f), r));
}

ACL_INLINE vf32 v_log_size(vf32 x) { return (void)x, v_zero(); }
ACL_INLINE vf32 v_log_usual(vf32 x) { return v_log(x); }
#else
/* The even and odd terms form two chains of half the length. */
ACL_INLINE vf32 v_log_of_parts(vf32 m, vf32 n) {
    const vf32 f = v_sub(m, v_set(1.0f)), z = v_mul(f, f);
    const vf32 even =
        V_POLYNOMIAL(z, -0.0751056522f, -0.131910771f, -0.166207746f, -0.250009388f, -0.49999997f);
    const vf32 odd = V_POLYNOMIAL(z, 0.127438769f, 0.142047405f, 0.200011417f, 0.333333313f);
    return v_fma(n, v_set(0.693147182f), v_fma(z, v_fma(odd, f, even), f));
}

/* Writes a positive normal x as 2^n m, with m between sqrt(1/2) and sqrt(2). Returns m. */
ACL_INLINE vf32 v_split_exponent(vf32 x, vf32 *n) {
    const vi32 exponent = vi_shift_right(vi_sub(v_bits(x), vi_set(0x3f3504f3)), 23);
    *n = v_from_int(exponent);
    return v_from_bits(vi_sub(v_bits(x), vi_shift_left(exponent, 23)));
}

ACL_INLINE vf32 v_log(vf32 x) {
    const vmask subnormal = v_less(x, v_set(0x1p-126f));
    vf32 n;
    const vf32 m = v_split_exponent(v_select(subnormal, v_mul(x, v_set(0x1p23f)), x), &n);
    const vf32 y = v_log_of_parts(m, v_sub(n, v_select(subnormal, v_set(23.0f), v_zero())));
    const vf32 special = v_select(v_equal(x, v_zero()), v_set(-INFINITY),
                                  v_select(v_less(x, v_zero()), v_set(NAN), x));
    return v_select(vm_and(v_less(v_zero(), x), v_less(x, v_set(INFINITY))), y, special);
}

/* The exponent. Whatever is not positive and normal gets one beyond the limit. */
ACL_INLINE vf32 v_log_size(vf32 x) {
    vf32 n;
    v_split_exponent(x, &n);
    return n;
}

ACL_INLINE vf32 v_log_usual(vf32 x) {
    vf32 n;
    const vf32 m = v_split_exponent(x, &n);
    return v_log_of_parts(m, n);
}
#endif
