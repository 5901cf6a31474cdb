"""Pooling and resizing."""

from __future__ import annotations

from typing import Any

import numpy as np

from acl.core import arguments
from acl.core.dtypes import FP32, FP64, S8, S16, DType
from acl.core.quantization import BYTES
from acl.core.sizes import maximum
from acl.kernels.image._loops import LONGEST_SIDE
from acl.kernels.image.color import Frames
from acl.kernels.image.planar_pool import CpuPlanarPoolKernel
from acl.kernels.image.pool import CpuPool2dKernel
from acl.kernels.image.resampling import AxisFilter, CpuTapsKernel
from acl.kernels.image.scale import CpuResampleKernel, checked_resampling
from acl.kernels.image.scale_tables import CpuScaleTablesKernel, Resampling
from acl.kernels.image.sliding import LAYOUTS, Sliding
from acl.ops import elementwise
from acl.ops.image.layout import from_nhwc, to_nhwc
from acl.ops.movement import memory
from acl.ops.promotion import Literal, neural_type
from acl.ops.reduction import reductions
from acl.plan.tensor import Tensor, emit

# From this many outputs in a row, or pixels in a plane, planes are pooled in place and not transposed.
_WIDE_ROW, _LARGE_PLANE = 12, 32
# Pixels of fewer bytes leave most of a vector empty.
_FULL_PIXEL = 8
# Bytes. Only the tables can tell whether a resize needs so much scratch, so it is planned for its own shape.
_LARGE_RING = 64 << 20
RESIZED_AS_FLOATS = S8, np.dtype(np.uint16), S16


def as_pixels(x: Tensor, dtype: DType) -> Tensor:
    """In another type. To integers, floats round and saturate."""
    rounds = x.dtype.kind == "f" and dtype.kind != "f"
    return memory.cast(elementwise.rounding("round", x) if rounds else x, dtype)


def color_of(op: str, fill: Tensor | float, channels: int, dtype: DType) -> Tensor:
    """A pixel, from one number or one for each channel."""
    if not isinstance(fill, Tensor):
        return memory.scalar(fill, dtype).broadcast_to((channels,))
    if fill.shape not in ((), (1,), (channels,)):
        raise ValueError(f"{op}: fill must be one number or {channels}, not shape {fill.shape}")
    return as_pixels(fill if fill.dtype == dtype else memory.cast(fill, FP64), dtype).broadcast_to(
        (channels,)
    )


def _is_planar(images: Tensor) -> bool:
    return images.size > 0 and images.moveaxis(3, 1).info.is_contiguous


def _suits_planes(
    op: str,
    images: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    **_: Any,
) -> bool:
    """Whether planes are at hand or channels are few, with rows of results that fill a vector."""
    sliding = Sliding.parse(op, kernel_size, kernel_size if stride is None else stride, padding, dilation)
    reaches = [(size - 1) * step + 1 for size, step in zip(sliding.kernel, sliding.dilation, strict=True)]
    is_wide = sliding.stride[1] <= 2 and (images.shape[2] - reaches[1]) // sliding.stride[1] + 1 >= _WIDE_ROW
    has_planes = _is_planar(images) or (
        images.size > 0 and images.shape[3] * images.dtype.itemsize < _FULL_PIXEL
    )
    return has_planes and is_wide and maximum(*reaches) <= LONGEST_SIDE


def pool(kind: str, x: Tensor, layout: str, **options: Any) -> Tensor:
    op = f"{kind}_pool2d"
    if kind != "max" or x.dtype not in BYTES:
        neural_type(op, x)
    images = to_nhwc(op, x, layout)
    suits_planes = _suits_planes(op, images, **options)
    if suits_planes and x.dtype in BYTES:  # Their micro-kernel runs along rows of narrow pixels.
        count, height, width, channels = images.shape
        if _is_planar(images):
            grey = images.moveaxis(3, 1).view(count * channels, height, width, 1)
            y = emit(CpuPool2dKernel.configure(grey.info, kind=kind, **options), grey)
            return from_nhwc(y.view(count, channels, *y.shape[1:3]).moveaxis(1, 3), layout, x.ndim)
        images = memory.contiguous(images, 2)
    elif suits_planes:
        planes = memory.contiguous(memory.cast(images.moveaxis(3, 1), FP32))
        y = emit(CpuPlanarPoolKernel.configure(planes.info, kind=kind, layout="NCHW", **options), planes)
        return from_nhwc(memory.cast(y, x.dtype).moveaxis(1, 3), layout, x.ndim)
    images = memory.contiguous(images, -1)
    return from_nhwc(
        emit(CpuPool2dKernel.configure(images.info, kind=kind, **options), images), layout, x.ndim
    )


def global_pool(kind: str, x: Tensor, layout: str) -> Tensor:
    op = f"global_{kind}_pool2d"
    if kind != "max" or x.dtype not in BYTES:
        neural_type(op, x)
    images = to_nhwc(op, x, layout)
    if _is_planar(images) and images.shape[1] * images.shape[2] >= _LARGE_PLANE:
        y = (
            reductions.mean(images, (1, 2), True)
            if kind == "avg"
            else reductions.extreme(kind, images, (1, 2), True)
        )
        return from_nhwc(y, layout, x.ndim)
    return pool(kind, x, layout, kernel_size=images.shape[1:3])


def taps(axis: AxisFilter, wanted: int) -> Tensor:
    return memory.frozen(emit(CpuTapsKernel.configure(axis, wanted)))


def resample(x: Tensor, resampling: Resampling, layout: str = "NHWC", frames: Frames | None = None) -> Tensor:
    """With `frames`, of that region once it is converted."""
    if not resampling.picks and resampling.most_ring_rows * resampling.row_bytes > _LARGE_RING:
        return emit(CpuResampleKernel.configure(x.info, resampling, None, layout, frames), x)
    tables = memory.frozen(emit(CpuScaleTablesKernel.configure(resampling)))
    return emit(CpuResampleKernel.configure(x.info, resampling, tables.info, layout, frames), x, tables)


def resize(x: Tensor, layout: str, **options: Any) -> Tensor:
    if isinstance(x, Literal):
        neural_type("resize", x)
    if x.ndim == 2:
        arguments.choice("resize", "layout", layout, LAYOUTS)
        return resize(x[..., None], "NHWC", **options)[..., 0]
    images = to_nhwc("resize", x, layout)
    # Such as BGR seen as RGB. Reversing the result saves a copy of the input.
    if images.strides[3] < 0 and images.shape[3] > 1:
        resized = resize(images[..., ::-1], "NHWC", **options)
        return from_nhwc(resized[..., ::-1], layout, x.ndim)
    if x.dtype in RESIZED_AS_FLOATS and options["method"] != "nearest":
        return as_pixels(resize(memory.cast(x, FP32), layout, **options), x.dtype)
    if layout == "NCHW" and images.strides[3] != x.dtype.itemsize:
        planes = memory.contiguous(x)
        return resample(planes, checked_resampling(planes.info, layout=layout, **options), layout)
    images = memory.contiguous(images, 2)
    resampling = checked_resampling(images.info, layout="NHWC", **options)
    return from_nhwc(resample(images, resampling), layout, x.ndim)
