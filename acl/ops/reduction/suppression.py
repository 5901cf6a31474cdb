"""Non-maximum suppression."""

from __future__ import annotations

from acl.core import arguments, dtypes
from acl.core.dtypes import S64
from acl.core.sizes import minimum
from acl.kernels.reduction.suppression import CpuSuppressionKernel
from acl.ops.movement import memory
from acl.ops.movement.memory import widened
from acl.ops.promotion import Literal, neural_type
from acl.plan.tensor import Tensor, emit, info_of

_OP = "non_max_suppression"


def suppress(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    score_threshold: float | None = None,
    limit: int | None = None,
    *,
    is_centered: bool = False,
    labels: Tensor | None = None,
) -> Tensor:
    """For boxes (images, N, 4) and scores (images, classes, N): int64 (images, classes, 1 + min(limit, N)).

    Each row holds the number of survivors, and their indices from the best down. The rest is undefined.
    With `labels` of (images, N), a box suppresses only those of its own.
    """
    neural_type(_OP, boxes, scores)
    if scores.ndim != 3 or boxes.shape != (scores.shape[0], scores.shape[2], 4):
        raise ValueError(
            f"{_OP}: boxes {boxes.shape} and scores {scores.shape} must be (images, N, 4) and "
            f"(images, classes, N)"
        )
    count = scores.shape[2]
    boxes, scores = memory.contiguous(widened(boxes)), memory.contiguous(widened(scores))
    labels = labels and memory.contiguous(memory.cast(labels, S64))
    kernel = CpuSuppressionKernel.configure(
        boxes.info,
        scores.info,
        arguments.real(_OP, "iou_threshold", iou_threshold),
        None if score_threshold is None else arguments.real(_OP, "score_threshold", score_threshold),
        count if limit is None else minimum(count, arguments.integer(_OP, "max_boxes", limit, 0)),
        is_centered,
        info_of(labels),
    )
    return emit(kernel, boxes, scores, labels).moveaxis(0, -1)


def of_one_list(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    score_threshold: float | None,
    limit: int | None,
    classes: Tensor | None,
) -> Tensor:
    neural_type(_OP, boxes, scores)
    boxes = boxes.view(0, 4) if boxes.shape == (0,) else boxes
    if scores.ndim != 1 or boxes.shape != (*scores.shape, 4):
        raise ValueError(f"{_OP}: boxes {boxes.shape} and scores {scores.shape} must be (N, 4) and (N,)")
    if classes is not None:
        if isinstance(classes, Literal) and not classes.size:
            classes.adopt(S64)
        dtypes.require(
            f"{_OP} (for classes)", classes.dtype, (S64, *(t for t in dtypes.INTEGERS if t != S64))
        )
        if classes.shape != scores.shape:
            raise ValueError(f"{_OP}: classes {classes.shape} must have the scores' shape, {scores.shape}")
    options = iou_threshold, score_threshold, limit
    return suppress(boxes[None], scores[None, None], *options, labels=classes and classes[None])[0, 0]
