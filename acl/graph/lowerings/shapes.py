"""Operators on shapes. Their results are constants or views, and cost nothing at run time."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from acl.core import arguments
from acl.core.dtypes import FP32, S64, Array, DType
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import Shape, broadcast_shapes
from acl.graph.ir import Node
from acl.graph.schema import Flag, Ints, operator
from acl.kernels.movement.copy import resolve_shape
from acl.ops.movement import arrangement, memory
from acl.plan.tensor import Tensor


@operator("Shape", result=S64)
def shape_of(x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    sizes = x.shape[start:end]
    return Tensor.of_numbers(sizes, (len(sizes),), S64)


@operator("Size", result=S64)
def size_of(x: Tensor) -> Tensor:
    return memory.scalar(x.size, S64)


def reshaped(source: Shape, shape: Ints, allowzero: Flag) -> Shape:
    """The shape that Reshape gives."""
    if not allowzero and 0 in shape[len(source) :]:
        raise ValueError(f"the shape {shape} copies a size that the input lacks")
    sizes = [size if size or allowzero else source[axis] for axis, size in enumerate(shape)]
    return resolve_shape("Reshape", source, sizes)


@operator("Reshape")
def reshape(x: Tensor, shape: Ints, *, allowzero: Flag = 0) -> Tensor:
    target = reshaped(x.shape, shape, allowzero)
    if view := x.try_reshape(target):
        return view
    if min(x.ndim, len(target)) >= 4 and (x.shape[0], *x.shape[-2:]) == (target[0], *target[-2:]):
        # Only the channels are regrouped, as in a channel shuffle, so they can stay innermost.
        pixels = x.transpose(0, x.ndim - 2, x.ndim - 1, *range(1, x.ndim - 2))
        if min(x.strides[-2:]) > x.dtype.itemsize:
            y = memory.reshape(pixels, (*pixels.shape[:3], *target[1:-2]))
            return y.transpose(0, *range(3, y.ndim), 1, 2)
    return memory.reshape(x, target)


@operator("Flatten")
def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    if not -x.ndim <= axis <= x.ndim:
        raise ValueError(f"axis {axis} is out of range")
    return memory.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@operator("Squeeze")
def squeeze(x: Tensor, axes: Ints | None = None) -> Tensor:
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    dropped = ones if axes is None else arguments.axis_indices("Squeeze", axes, x.ndim)
    if not set(dropped) <= set(ones):
        raise ValueError(f"the axes {axes} must have size 1")
    return x[tuple(0 if axis in dropped else slice(None) for axis in range(x.ndim))]


@operator("Unsqueeze")
def unsqueeze(x: Tensor, axes: Ints) -> Tensor:
    added = arguments.axis_indices("Unsqueeze", axes, x.ndim + len(axes))
    return x[tuple(None if axis in added else slice(None) for axis in range(x.ndim + len(axes)))]


@operator("Transpose")
def transpose(x: Tensor, *, perm: Ints | None = None) -> Tensor:
    return arrangement.permute_dims(x, perm)


@operator("acl.MoveAxis")
def move_axis(x: Tensor, *, source: int, destination: int) -> Tensor:
    return x.moveaxis(source, destination)


@operator("Expand")
def expand(x: Tensor, shape: Ints) -> Tensor:
    return x.broadcast_to(broadcast_shapes("Expand", x.shape, tuple(shape)))


def _value_type(node: Node, given: Sequence[DType | None]) -> DType:
    return node.attributes["value"].dtype if "value" in node.attributes else FP32


@operator("ConstantOfShape", types=[S64], result=_value_type)
def constant_of_shape(shape: Ints, *, value: Array | None = None) -> Tensor:
    element = np.zeros((), FP32) if value is None else value.reshape(()).copy()
    return Tensor.constant(element).broadcast_to(tuple(shape))


@operator("Slice")
def sliced(
    x: Tensor, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None
) -> Tensor:
    chosen = arguments.axis_indices("Slice", range(len(starts)) if axes is None else axes, x.ndim)
    steps = [1] * len(starts) if steps is None else steps
    if not len(starts) == len(ends) == len(chosen) == len(steps):
        raise ValueError("starts, ends, axes and steps must have one length")
    key = [slice(None)] * x.ndim
    for axis, start, end, step in zip(chosen, starts, ends, steps, strict=True):
        # Going backwards from before the first element, ONNX starts at it and Python takes nothing.
        key[axis] = slice(maximum(start, -x.shape[axis]), end, step)
    return x[tuple(key)]


@operator("Split")
def split(
    x: Tensor, split: Ints | None = None, *, axis: int = 0, num_outputs: int | None = None, outputs: int
) -> list[Tensor]:
    total = x.shape[arguments.axis_index("Split", axis, x.ndim)]
    if not split:
        part = -(-total // outputs)
        split = [maximum(0, minimum(part, total - index * part)) for index in range(outputs)]
    if (
        sum(split) != total
        or minimum(*split) < 0
        or len(split) != outputs
        or num_outputs not in (None, outputs)
    ):
        raise ValueError(f"an axis of {total} cannot be split into {outputs} parts of {list(split)}")
    ends = itertools.accumulate(split)
    return [x.along(axis, slice(end - size, end)) for size, end in zip(split, ends, strict=True)]
