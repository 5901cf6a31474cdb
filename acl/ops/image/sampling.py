"""Sampling of images at points and over boxes. Images have their channels last, in any memory order."""

from __future__ import annotations

import math
from collections.abc import Sequence

from acl.core import arguments, dtypes
from acl.core.dtypes import FP32, FP64, S64, U8
from acl.core.sizes import minimum
from acl.core.tensor_info import is_dense_from
from acl.kernels.elementwise.maps import CpuAddKernel
from acl.kernels.image._loops import NARROW_PIXEL, SAMPLE_TAPS, SAMPLED_AXES
from acl.kernels.image.regions import Binning, CpuRegionPoolKernel
from acl.kernels.image.sample import CpuSampleKernel, Mapping, Sampler
from acl.kernels.image.sliding import Slide
from acl.ops import elementwise
from acl.ops.movement import indexing, memory
from acl.ops.movement.memory import widened
from acl.plan.tensor import Tensor, emit, info_of

_PADDINGS = {"zeros": "constant", "border": "nearest", "reflection": "mirror"}
# From so many channels, a vector of them beats gathering each: where they lie together, and where planes
# must first be transposed.
_FEW_CHANNELS, _MANY_CHANNELS = 3, 8
# Pooling a bin from planes costs as much as transposing so many elements.
_PLANAR_BIN_COST = 5


def _has_pixels(x: Tensor) -> bool:
    return is_dense_from(x.info, -1)


def _forwards(x: Tensor) -> Tensor:
    return x if minimum(*x.strides) >= 0 else memory.copy(x)


def _sample(
    op: str, sampler: Sampler, x: Tensor, at: Tensor, gains: Tensor | None, y: Tensor, by_planes: bool = False
) -> None:
    x = _forwards(x) if by_planes else _forwards(memory.contiguous(x, -1))
    kernel = CpuSampleKernel.configure(op, sampler, x.info, at.info, info_of(gains), y.info, by_planes)
    emit(kernel, x, at, gains, dst=y)


def sample_grid(
    op: str,
    x: Tensor,
    grid: Tensor,
    method: str,
    padding: str,
    align_corners: bool,
    rounds_first: bool = False,
) -> Tensor:
    """(N, axes..., C) at a grid of (N, ..., axes), whose coordinates go from -1 to 1, the last axis first.

    With `rounds_first`, the nearest pixel is found before it is reflected. That decides ties.
    """
    count, *sizes, channels = x.shape
    if not 1 <= len(sizes) <= SAMPLED_AXES or (grid.ndim, grid.shape[:1], grid.shape[-1:]) != (
        x.ndim,
        (count,),
        (len(sizes),),
    ):
        raise ValueError(
            f"{op}: for {count} images of size {tuple(sizes)} the grid must be ({count}, "
            f"{len(sizes)} sizes, {len(sizes)}), with 1 to {SAMPLED_AXES} axes, not {grid.shape}"
        )
    taps = SAMPLE_TAPS[arguments.choice(op, "mode", method, SAMPLE_TAPS)] ** len(sizes)
    border = _PADDINGS[arguments.choice(op, "padding_mode", padding, _PADDINGS)]
    sampler = Sampler(
        method,
        "mirror_centers" if border == "mirror" and align_corners else border,
        tuple(Mapping(1, (n - 1) / 2) if align_corners else Mapping(1, n / 2, -0.5) for n in sizes),
        folds_position=method == "bilinear" or (method == "nearest" and not rounds_first),
    )
    images, points = widened(x), math.prod(grid.shape[1:-1])
    at = memory.reshape(memory.cast(grid, images.dtype), (count, points, len(sizes)))[..., ::-1]
    if _has_pixels(images):
        by_planes = channels < _FEW_CHANNELS
    else:
        by_planes = channels < _MANY_CHANNELS or points * taps < math.prod(sizes)
    if by_planes:
        y = Tensor.empty((count, channels, points), images.dtype).transpose(0, 2, 1)
    else:
        y = Tensor.empty((count, points, channels), images.dtype)
    _sample(op, sampler, images, at, None, y, bool(by_planes))
    return _narrowed(y, x).view(*grid.shape[:-1], channels)


def _narrowed(y: Tensor, like: Tensor) -> Tensor:
    """In the other's type, and in its own memory order."""
    order = y.dense_order()
    return memory.cast(y.transpose(*order), like.dtype).untransposed(order)


