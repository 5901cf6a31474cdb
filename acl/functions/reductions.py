"""Reductions. `axis` is an axis, a tuple of them, or None for all; result types are NumPy's."""

from __future__ import annotations

from typing import Any

from acl.core import dtypes
from acl.core.dtypes import Array
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.ops.reduction import reductions
from acl.ops.reduction.reductions import Axes
from acl.plan.tensor import Tensor


@function
def sum(
    x: ArrayLike, axis: Axes = None, *, dtype: Any = None, keepdims: bool = False, out: Array | None = None
) -> Result:
    """The sum, added up as a tree and in at least fp32. Integers give 64 bits, and wrap.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.sum([[1, 2], [3, 4]], axis=0)
        array([4, 6])
    """
    return reductions.total("sum", x, axis, keepdims, dtypes.optional_argument("sum", dtype))


@function
def prod(
    x: ArrayLike, axis: Axes = None, *, dtype: Any = None, keepdims: bool = False, out: Array | None = None
) -> Result:
    """The product, multiplied as a tree and in at least fp32. Integers give 64 bits, and wrap.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.prod([[1, 2], [3, 4]], axis=1)
        array([ 2, 12])
    """
    return reductions.total("prod", x, axis, keepdims, dtypes.optional_argument("prod", dtype))


@function
def sum_of_squares(
    x: ArrayLike, axis: Axes = None, *, dtype: Any = None, keepdims: bool = False, out: Array | None = None
) -> Result:
    """The sum of the squares, which are taken in the type that `sum` adds in.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.sum_of_squares([[1, 2], [3, 4]], axis=1)
        array([ 5, 25])
    """
    return reductions.total(
        "sum_of_squares", x, axis, keepdims, dtypes.optional_argument("sum_of_squares", dtype)
    )


@function_with(quantized=forms.mean)
def mean(
    x: ArrayLike, axis: Axes = None, *, keepdims: bool = False, requantize: Requantize = None, out: Out = None
) -> Result:
    """The average; NaN for no elements. Integers give float64.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.mean([[1, 2], [3, 4]], axis=1)
        array([1.5, 3.5])
    """
    return reductions.mean(x, axis, keepdims)


@function_with(quantized=forms.moved)
def min(x: ArrayLike, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Result:
    """The smallest element, or NaN if there is one.

    Examples:
        >>> acl.min([[1, 4], [3, 2]], axis=1)
        array([1, 2])
    """
    return reductions.extreme("min", x, axis, keepdims)


@function_with(quantized=forms.moved)
def max(x: ArrayLike, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Result:
    """The largest element, or NaN if there is one.

    Examples:
        >>> acl.max([[1, 4], [3, 2]], axis=1)
        array([4, 3])
    """
    return reductions.extreme("max", x, axis, keepdims)


@function
def any(x: ArrayLike, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Result:
    """Whether any element is nonzero.

    Examples:
        >>> acl.any([[0, 0], [0, 7]], axis=1)
        array([False,  True])
    """
    return reductions.truth("any", x, axis, keepdims)


@function
def all(x: ArrayLike, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Result:
    """Whether every element is nonzero.

    Examples:
        >>> acl.all([[1, 2], [0, 7]], axis=1)
        array([ True, False])
    """
    return reductions.truth("all", x, axis, keepdims)


@function
def argmin(
    x: ArrayLike, axis: int | None = None, *, keepdims: bool = False, out: Array | None = None
) -> Result:
    """The position of the first smallest element or NaN; in the flattened array if `axis` is None.

    Examples:
        >>> acl.argmin([[1, 4], [3, 2]], axis=1)
        array([0, 1])
    """
    return reductions.position("argmin", x, axis, keepdims)


@function
def argmax(
    x: ArrayLike, axis: int | None = None, *, keepdims: bool = False, out: Array | None = None
) -> Result:
    """The position of the first largest element or NaN; in the flattened array if `axis` is None.

    Examples:
        >>> acl.argmax([[1, 4], [3, 2]], axis=1)
        array([1, 0])
    """
    return reductions.position("argmax", x, axis, keepdims)


@function
def cumulative_sum(
    x: ArrayLike,
    axis: int | None = None,
    *,
    dtype: Any = None,
    include_initial: bool = False,
    out: Array | None = None,
) -> Result:
    """Running sums along an axis, after a zero if `include_initial`. fp32 and fp16 are added in float64.

    Examples:
        >>> acl.cumulative_sum([1, 2, 3], include_initial=True)
        array([0, 1, 3, 6])
    """
    return reductions.cumulative_sum(
        x, axis, dtypes.optional_argument("cumulative_sum", dtype), include_initial=include_initial
    )


@function
def top_k(x: ArrayLike, k: int, axis: int = -1, *, largest: bool = True) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest elements along an axis and their positions, best first.

    NaN counts as the largest value. Of equal elements, the one at the lowest position comes first.

    Examples:
        >>> acl.top_k([10, 40, 20, 30], 2)
        (array([40, 30]), array([1, 3]))
    """
    return reductions.top_k(x, k, axis, largest)
