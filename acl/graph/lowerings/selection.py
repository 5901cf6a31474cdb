"""Operators whose result's size depends on data.

A pass splits each into nodes that mark what is kept, count that, and collect it. Only the count leaves
the plan, so that one later plan serves all data with the same count.
"""

import math

from acl.core import arguments
from acl.core.dtypes import BOOL, NEURAL, S64
from acl.core.sizes import maximum, minimum
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.arithmetic import number
from acl.graph.lowerings.indexing import this_node
from acl.graph.schema import Flag, operator
from acl.ops.movement import arrangement, indexing, memory
from acl.ops.reduction import reductions, suppression
from acl.plan.tensor import Tensor


@operator("NonZero", result=S64)
def nonzero(x: Tensor) -> None:
    """Only a schema; see `coordinates`."""


@operator("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> None:
    """Only a schema; see `compressed`."""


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
    """The first part: for each image and class, one more than each surviving box's index, and then zeros."""
    rows = suppression.suppress(
        boxes,
        scores,
        iou_threshold or 0,
        score_threshold,
        maximum(0, minimum(limit or 0, scores.size)),
        is_centered=bool(center_point_box),
    )
    return arithmetic.add(rows[..., 1:], number(1, rows))


@operator("acl.CountNonzero", result=S64)
def count_nonzero(x: Tensor) -> Tensor:
    return reductions.total("sum", memory.cast(x, BOOL))


def _positions(x: Tensor, count: int) -> Tensor:
    """Where in C order the elements that are not zero lie. The others are scattered to a spare place."""
    flags = memory.reshape(memory.cast(x, BOOL), (x.size,))
    ranks = reductions.cumulative_sum(flags, 0, exclusive=True)
    places = arithmetic.where(flags, ranks, number(count, ranks))
    empty = number(0, ranks).broadcast_to((count + 1,))
    return indexing.scatter(empty, places, memory.sequence(0, 1, x.size, S64), 0)[:count]


def _unraveled(positions: Tensor, x: Tensor) -> list[Tensor]:
    steps = [number(math.prod(x.shape[axis + 1 :]) or 1, positions) for axis in range(x.ndim)]
    return [
        arithmetic.modulo(arithmetic.divide(positions, step), number(size or 1, positions))
        for step, size in zip(steps, x.shape, strict=True)
    ]


@operator("acl.Coordinates", result=S64)
def coordinates(x: Tensor, count: int) -> Tensor:
    if not x.ndim:
        return memory.scalar(0, S64).broadcast_to((0, count))
    return arrangement.stack(_unraveled(_positions(x, count), x))


@operator("acl.Compressed", result=2)
def compressed(condition: Tensor, count: int, x: Tensor, *, axis: int | None = None) -> Tensor:
    axis = None if axis is None else arguments.axis_index("Compress", axis, x.ndim)
    return indexing.take(x, _positions(condition, count), axis, this_node("Compress"))


@operator("acl.SelectedBoxes", result=S64)
def selected_boxes(marks: Tensor, count: int) -> Tensor:
    positions = _positions(marks, count)
    image, category, _ = _unraveled(positions, marks)
    box = arithmetic.subtract(indexing.take(marks, positions), number(1, marks))
    return arrangement.stack([image, category, box], 1)
