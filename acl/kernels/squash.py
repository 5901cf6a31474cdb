"""Window squashing: the fewest dimensions that walk several tensors together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from acl.core.records import Record
from acl.core.sizes import roughly_exceeds
from acl.core.tensor_info import Shape
from acl.runtime._engine import MAX_DIMS

# This many rows divide evenly enough among a few threads; more threads divide the rows too.
_ROWS_TO_SHARE = 16


class Axis(Record):
    size: int
    strides: Shape  # One for each tensor; the destination's is last.


def unsquashed(shape: Shape, strides: Sequence[Shape]) -> list[Axis]:
    """The axes that are stepped along, innermost first."""
    return [Axis(size, tuple(steps)) for size, *steps in zip(shape, *strides, strict=True) if size != 1][::-1]


def squash(shape: Shape, strides: Sequence[Shape]) -> list[Axis]:
    """Order the axes as the destination lies in memory, and merge every run that all tensors allow."""
    if 0 in shape:
        return [Axis(0, (0,) * len(strides))]
    merged: list[Axis] = []
    for axis in sorted(unsquashed(shape, strides), key=lambda axis: abs(axis.strides[-1])):
        if merged and axis.strides == tuple(stride * merged[-1].size for stride in merged[-1].strides):
            merged[-1] = Axis(merged[-1].size * axis.size, merged[-1].strides)
        else:
            merged.append(axis)
    return merged


def bring_to_y(axes: list[Axis], tensor: int, itemsize: int) -> bool:
    """If a tensor is contiguous along an outer axis but not along X, make that axis Y."""
    if not axes or abs(axes[0].strides[tensor]) in (0, itemsize):
        return False
    for index, axis in enumerate(axes):
        if axis.strides[tensor] == itemsize:
            axes.insert(1, axes.pop(index))
            return True
    return False


def outermost_to_share(axes: list[Axis]) -> int | None:
    """Whole rows keep each thread's memory in one piece."""
    return len(axes) - 1 if len(axes) > 1 and roughly_exceeds(axes[-1].size + 1, _ROWS_TO_SHARE) else None


def dims(values: Iterable[int], filler: int = 0) -> list[int]:
    """One value for each possible dimension, as the loops' parameters hold them. Zeros can be left out."""
    listed = list(values)
    return listed + [filler] * (MAX_DIMS - len(listed)) if filler else listed
