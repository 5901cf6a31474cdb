"""What comes before and after a vision network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from acl.core import arguments, dtypes, sizes
from acl.core.dtypes import FP32, U8, Array
from acl.core.options import GridPadding, Interpolation, Layout, Layout3d, ResizeMethod, Sampling
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.kernels.image.regions import Binning
from acl.kernels.image.sliding import Pair
from acl.ops.image import images
from acl.ops.image.boxes import decode
from acl.ops.image.layout import from_ndhwc, from_nhwc, to_ndhwc, to_nhwc
from acl.ops.image.preprocessing import normalized
from acl.ops.image.sampling import numbered_boxes, pool_boxes, sample_grid
from acl.ops.promotion import Literal, neural_type
from acl.ops.reduction import suppression
from acl.ops.tracing import TracedCall
from acl.plan.tensor import Tensor
from acl.runtime._call import Role

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


@function_with(quantized=forms.resize)
def resize(
    x: ArrayLike,
    size: Pair,
    *,
    method: ResizeMethod = "bilinear",
    sampling: Sampling = "center",
    antialias: bool = False,
    layout: Layout = "NHWC",
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """Resize images to (height, width). A 2-D array is a grey image, and edges are clamped.

    `method` is "nearest", "bilinear", "bicubic" or "area"; `sampling` is "center", "top_left" or
    "align_corners". Bilinear and bicubic agree with OpenCV without `antialias`, and with Pillow with it.
    Nearest agrees with Pillow, and under "top_left" with OpenCV. Area is the mean of what a pixel covers.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16, or 0.65 of a level in uint8.

    Examples:
        >>> acl.resize(np.uint8([[0, 100]]), (1, 4))
        array([[  0,  25,  75, 100]], dtype=uint8)
    """
    return images.resize(x, layout, size=size, method=method, sampling=sampling, antialias=antialias)


@function
def normalize(
    x: ArrayLike,
    mean: ArrayLike = 0.0,
    std: ArrayLike = 1.0,
    *,
    scale: float | None = None,
    layout: Layout = "NHWC",
    dtype: DTypeLike = np.float32,
    out: Array | None = None,
) -> Result:
    """`(x * scale - mean) / std` of HWC or NHWC images, with a `mean` and a `std` for each channel.

    A 2-D array is a grey image. `scale` defaults to 1/255 for uint8, and to 1 for floats. `layout` is the
    result's. From uint8 this is one pass, also for a cropped view.

    `mean` and `std` apply after the scale. A `RuntimeWarning` tells of a `mean` above 1 beside the default
    scale of uint8, and of a `std` of 0.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.normalize(np.uint8([[[0, 51, 255]]]), mean=0.5, std=0.5).round(3)
        array([[[-1. , -0.6,  1. ]]], dtype=float32)
    """
    return normalized(
        "normalize", x, mean, std, scale, layout, dtypes.argument("normalize", dtype, dtypes.NEURAL)
    )


@function
def grid_sample(
    x: ArrayLike,
    grid: ArrayLike,
    *,
    mode: Interpolation = "bilinear",
    padding_mode: GridPadding = "zeros",
    align_corners: bool = False,
    layout: Layout | Layout3d = "NHWC",
    out: Array | None = None,
) -> Result:
    """Interpolate images at a grid of (N, height, width, 2), as PyTorch does. The batch axes may be left out.

    A point is (x, y), from -1 to 1 across the image's edges, or with `align_corners` across the centres of
    its corner pixels. `mode` is "nearest", "bilinear" or "bicubic", and `padding_mode` is "zeros", "border"
    or "reflection". Volumes, in "NDHWC" or "NCDHW", take a grid of (N, depth, height, width, 3).

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.grid_sample([[[0.0], [10.0]]], [[[-1.0, 0.0], [0.5, 0.0]]], align_corners=True)
        array([[[0. ],
                [7.5]]], dtype=float32)
    """
    op = "grid_sample"
    neural_type(op, x)
    neural_type(op, grid)
    is_flat = len(arguments.choice(op, "layout", layout, ("NHWC", "NCHW", "NDHWC", "NCDHW"))) == 4
    batch = (to_nhwc if is_flat else to_ndhwc)(op, x, layout)
    points = grid if x.ndim == batch.ndim else grid[None]
    y = sample_grid(op, batch, points, mode, padding_mode, bool(align_corners))
    return (from_nhwc if is_flat else from_ndhwc)(y, layout, x.ndim)


@function
def roi_align(
    x: ArrayLike,
    boxes: ArrayLike,
    output_size: Pair,
    *,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    layout: Layout = "NHWC",
    out: Array | None = None,
) -> Result:
    """Each box of float or uint8 images as an image of (height, width), as in torchvision.

    A box is (x1, y1, x2, y2), in pixels once multiplied by `spatial_scale`. `boxes` is (K, 5), with the
    number of each box's image first; (N, K, 4), with K for each image; or (K, 4) for a single image. A
    result's pixel is the mean of `sampling_ratio` squared bilinear samples, by default about one for each
    pixel that it covers. Samples more than a pixel outside the image are zero.

    With `aligned=True`, pixel i covers i to i + 1, so this crops boxes and resizes them.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> frame = np.zeros((480, 640, 3), np.uint8)
        >>> acl.roi_align(frame, [[10, 20, 300, 400], [0, 0, 64, 64]], (32, 24), aligned=True).shape
        (2, 32, 24, 3)
    """
    op = "roi_align"
    if isinstance(x, Literal) or x.dtype != U8:
        neural_type(op, x)
    samples = sizes.maximum(0, arguments.integer(op, "sampling_ratio", sampling_ratio))
    placement = "aligned" if aligned else "unaligned"
    return _pooled(op, x, boxes, output_size, spatial_scale, layout, "mean", placement, samples)


@function
def roi_pool(
    x: ArrayLike,
    boxes: ArrayLike,
    output_size: Pair,
    *,
    spatial_scale: float = 1.0,
    layout: Layout = "NHWC",
    out: Array | None = None,
) -> Result:
    """The maximum in each of a box's (height, width) bins, as in torchvision. Boxes are as in `roi_align`.

    Their corners are rounded to pixels, both of which count. A bin outside the image is zero.

    Examples:
        >>> acl.roi_pool([[[1.0, 2.0, 9.0], [3.0, 4.0, 9.0]]], [[0, 0, 1, 1]], 1, layout="NCHW")
        array([[[[4.]]]], dtype=float32)
    """
    neural_type("roi_pool", x)
    return _pooled("roi_pool", x, boxes, output_size, spatial_scale, layout, "max", "rounded")


def _pooled(
    op: str,
    x: Tensor,
    boxes: Tensor,
    size: Pair,
    scale: float,
    layout: str,
    kind: str,
    placement: str,
    samples: int = 0,
) -> Tensor:
    if isinstance(boxes, Literal):
        boxes.adopt(FP32)
    batch = to_nhwc(op, x, layout)
    rows, columns = arguments.integers(op, "output_size", size, 2, 1)
    binning = Binning(kind, rows, columns, arguments.real(op, "spatial_scale", scale), placement, samples)
    return from_nhwc(pool_boxes(op, batch, *numbered_boxes(op, boxes, batch.shape[0]), binning), layout, 4)


@function
def decode_boxes(
    deltas: ArrayLike,
    anchors: ArrayLike,
    *,
    weights: Sequence[float] = (1.0, 1.0, 1.0, 1.0),
    max_growth: float = 62.5,
    out: Array | None = None,
) -> Result:
    """Anchors of (x1, y1, x2, y2), moved and resized by a detector's (dx, dy, dw, dh). The two broadcast.

    Each delta is divided by its weight. The centre then moves by dx widths and dy heights, and the sides grow
    by factors of exp(dw) and exp(dh), up to `max_growth`. SSD's weights are (10, 10, 5, 5).

    Examples:
        >>> acl.decode_boxes([0.5, 0.0, 0.0, 0.0], [0.0, 0.0, 10.0, 20.0]).round(3)
        array([ 5.,  0., 15., 20.], dtype=float32)
    """
    return decode("decode_boxes", deltas, anchors, weights, max_growth)


_ROLES = dict.fromkeys(("boxes", "scores"), Role.TENSOR)
_ROLES |= dict.fromkeys(("iou_threshold", "score_threshold", "limit"), Role.OPTION)
_ROLES["classes"] = Role.TENSOR
_suppress = TracedCall("non_max_suppression", suppression.of_one_list, _ROLES, len(_ROLES), {"classes"})


def non_max_suppression(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    max_boxes: int | None = None,
    classes: ArrayLike | None = None,
) -> Array:
    """The int64 indices of the boxes that survive, from the highest score down; ties go to the first.

    `boxes` is (N, 4), each two opposite corners (x1, y1, x2, y2). A box is dropped if its intersection over
    union with a better survivor exceeds `iou_threshold`, or if its score does not exceed `score_threshold`.
    With an integer for each box in `classes`, only a survivor of the same class can drop it.

    Examples:
        >>> boxes = np.float32([[0, 0, 10, 10], [1, 0, 11, 10], [20, 20, 30, 30]])
        >>> acl.non_max_suppression(boxes, [0.8, 0.9, 0.7], iou_threshold=0.5)
        array([1, 2])
    """
    found: Array = _suppress(boxes, scores, iou_threshold, score_threshold, max_boxes, classes)
    return found[1 : 1 + found[0]].copy()
