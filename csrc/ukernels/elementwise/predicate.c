/* fp32 operators that give bool. Greater and greater-or-equal swap their operands. */
#include "ukernels/elementwise/map.h"

V_OPERATOR(equal, x, y, a) { return v_flags(v_equal(x, y)); }
V_OPERATOR(not_equal, x, y, a) { return v_flags(vm_not(v_equal(x, y))); }
V_OPERATOR(less, x, y, a) { return v_flags(v_less(x, y)); }
V_OPERATOR(less_equal, x, y, a) { return v_flags(v_less_equal(x, y)); }
V_OPERATOR(isnan, x, a, b) { return v_flags(v_is_nan(x)); }
V_OPERATOR(isinf, x, a, b) { return v_flags(v_equal(v_abs(x), v_set(INFINITY))); }

#define OPERATORS(X)                                                                               \
    X(equal, 2)                                                                                    \
    X(not_equal, 2)                                                                                \
    X(less, 2)                                                                                     \
    X(less_equal, 2)                                                                               \
    X(isnan, 1)                                                                                    \
    X(isinf, 1)
#define DEFINE(name, tensors)                                                                      \
    V_DEFINE_UKERNEL(fp32_##name, .apply = op_##name, .inputs = tensors, .output = V_FLAGS,        \
                     .cheap = true)
#define ROW(name, inputs) ACL_ROW(fp32, name, fp32_##name, .cost = 1 + inputs)

OPERATORS(DEFINE)
ACL_TABLE(OPERATORS(ROW));
