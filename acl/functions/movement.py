"""Functions that move elements without changing them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from acl.core import dtypes
from acl.core.dtypes import Array
from acl.core.options import BlockOrder, Layout, PadMode, ScatterReduction
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.ops.movement import arrangement, indexing
from acl.plan.tensor import Tensor


@function_with(quantized=forms.moved)
def reshape(x: ArrayLike, shape: int | Sequence[int], *, out: Array | None = None) -> Result:
    """A copy with another shape, in which one size may be -1.

    Examples:
        >>> acl.reshape([1, 2, 3, 4], (-1, 2))
        array([[1, 2],
               [3, 4]])
    """
    return arrangement.reshape(x, shape)


@function_with(quantized=forms.moved)
def permute_dims(x: ArrayLike, axes: Sequence[int] | None = None, *, out: Array | None = None) -> Result:
    """A contiguous copy with the axes in another order; reversed by default.

    Examples:
        >>> acl.permute_dims(np.zeros((4, 6, 3)), (2, 0, 1)).shape
        (3, 4, 6)
    """
    return arrangement.permute_dims(x, axes)


@function_with(quantized=forms.pad)
def pad(
    x: ArrayLike,
    pad_width: Any,
    mode: PadMode = "constant",
    *,
    constant_values: Any = 0,
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """As `np.pad`, with mode "constant", "edge", "reflect", "symmetric" or "wrap".

    `constant_values` may also be a colour: a number for each of three or more channels in the last axis.

    Examples:
        >>> acl.pad([1, 2, 3], 2, "reflect")
        array([3, 2, 1, 2, 3, 2, 1])
    """
    return arrangement.pad(x, pad_width, mode, constant_values)


@function_with(quantized=forms.concat)
def concat(
    arrays: Sequence[ArrayLike], axis: int | None = 0, *, requantize: Requantize = None, out: Out = None
) -> Result:
    """Joins arrays along an axis, in their common type. `axis=None` flattens them first.

    Examples:
        >>> acl.concat([[1, 2], [3]])
        array([1, 2, 3])
    """
    return arrangement.concat(arrays, axis)


@function
def stack(arrays: Sequence[ArrayLike], axis: int = 0, *, out: Array | None = None) -> Result:
    """Joins arrays of one shape along a new axis.

    Examples:
        >>> acl.stack([[1, 2], [3, 4]], axis=1)
        array([[1, 3],
               [2, 4]])
    """
    return arrangement.stack(arrays, axis)


@function
def split(x: ArrayLike, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """As `np.split`, but copies: a number of equal parts, or the parts between the given positions.

    Examples:
        >>> acl.split([1, 2, 3, 4], [1])
        [array([1]), array([2, 3, 4])]
    """
    return arrangement.split(x, indices_or_sections, axis)


@function_with(quantized=forms.moved)
def strided_slice(
    x: ArrayLike,
    start: Any,
    stop: Any,
    step: Any = None,
    *,
    axes: int | Sequence[int] | None = None,
    out: Array | None = None,
) -> Result:
    """A copy of `x[start[0]:stop[0]:step[0], ...]`, on `axes` or the leading ones. Any bound may be None.

    Examples:
        >>> acl.strided_slice([0, 1, 2, 3, 4, 5], [1], [None], [2])
        array([1, 3, 5])
    """
    return arrangement.strided_slice(x, start, stop, step, axes)


@function_with(quantized=forms.moved)
def flip(x: ArrayLike, axis: int | Sequence[int] | None = None, *, out: Array | None = None) -> Result:
    """A copy with the given axes reversed; all by default.

    Examples:
        >>> acl.flip([1, 2, 3])
        array([3, 2, 1])
    """
    return arrangement.flip(x, axis)


@function_with(quantized=forms.moved)
def tile(x: ArrayLike, repetitions: int | Sequence[int], *, out: Array | None = None) -> Result:
    """Repeats the whole array along each axis, as `np.tile` does.

    Examples:
        >>> acl.tile([1, 2], 3)
        array([1, 2, 1, 2, 1, 2])
    """
    return arrangement.tile(x, repetitions)


@function
def take(x: ArrayLike, indices: ArrayLike, axis: int | None = None, *, out: Array | None = None) -> Result:
    """As `np.take`. A negative index counts from the end; one out of range raises, and writes nothing.

    Examples:
        >>> acl.take([10, 20, 30], [-1, 0])
        array([30, 10])
    """
    return indexing.take(x, indices, axis)


@function
def take_along_axis(x: ArrayLike, indices: ArrayLike, axis: int = -1, *, out: Array | None = None) -> Result:
    """Gathers one element for each index, as `np.take_along_axis` does. The other axes broadcast.

    Examples:
        >>> acl.take_along_axis([[10, 20], [30, 40]], [[1], [0]])
        array([[20],
               [30]])
    """
    return indexing.take_along_axis(x, indices, axis)


@function
def scatter(
    x: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    axis: int = -1,
    *,
    reduction: ScatterReduction | None = None,
    out: Array | None = None,
) -> Result:
    """A copy of `x` with `updates` where `take_along_axis` would read, as `np.put_along_axis` leaves it.

    Of several updates to one place the last wins, unless `reduction` combines them with what is there:
    "add", "multiply", "min" or "max".

    Examples:
        >>> acl.scatter([0, 0, 0], [2, 0, 2], [1, 5, 1], reduction="add")
        array([5, 0, 2])
    """
    return indexing.scatter(x, indices, updates, axis, reduction)


@function
def full(
    shape: int | Sequence[int], fill_value: ArrayLike, dtype: Any = None, *, out: Array | None = None
) -> Result:
    """An array filled with a value, by default of the type that NumPy gives that value.

    Examples:
        >>> acl.full(3, 7, np.uint8)
        array([7, 7, 7], dtype=uint8)
    """
    return arrangement.full(shape, fill_value, dtypes.optional_argument("full", dtype))


@function
def arange(
    start: float, stop: float | None = None, step: float = 1, dtype: Any = None, *, out: Array | None = None
) -> Result:
    """`start, start + step, ...` short of `stop`. Floats are worked out in float64, and rounded once.

    Examples:
        >>> acl.arange(0, 1, 0.25)
        array([0.  , 0.25, 0.5 , 0.75])
    """
    return arrangement.arange(start, stop, step, dtypes.optional_argument("arange", dtype))


@function
def tril(x: ArrayLike, k: int = 0, *, out: Array | None = None) -> Result:
    """Each matrix with zeros above its diagonal `k`.

    Examples:
        >>> acl.tril([[1, 2], [3, 4]])
        array([[1, 0],
               [3, 4]])
    """
    return arrangement.triangle(x, k, upper=False)


@function
def triu(x: ArrayLike, k: int = 0, *, out: Array | None = None) -> Result:
    """Each matrix with zeros below its diagonal `k`.

    Examples:
        >>> acl.triu([[1, 2], [3, 4]])
        array([[1, 2],
               [0, 4]])
    """
    return arrangement.triangle(x, k, upper=True)


@function_with(quantized=forms.moved)
def depth_to_space(
    x: ArrayLike,
    block_size: int,
    *,
    mode: BlockOrder = "DCR",
    layout: Layout = "NHWC",
    out: Array | None = None,
) -> Result:
    """Spreads channels over square blocks of pixels.

    The channels count (row, column, channel) in mode "DCR", as in TensorFlow, and (channel, row, column)
    in mode "CRD", as in PyTorch's `pixel_shuffle`.

    Examples:
        >>> acl.depth_to_space(np.zeros((5, 7, 12)), 2).shape
        (10, 14, 3)
    """
    return arrangement.depth_to_space(x, block_size, mode, layout)


@function_with(quantized=forms.moved)
def space_to_depth(
    x: ArrayLike,
    block_size: int,
    *,
    mode: BlockOrder = "DCR",
    layout: Layout = "NHWC",
    out: Array | None = None,
) -> Result:
    """Gathers square blocks of pixels into channels: the inverse of `depth_to_space`.

    Examples:
        >>> acl.space_to_depth(np.zeros((10, 14, 3)), 2).shape
        (5, 7, 12)
    """
    return arrangement.space_to_depth(x, block_size, mode, layout)


@function_with(quantized=forms.moved)
def channel_shuffle(
    x: ArrayLike, groups: int, *, layout: Layout = "NHWC", out: Array | None = None
) -> Result:
    """Interleaves the channels of `groups` equal groups, as in ShuffleNet.

    Examples:
        >>> acl.channel_shuffle([[[0, 1, 2, 3, 4, 5]]], 2)
        array([[[0, 3, 1, 4, 2, 5]]])
    """
    return arrangement.channel_shuffle(x, groups, layout)
