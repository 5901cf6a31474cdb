/* Elementary functions on the vector vocabulary. Each bound is from sweeps of fp32, with fused and
 * unfused v_fma. tools/fit_polynomials.py gives the coefficients. */
#ifndef ACL_SIMD_MATH_H
#define ACL_SIMD_MATH_H

#include "simd/simd.h"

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

/* 2 ULP. */
ACL_INLINE vf32 v_exp(vf32 x) {
    vi32 n;
    const vf32 r = v_reduce_by_ln2(v_clamp(x, v_set(EXP_UNDERFLOW), v_set(EXP_OVERFLOW)), 254, &n);
    /* 2^n does not fit one float at either end of the range, so it is applied in two halves. */
    const vi32 half = vi_shift_right(n, 1);
    const vf32 y = v_mul(V_POLYNOMIAL(r, EXP_TERMS(1), 1.0f), v_from_bits(vi_shift_left(half, 23)));
    return v_mul(y, v_from_bits(vi_shift_left(vi_sub(n, half), 23)));
}

/* The same for |x| up to this. */
#define EXP_USUAL_LIMIT 86.0f

ACL_INLINE vf32 v_exp_usual(vf32 x) {
    vi32 n;
    const vf32 r = v_reduce_by_ln2(x, 0, &n);
    return v_from_bits(vi_add(v_bits(V_POLYNOMIAL(r, EXP_TERMS(1), 1.0f)), vi_shift_left(n, 23)));
}

/* exp(x + correction) for x <= 0 and a tiny correction; pass NULL for none. 2 ULP. */
ACL_INLINE vf32 v_exp_corrected(vf32 x, const vf32 *correction) {
    vi32 n;
    vf32 r = v_reduce_by_ln2(v_at_least(x, v_set(EXP_UNDERFLOW)), 127 + 32, &n);
    if (correction) r = v_add(r, *correction);
    /* The polynomial carries 2^-32, so that a single factor reaches the subnormals. */
    return v_mul(V_POLYNOMIAL(r, EXP_TERMS(0x1p-32f), 0x1p-32f), v_from_bits(vi_shift_left(n, 23)));
}

ACL_INLINE vf32 v_exp_nonpositive(vf32 x) { return v_exp_corrected(x, NULL); }

/* exp(x) - 1 for x <= 0. 2 ULP. */
ACL_INLINE vf32 v_expm1_nonpositive(vf32 x) {
    vi32 n;
    const vf32 r = v_reduce_by_ln2(v_at_least(x, v_set(-20.0f)), 127, &n);
    const vf32 scale = v_from_bits(vi_shift_left(n, 23));
    return v_fma(scale, v_mul(r, V_POLYNOMIAL(r, EXP_TERMS(1))), v_sub(scale, v_set(1.0f)));
}

/* Writes a positive normal x as 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). Returns f.
 */
ACL_INLINE vf32 v_split_exponent(vf32 x, vf32 *n) {
    const vi32 exponent = vi_shift_right(vi_sub(v_bits(x), vi_set(0x3f3504f3)), 23);
    *n = v_from_int(exponent);
    return v_sub(v_from_bits(vi_sub(v_bits(x), vi_shift_left(exponent, 23))), v_set(1.0f));
}

/* The even and odd terms form two chains of half the length. */
ACL_INLINE vf32 v_log_of_parts(vf32 f, vf32 n) {
    const vf32 z = v_mul(f, f);
    const vf32 even =
        V_POLYNOMIAL(z, -0.0751056522f, -0.131910771f, -0.166207746f, -0.250009388f, -0.49999997f);
    const vf32 odd = V_POLYNOMIAL(z, 0.127438769f, 0.142047405f, 0.200011417f, 0.333333313f);
    return v_fma(n, v_set(0.693147182f), v_fma(z, v_fma(odd, f, even), f));
}

