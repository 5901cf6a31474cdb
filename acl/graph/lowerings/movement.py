"""Operators that move or make elements."""

import math
from collections.abc import Collection
from typing import Literal

from acl.core import arguments
from acl.core.dtypes import NUMBERS, S64, DType
from acl.core.sizes import maximum, varies
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.memory_order import order_of
from acl.graph.schema import Flag, Ints, Number, operator, type_in
from acl.ops.movement import arrangement, memory
from acl.ops.movement.growth import Growable
from acl.plan.tensor import Tensor

_LONGEST_SHAPE = 8


@operator("acl.Concat")
def concat_in_place(first: Tensor, *others: Tensor, axis: int, spent: Collection[int]) -> Tensor:
    """The parts numbered in `spent` have no other reader, and may be computed straight into place."""
    parts = first, *others
    arithmetic.require_one_type(*parts)
    axis = arguments.axis_index("Concat", axis, first.ndim)
    has_its_order = isinstance(first, Growable) or all(part.info.is_contiguous for part in parts)
    if has_its_order or any(part.ndim != first.ndim for part in parts):
        return arrangement.concat(parts, axis, spent, "Concat")
    # Images stay channels-last. Anything else, such as tokens, is best in the order that it is written in.
    order = order_of(*parts) if first.ndim >= 4 else list(range(first.ndim))
    joined = arrangement.concat(
        [part.transpose(*order) for part in parts], order.index(axis), spent, "Concat"
    )
    return joined.untransposed(order)


@operator("Concat")
def concat(first: Tensor, *others: Tensor, axis: int) -> Tensor:
    parts = first, *others
    if axis in (0, -1) and all(
        part.has_numbers
        and part.dtype == S64
        and part.ndim == 1
        and not varies(part.size)
        and part.size <= _LONGEST_SHAPE
        for part in parts
    ):
        # Exporters build every shape like this, and a plan for each would be a third of all planning.
        numbers = [number for part in parts for number in memory.numbers(part)]
        return Tensor.of_numbers(numbers, (len(numbers),), S64)
    return concat_in_place(*parts, axis=axis, spent=())


@operator("Pad")
def pad(
    x: Tensor,
    pads: Ints,
    value: float = 0,
    axes: Ints | None = None,
    *,
    mode: Literal["constant", "reflect", "edge", "wrap", "symmetric"] = "constant",
) -> Tensor:
    chosen = arguments.axis_indices("Pad", axes, x.ndim)
    if len(pads) != 2 * len(chosen):
        raise ValueError(f"{len(chosen)} axes need {2 * len(chosen)} pads, not {list(pads)}")
    widths = [(0, 0)] * x.ndim
    for axis, before, after in zip(chosen, pads, pads[len(chosen) :], strict=False):
        if not (varies(before, after) or before or after):
            continue
        start, end = maximum(0, -before), x.shape[axis] - maximum(0, -after)
        # What is removed beyond the data comes off the other side's padding.
        excess = maximum(0, start - end)
        if excess > maximum(0, before, after):
            raise ValueError(f"the pads {list(pads)} remove more than all of axis {axis}")
        x = x.along(axis, slice(start, maximum(start, end)))
        widths[axis] = maximum(0, before - excess), maximum(0, after - excess)
    if not sum(map(sum, widths)):
        return x
    order, filler = order_of(x), value if mode == "constant" else 0
    return arrangement.pad(x.transpose(*order), [widths[axis] for axis in order], mode, filler).untransposed(
        order
    )


@operator("Tile")
def tile(x: Tensor, repeats: Ints) -> Tensor:
    if len(repeats) != x.ndim:
        raise ValueError(f"each axis needs one of the repeats {list(repeats)}")
    return arrangement.tile(x, repeats)


@operator("Trilu")
def triangle(x: Tensor, k: int = 0, *, upper: Flag = 1) -> Tensor:
    return arrangement.triangle(x, k, bool(upper))


@operator("Range", types=NUMBERS)
def arange(start: Number, limit: Number, delta: Number, *, stash_type: Literal[1, 11] = 1) -> Tensor:
    first, last, step = start.value, limit.value, delta.value
    if not step:
        raise ValueError("delta must not be zero")
    count = math.ceil((last - first) / step) if start.dtype.kind == "f" else -((first - last) // step)
    return memory.sequence(first, step, maximum(0, count), start.dtype)


@operator("EyeLike", result=type_in("dtype"))
def eye_like(x: Tensor, *, dtype: DType | None = None, k: int = 0) -> Tensor:
    rows, columns = x.shape
    is_diagonal = arithmetic.equal(
        memory.sequence(k, 1, rows, S64)[:, None], memory.sequence(0, 1, columns, S64)
    )
    return memory.cast(is_diagonal, x.dtype if dtype is None else dtype)


def _channels_last(x: Tensor) -> Tensor | None:
    if x.ndim != 4:
        raise ValueError("the input must have 4 axes")
    return None if x.info.is_contiguous else x.transpose(0, 2, 3, 1)


@operator("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Tensor:
    if pixels := _channels_last(x):
        return arrangement.depth_to_space(pixels, blocksize, mode).transpose(0, 3, 1, 2)
    return arrangement.depth_to_space(x, blocksize, mode, "NCHW")


@operator("SpaceToDepth")
def space_to_depth(x: Tensor, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Tensor:
    if pixels := _channels_last(x):
        return arrangement.space_to_depth(pixels, blocksize, mode).transpose(0, 3, 1, 2)
    return arrangement.space_to_depth(x, blocksize, mode, "NCHW")
