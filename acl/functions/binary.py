"""Elementwise functions of several arrays, with NumPy's broadcasting and type promotion."""

from __future__ import annotations

from functools import partial

from acl.core.dtypes import Array
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.kernels.elementwise.maps import CpuAddKernel, CpuMulKernel, CpuSubKernel
from acl.ops import elementwise


@function_with(quantized=partial(forms.binary, "add"))
def add(
    a: ArrayLike, b: ArrayLike, *, policy: str = "wrap", requantize: Requantize = None, out: Out = None
) -> Result:
    """`a + b`. Integers wrap, or with `policy="saturate"` stop at the ends of their range."""
    return elementwise.arithmetic(CpuAddKernel, a, b, policy)


@function_with(quantized=partial(forms.binary, "subtract"))
def subtract(
    a: ArrayLike, b: ArrayLike, *, policy: str = "wrap", requantize: Requantize = None, out: Out = None
) -> Result:
    """`a - b`. Integers wrap, or with `policy="saturate"` stop at the ends of their range."""
    return elementwise.arithmetic(CpuSubKernel, a, b, policy)


@function_with(quantized=partial(forms.binary, "multiply"))
def multiply(
    a: ArrayLike, b: ArrayLike, *, policy: str = "wrap", requantize: Requantize = None, out: Out = None
) -> Result:
    """`a * b`. Integers wrap, or with `policy="saturate"` stop at the ends of their range."""
    return elementwise.arithmetic(CpuMulKernel, a, b, policy)


@function
def divide(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a / b`. Integers give float64."""
    return elementwise.divide(a, b)


@function
def floor_divide(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a // b`. An integer divided by zero gives 0."""
    return elementwise.numeric("floor_div", a, b, name="floor_divide")


@function
def remainder(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a % b`, with the sign of `b`."""
    return elementwise.numeric("remainder", a, b)


@function
def pow(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a ** b`. An integer to a negative power gives the true value, truncated."""
    return elementwise.numeric("pow", a, b)


@function
def minimum(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """The smaller of each pair, or NaN if either is."""
    return elementwise.same_type("minimum", a, b)


@function
def maximum(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """The larger of each pair, or NaN if either is."""
    return elementwise.same_type("maximum", a, b)


@function
def squared_difference(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`(a - b) ** 2`."""
    return elementwise.squared_difference(a, b)


@function
def equal(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a == b`."""
    return elementwise.compare("equal", a, b)


@function
def not_equal(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a != b`."""
    return elementwise.compare("not_equal", a, b)


@function
def less(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a < b`."""
    return elementwise.compare("less", a, b)


@function
def less_equal(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a <= b`."""
    return elementwise.compare("less_equal", a, b)


@function
def greater(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a > b`."""
    return elementwise.compare("less", b, a, "greater")


@function
def greater_equal(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a >= b`."""
    return elementwise.compare("less_equal", b, a, "greater_equal")


@function
def logical_and(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether both are nonzero."""
    return elementwise.logical("and", a, b)


@function
def logical_or(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether either is nonzero."""
    return elementwise.logical("or", a, b)


@function
def logical_xor(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether exactly one is nonzero."""
    return elementwise.logical("xor", a, b)


@function
def bitwise_and(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a & b`."""
    return elementwise.bitwise("and", a, b, name="bitwise_and")


@function
def bitwise_or(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a | b`."""
    return elementwise.bitwise("or", a, b, name="bitwise_or")


@function
def bitwise_xor(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a ^ b`."""
    return elementwise.bitwise("xor", a, b, name="bitwise_xor")


@function
def bitwise_left_shift(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a << b`."""
    return elementwise.bitwise("shift_left", a, b, name="bitwise_left_shift")


@function
def bitwise_right_shift(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a >> b`."""
    return elementwise.bitwise("shift_right", a, b, name="bitwise_right_shift")


@function
def where(condition: ArrayLike, a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a` where the condition holds, and `b` elsewhere."""
    return elementwise.where(condition, a, b)


@function
def clip(
    x: ArrayLike, min: ArrayLike | None = None, max: ArrayLike | None = None, *, out: Array | None = None
) -> Result:
    """`minimum(maximum(x, min), max)`; either bound may be None."""
    return elementwise.clip(x, min, max)
