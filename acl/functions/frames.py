"""From a camera's frame to a network's input, and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from acl.core import arguments, dtypes
from acl.core.dtypes import FP32, U8, Array
from acl.core.options import (
    Border,
    ColorMatrix,
    ColorSource,
    ColorTarget,
    Fit,
    Interpolation,
    Layout,
    ResizeMethod,
)
from acl.core.quantization import BYTES
from acl.functions.function import ArrayLike, Result, function
from acl.kernels.image.sliding import LAYOUTS, Pair
from acl.ops.image import colors, images, preprocessing, warping
from acl.plan.tensor import Tensor

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


@function
def convert_color(
    x: ArrayLike,
    source: ColorSource,
    target: ColorTarget = "rgb",
    *,
    matrix: ColorMatrix = "bt601",
    full_range: bool = False,
    region: Sequence[int] | None = None,
    out: Array | None = None,
) -> Result:
    """Convert an image, or a batch, between "rgb", "bgr", "rgba", "bgra" and "gray", or to those from YUV.

    Shapes are OpenCV's: "gray" is (H, W), "yuyv" (H, W, 2), and "nv12", "nv21" and "i420" (H * 3 / 2, W).
    YUV is uint8, and the others may be floats. `matrix` is "bt601" or "bt709", and `full_range` is for YUV
    whose black is 0 and not 16. Grey from YUV is its luma as it is. `region` is (x1, y1, x2, y2).

    Error: at most 0.6 of a level in uint8.

    Examples:
        >>> acl.convert_color(np.uint8([[[10, 20, 30]]]), "bgr", "rgba")
        array([[[ 30,  20,  10, 255]]], dtype=uint8)
    """
    conversion = colors.conversion_of("convert_color", source, target, matrix, full_range)
    return colors.convert_color(x, conversion, region)


@function
def warp_affine(
    x: ArrayLike,
    matrix: ArrayLike,
    size: Pair,
    *,
    method: Interpolation = "bilinear",
    border: Border = "constant",
    fill: ArrayLike = 0,
    inverse: bool = False,
    layout: Layout = "NHWC",
    out: Array | None = None,
) -> Result:
    """Warp images to (height, width) by a (2, 3) matrix, or by one for each. A 2-D array is a grey image.

    As in OpenCV, the matrix takes (x, y, 1) in the source to the result, or with `inverse` the other way, and
    pixel i has its centre at i. `method` is "nearest", "bilinear" or "bicubic". `border` is "replicate",
    "reflect", "reflect_101", or "constant" with `fill`, which is one number or one for each channel.

    Positions and sums are float32. Interpolated uint8 is within one level of OpenCV 5's.

    Examples:
        >>> acl.warp_affine(np.uint8([[10, 20, 30]]), [[1, 0, 1], [0, 1, 0]], (1, 3), fill=255)
        array([[255,  10,  20]], dtype=uint8)
    """
    return warping.warp("warp_affine", x, matrix, size, method, border, fill, bool(inverse), layout)


@function
def warp_perspective(
    x: ArrayLike,
    matrix: ArrayLike,
    size: Pair,
    *,
    method: Interpolation = "bilinear",
    border: Border = "constant",
    fill: ArrayLike = 0,
    inverse: bool = False,
    layout: Layout = "NHWC",
    out: Array | None = None,
) -> Result:
    """As `warp_affine`, by a homography of (3, 3).

    Examples:
        >>> halve = [[1, 0, 0], [0, 1, 0], [0, 0, 2]]
        >>> acl.warp_perspective(np.uint8([[10, 20, 30, 40]]), halve, (1, 2))
        array([[10, 30]], dtype=uint8)
    """
    return warping.warp("warp_perspective", x, matrix, size, method, border, fill, bool(inverse), layout)


@function
def preprocess(
    frame: ArrayLike,
    size: Pair,
    *,
    source: ColorSource = "rgb",
    fit: Fit = "stretch",
    mean: ArrayLike = 0.0,
    std: ArrayLike = 1.0,
    layout: Layout = "NHWC",
    dtype: DTypeLike = np.float32,
    target: ColorTarget = "rgb",
    scale: float | None = None,
    fill: ArrayLike = 0,
    method: ResizeMethod = "bilinear",
    antialias: bool = False,
    matrix: ColorMatrix = "bt601",
    full_range: bool = False,
    region: Sequence[int] | None = None,
    out: Array | None = None,
) -> Result:
    """`convert_color`, `resize` to (height, width) and `normalize` in one plan, with their options.

    `fit` is "stretch"; "crop", which takes the middle of the frame; or "letterbox", which puts all of it
    between bars of the colour `fill`. The result is `(pixels * scale - mean) / std`, with a channel axis,
    and a batch axis if the frame has one. From uint8 to floats `scale` defaults to 1/255, and otherwise to 1.
    A `dtype` of uint8 or int8 rounds and saturates. `boxes_to_frame` undoes the fit.

    Its error is that of `resize`, and from YUV also that of `convert_color`.

    Examples:
        >>> nv12 = np.zeros((720, 640), np.uint8)  # 480 rows of luma, and 240 of chroma.
        >>> acl.preprocess(nv12, (224, 224), source="nv12", fit="crop", layout="NCHW").shape
        (3, 224, 224)
    """
    op = "preprocess"
    arguments.choice(op, "layout", layout, LAYOUTS)
    wanted = dtypes.argument(op, dtype, (*dtypes.NEURAL, *BYTES))
    batch = colors.Batch.of(op, frame, colors.conversion_of(op, source, target, matrix, full_range), region)
    y = preprocessing.fitted(op, batch, size, fit, fill, method=method, antialias=antialias)
    y = y[0] if batch.is_single else y
    if (
        y.dtype == wanted == U8
        and scale is None
        and not isinstance(mean, Tensor)
        and not isinstance(std, Tensor)
    ):
        return y if layout == "NHWC" else y.moveaxis(-1, -3)
    if wanted in BYTES:
        y = preprocessing.normalized(op, y, mean, std, 1 if scale is None else scale, layout, FP32)
        return images.as_pixels(y, wanted)
    return preprocessing.normalized(op, y, mean, std, scale, layout, wanted)


@function
def boxes_to_frame(
    boxes: ArrayLike,
    frame_size: Pair,
    size: Pair,
    *,
    fit: Fit = "stretch",
    region: Sequence[int] | None = None,
    clip: bool = True,
    out: Array | None = None,
) -> Result:
    """From pixels of what `preprocess` made with this `size`, `fit` and `region`, to pixels of the frame.

    The last axis has x and y in turn, as in boxes of (x1, y1, x2, y2) or in key points, and pixel i covers i
    to i + 1. `frame_size` is the picture's (height, width). `clip` keeps results in the part that was seen.

    Examples:
        >>> acl.boxes_to_frame([0, 140, 320, 320], (1080, 1920), (640, 640), fit="letterbox")
        array([  0.,   0., 960., 540.], dtype=float32)
    """
    op = "boxes_to_frame"
    part = colors.region_of(
        op, region, *arguments.integers(op, "frame_size (height, width)", frame_size, 2, 1)
    )
    return preprocessing.to_frame(op, boxes, preprocessing.Fitting.of(op, part, size, fit), bool(clip))