def deformed_windows(
    op: str, x: Tensor, offsets: Tensor, mask: Tensor | None, slides: Sequence[Slide], groups: int
) -> Tensor:
    """An image of what a deformable convolution's windows see, side by side.

    `x` is (N, axes..., C), the offsets (N, groups * taps * axes, outputs...), and the mask that without axes.
    """
    (count, *sizes, channels), rank = x.shape, len(slides)
    kernel, outputs = [axis.kernel for axis in slides], [axis.output for axis in slides]
    taps = groups * math.prod(kernel)
    if rank > SAMPLED_AXES or channels % groups:
        raise ValueError(f"{op}: {groups} groups must divide the channels, in at most {SAMPLED_AXES} axes")
    for name, given, planes in ("offsets", offsets, taps * rank), ("mask", mask, taps):
        if given is not None and given.shape != (count, planes, *outputs):
            raise ValueError(
                f"{op}: the {name} must have shape {(count, planes, *outputs)}, not {given.shape}"
            )
    images = memory.contiguous(widened(x), -1)
    dtype = images.dtype
    origins = Tensor.empty((*kernel, rank, *outputs), dtype)
    for index, axis in enumerate(slides):
        starts = memory.sequence(-axis.before, axis.stride, axis.output, dtype)
        steps = memory.sequence(0, axis.dilation, axis.kernel, dtype)
        places = elementwise.arithmetic(CpuAddKernel, steps[:, None], starts)
        spread = [*[None] * index, slice(None), *[None] * (rank - 1 - index)]
        target = origins.along(rank, index)
        memory.copy(places[(*spread, *spread)].broadcast_to(target.shape), target)
    shifts = memory.reshape(memory.cast(offsets, dtype), (count, groups, *origins.shape))
    at = elementwise.arithmetic(CpuAddKernel, shifts, memory.frozen(origins))
    gains = mask and memory.reshape(memory.cast(mask, dtype), (count, groups, *kernel, *outputs))
    # The batch axes are N, the outputs but the last, the taps and the groups.
    order = [0, *range(2 + rank, 1 + 2 * rank), *range(2, 2 + rank), 1, 1 + 2 * rank]
    at = at.moveaxis(2 + rank, -1).transpose(*order, 2 + 2 * rank)
    pairs = [size for axis in slides for size in (axis.output, axis.kernel)]
    y = Tensor.empty((count, *pairs, groups, channels // groups), dtype)
    target = y.transpose(
        0, *range(1, 2 * rank - 1, 2), *range(2, 2 * rank + 1, 2), 2 * rank + 1, 2 * rank - 1, 2 * rank + 2
    )
    grouped = images.view(count, *sizes, groups, channels // groups).moveaxis(-2, 1)
    sources = grouped[(slice(None), *[None] * (2 * rank - 1))]
    sources = sources.broadcast_to((*target.shape[:-2], *grouped.shape[2:]))
    sampler = Sampler("bilinear", "constant", (Mapping(),) * rank)
    _sample(op, sampler, sources, at, gains and gains.transpose(*order), target)
    return memory.cast(y, x.dtype).view(count, *(axis.output * axis.kernel for axis in slides), channels)


def _image_numbers(column: Tensor) -> Tensor:
    """The integers in a column of boxes. Any other number becomes one that no image has."""
    if column.dtype.kind != "f":
        return column
    is_whole = elementwise.compare("equal", elementwise.rounding("floor", column), column)
    return memory.cast(elementwise.where(is_whole, column, memory.scalar(-1, column.dtype)), S64)


def numbered_boxes(op: str, boxes: Tensor, images: int) -> tuple[Tensor, Tensor]:
    """(K, 4) and the number of each one's image, from any form that `roi_align` takes."""
    boxes = boxes.view(0, 5) if boxes.shape == (0,) else boxes
    if boxes.shape[1:] == (5,):
        return boxes[:, 1:], _image_numbers(boxes[:, 0])
    lists = boxes[None] if boxes.ndim == 2 else boxes
    if lists.ndim != 3 or (lists.shape[0], lists.shape[2]) != (images, 4):
        raise ValueError(
            f"{op}: for {images} images the boxes must be (K, 5), ({images}, K, 4), or (K, 4) for a single "
            f"one, not shape {boxes.shape}"
        )
    numbers = memory.sequence(0, 1, images, S64)[:, None].broadcast_to(lists.shape[:2])
    return memory.reshape(lists, (numbers.size, 4)), memory.reshape(numbers, (numbers.size,))


def pool_boxes(op: str, x: Tensor, boxes: Tensor, numbers: Tensor, binning: Binning) -> Tensor:
    """(K, rows, columns, C) from (N, H, W, C), boxes of (K, 4), and the number of each one's image."""
    dtypes.require(op, x.dtype, (*dtypes.FLOATS, *[U8] * (binning.kind == "mean")))
    if minimum(binning.rows, binning.columns, *x.shape[1:3]) < 1:
        raise ValueError(
            f"{op}: images of {x.shape[1]}x{x.shape[2]} and results of {binning.rows}x{binning.columns} "
            "must both have pixels"
        )
    images, bins = widened(x), boxes.shape[0] * binning.rows * binning.columns
    boxes = memory.contiguous(memory.cast(boxes, FP64 if x.dtype == FP64 else FP32), -1)
    numbers, verdict = indexing.checked_indices(
        f"{op} (for the image of a box)", numbers, x.shape[0], wraps=False
    )
    numbers, planes = memory.contiguous(numbers), images.moveaxis(3, 1)
    is_planar = (
        binning.kind == "mean"
        and x.dtype != FP64
        and not _has_pixels(images)
        and _has_pixels(planes)
        and bins * _PLANAR_BIN_COST < math.prod(x.shape[:3])
    )
    if is_planar:
        source = planes[..., None]
    else:
        source = memory.contiguous(images, 2 if x.shape[3] <= NARROW_PIXEL else 3)[:, None]
    operands = source, boxes, numbers, verdict
    y = emit(CpuRegionPoolKernel.configure(op, binning, *(operand.info for operand in operands)), *operands)
    y = memory.cast(y, x.dtype)
    return y[..., 0].moveaxis(1, 3) if is_planar else y[:, 0]