/* 2 ULP. */
ACL_INLINE vf32 v_log(vf32 x) {
    const vmask subnormal = v_less(x, v_set(0x1p-126f));
    vf32 n;
    const vf32 f = v_split_exponent(v_select(subnormal, v_mul(x, v_set(0x1p23f)), x), &n);
    const vf32 y = v_log_of_parts(f, v_sub(n, v_select(subnormal, v_set(23.0f), v_zero())));
    const vf32 special = v_select(v_equal(x, v_zero()), v_set(-INFINITY),
                                  v_select(v_less(x, v_zero()), v_set(NAN), x));
    return v_select(vm_and(v_less(v_zero(), x), v_less(x, v_set(INFINITY))), y, special);
}

/* The same while |n| is up to this. Whatever is not positive and normal gets a larger n. */
#define LOG_USUAL_LIMIT 125.0f

ACL_INLINE vf32 v_exponent(vf32 x) {
    vf32 n;
    v_split_exponent(x, &n);
    return n;
}

ACL_INLINE vf32 v_log_usual(vf32 x) {
    vf32 n;
    const vf32 f = v_split_exponent(x, &n);
    return v_log_of_parts(f, n);
}

/* log(1 + x) for x in [0, 1], as 2 atanh(x / (2 + x)). 3 ULP. */
ACL_INLINE vf32 v_log1p_unit(vf32 x) {
    const vf32 twice = v_div(x, v_fma(x, v_set(0.5f), v_set(1.0f)));
    const vf32 z = v_mul(v_mul(twice, twice), v_set(0.25f));
    const vf32 series = V_POLYNOMIAL(z, 0.140033767f, 0.14001514f, 0.200107187f, 0.333332092f);
    return v_fma(v_mul(twice, z), series, twice);
}

/* 3 ULP. */
ACL_INLINE vf32 v_sigmoid(vf32 x) {
    const vf32 e = v_exp_nonpositive(v_negate(v_abs(x))), one = v_set(1.0f);
    return v_div(v_select(v_less(x, v_zero()), e, one), v_add(one, e));
}

/* t / (2 - t), with t = 1 - exp(-2 |x|). 4 ULP. An error in ln 2 counts for less as t nears 1, so
 * one part of it is enough. */
ACL_INLINE vf32 v_tanh(vf32 x) {
    const vf32 a = v_at_most(v_abs(x), v_set(10.0f)), bias = v_set(ROUNDING_BIAS + 127);
    const vf32 biased = v_fma(a, v_set(-2 * LOG2_E), bias);
    const vf32 r = v_fma(v_sub(biased, bias), v_set(0.693147182f / 2), a);
    const vf32 scale = v_from_bits(vi_shift_left(v_bits(biased), 23));
    /* (1 - exp(-2 r)) / r, from the terms of exp. */
    const float c[] = {EXP_TERMS(1)};
    const vf32 slope =
        V_POLYNOMIAL(r, -64 * c[0], 32 * c[1], -16 * c[2], 8 * c[3], -4 * c[4], 2 * c[5]);
    const vf32 t = v_fma(v_mul(scale, r), slope, v_sub(v_set(1.0f), scale));
    return v_with_sign_of(v_div(t, v_sub(v_set(2.0f), t)), x);
}

/* 3 ULP. */
ACL_INLINE vf32 v_erf(vf32 x) {
    const vf32 a = v_at_most(v_abs(x), v_set(4.0f)), one = v_set(1.0f);
    const vf32 near = V_POLYNOMIAL(v_mul(a, a), -2.77236177e-05f, -0.000478937145f, 0.00482136663f,
                                   -0.0266604666f, 0.112789579f, -0.376122177f, 0.12837911f);
    const vf32 log_erfc =
        V_POLYNOMIAL(v_sub(a, one), -1.47469573e-05f, 0.000239038054f, -0.0018691218f,
                     0.00984937139f, -0.0414277203f, -0.843149543f, -2.63896298f, -1.84960556f);
    const vf32 far = v_sub(one, v_exp_nonpositive(log_erfc));
    return v_with_sign_of(v_select(v_less(a, one), v_fma(a, near, a), far), x);
}

