"""Functions of a quantized value are tables. Their entries are worked out in float64 and rounded to
float32, because the float kernels differ between instruction sets in their last bit."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from acl.core import arguments
from acl.core.dtypes import FP32, S32, Array
from acl.core.quantization import Quantization
from acl.kernels.elementwise.activation import ActivationLike, Formula, formula_of
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.ops.quantized import conversion
from acl.ops.quantized.tensor import Quantized
from acl.ops.reduction import reductions
from acl.plan.tensor import Tensor

# Softmax adds up exponentials as integers in this unit, so the order of summation cannot matter.
_EXPONENTIAL_UNIT = 1 << 30


def _sigmoid(x: float) -> float:
    return math.exp(min(x, 0)) / (1 + math.exp(-abs(x)))


def _softplus(x: float) -> float:
    return max(x, 0) + math.log1p(math.exp(-abs(x)))


def _hardsigmoid(x: float) -> float:
    return min(max(x + 3, 0), 6) / 6


# Of x and the formula's two scalars.
_FORMULAS: dict[str, Callable[[float, float, float], float]] = {
    "identity": lambda x, a, b: x,
    "relu": lambda x, a, b: max(x, 0),
    "hardtanh": lambda x, a, b: min(max(x, a), b),
    "leaky_relu": lambda x, a, b: x if x > 0 else a * x,
    "affine": lambda x, a, b: a * x + b,
    "abs": lambda x, a, b: abs(x),
    "square": lambda x, a, b: x * x,
    "sqrt": lambda x, a, b: math.sqrt(x) if x >= 0 else math.nan,
    "sigmoid": lambda x, a, b: _sigmoid(x),
    "silu": lambda x, a, b: x * _sigmoid(a * x),
    "tanh": lambda x, a, b: math.tanh(x),
    "scaled_tanh": lambda x, a, b: a * math.tanh(b * x),
    "hardsigmoid": lambda x, a, b: _hardsigmoid(x),
    "hardswish": lambda x, a, b: x * _hardsigmoid(x),
    "softplus": lambda x, a, b: x if a * x > b else _softplus(a * x) / a if a else math.inf,
    "mish": lambda x, a, b: x * math.tanh(_softplus(x)),
    "elu": lambda x, a, b: b * (x if x > 0 else a * math.expm1(x)),
    "gelu": lambda x, a, b: x * math.erfc(-x / math.sqrt(2)) / 2,
    "gelu_tanh": lambda x, a, b: x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
}


@functools.lru_cache(maxsize=16)
def _table(formula: Formula, source: Quantization, target: Quantization | None) -> Array:
    function = _FORMULAS[formula.op]
    exact = [function(x, formula.a, formula.b) for x in conversion.every_value(source).tolist()]
    with np.errstate(over="ignore", under="ignore"):
        rounded = np.array(exact, np.float64).astype(FP32)
    if target is None:
        return rounded
    return memory.evaluate(conversion.quantize(Tensor.constant(rounded), target).values)


def activate(x: Quantized, activation: ActivationLike, target: Quantization | None) -> Tensor | Quantized:
    formula = formula_of(activation)
    y = conversion.look_up(x.values, _table(formula, x.per_tensor(formula.op), target))
    return y if target is None else Quantized(y, target)


def softmax(x: Quantized, axis: int, target: Quantization | None) -> Tensor | Quantized:
    """`float32(e) / float32(sum(e))`, where `e = rint(2**30 * exp(scale * (q - max(q))))`."""
    scale, values = float(x.per_tensor("softmax").scale), x.values
    axis = arguments.axis_index("softmax", axis, values.ndim)
    if not values.size:
        return conversion.concluded(conversion.dequantize(x), target)
    steps = range(1 << 8 * values.dtype.itemsize)
    table = np.array([round(_EXPONENTIAL_UNIT * math.exp(-scale * step)) for step in steps], S32)
    # The difference wraps to the right bit pattern.
    below_largest = elementwise.same_type("sub", reductions.extreme("max", values, axis, True), values)
    exponentials = conversion.look_up(below_largest, table)
    totals = memory.cast(reductions.total("sum", exponentials, axis, True), FP32)
    return conversion.concluded(elementwise.apply("div", FP32, exponentials, totals), target)
