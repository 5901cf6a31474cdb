"""Elementwise functions of several arrays, with NumPy's broadcasting and type promotion."""

from __future__ import annotations

from functools import partial

from acl.core.dtypes import Array
from acl.core.options import OverflowPolicy
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.kernels.elementwise.maps import CpuAddKernel, CpuMulKernel, CpuSubKernel
from acl.ops import elementwise


@function_with(quantized=partial(forms.binary, "add"))
def add(
    a: ArrayLike,
    b: ArrayLike,
    *,
    policy: OverflowPolicy = "wrap",
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """`a + b`. Integers wrap, or with `policy="saturate"` stop at the ends of their range.

    Examples:
        >>> acl.add(np.uint8([1, 200]), 100, policy="saturate")
        array([101, 255], dtype=uint8)
    """
    return elementwise.arithmetic(CpuAddKernel, a, b, policy)


@function_with(quantized=partial(forms.binary, "subtract"))
def subtract(
    a: ArrayLike,
    b: ArrayLike,
    *,
    policy: OverflowPolicy = "wrap",
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """`a - b`. Integers wrap, or with `policy="saturate"` stop at the ends of their range.

    Examples:
        >>> acl.subtract(np.uint8([1, 200]), 100, policy="saturate")
        array([  0, 100], dtype=uint8)
    """
    return elementwise.arithmetic(CpuSubKernel, a, b, policy)


@function_with(quantized=partial(forms.binary, "multiply"))
def multiply(
    a: ArrayLike,
    b: ArrayLike,
    *,
    policy: OverflowPolicy = "wrap",
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """`a * b`. Integers wrap, or with `policy="saturate"` stop at the ends of their range.

    Examples:
        >>> acl.multiply([[1], [2]], [10, 20])
        array([[10, 20],
               [20, 40]])
    """
    return elementwise.arithmetic(CpuMulKernel, a, b, policy)


@function
def divide(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a / b`. Integers give float64.

    Examples:
        >>> acl.divide([1, 3], 2)
        array([0.5, 1.5])
    """
    return elementwise.divide(a, b)


@function
def floor_divide(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a // b`. An integer divided by zero gives 0.

    Error: at most 1 ULP.

    Examples:
        >>> acl.floor_divide([7, -7], 2)
        array([ 3, -4])
    """
    return elementwise.numeric("floor_div", a, b, name="floor_divide")


@function
def remainder(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a % b`, with the sign of `b`.

    Examples:
        >>> acl.remainder([7, -7], 3)
        array([1, 2])
    """
    return elementwise.numeric("remainder", a, b)


@function
def pow(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a ** b`. An integer to a negative power gives the true value, truncated.

    Error: at most 2 ULP.

    Examples:
        >>> acl.pow([2, 3], 3)
        array([ 8, 27])
    """
    return elementwise.numeric("pow", a, b)


@function
def minimum(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """The smaller of each pair, or NaN if either is.

    Examples:
        >>> acl.minimum([1.0, 5.0, np.nan], 3)
        array([ 1.,  3., nan])
    """
    return elementwise.same_type("minimum", a, b)


@function
def maximum(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """The larger of each pair, or NaN if either is.

    Examples:
        >>> acl.maximum([1.0, 5.0, np.nan], 3)
        array([ 3.,  5., nan])
    """
    return elementwise.same_type("maximum", a, b)


@function
def squared_difference(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`(a - b) ** 2`.

    Error: at most 3 ULP.

    Examples:
        >>> acl.squared_difference([1.0, 5.0], 2)
        array([1., 9.])
    """
    return elementwise.squared_difference(a, b)


@function
def equal(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a == b`.

    Examples:
        >>> acl.equal([1, 2, 3], 2)
        array([False,  True, False])
    """
    return elementwise.compare("equal", a, b)


@function
def not_equal(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a != b`.

    Examples:
        >>> acl.not_equal([1, 2, 3], 2)
        array([ True, False,  True])
    """
    return elementwise.compare("not_equal", a, b)


@function
def less(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a < b`.

    Examples:
        >>> acl.less([1, 2, 3], 2)
        array([ True, False, False])
    """
    return elementwise.compare("less", a, b)


@function
def less_equal(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a <= b`.

    Examples:
        >>> acl.less_equal([1, 2, 3], 2)
        array([ True,  True, False])
    """
    return elementwise.compare("less_equal", a, b)


@function
def greater(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a > b`.

    Examples:
        >>> acl.greater([1, 2, 3], 2)
        array([False, False,  True])
    """
    return elementwise.compare("less", b, a, "greater")


@function
def greater_equal(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a >= b`.

    Examples:
        >>> acl.greater_equal([1, 2, 3], 2)
        array([False,  True,  True])
    """
    return elementwise.compare("less_equal", b, a, "greater_equal")


@function
def logical_and(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether both are nonzero.

    Examples:
        >>> acl.logical_and([0, 1, 2], [0, 0, 5])
        array([False, False,  True])
    """
    return elementwise.logical("and", a, b)


@function
def logical_or(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether either is nonzero.

    Examples:
        >>> acl.logical_or([0, 1, 2], [0, 0, 5])
        array([False,  True,  True])
    """
    return elementwise.logical("or", a, b)


@function
def logical_xor(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """Whether exactly one is nonzero.

    Examples:
        >>> acl.logical_xor([0, 1, 2], [0, 0, 5])
        array([False,  True, False])
    """
    return elementwise.logical("xor", a, b)


@function
def bitwise_and(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a & b`.

    Examples:
        >>> acl.bitwise_and([0b1100], 0b1010)
        array([8])
    """
    return elementwise.bitwise("and", a, b, name="bitwise_and")


@function
def bitwise_or(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a | b`.

    Examples:
        >>> acl.bitwise_or([0b1100], 0b1010)
        array([14])
    """
    return elementwise.bitwise("or", a, b, name="bitwise_or")


@function
def bitwise_xor(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a ^ b`.

    Examples:
        >>> acl.bitwise_xor([0b1100], 0b1010)
        array([6])
    """
    return elementwise.bitwise("xor", a, b, name="bitwise_xor")


@function
def bitwise_left_shift(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a << b`.

    Examples:
        >>> acl.bitwise_left_shift([1, 3], 2)
        array([ 4, 12])
    """
    return elementwise.bitwise("shift_left", a, b, name="bitwise_left_shift")


@function
def bitwise_right_shift(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a >> b`.

    Examples:
        >>> acl.bitwise_right_shift([16, -16], 2)
        array([ 4, -4])
    """
    return elementwise.bitwise("shift_right", a, b, name="bitwise_right_shift")


@function
def where(condition: ArrayLike, a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Result:
    """`a` where the condition holds, and `b` elsewhere.

    Examples:
        >>> acl.where([True, False], [1, 2], 0)
        array([1, 0])
    """
    return elementwise.where(condition, a, b)


@function
def clip(
    x: ArrayLike, min: ArrayLike | None = None, max: ArrayLike | None = None, *, out: Array | None = None
) -> Result:
    """`minimum(maximum(x, min), max)`; either bound may be None.

    Examples:
        >>> acl.clip([-5, 3, 20], 0, 10)
        array([ 0,  3, 10])
    """
    return elementwise.clip(x, min, max)
