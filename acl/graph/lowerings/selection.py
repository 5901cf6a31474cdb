"""Operators whose result's size depends on data.

A pass splits each into nodes that mark what is kept, count that, and collect it. The count is a size
of the next plan, which so serves all data.
"""

import math

from acl.core import arguments
from acl.core.dtypes import BOOL, FP64, NEURAL, S64, U64
from acl.core.sizes import maximum, minimum
from acl.graph.lowerings.indexing import this_node
from acl.graph.schema import Flag, operator
from acl.kernels.movement.selection import (
    CpuCountFlagsKernel,
    CpuDistinctKernel,
    CpuListBoxesKernel,
    CpuListFlagsKernel,
)
from acl.ops.movement import indexing, memory
from acl.ops.reduction import reductions, suppression
from acl.plan.tensor import Tensor, emit


@operator("NonZero", result=S64)
def nonzero(x: Tensor) -> None:
    """Only a schema; see `coordinates`."""


@operator("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> None:
    """Only a schema; see `compressed`."""


@operator("Unique", result=(0, S64, S64, S64))
def unique(x: Tensor, *, axis: int | None = None, sorted: Flag = 1) -> None:
    """Only a schema; see `distinct`."""


@operator("NonMaxSuppression", types=NEURAL, result=S64)
def survivors(
    boxes: Tensor,
    scores: Tensor,
    limit: int | None = None,
    iou_threshold: float | None = None,
    score_threshold: float | None = None,
    *,
    center_point_box: Flag = 0,
) -> Tensor:
    """The first part: the number of survivors and then their indices, by image and class."""
    return suppression.suppress(
        boxes,
        scores,
        iou_threshold or 0,
        score_threshold,
        maximum(0, minimum(limit or 0, scores.size)),
        is_centered=bool(center_point_box),
    ).moveaxis(-1, 0)


def _flags(x: Tensor) -> Tensor:
    return memory.contiguous(memory.cast(x, BOOL))


@operator("acl.CountNonzero", result=S64)
def count_nonzero(x: Tensor) -> Tensor:
    flags = _flags(x)
    return emit(CpuCountFlagsKernel.configure(flags.info), flags)


@operator("acl.Coordinates", result=S64)
def coordinates(x: Tensor, count: int) -> Tensor:
    flags = _flags(x)
    return emit(CpuListFlagsKernel.configure(flags.info, count), flags)


@operator("acl.Compressed", result=2)
def compressed(condition: Tensor, count: int, x: Tensor, *, axis: int | None = None) -> Tensor:
    axis = None if axis is None else arguments.axis_index("Compress", axis, x.ndim)
    positions = coordinates(memory.reshape(condition, (condition.size,)), count)[0]
    return indexing.take(x, positions, axis, this_node("Compress"))


@operator("acl.CountBoxes", result=S64)
def count_boxes(survivors: Tensor) -> Tensor:
    return reductions.total("sum", survivors[0])


@operator("acl.SelectedBoxes", result=S64)
def selected_boxes(survivors: Tensor, count: int) -> Tensor:
    return emit(CpuListBoxesKernel.configure(survivors.info, count), survivors)


def _slices(x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    if axis is None:
        return memory.reshape(x, (x.size,)), 0
    return x, arguments.axis_index("Unique", axis, x.ndim)


@operator("acl.Groups", result=S64)
def groups_of_equals(x: Tensor, *, axis: int | None = None, sorted: Flag = 1) -> Tensor:
    x, axis = _slices(x, axis)
    wide = FP64 if x.dtype.kind == "f" else U64 if x.dtype == U64 else S64
    keys = memory.contiguous(memory.cast(x.moveaxis(axis, 0), wide))
    rows = keys.view(keys.shape[0], math.prod(keys.shape[1:]))
    return emit(CpuDistinctKernel.configure(rows.info, bool(sorted)), rows)


@operator("acl.CountGroups", result=S64)
def count_groups(groups: Tensor) -> Tensor:
    return groups[0]


@operator("acl.Distinct", result=(2, S64, S64, S64))
def distinct(groups: Tensor, count: int, x: Tensor, *, axis: int | None = None) -> tuple[Tensor, ...]:
    x, axis = _slices(x, axis)
    inverse, firsts, sizes = (groups[1 + part * x.shape[axis] :] for part in range(3))
    values = indexing.take(x, firsts[:count], axis, this_node("Unique"))
    return values, firsts[:count], inverse[: x.shape[axis]], sizes[:count]
