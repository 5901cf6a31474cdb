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
V_OPERATOR(sigmoid, x, a, b) { return v_sigmoid(x); }
V_OPERATOR(silu, x, beta, b) { return v_mul(x, v_sigmoid(v_mul(x, beta))); }
V_OPERATOR(scaled_tanh, x, outer, inner) { return v_mul(outer, v_tanh(v_mul(x, inner))); }
V_OPERATOR(gelu, x, a, b) { return v_gelu(x); }

/* (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel in the lower tail. */
V_OPERATOR(gelu_tanh, x, a, b) {
    const vf32 slope = v_fma(v_mul(x, x), v_set(0.0713548163f), v_set(1.59576912f));
    return v_mul(x, v_sigmoid(v_mul(x, slope)));
}

V_OPERATOR(elu, x, alpha, scale) {
    const vf32 below = v_mul(alpha, v_expm1_nonpositive(v_at_most(x, v_zero())));
    return v_mul(scale, v_select(v_less(x, v_zero()), below, x));
}

V_OPERATOR(softplus, x, beta, threshold) {
    const vf32 z = v_mul(x, beta);
    const vf32 excess = v_log1p_unit(v_exp_nonpositive(v_negate(v_abs(z))));
    return v_select(v_less(threshold, z), x, v_div(v_add(v_at_least(z, v_zero()), excess), beta));
}

/* tanh(log(1 + e)) is n / (n + 2) with n = e (e + 2), and rounds to 1 beyond x = 20. */
V_OPERATOR(mish, x, a, b) {
    const vf32 e = v_exp(v_at_most(x, v_set(20.0f))), two = v_set(2.0f);
    const vf32 n = v_mul(e, v_add(e, two));
    return v_mul(x, v_div(n, v_add(n, two)));
}

/* Nothing is fused, so it rounds as the separate operators do. */
V_OPERATOR(snake, x, frequency, gain) {
    const vf32 sine = v_sinusoid(v_mul(x, frequency), false);
    return v_add(x, v_mul(gain, v_mul(sine, sine)));
}

#define OPERATORS(X)                                                                               \
    X(identity, 1, 2)                                                                              \
    X(relu, 1, 2)                                                                                  \
    X(hardtanh, 1, 2)                                                                              \
    X(affine, 1, 2)                                                                                \
    X(leaky_relu, 1, 2)                                                                            \
    X(prelu, 2, 3)                                                                                 \
    X(hardsigmoid, 1, 2)                                                                           \
    X(hardswish, 1, 3)                                                                             \
    X(sigmoid, 1, 11)                                                                              \
    X(silu, 1, 12)                                                                                 \
    X(scaled_tanh, 1, 13)                                                                          \
    X(gelu, 1, 21)                                                                                 \
    X(gelu_tanh, 1, 14)                                                                            \
    X(elu, 1, 11)                                                                                  \
    X(snake, 3, 16)                                                                                \
    X(softplus, 1, 20)                                                                             \
    X(mish, 1, 13)

OPERATORS(V_DEFINE_UKERNELS)
ACL_TABLE(OPERATORS(V_ROWS));
