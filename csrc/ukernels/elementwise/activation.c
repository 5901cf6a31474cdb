/* Activation functions on fp32 and fp16. */
#include "simd/interleave.h"
#include "simd/math.h"
#include "ukernels/elementwise/map.h"

ACL_INLINE vf32 hard_gate(vf32 x) {
    return v_mul(v_clamp(v_add(x, v_set(3.0f)), v_zero(), v_set(6.0f)), v_set(1.0f / 6.0f));
}

V_OPERATOR(identity, x, a, b) { return x; }
V_OPERATOR(relu, x, a, b) { return v_at_least(x, v_zero()); }
V_OPERATOR(hardtanh, x, low, high) { return v_clamp(x, low, high); }
V_OPERATOR(affine, x, scale, shift) { return v_add(v_mul(x, scale), shift); }
V_OPERATOR(leaky_relu, x, slope, b) { return v_select(v_less(v_zero(), x), x, v_mul(x, slope)); }
V_OPERATOR(prelu, x, slope, a) { return op_leaky_relu(x, slope, a); }
V_OPERATOR(hardsigmoid, x, a, b) { return hard_gate(x); }
V_OPERATOR(hardswish, x, a, b) { return v_mul(x, hard_gate(x)); }
V_OPERATOR(scaled_tanh, x, outer, inner) { return v_mul(outer, v_tanh(v_mul(x, inner))); }

V_OPERATOR(sigmoid, x, a, b) { return v_times_sigmoid(v_set(1.0f), x, true); }
V_OPERATOR(near_sigmoid, x, a, b) { return v_sigmoid(x); }
V_OPERATOR(gelu, x, a, b) { return v_gelu(x, true); }
V_OPERATOR(near_gelu, x, a, b) { return v_gelu(x, false); }

V_OPERATOR(times_beta, x, beta, b) { return v_mul(x, beta); }
V_OPERATOR(silu, x, beta, b) { return v_times_sigmoid(x, v_mul(x, beta), true); }
V_OPERATOR(near_silu, x, beta, b) { return v_times_sigmoid(x, v_mul(x, beta), false); }

/* (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel in the lower tail. */
V_OPERATOR(gelu_gate, x, a, b) {
    return v_mul(x, v_fma(v_mul(x, x), v_set(0.0713548163f), v_set(1.59576912f)));
}
V_OPERATOR(gelu_tanh, x, a, b) { return v_times_sigmoid(x, op_gelu_gate(x, a, b), true); }
V_OPERATOR(near_gelu_tanh, x, a, b) { return v_times_sigmoid(x, op_gelu_gate(x, a, b), false); }

V_OPERATOR(elu, x, alpha, scale) {
    const vf32 below = v_mul(alpha, v_expm1_nonpositive(v_at_most(x, v_zero())));
    return v_mul(scale, v_select(v_less(x, v_zero()), below, x));
}

ACL_INLINE vf32 softplus(vf32 x, vf32 beta, vf32 threshold, bool lifts) {
    const vf32 z = v_mul(x, beta);
    const vf32 y = v_div(v_add(v_at_least(z, v_zero()), v_log1p_unit(v_decay(z, lifts))), beta);
    return v_select(v_less(threshold, z), x, v_settle_decay(y, z, lifts));
}
V_OPERATOR(softplus, x, beta, threshold) { return softplus(x, beta, threshold, true); }
V_OPERATOR(near_softplus, x, beta, threshold) { return softplus(x, beta, threshold, false); }

/* tanh(log(1 + e)) is n / (n + 2) with n = e (e + 2), and rounds to 1 beyond x = 20. */
ACL_INLINE vf32 mish(vf32 x, vf32 (*exponential)(vf32)) {
    const vf32 e = exponential(v_at_most(x, v_set(20.0f))), two = v_set(2.0f);
    const vf32 n = v_mul(e, v_add(e, two));
    return v_mul(x, v_div(n, v_add(n, two)));
}
V_OPERATOR(near_mish, x, a, b) { return mish(x, v_exp_usual); }
/* Far below zero, it and silu are both x exp(x). */
V_OPERATOR(mish, x, a, b) {
    if (!V_SUBNORMALS_ARE_SLOW) return mish(x, v_exp);
    const vf32 edge = v_set(-EXP_FAR);
    return v_select(v_less(x, edge), v_times_sigmoid(x, x, true),
                    mish(v_at_least(x, edge), v_exp_usual));
}

/* Nothing is fused, so it rounds as the separate operators do. */
V_OPERATOR(snake, x, frequency, gain) {
    const vf32 sine = v_sinusoid(v_mul(x, frequency), false);
    return v_add(x, v_mul(gain, v_mul(sine, sine)));
}

/* Lifting is spared while the `measure` of x stays within `far`. */
#define NEAR(name, measure, far)                                                                   \
    .usual = V_SUBNORMALS_ARE_SLOW ? op_near_##name : NULL, .size = op_##measure, .limit = far

#define OPERATORS(X)                                                                               \
    X(identity, 1, 2)                                                                              \
    X(relu, 1, 2)                                                                                  \
    X(hardtanh, 1, 2)                                                                              \
    X(affine, 1, 2)                                                                                \
    X(leaky_relu, 1, 2)                                                                            \
    X(prelu, 2, 3)                                                                                 \
    X(hardsigmoid, 1, 2)                                                                           \
    X(hardswish, 1, 3)                                                                             \
    X(sigmoid, 1, 11, NEAR(sigmoid, identity, EXP_FAR))                                            \
    X(silu, 1, 12, NEAR(silu, times_beta, EXP_FAR))                                                \
    X(scaled_tanh, 1, 13)                                                                          \
    X(gelu, 1, 21, NEAR(gelu, identity, GELU_FAR))                                                 \
    X(gelu_tanh, 1, 14, NEAR(gelu_tanh, gelu_gate, EXP_FAR))                                       \
    X(elu, 1, 11)                                                                                  \
    X(snake, 3, 16)                                                                                \
    X(softplus, 1, 20, NEAR(softplus, times_beta, EXP_FAR))                                        \
    X(mish, 1, 13, NEAR(mish, identity, EXP_FAR))

OPERATORS(V_DEFINE_UKERNELS)
ACL_TABLE(OPERATORS(V_ROWS));
