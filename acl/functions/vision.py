"""What comes before and after a vision network."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from acl.core import dtypes
from acl.core.dtypes import FP32, U8, Array
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.kernels.image.sliding import Pair
from acl.ops.image import images
from acl.ops.movement import memory
from acl.ops.reduction import channels, suppression
from acl.ops.tracing import TracedCall, warn_if_within
from acl.plan.tensor import Tensor
from acl.runtime._call import Role

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


@function_with(quantized=forms.resize)
def resize(
    x: ArrayLike,
    size: Pair,
    *,
    method: str = "bilinear",
    sampling: str = "center",
    antialias: bool = False,
    layout: str = "NHWC",
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """Resize images to (height, width). A 2-D array is a grey image, and edges are clamped.

    `method` is "nearest", "bilinear", "bicubic" or "area"; `sampling` is "center", "top_left" or
    "align_corners". Bilinear and bicubic agree with OpenCV without `antialias`, and with Pillow with it.
    Nearest agrees with Pillow, and under "top_left" with OpenCV. Area is the mean of what a pixel covers.
    """
    return images.resize(x, layout, size=size, method=method, sampling=sampling, antialias=antialias)


@function
def normalize(
    x: ArrayLike,
    mean: ArrayLike = 0.0,
    std: ArrayLike = 1.0,
    *,
    scale: float | None = None,
    layout: str = "NHWC",
    dtype: DTypeLike = np.float32,
    out: Array | None = None,
) -> Result:
    """`(x * scale - mean) / std` of HWC or NHWC images, with a `mean` and a `std` for each channel.

    A 2-D array is a grey image. `scale` defaults to 1/255 for uint8, and to 1 for floats. `layout` is the
    result's. From uint8 this is one pass, also for a cropped view.

    `mean` and `std` apply after the scale. A `RuntimeWarning` tells of a `mean` above 1 beside the default
    scale of uint8, and of a `std` of 0.
    """
    if scale is None and x.dtype == U8:
        advice = "pixels are scaled to 0..1 first, but a mean is above 1; for means of 0..255, pass scale=1"
        warn_if_within("mean", math.nextafter(1, 2), math.inf, advice)
    warn_if_within("std", 0, 0, "a std is 0, so its channel will be infinite or NaN")
    mean, std = (value if isinstance(value, Tensor) else memory.scalar(value, FP32) for value in (mean, std))
    return channels.normalize(x, mean, std, scale, layout, dtypes.argument("normalize", dtype, dtypes.NEURAL))


_ROLES = dict.fromkeys(("boxes", "scores"), Role.TENSOR)
_ROLES |= dict.fromkeys(("iou_threshold", "score_threshold", "limit"), Role.OPTION)
_suppress = TracedCall("non_max_suppression", suppression.of_one_list, _ROLES, len(_ROLES), set())


def non_max_suppression(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    max_boxes: int | None = None,
) -> Array:
    """The int64 indices of the boxes that survive, from the highest score down; ties go to the first.

    `boxes` is (N, 4), each two opposite corners (x1, y1, x2, y2). A box is dropped if its intersection over
    union with a better survivor exceeds `iou_threshold`, or if its score does not exceed `score_threshold`.
    """
    found: Array = _suppress(boxes, scores, iou_threshold, score_threshold, max_boxes)
    return found[1 : 1 + found[0]].copy()
