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
    """Round down.

    Examples:
        >>> acl.floor([-1.5, 0.5, 2.0])
        array([-2.,  0.,  2.])
    """
    return elementwise.rounding("floor", x)


@function
def ceil(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Round up.

    Examples:
        >>> acl.ceil([-1.5, 0.5, 2.0])
        array([-1.,  1.,  2.])
    """
    return elementwise.rounding("ceil", x)


@function
def round(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Round to the nearest integer, ties to even.

    Examples:
        >>> acl.round([0.5, 1.5, 2.5])
        array([0., 2., 2.])
    """
    return elementwise.rounding("round", x)


@function
def trunc(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Round towards zero.

    Examples:
        >>> acl.trunc([-1.5, 0.5, 2.7])
        array([-1.,  0.,  2.])
    """
    return elementwise.rounding("trunc", x)


@function
def negative(x: ArrayLike, *, out: Array | None = None) -> Result:
    """`-x`.

    Examples:
        >>> acl.negative([1, -2])
        array([-1,  2])
    """
    return elementwise.same_type("negative", x)


@function_with(quantized=partial(forms.activation, "abs"))
def abs(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """The absolute value.

    Examples:
        >>> acl.abs([-3, 4])
        array([3, 4])
    """
    return elementwise.same_type("abs", x)


@function
def sign(x: ArrayLike, *, out: Array | None = None) -> Result:
    """-1, 0 or 1, and NaN for NaN.

    Examples:
        >>> acl.sign([-2.5, 0.0, 7.0])
        array([-1.,  0.,  1.])
    """
    return elementwise.same_type("sign", x)


@function_with(quantized=partial(forms.activation, "square"))
def square(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """`x * x`.

    Examples:
        >>> acl.square([-3, 4])
        array([ 9, 16])
    """
    return elementwise.square(x)


@function
def reciprocal(x: ArrayLike, *, out: Array | None = None) -> Result:
    """`1 / x`, truncated for integers.

    Examples:
        >>> acl.reciprocal([2.0, -4.0])
        array([ 0.5 , -0.25])
    """
    return elementwise.reciprocal(x)


@function_with(quantized=partial(forms.activation, "sqrt"))
def sqrt(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """The square root.

    Examples:
        >>> acl.sqrt([4.0, 2.25])
        array([2. , 1.5])
    """
    return elementwise.floating("sqrt", x)


@function
def rsqrt(x: ArrayLike, *, out: Array | None = None) -> Result:
    """`1 / sqrt(x)`.

    Error: at most 1.5 ULP.

    Examples:
        >>> acl.rsqrt([4.0, 16.0]).round(3)
        array([0.5 , 0.25])
    """
    return elementwise.floating("rsqrt", x)


@function
def exp(x: ArrayLike, *, out: Array | None = None) -> Result:
    """The exponential.

    Error: at most 2 ULP.

    Examples:
        >>> acl.exp([0.0, 1.0]).round(3)
        array([1.   , 2.718])
    """
    return elementwise.floating("exp", x)


@function
def log(x: ArrayLike, *, out: Array | None = None) -> Result:
    """The natural logarithm.

    Error: at most 2 ULP.

    Examples:
        >>> acl.log([1.0, 10.0]).round(3)
        array([0.   , 2.303])
    """
    return elementwise.floating("log", x)


@function
def sin(x: ArrayLike, *, out: Array | None = None) -> Result:
    """The sine.

    Error: at most 4 ULP.

    Examples:
        >>> acl.sin([0.0, np.pi / 6]).round(3)
        array([0. , 0.5])
    """
    return elementwise.floating("sin", x)


@function
def cos(x: ArrayLike, *, out: Array | None = None) -> Result:
    """The cosine.

    Error: at most 4 ULP.

    Examples:
        >>> acl.cos([0.0, np.pi / 3]).round(3)
        array([1. , 0.5])
    """
    return elementwise.floating("cos", x)


@function_with(quantized=partial(forms.activation, "tanh"))
def tanh(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """The hyperbolic tangent.

    Error: at most 4 ULP.

    Examples:
        >>> acl.tanh([0.0, 1.0]).round(3)
        array([0.   , 0.762])
    """
    return elementwise.floating("tanh", x)


@function
def erf(x: ArrayLike, *, out: Array | None = None) -> Result:
    """The error function.

    Error: at most 3 ULP.

    Examples:
        >>> acl.erf([0.0, 1.0]).round(3)
        array([0.   , 0.843])
    """
    return elementwise.floating("erf", x)


@function
def isnan(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether each element is NaN.

    Examples:
        >>> acl.isnan([1.0, np.nan])
        array([False,  True])
    """
    return elementwise.predicate("isnan", x)


@function
def isinf(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether each element is infinite.

    Examples:
        >>> acl.isinf([1.0, -np.inf])
        array([False,  True])
    """
    return elementwise.predicate("isinf", x)


@function
def logical_not(x: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether each element is zero.

    Examples:
        >>> acl.logical_not([0, 3])
        array([ True, False])
    """
    return elementwise.logical_not(x)


@function
def bitwise_invert(x: ArrayLike, *, out: Array | None = None) -> Result:
    """`~x`.

    Examples:
        >>> acl.bitwise_invert(np.uint8([0, 15]))
        array([255, 240], dtype=uint8)
    """
    return elementwise.bitwise("invert", x, name="bitwise_invert")


@function_with(bf16=True)
def cast(x: ArrayLike, dtype: DTypeLike, *, out: Array | None = None) -> Result:
    """Convert to another type. Float to integer truncates and saturates, and NaN gives 0.

    `ml_dtypes.bfloat16` converts by way of float32.

    Examples:
        >>> acl.cast([-3.0, 1.9, 300.0], np.uint8)
        array([  0,   1, 255], dtype=uint8)
    """
    target = np.dtype(dtype) if dtypes.is_bf16(np.dtype(dtype)) else dtypes.argument("cast", dtype)
    if x.dtype != target and (dtypes.is_bf16(x.dtype) or dtypes.is_bf16(target)):
        x = memory.cast(x, dtypes.FP32)
    return memory.cast(x, target)
