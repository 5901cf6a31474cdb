"""The operators that a stream adds to a graph. None of them runs a kernel."""

import math
from typing import Literal

from acl.core import arguments
from acl.core.sizes import plain
from acl.graph.schema import Flag, Ints, operator
from acl.ops.movement import growth
from acl.plan.tensor import Tensor


@operator("acl.Filled")
def filled(buffer: Tensor, length: int, *, name: str, axis: int) -> Tensor:
    return growth.Growable(name, buffer, axis, length)


@operator("acl.Stored")
def stored(x: Tensor, buffer: Tensor, *, axis: int) -> Tensor:
    """`x`; or if it lies in the buffer already, only its length, as an empty tensor with an axis more."""
    return (
        x.strided((x.shape[axis], *[0] * x.ndim), (0,) * (x.ndim + 1))
        if growth.is_start_of(x, buffer, axis)
        else x
    )


@operator("acl.LastRow")
def last_row(x: Tensor) -> Tensor:
    return x if x.ndim < 2 else x.along(-2, slice(-1, None))


@operator("acl.SumOfOnes")
def sum_of_ones(
    ones: Tensor, axes: Ints | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Literal[0] = 0
) -> Tensor:
    """ReduceSum, which need not read its input."""
    summed = arguments.axis_indices("ReduceSum", axes or None, ones.ndim)
    sizes = [
        1 if axis in summed else plain(size)
        for axis, size in enumerate(ones.shape)
        if keepdims or axis not in summed
    ]
    count = math.prod(ones.shape[axis] for axis in summed)
    return Tensor.of_numbers([count] * math.prod(sizes), tuple(sizes), ones.dtype)