/* The standard normal distribution function. 8 ULP, in the lower tail too. */
ACL_INLINE vf32 v_normal_cdf(vf32 x) {
    const vf32 a = v_at_most(v_abs(x), v_set(15.0f)), four = v_set(4.0f);
    const vf32 t = v_div(four, v_add(four, a));
    const vf32 ratio =
        V_POLYNOMIAL(t, 0.017176941f, -0.0661179945f, 0.0596905351f, 0.0173878632f, 0.0222106893f,
                     0.0813686773f, 0.0739022866f, 0.0950896814f, 0.0995463356f, 0.0997449905f);
    /* Rounding a^2 would cost 100 ULP in the tail; the square of its top 12 bits is exact. */
    const vf32 top = v_from_bits(vi_and(v_bits(a), vi_set(-4096))), minus_half = v_set(-0.5f);
    const vf32 exponent = v_mul(v_mul(top, minus_half), top);
    const vf32 rest = v_mul(v_sub(a, top), v_mul(v_add(a, top), minus_half));
    const vf32 sum = v_add(exponent, rest), lost = v_add(v_sub(exponent, sum), rest);
    const vf32 tail = v_mul(v_exp_corrected(sum, &lost), v_mul(t, ratio));
    return v_select(v_less(x, v_zero()), tail, v_sub(v_set(1.0f), tail));
}

/* The reduction below is accurate up to here; larger arguments go to libm, lane by lane. */
#define TRIG_LIMIT 8192.0f

ACL_NOINLINE __attribute__((unused)) vf32 v_mend_large_angles(vf32 x, vf32 y, bool cosine) {
    float angles[V_MAX_LANES], results[V_MAX_LANES];
    v_store(angles, x);
    v_store(results, y);
    for (int64_t i = 0; i < v_lanes(); i++)
        if (fabsf(angles[i]) > TRIG_LIMIT) results[i] = cosine ? cosf(angles[i]) : sinf(angles[i]);
    return v_load(results);
}

ACL_INLINE vf32 v_sinusoid_usual(vf32 x, bool cosine) {
    const vf32 a = v_abs(x), phase = v_set(cosine ? 0.5f : 0.0f), bias = v_set(ROUNDING_BIAS);
    const vf32 biased = v_add(v_fma(a, v_set(0.318309886f), phase), bias);
    const vf32 turns = v_sub(v_sub(biased, bias), phase);
    /* Pi in pieces of 11 bits, whose products with `turns` are exact without FMA. */
    vf32 r = v_fma(turns, v_set(-0x1.92p1f), a);
    r = v_fma(turns, v_set(-0x1.fb4p-11f), r);
    r = v_fma(turns, v_set(-0x1.444p-23f), r);
    r = v_fma(turns, v_set(-0x1.68cp-38f), r);
    r = v_fma(turns, v_set(-0x1.1a6264p-53f), r);
    const vf32 z = v_mul(r, r);
    const vf32 series = V_POLYNOMIAL(z, -3.89162267e-08f, 2.82899214e-06f, -0.000198530863f,
                                     0.0083333943f, -0.166666672f);
    vi32 sign = vi_shift_left(v_bits(biased), 31);
    if (!cosine) sign = vi_xor(sign, vi_and(v_bits(x), vi_set(INT32_MIN)));
    return v_from_bits(vi_xor(v_bits(v_fma(v_mul(r, z), series, r)), sign));
}

ACL_INLINE vf32 v_sin_usual(vf32 x) { return v_sinusoid_usual(x, false); }
ACL_INLINE vf32 v_cos_usual(vf32 x) { return v_sinusoid_usual(x, true); }

/* sin or cos. 4 ULP. */
ACL_INLINE vf32 v_sinusoid(vf32 x, bool cosine) {
    const vf32 y = v_sinusoid_usual(x, cosine);
    return vm_any(v_less(v_set(TRIG_LIMIT), v_abs(x))) ? v_mend_large_angles(x, y, cosine) : y;
}

#endif
