"""Movement as TensorFlow defines it, where ONNX has no operator that serves every shape."""

import math
from typing import Any

from acl.core import arguments
from acl.core.dtypes import S64
from acl.core.sizes import minimum
from acl.graph.lowerings import arithmetic, movement, shapes
from acl.graph.lowerings.arithmetic import number
from acl.graph.lowerings.indexing import this_node
from acl.graph.schema import Flag, Ints, operator
from acl.ops.movement import arrangement, indexing, memory
from acl.plan.tensor import Tensor


@operator("acl.MaskedSlice")
def masked_slice(
    x: Tensor, starts: Ints, ends: Ints, steps: Ints, *, masks: Ints, ends_are_sizes: Flag
) -> Tensor:
    """A bit of each mask: no start, no end, an ellipsis, a new axis, and an index in place of a slice."""
    key: list[Any] = []
    for place, (start, end, step) in enumerate(zip(starts, ends, steps, strict=True)):
        no_start, no_end, is_ellipsis, is_new, is_index = (mask >> place & 1 for mask in masks)
        if is_ellipsis or is_new:
            key.append(... if is_ellipsis else None)
        elif is_index:
            key.append(0 if no_start else start)
        else:
            end = start + end if ends_are_sizes else end
            key.append(slice(None if no_start else start, None if no_end else end, step))
    axes = [entry for entry in key if entry is not None]
    if sum(entry is ... for entry in axes) > 1 or sum(entry is not ... for entry in axes) > x.ndim:
        raise ValueError("the slice has more entries than the input has axes")
    axis = 0
    for entry in axes:
        if entry is not ... and not isinstance(entry, slice) and not -x.shape[axis] <= entry < x.shape[axis]:
            raise IndexError(f"the index {entry} is out of range for an axis of size {x.shape[axis]}")
        axis += x.ndim - len(axes) + 1 if entry is ... else 1
    return x[tuple(key)]


@operator("acl.SizedSlice")
def sized_slice(x: Tensor, starts: Ints, sizes: Ints) -> Tensor:
    """A size of -1 takes the rest."""
    key = []
    for length, start, size in zip(x.shape, starts, sizes, strict=True):
        end = length if size == -1 else start + size
        if not 0 <= start <= end <= length:
            raise ValueError(f"a slice of {list(sizes)} from {list(starts)} does not fit")
        key.append(slice(start, end))
    return x[tuple(key)]


@operator("acl.SplitRest")
def split_rest(x: Tensor, sizes: Ints | None = None, *, axis: int, outputs: int) -> list[Tensor]:
    """Into equal parts, or by sizes of which one may be -1."""
    total = x.shape[arguments.axis_index("Split", axis, x.ndim)]
    given = [total // outputs] * outputs if sizes is None else sizes
    parts = [total - sum(given) - 1 if size == -1 else size for size in given]
    return shapes.split(x, parts, axis=axis, outputs=outputs)


@operator("acl.Flip")
def flip(x: Tensor, axes: Ints) -> Tensor:
    return arrangement.flip(x, axes)


@operator("acl.SpaceToBatch")
def space_to_batch(x: Tensor, blocks: Ints, pads: Ints, filler: float) -> Tensor:
    count = len(blocks)
    if minimum(*blocks) < 1 or minimum(*pads) < 0:
        raise ValueError("blocks must be positive, and pads not negative")
    x = movement.pad(x, [*pads[::2], *pads[1::2]], filler, range(1, 1 + count))
    grid, rest = (
        [size // block for size, block in zip(x.shape[1:], blocks, strict=False)],
        x.shape[1 + count :],
    )
    x = arrangement.reshape(
        x, (x.shape[0], *(n for pair in zip(grid, blocks, strict=True) for n in pair), *rest)
    )
    y = x.transpose(*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, x.ndim))
    return memory.reshape(y, (x.shape[0] * math.prod(blocks), *grid, *rest))


@operator("acl.BatchToSpace")
def batch_to_space(x: Tensor, blocks: Ints, crops: Ints) -> Tensor:
    count = len(blocks)
    if minimum(*blocks) < 1 or minimum(*crops) < 0:
        raise ValueError("blocks must be positive, and crops not negative")
    images = x.shape[0] // math.prod(blocks)
    sizes = [size * block for size, block in zip(x.shape[1 : 1 + count], blocks, strict=True)]
    pairs = (axis for index in range(count) for axis in (count + 1 + index, index))
    y = arrangement.reshape(x, (*blocks, images, *x.shape[1:]))
    y = y.transpose(count, *pairs, *range(2 * count + 1, y.ndim))
    y = memory.reshape(y, (images, *sizes, *x.shape[1 + count :]))
    return movement.pad(y, [-crop for crop in (*crops[::2], *crops[1::2])], 0, range(1, 1 + count))


@operator("acl.BatchedGather")
def batched_gather(x: Tensor, indices: Tensor, *, axis: int, batch_dims: int) -> Tensor:
    axis, shared = arguments.axis_index("Gather", axis, x.ndim), batch_dims + indices.ndim * (batch_dims < 0)
    if not 0 <= shared <= axis or x.shape[:shared] != indices.shape[:shared]:
        raise ValueError(f"the first {batch_dims} axes must be the same, and come before axis {axis}")
    taken = indices.shape[shared:]
    listed = memory.reshape(indices, (*x.shape[:shared], math.prod(taken)))
    listed = listed[(..., *[None] * (axis - shared), slice(None), *[None] * (x.ndim - 1 - axis))]
    y = indexing.take_along_axis(x, listed, axis, this_node("Gather"))
    return memory.reshape(y, (*x.shape[:axis], *taken, *x.shape[axis + 1 :]))


@operator("acl.UpdateSlice")
def update_slice(x: Tensor, update: Tensor, starts: Tensor) -> Tensor:
    """The starts are moved so that the update fits. They stay data, as they change from run to run."""
    if update.ndim != x.ndim or starts.shape != (x.ndim,):
        raise ValueError("the update needs the input's number of axes, and a start for each")
    places, starts = memory.scalar(0, S64), memory.cast(starts, S64)
    for axis, (size, part) in enumerate(zip(x.shape, update.shape, strict=True)):
        if part > size:
            raise ValueError("the update is larger than the input")
        start = arithmetic.clip(starts[axis], number(0, starts), number(size - part, starts))
        along = arithmetic.add(memory.sequence(0, 1, part, S64), start)
        places = arithmetic.add(arithmetic.multiply(places, number(size, places))[..., None], along)
    flat = [memory.reshape(tensor, (tensor.size,)) for tensor in (x, places, update)]
    return memory.reshape(
        indexing.scatter(flat[0], flat[1], flat[2], 0, None, this_node("UpdateSlice")), x.shape
    )
