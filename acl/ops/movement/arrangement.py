"""Operators that move elements. Most are only views, which cost nothing until they are copied."""

from __future__ import annotations

import itertools
import math
import numbers
import sys
from collections.abc import Collection, Sequence
from typing import Any, get_args

import numpy as np

from acl.core import arguments, dtypes
from acl.core.dtypes import FP32, FP64, S64, U64, DType
from acl.core.options import BlockOrder
from acl.core.sizes import maximum, minimum, plain, varies, whole
from acl.core.tensor_info import broadcast_shapes
from acl.kernels.image.sliding import image_axes
from acl.kernels.movement.copy import resolve_shape
from acl.kernels.movement.pad import CpuPadKernel, element_array, pad_widths
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.ops.movement.growth import Growable
from acl.ops.promotion import Literal, adopt_numbers, is_number
from acl.plan.tensor import Tensor, emit

# Each part is a step of the plan. Any count divides an empty axis, and could otherwise fill the memory.
_MOST_PARTS = 1 << 20
# A matrix this many elements longer than it is wide is cut, so that only a square is masked.
_WORTHWHILE_MARGIN = 256


def reshape(x: Tensor, shape: int | Sequence[int]) -> Tensor:
    return memory.reshape(x, resolve_shape("reshape", x.shape, shape))


def permute_dims(x: Tensor, axes: Sequence[int] | None) -> Tensor:
    order = range(x.ndim)[::-1] if axes is None else arguments.axis_indices("permute_dims", axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"permute_dims: axes {axes} must name each axis of shape {x.shape} once")
    return x.transpose(*order)


def framed(x: Tensor, widths: Sequence[Sequence[int]], color: Tensor, is_spent: bool = False) -> Tensor:
    """Pads each axis but the last with a pixel. If it `is_spent`, `x` may be computed straight into place."""
    shape = [before + size + after for size, (before, after) in zip(x.shape, widths, strict=False)]
    result = rest = Tensor.empty((*shape, x.shape[-1]), x.dtype)
    row = memory.copy(color.broadcast_to(result.shape[-2:]))  # Then the margins are copied in long runs.
    for axis, (before, after) in enumerate(widths):
        for width, start in (before, 0), (after, before + x.shape[axis]):
            if varies(width) or width:
                margin = rest.along(axis, slice(start, start + width))
                memory.copy(row[: margin.shape[-2]].broadcast_to(margin.shape), margin)
        rest = rest.along(axis, slice(before, before + x.shape[axis]))
    (memory.deliver if is_spent else memory.copy)(x, rest)
    return result


def _is_color(values: Any, x: Tensor) -> bool:
    """NumPy gives a meaning to one value or two, and to none for more."""
    is_long = x.ndim > 1 and arguments.is_sequence(values) and len(values) > 2
    return is_long and len(values) == x.shape[-1] and not any(map(arguments.is_sequence, values))


