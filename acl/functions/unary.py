"""Elementwise functions of one array."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from acl.core import dtypes
from acl.core.dtypes import Array
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.ops import elementwise
from acl.ops.movement import memory

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


@function
def floor(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Round down."""
    return elementwise.rounding("floor", x)


@function
def ceil(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Round up."""
    return elementwise.rounding("ceil", x)


@function
def round(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Round to the nearest integer, ties to even."""
    return elementwise.rounding("round", x)


@function
def trunc(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Round towards zero."""
    return elementwise.rounding("trunc", x)


@function
def negative(x: ArrayLike, *, out: Array | None = None) -> Result:
    """`-x`."""
    return elementwise.same_type("negative", x)


@function_with(quantized=partial(forms.activation, "abs"))
def abs(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """The absolute value."""
    return elementwise.same_type("abs", x)


@function
def sign(x: ArrayLike, *, out: Array | None = None) -> Result:
    """-1, 0 or 1, and NaN for NaN."""
    return elementwise.same_type("sign", x)


@function_with(quantized=partial(forms.activation, "square"))
def square(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """`x * x`."""
    return elementwise.square(x)


@function
def reciprocal(x: ArrayLike, *, out: Array | None = None) -> Result:
    """`1 / x`, truncated for integers."""
    return elementwise.reciprocal(x)


@function_with(quantized=partial(forms.activation, "sqrt"))
def sqrt(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """The square root."""
    return elementwise.floating("sqrt", x)


@function
def rsqrt(x: ArrayLike, *, out: Array | None = None) -> Result:
    """`1 / sqrt(x)`."""
    return elementwise.floating("rsqrt", x)


@function
def exp(x: ArrayLike, *, out: Array | None = None) -> Result:
    """The exponential."""
    return elementwise.floating("exp", x)


@function
def log(x: ArrayLike, *, out: Array | None = None) -> Result:
    """The natural logarithm."""
    return elementwise.floating("log", x)


@function
def sin(x: ArrayLike, *, out: Array | None = None) -> Result:
    """The sine."""
    return elementwise.floating("sin", x)


@function
def cos(x: ArrayLike, *, out: Array | None = None) -> Result:
    """The cosine."""
    return elementwise.floating("cos", x)


@function_with(quantized=partial(forms.activation, "tanh"))
def tanh(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """The hyperbolic tangent."""
    return elementwise.floating("tanh", x)


@function
def erf(x: ArrayLike, *, out: Array | None = None) -> Result:
    """The error function."""
    return elementwise.floating("erf", x)


@function
def isnan(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether each element is NaN."""
    return elementwise.predicate("isnan", x)


@function
def isinf(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether each element is infinite."""
    return elementwise.predicate("isinf", x)


@function
def logical_not(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether each element is zero."""
    return elementwise.logical_not(x)


@function
def bitwise_invert(x: ArrayLike, *, out: Array | None = None) -> Result:
    """`~x`."""
    return elementwise.bitwise("invert", x, name="bitwise_invert")


@function_with(bf16=True)
def cast(x: ArrayLike, dtype: DTypeLike, *, out: Array | None = None) -> Result:
    """Convert to another type. Float to integer truncates and saturates, and NaN gives 0.

    `ml_dtypes.bfloat16` converts by way of float32.
    """
    target = np.dtype(dtype) if dtypes.is_bf16(np.dtype(dtype)) else dtypes.argument("cast", dtype)
    if x.dtype != target and (dtypes.is_bf16(x.dtype) or dtypes.is_bf16(target)):
        x = memory.cast(x, dtypes.FP32)
    return memory.cast(x, target)
