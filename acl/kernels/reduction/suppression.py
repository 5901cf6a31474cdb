"""Non-maximum suppression."""

from __future__ import annotations

import math

from acl.core import registry
from acl.core.dtypes import S64
from acl.core.sizes import minimum
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.reduction._loops import BOX_FIELDS, SuppressionLoop
from acl.runtime.native_kernel import NativeKernel, in_slots

# Cycles to rank a box and take it from the heap. Measured on Zen 3.
_RANK_COST = 50
# However many boxes may survive, more than this seldom do.
_USUAL_SURVIVORS = 256


class CpuSuppressionKernel(NativeKernel, SuppressionLoop):
    def __init__(
        self,
        boxes: TensorInfo,
        scores: TensorInfo,
        iou_threshold: float,
        score_threshold: float | None,
        limit: int,
        is_centered: bool,
        labels: TensorInfo | None = None,
    ) -> None:
        images, classes, count = scores.shape
        if count >= 1 << 32:
            raise ValueError(f"non_max_suppression: {count} boxes are too many; the limit is 2**32 - 1")
        row, survivors = registry.select("suppression", "fp32"), minimum(limit, _USUAL_SURVIVORS)
        self._configure(
            {
                "boxes": count,
                "classes": classes,
                "lists": images * classes,
                "limit": limit,
                "has_score_threshold": score_threshold is not None,
                "is_centered": is_centered,
                "iou_threshold": iou_threshold,
                "score_threshold": -math.inf if score_threshold is None else score_threshold,
            },
            [row],
            in_slots(
                TensorInfo((1 + limit, images, classes), S64), boxes=boxes, scores=scores, labels=labels
            ),
            Window([(0, classes, 1), (0, images, 1)]),
            cycles=images * classes * (_RANK_COST * count + row.cost * survivors * survivors / 16),
            scratch_bytes={"heap": 8 * count, "kept": BOX_FIELDS * 4 * limit},
        )
