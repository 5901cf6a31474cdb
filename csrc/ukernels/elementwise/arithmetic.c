/* Elementwise arithmetic and elementary functions on fp32 and fp16. */
#include "simd/interleave.h"
#include "simd/math.h"
#include "ukernels/elementwise/map.h"

V_OPERATOR(floor, x, a, b) { return v_floor(x); }
V_OPERATOR(ceil, x, a, b) { return v_ceil(x); }
V_OPERATOR(round, x, a, b) { return v_round(x); }
V_OPERATOR(trunc, x, a, b) { return v_trunc(x); }
V_OPERATOR(negative, x, a, b) { return v_negate(x); }
V_OPERATOR(abs, x, a, b) { return v_abs(x); }
V_OPERATOR(square, x, a, b) { return v_mul(x, x); }
V_OPERATOR(reciprocal, x, a, b) { return v_div(v_set(1.0f), x); }
V_OPERATOR(sqrt, x, a, b) { return v_sqrt(x); }
V_OPERATOR(rsqrt, x, a, b) { return v_div(v_set(1.0f), v_sqrt(x)); }
V_OPERATOR(exp, x, a, b) { return v_exp(x); }
V_OPERATOR(log, x, a, b) { return v_log(x); }
V_OPERATOR(sin, x, a, b) { return v_sinusoid(x, false); }
V_OPERATOR(cos, x, a, b) { return v_sinusoid(x, true); }
V_OPERATOR(asin, x, a, b) { return v_asin(x); }
V_OPERATOR(acos, x, a, b) { return v_acos(x); }
V_OPERATOR(atan, x, a, b) { return v_atan(x); }
V_OPERATOR(tanh, x, a, b) { return v_tanh(x); }
V_OPERATOR(erf, x, a, b) { return v_erf(x); }
V_OPERATOR(sign, x, a, b) {
    const vf32 zero = v_zero();
    return v_select(v_less(zero, x), v_set(1.0f),
                    v_select(v_less(x, zero), v_set(-1.0f), v_abs(x)));
}

V_OPERATOR(add, x, y, a) { return v_add(x, y); }
V_OPERATOR(sub, x, y, a) { return v_sub(x, y); }
V_OPERATOR(mul, x, y, a) { return v_mul(x, y); }
V_OPERATOR(div, x, y, a) { return v_div(x, y); }
V_OPERATOR(minimum, x, y, a) { return v_min(x, y); }
V_OPERATOR(maximum, x, y, a) { return v_max(x, y); }
V_OPERATOR(squared_difference, x, y, a) { return v_mul(v_sub(x, y), v_sub(x, y)); }
V_OPERATOR(clip, x, low, high) { return v_min(v_max(x, low), high); }

V_OPERATOR(itself, x, a, b) { return x; }
V_OPERATOR(log_size, x, a, b) { return v_log_size(x); }
V_OPERATOR(usual_exp, x, a, b) { return v_exp_usual(x); }
V_OPERATOR(usual_log, x, a, b) { return v_log_usual(x); }
V_OPERATOR(usual_sin, x, a, b) { return v_sin_usual(x); }
V_OPERATOR(usual_cos, x, a, b) { return v_cos_usual(x); }

#define OPERATORS(X)                                                                               \
    X(floor, 1, 2)                                                                                 \
    X(ceil, 1, 2)                                                                                  \
    X(round, 1, 2)                                                                                 \
    X(trunc, 1, 2)                                                                                 \
    X(negative, 1, 2)                                                                              \
    X(abs, 1, 2)                                                                                   \
    X(square, 1, 2)                                                                                \
    X(reciprocal, 1, 4)                                                                            \
    X(sqrt, 1, 6)                                                                                  \
    X(rsqrt, 1, 9)                                                                                 \
    X(exp, 1, 8, .usual = op_usual_exp, .size = op_itself, .limit = EXP_USUAL_LIMIT)               \
    X(log, 1, 10, .usual = op_usual_log, .size = op_log_size, .limit = LOG_USUAL_LIMIT)            \
    X(sin, 1, 12, .usual = op_usual_sin, .size = op_itself, .limit = TRIG_LIMIT)                   \
    X(cos, 1, 12, .usual = op_usual_cos, .size = op_itself, .limit = TRIG_LIMIT)                   \
    X(asin, 1, 14)                                                                                 \
    X(acos, 1, 14)                                                                                 \
    X(atan, 1, 14)                                                                                 \
    X(tanh, 1, 11)                                                                                 \
    X(erf, 1, 20)                                                                                  \
    X(sign, 1, 3)                                                                                  \
    X(add, 2, 3)                                                                                   \
    X(sub, 2, 3)                                                                                   \
    X(mul, 2, 3)                                                                                   \
    X(div, 2, 4)                                                                                   \
    X(minimum, 2, 3)                                                                               \
    X(maximum, 2, 3)                                                                               \
    X(squared_difference, 2, 3)                                                                    \
    X(clip, 3, 4)

OPERATORS(V_DEFINE_UKERNELS)
ACL_TABLE(OPERATORS(V_ROWS));