def pad(x: Tensor, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Tensor:
    if mode == "constant" and _is_color(constant_values, x):
        *widths, channels = pad_widths(pad_width, x.ndim)
        if any(channels):
            raise ValueError(
                f"pad: with a colour the last axis cannot be padded, but has the widths {channels}"
            )
        return framed(
            x, widths, Tensor.constant(element_array("pad", [*map(plain, constant_values)], x.dtype))
        )
    return emit(
        CpuPadKernel.configure(x.info, pad_width=pad_width, mode=mode, constant_values=constant_values), x
    )


def concat(
    parts: Sequence[Tensor], axis: int | None = 0, spent: Collection[int] = (), name: str = "concat"
) -> Tensor:
    """The parts numbered in `spent` have no other reader, and may be computed straight into place.

    A first part that can grow stays where it is.
    """
    if not parts:
        raise ValueError(f"{name}: give at least one array")
    dtype = np.result_type(*{part.dtype for part in parts})
    dtypes.require(name, dtype, dtypes.ALL)
    if axis is None:
        parts, axis = [memory.reshape(part, (part.size,)) for part in parts], 0
    first = parts[0].shape
    axis = arguments.axis_index(name, axis, len(first))
    cache = parts[0] if isinstance(parts[0], Growable) and parts[0].axis == axis and parts[1:] else None
    first = parts[1].shape if cache and parts[1].ndim == cache.ndim else first
    for shape in (part.shape for part in parts[bool(cache) :]):
        if len(shape) != len(first) or shape[:axis] + shape[axis + 1 :] != first[:axis] + first[axis + 1 :]:
            raise ValueError(f"{name}: shapes {first} and {shape} may differ only along axis {axis}")
    sizes = [part.shape[axis] for part in parts]
    shape = (*first[:axis], sum(sizes[bool(cache) :]), *first[axis + 1 :])
    result = cache.grown(shape) if cache else Tensor.empty(shape, dtype)
    for index, (part, place) in enumerate(zip(parts, split_by_sizes(result, sizes, axis), strict=True)):
        if part is not cache:
            (memory.deliver if index in spent and part.dtype == dtype else memory.cast_into)(part, place)
    return result


def stack(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    if not parts or any(part.shape != parts[0].shape for part in parts):
        shapes = {part.shape for part in parts}
        raise ValueError(f"stack: give one or more arrays of one shape, not of shapes {sorted(shapes)}")
    axis = arguments.axis_index("stack", axis, parts[0].ndim + 1)
    return concat([part[None].moveaxis(0, axis) for part in parts], axis, name="stack")


def split_by_sizes(x: Tensor, sizes: Sequence[int], axis: int = 0) -> list[Tensor]:
    axis = arguments.axis_index("split", axis, x.ndim)
    sizes = arguments.integers("split", "sizes", sizes, minimum=0)
    if sum(sizes) != x.shape[axis]:
        raise ValueError(f"split: sizes {sizes} must add up to {x.shape[axis]}, the size of axis {axis}")
    return [x.along(axis, slice(*ends)) for ends in itertools.pairwise([0, *itertools.accumulate(sizes)])]


def split(x: Tensor, sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """Into a number of equal parts, or at the given positions."""
    axis = arguments.axis_index("split", axis, x.ndim)
    if arguments.is_sequence(sections):
        cuts = arguments.integers("split", "a position", sections)
        return [x.along(axis, slice(*ends)) for ends in itertools.pairwise([0, *cuts, None])]
    count, length = arguments.integer("split", "the number of parts", sections, 1), x.shape[axis]
    if length % count:
        raise ValueError(f"split: axis {axis} of size {length} has no {count} equal parts; give positions")
    if count > _MOST_PARTS:
        raise ValueError(f"split: {count} parts are too many; the limit is {_MOST_PARTS}")
    return split_by_sizes(x, [length // count] * count, axis)


def strided_slice(
    x: Tensor, start: Any, stop: Any, step: Any = None, axes: int | Sequence[int] | None = None
) -> Tensor:
    """Python's `start:stop:step` on each of `axes`, the leading ones by default."""
    given = [list(bound) if arguments.is_sequence(bound) else bound for bound in (start, stop, step)]
    count = max((len(bound) for bound in given if isinstance(bound, list)), default=1)
    chosen = arguments.axis_indices("strided_slice", range(count) if axes is None else axes, x.ndim)
    bounds = [bound if isinstance(bound, list) else [bound] * len(chosen) for bound in given]
    try:
        for axis, *entry in zip(chosen, *bounds, strict=True):
            x = x.along(axis, slice(*entry))
    except (TypeError, ValueError):
        raise ValueError(
            f"strided_slice: start {start}, stop {stop} and step {step} each need an integer or None "
            f"for each of axes {chosen}, and no step may be 0"
        ) from None
    return x


def flip(x: Tensor, axes: int | Sequence[int] | None = None) -> Tensor:
    chosen = arguments.axis_indices("flip", axes, x.ndim)
    return x[tuple(slice(None, None, -1 if axis in chosen else 1) for axis in range(x.ndim))]


def tile(x: Tensor, repetitions: int | Sequence[int]) -> Tensor:
    counts = arguments.integers("tile", "repetitions", repetitions, minimum=0)
    x, counts = x[(None,) * (len(counts) - x.ndim)], (1,) * (x.ndim - len(counts)) + counts
    shape = tuple(count * size for count, size in zip(counts, x.shape, strict=True))
    walks = [
        walk
        for count, size, stride in zip(counts, x.shape, x.strides, strict=True)
        for walk in ((count, 0), (size, stride))
        if walk[0] != 1
    ]
    return memory.reshape(x.strided([size for size, _ in walks], [stride for _, stride in walks]), shape)


def full(shape: int | Sequence[int], value: Tensor, dtype: DType | None = None) -> Tensor:
    sizes = arguments.integers("full", "shape", shape, minimum=0)
    if broadcast_shapes("full", sizes, value.shape) != sizes:
        raise ValueError(f"full: a value of shape {value.shape} does not broadcast to shape {sizes}")
    if isinstance(value, Literal) and value.dtype.kind != "f":
        # A number beyond 64 bits has no type of its own, and is then refused as out of range.
        natural = U64 if is_number(value) and value.example >= 1 << 63 else S64
        adopt_numbers(natural if dtype is None else dtype, value)
    elif is_number(value) and dtype is not None and dtype == FP32:
        adopt_numbers(dtype, value)  # Saves a step.
    return memory.cast(value, value.dtype if dtype is None else dtype).broadcast_to(sizes)


def arange(start: float, stop: float | None = None, step: float = 1, dtype: DType | None = None) -> Tensor:
    given = {"start": 0 if stop is None else start, "stop": start if stop is None else stop, "step": step}
    is_whole = all(isinstance(value, numbers.Integral) for value in given.values())
    start, stop, step = (
        whole(v) if is_whole else v * 1.0 if varies(v) else arguments.real("arange", name, v)
        for name, v in given.items()
    )
    if step == 0 or not all(
        abs(value) <= sys.float_info.max for value in (start, step, (stop - start) / step)
    ):
        raise ValueError(f"arange: {start} to {stop} in steps of {step} must be finite, with a nonzero step")
    count = maximum(0, math.ceil(-((start - stop) // step) if is_whole else (stop - start) / step))
    dtype = dtype if dtype is not None else S64 if is_whole else FP64
    dtypes.require("arange", dtype, dtypes.NUMBERS)
    if dtype == FP64 or (dtype.kind != "f" and not is_whole):
        # NumPy's step is the difference of its first two elements.
        start, second = (end * 1.0 if dtype == FP64 else math.trunc(end) for end in (start, start + step))
        step = second - start
    ends = (start, start + (count - 1) * step)
    if (
        count
        and dtype.kind != "f"
        and not np.iinfo(dtype).min <= minimum(*ends) <= maximum(*ends) <= np.iinfo(dtype).max
    ):
        raise ValueError(f"arange: values from {ends[0]} to {ends[1]} do not fit {dtype}; give a wider type")
    return memory.sequence(start, step, count, dtype)


def _masked(x: Tensor, k: int, upper: bool) -> Tensor:
    rows, columns = x.shape[-2:]
    # One mask for each diagonal; each row is a view that starts one mask earlier.
    edge, dtype = rows + k + (not upper), np.dtype(f"i{x.dtype.itemsize}")
    places = memory.sequence(0, 1, rows + columns, S64), memory.scalar(edge, S64)
    is_kept = (
        elementwise.compare("less_equal", *places[::-1]) if upper else elementwise.compare("less", *places)
    )
    masks = memory.frozen(elementwise.where(is_kept, memory.scalar(-1, dtype), memory.scalar(0, dtype)))
    mask = masks.strided((rows, columns), (-dtype.itemsize, dtype.itemsize), rows * dtype.itemsize)
    return elementwise.apply("and", mask.dtype, x.viewed_as(mask.dtype), mask).viewed_as(x.dtype)


def triangle(x: Tensor, k: int, upper: bool) -> Tensor:
    """Zeros below diagonal `k` if `upper`, or else above it."""
    name = "triu" if upper else "tril"
    if x.ndim < 2:
        raise ValueError(f"{name}: needs a matrix or a stack of them, not shape {x.shape}")
    k, (rows, columns) = arguments.integer(name, "k", k), x.shape[-2:]
    dtypes.require(name, x.dtype, dtypes.ALL)
    if not x.size:
        return x
    if abs(rows - columns) < _WORTHWHILE_MARGIN:
        return _masked(x, k, upper)
    # The diagonal crosses a square at most. On one side of it all is kept, and on the other nothing.
    is_wide = columns > rows
    axis, start = (x.ndim - 1, k) if is_wide else (x.ndim - 2, -k)
    first, end = (
        maximum(0, minimum(place, x.shape[axis])) for place in (start, start + minimum(rows, columns))
    )
    before, crossed, after = split(x, [first, end], axis)
    dropped = before if upper == is_wide else after
    zeros = memory.scalar(0, x.dtype).broadcast_to(dropped.shape)
    crossed = _masked(crossed, k - first if is_wide else k + first, upper)
    return concat([zeros, crossed, after] if dropped is before else [before, crossed, zeros], axis, [1], name)


def _rearrange(x: Tensor, source: str, target: str, sizes: dict[str, int]) -> Tensor:
    """Each word stands for one of the last axes, and its letters for that axis' factors."""
    batch = x.shape[: -len(source.split())]
    before, after = source.replace(" ", ""), target.replace(" ", "")
    factors = x.view(*batch, *(sizes[letter] for letter in before))
    moved = factors.transpose(*range(len(batch)), *(len(batch) + before.index(letter) for letter in after))
    return memory.reshape(
        moved, (*batch, *(math.prod(map(sizes.__getitem__, word)) for word in target.split()))
    )


def _block_patterns(name: str, mode: str, layout: str) -> tuple[str, str]:
    """The axes with a block's rows y and columns x in the channels, and with them in space."""
    depth = "yxc" if arguments.choice(name, "mode", mode, get_args(BlockOrder)) == "DCR" else "cyx"
    return (f"h w {depth}", "hy wx c") if layout == "NHWC" else (f"{depth} h w", "c hy wx")


def depth_to_space(x: Tensor, block_size: int, mode: str = "DCR", layout: str = "NHWC") -> Tensor:
    name = "depth_to_space"
    block = arguments.integer(name, "block_size", block_size, 1)
    _, height, width, channels = image_axes(name, x.shape, layout)
    if channels % block**2:
        raise ValueError(f"{name}: {channels} channels must be a multiple of block_size squared, {block**2}")
    sizes = {"h": height, "w": width, "c": channels // block**2, "y": block, "x": block}
    return _rearrange(x, *_block_patterns(name, mode, layout), sizes)


def space_to_depth(x: Tensor, block_size: int, mode: str = "DCR", layout: str = "NHWC") -> Tensor:
    name = "space_to_depth"
    block = arguments.integer(name, "block_size", block_size, 1)
    _, height, width, channels = image_axes(name, x.shape, layout)
    if height % block or width % block:
        raise ValueError(f"{name}: height {height} and width {width} must be multiples of block_size {block}")
    sizes = {"h": height // block, "w": width // block, "c": channels, "y": block, "x": block}
    deep, wide = _block_patterns(name, mode, layout)
    return _rearrange(x, wide, deep, sizes)


def channel_shuffle(x: Tensor, groups: int, layout: str = "NHWC") -> Tensor:
    name = "channel_shuffle"
    groups = arguments.integer(name, "groups", groups, 1)
    _, height, width, channels = image_axes(name, x.shape, layout)
    if channels % groups:
        raise ValueError(f"{name}: {channels} channels must be a multiple of groups, {groups}")
    pattern = "h w {}" if layout == "NHWC" else "{} h w"
    sizes = {"h": height, "w": width, "g": groups, "c": channels // groups}
    return _rearrange(x, pattern.format("gc"), pattern.format("cg"), sizes)
