"""Suppression whose results have a fixed size and end in zeros, so that the plan is not cut."""

import math

from acl.core.dtypes import FP32, S64
from acl.core.sizes import maximum, minimum
from acl.graph.lowerings import arithmetic, movement
from acl.graph.lowerings.arithmetic import number
from acl.graph.schema import operator
from acl.ops.movement import indexing, memory
from acl.ops.reduction import reductions, suppression
from acl.plan.tensor import Tensor


def _survivors(
    boxes: Tensor, scores: Tensor, iou_threshold: float, score_threshold: float, limit: int
) -> tuple[Tensor, Tensor]:
    """For scores of (classes, boxes): each class's best indices, and which of those are real."""
    found = suppression.suppress(boxes[None], scores[None], iou_threshold, score_threshold, limit)[0]
    is_real = arithmetic.less(memory.sequence(0, 1, found.shape[1] - 1, S64), found[:, :1])
    return arithmetic.where(is_real, found[:, 1:], number(0, found)), is_real


def _padded(x: Tensor, is_real: Tensor, length: int) -> Tensor:
    kept = arithmetic.where(is_real[(..., *[None] * (x.ndim - 1))], x, number(0, x))
    return movement.pad(kept, [0, length - x.shape[0]], 0, [0])


def _count(is_real: Tensor) -> Tensor:
    return reductions.total("sum", memory.cast(is_real, FP32))


@operator("acl.PaddedSuppression", types=[FP32], result=(S64, FP32, FP32))
def padded_suppression(
    boxes: Tensor, scores: Tensor, limit: int, iou_threshold: float, score_threshold: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The indices and scores of the survivors, and their number."""
    indices, is_real = (x[0] for x in _survivors(boxes, scores[None], iou_threshold, score_threshold, limit))
    return (
        _padded(indices, is_real, limit),
        _padded(indexing.take(scores, indices, 0), is_real, limit),
        _count(is_real),
    )


@operator("acl.Detections", types=[FP32], result=(FP32,) * 4)
def detections(
    boxes: Tensor,
    scores: Tensor,
    *,
    classes: int,
    limit: int,
    classes_per_box: int,
    boxes_per_class: int,
    iou_threshold: float,
    score_threshold: float,
) -> list[Tensor]:
    """Boxes, classes, scores and their number, for one image. The scores may begin with the background's.

    With `boxes_per_class` each class is suppressed on its own; otherwise boxes compete by their best class.
    """
    if scores.ndim != 3 or scores.shape[0] != 1 or boxes.shape != (*scores.shape[:2], 4):
        raise ValueError("boxes and scores must be (1, N, 4) and (1, N, classes)")
    if not 0 <= scores.shape[2] - classes <= 1 or minimum(classes, classes_per_box) < 1:
        raise ValueError(f"the scores do not fit {classes} classes, of which a box has {classes_per_box}")
    boxes, scores = boxes[0], scores[0, :, scores.shape[2] - classes :]
    if boxes_per_class:
        by_class = scores.transpose(1, 0)
        indices, is_real = _survivors(
            boxes, by_class, iou_threshold, score_threshold, minimum(boxes_per_class, limit)
        )
        found = arithmetic.where(
            is_real, indexing.take_along_axis(by_class, indices, 1), number(-math.inf, scores)
        )
        found, places = reductions.top_k(
            memory.reshape(found, (found.size,)), minimum(limit, found.size), 0, True
        )
        labels = arithmetic.divide(places, number(maximum(1, indices.shape[1]), places))
        indices, is_real = (indexing.take(x, places) for x in (indices, is_real))
        count = _count(is_real)
    else:
        best = reductions.extreme("max", scores, (1,), False)[None]
        indices, is_real = (x[0] for x in _survivors(boxes, best, iou_threshold, score_threshold, limit))
        count, each = _count(is_real), minimum(classes_per_box, classes)
        ranked = reductions.top_k(indexing.take(scores, indices, 0), each, 1, True)
        found, labels, indices, is_real = (
            memory.reshape(
                movement.pad(x.broadcast_to(ranked[0].shape), [0, classes_per_box - each], 0, [1]),
                (x.shape[0] * classes_per_box,),
            )
            for x in (*ranked, indices[:, None], is_real[:, None])
        )
    columns = indexing.take(boxes, indices, 0), memory.cast(labels, FP32), found
    return [*(_padded(x, is_real, limit * classes_per_box)[None] for x in columns), count[None]]
