/* Quantization with scales and zero points that are tensors. The loop's casts do the rest. */
#include "simd/map.h"

V_OPERATOR(quantize, x, scale, zero_point) {
    x = v_div(x, scale);
    return v_add(v_round(v_select(v_equal(x, x), x, v_zero())), zero_point);
}
V_OPERATOR(dequantize, q, scale, zero_point) { return v_mul(v_sub(q, zero_point), scale); }

#define OPERATORS(X)                                                                               \
    X(quantize)                                                                                    \
    X(dequantize)
#define DEFINE(name)                                                                               \
    static void name(int64_t n, const void *const *src, void *dst, const acl_scalars *s) {         \
        v_map(op_##name, 3, V_FP32, false, n, src, dst, s);                                        \
    }
#define ROW(name) ACL_ROW(fp32, name, name, .cost = 4)

OPERATORS(DEFINE)
ACL_TABLE(OPERATORS(ROW));
