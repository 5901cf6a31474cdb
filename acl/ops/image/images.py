"""Resizing, and the types of pixels."""

from __future__ import annotations

from typing import Any

import numpy as np

from acl.core import arguments
from acl.core.dtypes import FP32, FP64, S8, S16, DType
from acl.kernels.image.color import Frames
from acl.kernels.image.resampling import AxisFilter, CpuTapsKernel
from acl.kernels.image.scale import CpuResampleKernel, checked_resampling
from acl.kernels.image.scale_tables import CpuScaleTablesKernel, Resampling
from acl.kernels.image.sliding import LAYOUTS
from acl.ops import elementwise
from acl.ops.image.layout import from_nhwc, to_nhwc
from acl.ops.movement import memory
from acl.ops.promotion import Literal, neural_type
from acl.plan.tensor import Tensor, emit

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
