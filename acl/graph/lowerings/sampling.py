"""Sampling of images at positions that are data, by gathering whole pixels."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from acl.core.dtypes import FLOATS, S64
from acl.graph.ir import Node
from acl.graph.lowerings import arithmetic, reductions
from acl.graph.lowerings.arithmetic import (
    add,
    clip,
    converted,
    less_or_equal,
    multiply,
    number,
    subtract,
    widened,
)
from acl.graph.lowerings.indexing import this_node
from acl.graph.schema import Flag, operator
from acl.ops import elementwise
from acl.ops.movement import indexing, memory
from acl.plan.tensor import Tensor

# Along one axis: an index within the image, and its weight.
_Tap: TypeAlias = tuple[Tensor, Tensor]


def _line(x: Tensor, scale: float, shift: float) -> Tensor:
    return add(multiply(x, number(scale, x)), number(shift, x))


def _is_within(x: Tensor, low: float, high: float) -> Tensor:
    return arithmetic.logical_and(less_or_equal(number(low, x), x), less_or_equal(x, number(high, x)))


def _clamped(x: Tensor, size: int) -> Tensor:
    return clip(x, number(0, x), number(size - 1, x))


def _taps(positions: Tensor, size: int, is_nearest: bool = False) -> list[_Tap]:
    """What lies outside the image weighs nothing."""
    if is_nearest:
        pairs = [(elementwise.rounding("round", positions), number(1, positions))]
    else:
        low = arithmetic.floor(positions)
        share = subtract(positions, low)
        pairs = [(low, _line(share, -1, 1)), (_line(low, 1, 1), share)]
    return [
        (
            memory.cast(_clamped(index, size), S64),
            multiply(weight, converted(_is_within(index, 0, size - 1), weight)),
        )
        for index, weight in pairs
    ]


def _interpolated(op: str, x: Tensor, images: Tensor, taps: Sequence[list[_Tap]]) -> Tensor:
    """The channels, last, at positions in (N, C, ...). `images` and each axis' taps broadcast together."""
    pixels = memory.reshape(x.moveaxis(1, -1), (x.shape[0] * math.prod(x.shape[2:]), x.shape[1]))
    terms = []
    for corner in itertools.product(*taps):
        flat = images
        for size, (index, _) in zip(x.shape[2:], corner, strict=True):
            flat = add(multiply(flat, number(size, flat)), index)
        weight = functools.reduce(multiply, (weight for _, weight in corner))
        terms.append(multiply(widened(indexing.take(pixels, flat, 0, this_node(op))), weight[..., None]))
    return arithmetic.total(*terms)


def _reflected(positions: Tensor, low: float, span: float) -> Tensor:
    wrapped = arithmetic.modulo(_line(positions, 1, -low), number(2 * span or 1, positions))
    return _line(arithmetic.absolute(_line(wrapped, 1, -span)), -1, low + span)


@operator("GridSample", types=FLOATS)
def grid_sample(
    x: Tensor,
    grid: Tensor,
    *,
    align_corners: Flag = 0,
    mode: Literal["linear", "bilinear", "nearest"] = "linear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
) -> Tensor:
    if (
        not 3 <= x.ndim <= 5
        or grid.ndim != x.ndim
        or (grid.shape[0], grid.shape[-1]) != (x.shape[0], x.ndim - 2)
    ):
        raise ValueError("the grid must be (N, ..., one coordinate for each of 1 to 3 spatial axes)")
    grid, taps = converted(grid, widened(x)), []
    for axis, size in enumerate(x.shape[2:]):
        span = size - align_corners
        positions = _line(grid[..., -1 - axis], span / 2, (size - 1) / 2)
        if padding_mode == "reflection":
            positions = _reflected(positions, 0 if align_corners else -0.5, span)
        taps.append(
            _taps(
                positions if padding_mode == "zeros" else _clamped(positions, size), size, mode == "nearest"
            )
        )
    images = memory.sequence(0, 1, x.shape[0], S64).view(x.shape[0], *[1] * (x.ndim - 2))
    return converted(_interpolated("GridSample", x, images, taps), x).moveaxis(-1, 1)


def _adaptive_fault(node: Node) -> str | None:
    is_fixed = node.attributes.get("sampling_ratio", 0) > 0
    return None if is_fixed else "a sampling_ratio of 0, which adapts to each region, is not supported"


@operator("RoiAlign", since=16, types=FLOATS, check=_adaptive_fault)
def roi_align(
    x: Tensor,
    regions: Tensor,
    images: Tensor,
    *,
    coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] = "half_pixel",
    mode: Literal["avg"] = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Tensor:
    if x.ndim != 4 or regions.shape != (*images.shape, 4) or images.ndim != 1:
        raise ValueError("the inputs must be (N, C, H, W), (regions, 4) and (regions,)")
    is_aligned = coordinate_transformation_mode == "half_pixel"
    corners, taps = _line(widened(regions), spatial_scale, -0.5 * is_aligned), []
    for axis, (size, bins) in enumerate(zip(x.shape[2:], (output_height, output_width), strict=True)):
        start, count = corners[:, 1 - axis, None], bins * sampling_ratio
        extent = subtract(corners[:, 3 - axis, None], start)
        extent = extent if is_aligned else arithmetic.maximum(extent, number(1, extent))
        positions = add(start, multiply(extent, memory.sequence(0.5 / count, 1 / count, count, extent.dtype)))
        positions = positions[:, None] if axis else positions[:, :, None]
        counts = converted(_is_within(positions, -1, size), positions)
        taps.append(
            [(index, multiply(weight, counts)) for index, weight in _taps(_clamped(positions, size), size)]
        )
    samples = _interpolated("RoiAlign", x, images[:, None, None], taps)
    shape = (images.size, output_height, sampling_ratio, output_width, sampling_ratio, x.shape[1])
    return converted(reductions.mean(memory.reshape(samples, shape), [2, 4], keepdims=0), x).moveaxis(-1, 1)


@operator("RoiAlign", types=FLOATS, check=_adaptive_fault, forwards_to=roi_align)
def roi_align_by_corners(x: Tensor, regions: Tensor, images: Tensor, **options: Any) -> Tensor:
    options.setdefault("coordinate_transformation_mode", "output_half_pixel")
    return roi_align(x, regions, images, **options)
