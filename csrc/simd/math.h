/* Elementary functions on the vector vocabulary. Each bound is from sweeps of fp32, with fused and
 * unfused v_fma. tools/fit_polynomials.py gives the coefficients. */
#pragma once

#include "simd/exp_log.h"

/* log(1 + x) for x in [0, 1], as 2 atanh(x / (2 + x)). 3 ULP. */
ACL_INLINE vf32 v_log1p_unit(vf32 x) {
    const vf32 twice = v_div(x, v_fma(x, v_set(0.5f), v_set(1.0f)));
    /* A smaller square would change nothing, and could underflow. */
    const vf32 root = v_at_least(twice, v_set(0x1p-20f)),
               z = v_mul(v_mul(root, root), v_set(0.25f));
    const vf32 series = V_POLYNOMIAL(z, 0.140033767f, 0.14001514f, 0.200107187f, 0.333332092f);
    return v_fma(twice, v_mul(z, series), twice);
}

/* exp(-|x|). With `lifts` it is lifted where |x| is beyond EXP_FAR, or zero if it rounds to that.
 */
ACL_INLINE vf32 v_decay(vf32 x, bool lifts) {
    if (!V_SUBNORMALS_ARE_SLOW || !lifts) return v_exp_nonpositive(v_negate(v_abs(x)));
    const vmask far = v_less(v_set(EXP_FAR), v_abs(x));
    const vf32 e = v_exp_lifted(v_negate(v_abs(x)), &far);
    return v_select(v_less(x, v_set(EXP_UNDERFLOW)), v_zero(), e);
}

/* Finishes a y that is in proportion to v_decay(x) far below zero, and free of it far above. */
ACL_INLINE vf32 v_settle_decay(vf32 y, vf32 x, bool lifts) {
    const vmask far_below = v_less(x, v_set(-EXP_FAR));
    return v_lower(y, lifts ? &far_below : NULL);
}

/* factor * sigmoid(x), whose second part is within 3 ULP. */
ACL_INLINE vf32 v_times_sigmoid(vf32 factor, vf32 x, bool lifts) {
    const vf32 e = v_decay(x, lifts), one = v_set(1.0f);
    const vf32 sigmoid = v_div(v_select(v_less(x, v_zero()), e, one), v_add(one, e));
    return v_settle_decay(v_mul(factor, sigmoid), x, lifts);
}

ACL_INLINE vf32 v_sigmoid(vf32 x) { return v_times_sigmoid(v_set(1.0f), x, false); }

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

/* Beyond this, the normal distribution's tail is near the subnormals. */
#define GELU_FAR 12.5f

/* x times the standard normal distribution function, as max(x, 0) less |x| times the tail beyond
 * |x|. Minus infinity gives NaN, as in PyTorch. `lifts` pays for |x| beyond GELU_FAR. */
ACL_INLINE vf32 v_gelu(vf32 x, bool lifts) {
    const vf32 end = v_set(15.0f), a = v_abs(v_at_most(x, end));
    const vmask far = v_less(v_set(GELU_FAR), a), far_below = v_less(x, v_set(-GELU_FAR));
    const vf32 u = v_div(a, v_add(a, v_set(3.0f)));
    const vf32 ratio = V_POLYNOMIAL(v_sub(u, v_set(0.5f)), -0.066811718f, -0.114678502f,
                                    0.0687204972f, 0.221429661f, -0.16767849f, -0.37804538f,
                                    0.920077622f, -1.01866448f, 0.729083657f);
    const vf32 gaussian = v_gaussian(v_at_most(a, end), lifts ? &far : NULL);
    const vf32 y = v_fma(v_mul(u, v_negate(ratio)), gaussian, v_at_least(x, v_set(-0.0f)));
    return v_lower(y, lifts ? &far_below : NULL);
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

/* Pi / 2, and what fp32 loses of it. */
#define HALF_PI 1.57079637f
#define HALF_PI_REST -4.37113883e-08f

/* pi / 2 - x. */
ACL_INLINE vf32 v_complement(vf32 x) {
    return v_sub(v_set(HALF_PI), v_sub(x, v_set(HALF_PI_REST)));
}

/* asin(a) for a up to 1/2, and acos(a) beyond, as 2 asin(sqrt((1 - a) / 2)). */
ACL_INLINE vf32 v_nearer_arc(vf32 a, vmask is_far) {
    const vf32 z = v_select(is_far, v_fma(a, v_set(-0.5f), v_set(0.5f)), v_mul(a, a));
    const vf32 s = v_select(is_far, v_mul(v_sqrt(z), v_set(2.0f)), a);
    const vf32 series = V_POLYNOMIAL(z, 0.0385199897f, 0.0142510431f, 0.031703949f, 0.0445487574f,
                                     0.0750024095f, 0.166666657f);
    return v_fma(v_mul(s, z), series, s);
}

/* 3 ULP. */
ACL_INLINE vf32 v_asin(vf32 x) {
    const vmask is_far = v_less(v_set(0.5f), v_abs(x));
    const vf32 arc = v_nearer_arc(v_abs(x), is_far);
    return v_with_sign_of(v_select(is_far, v_complement(arc), arc), x);
}

/* 2 ULP. */
ACL_INLINE vf32 v_acos(vf32 x) {
    const vmask is_far = v_less(v_set(0.5f), v_abs(x));
    const vf32 arc = v_nearer_arc(v_abs(x), is_far);
    const vf32 supplement = v_sub(v_set(2 * HALF_PI), v_sub(arc, v_set(2 * HALF_PI_REST)));
    return v_select(is_far, v_select(v_less(x, v_zero()), supplement, arc),
                    v_complement(v_with_sign_of(arc, x)));
}

/* Beyond 1, by way of the reciprocal. 2 ULP. */
ACL_INLINE vf32 v_atan(vf32 x) {
    const vf32 a = v_abs(x), one = v_set(1.0f);
    const vmask is_far = v_less(one, a);
    const vf32 t = v_select(is_far, v_div(one, a), a), z = v_mul(t, t);
    const vf32 series =
        V_POLYNOMIAL(z, -0.00216097827f, 0.0126446774f, -0.0345393233f, 0.0614373162f, -0.08610107f,
                     0.110226996f, -0.142772973f, 0.199996844f, -0.333333313f);
    const vf32 arc = v_fma(v_mul(t, z), series, t);
    return v_with_sign_of(v_select(is_far, v_complement(arc), arc), x);
}
