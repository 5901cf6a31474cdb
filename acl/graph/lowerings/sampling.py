"""Sampling of images at positions that are data."""

import itertools
import math
from typing import Any, Literal

from acl.core.dtypes import FLOATS, FP64, S64
from acl.graph.lowerings import arithmetic, convolution, linear
from acl.graph.lowerings.indexing import this_node
from acl.graph.lowerings.windows import Windows, windows_of
from acl.graph.schema import Flag, Ints, operator
from acl.kernels.image.regions import Binning
from acl.ops.image import sampling
from acl.ops.movement import memory
from acl.plan.tensor import Tensor

_METHODS = {"linear": "bilinear", "cubic": "bicubic"}


@operator("GridSample", types=FLOATS)
def grid_sample(
    x: Tensor,
    grid: Tensor,
    *,
    align_corners: Flag = 0,
    mode: Literal["linear", "bilinear", "nearest", "cubic", "bicubic"] = "linear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
) -> Tensor:
    if x.ndim < 3:
        raise ValueError("the input must be (N, C, ...), with 1 to 3 spatial axes")
    options = _METHODS.get(mode, mode), padding_mode, bool(align_corners)
    y = sampling.sample_grid("GridSample", x.moveaxis(1, -1), grid, *options, rounds_first=True)
    return y.moveaxis(-1, 1)


def _pooled(op: str, x: Tensor, boxes: Tensor, images: Tensor, binning: Binning) -> Tensor:
    return sampling.pool_boxes(this_node(op), x.moveaxis(1, -1), boxes, images, binning).moveaxis(-1, 1)


@operator("RoiAlign", since=16, types=FLOATS)
def roi_align(
    x: Tensor,
    regions: Tensor,
    images: Tensor,
    *,
    coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] = "half_pixel",
    mode: Literal["avg", "max"] = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Tensor:
    if x.ndim != 4 or regions.shape != (*images.shape, 4) or images.ndim != 1:
        raise ValueError("the inputs must be (N, C, H, W), (regions, 4) and (regions,)")
    placement = "aligned" if coordinate_transformation_mode == "half_pixel" else "unaligned"
    kind = "mean" if mode == "avg" else "max"
    binning = Binning(kind, output_height, output_width, spatial_scale, placement, max(0, sampling_ratio))
    return _pooled("RoiAlign", x, regions, images, binning)


@operator("RoiAlign", types=FLOATS, forwards_to=roi_align)
def roi_align_by_corners(x: Tensor, regions: Tensor, images: Tensor, **options: Any) -> Tensor:
    options.setdefault("coordinate_transformation_mode", "output_half_pixel")
    return roi_align(x, regions, images, **options)


@operator("MaxRoiPool", types=FLOATS)
def max_roi_pool(x: Tensor, regions: Tensor, *, pooled_shape: Ints, spatial_scale: float = 1.0) -> Tensor:
    if x.ndim != 4 or regions.shape[1:] != (5,) or len(pooled_shape) != 2:
        raise ValueError("the inputs must be (N, C, H, W) and (regions, 5), and pooled_shape a pair")
    binning = Binning("max", pooled_shape[0], pooled_shape[1], spatial_scale, "rounded")
    return _pooled("MaxRoiPool", x, regions[:, 1:], memory.cast(regions[:, 0], S64), binning)


@operator("acl.DeformedWindows")
def deformed_windows(
    x: Tensor, offsets: Tensor, mask: Tensor | None = None, *, windows: Windows, offset_group: int
) -> Tensor:
    """A convolution whose stride is its kernel's shape does the rest."""
    arithmetic.require_one_type(x, offsets, mask)
    if offset_group < 1:
        raise ValueError(f"offset_group must be positive, not {offset_group}")
    slides = windows.slides(x.shape)
    y = sampling.deformed_windows("DeformConv", x.moveaxis(1, -1), offsets, mask, slides, offset_group)
    return y.moveaxis(-1, 1)


def _by_product(seen: Tensor, weights: Tensor, bias: Tensor | None, groups: int) -> Tensor:
    """A convolution of windows that lie side by side, for float64, which only matrix products take."""
    (count, channels, *sizes), (filters, depth, *kernel) = seen.shape, weights.shape
    if groups < 1 or channels != groups * depth or filters % groups or (bias and bias.shape != (filters,)):
        raise ValueError(f"{channels} channels in {groups} groups do not match the weights and the bias")
    outputs = [size // taps for size, taps in zip(sizes, kernel, strict=True)]
    split = memory.reshape(seen, (count, channels, *itertools.chain(*zip(outputs, kernel, strict=True))))
    columns = split.transpose(0, 1, *range(3, split.ndim, 2), *range(2, split.ndim, 2))
    depth *= math.prod(kernel)
    y = linear.matmul(
        memory.reshape(weights, (groups, filters // groups, depth)),
        memory.reshape(columns, (count, groups, depth, math.prod(outputs))),
    )
    y = memory.reshape(y, (count, filters, *outputs))
    return arithmetic.add(y, bias[(..., *[None] * len(kernel))]) if bias else y


@operator("DeformConv", types=FLOATS, forwards_to=windows_of)
def deformable_conv(
    x: Tensor,
    weights: Tensor,
    offsets: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    *,
    group: int = 1,
    offset_group: int = 1,
    **geometry: Any,
) -> Tensor:
    windows = windows_of(weights.shape, **geometry)
    seen = deformed_windows(x, offsets, mask, windows=windows, offset_group=offset_group)
    if x.dtype == FP64:
        return _by_product(seen, weights, bias, group)
    return convolution.conv(seen, weights, bias, group=group, strides=windows.kernel)
