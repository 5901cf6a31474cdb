/* Quantization with scales and zero points that are tensors. The loop's casts do the rest. */
#include "ukernels/elementwise/map.h"

V_OPERATOR(quantize, x, scale, zero_point) {
    x = v_div(x, scale);
    return v_add(v_round(v_select(v_equal(x, x), x, v_zero())), zero_point);
}
V_OPERATOR(dequantize, q, scale, zero_point) { return v_mul(v_sub(q, zero_point), scale); }

#define OPERATORS(X)                                                                               \
    X(quantize)                                                                                    \
    X(dequantize)
#define DEFINE(name) V_DEFINE_UKERNEL(name, .apply = op_##name, .inputs = 3)
#define ROW(name) ACL_ROW(fp32, name, name, .cost = 4)

OPERATORS(DEFINE)
ACL_TABLE(OPERATORS(ROW));
