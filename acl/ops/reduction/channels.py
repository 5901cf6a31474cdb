"""Normalisations by channel. They take (N, C, ...), and keep whichever order it has in memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from acl.core import arguments, dtypes
from acl.core.dtypes import FP32, U8, DType
from acl.core.records import Record
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import Shape, TensorInfo
from acl.kernels.image.sliding import LAYOUTS, image_axes
from acl.kernels.reduction._loops import SPLIT_CHANNELS
from acl.kernels.reduction.channels import CpuChannelKernel, Geometry
from acl.ops import elementwise
from acl.ops.image.layout import SEQUENCE_LAYOUTS
from acl.ops.movement import memory
from acl.ops.movement.memory import widened
from acl.ops.promotion import Literal, neural_type
from acl.ops.reduction.normalization import epsilon_of
from acl.plan.tensor import Tensor, emit, info_of

# Pixels in one step of a kernel whose result does not depend on the steps.
_STEP = 64


class _Images(Record):
    """A contiguous (N, channels, pixels) or (N, pixels, channels), and the shape that it stands for."""

    values: Tensor
    is_planar: bool
    shape: Shape

    @classmethod
    def of(cls, op: str, x: Tensor) -> _Images:
        if x.ndim < 2:
            raise ValueError(f"{op}: expected a batch axis and a channel axis, not shape {x.shape}")
        images, channels, pixels = *x.shape[:2], math.prod(x.shape[2:])
        last = x.moveaxis(1, -1)
        is_interleaved = last.info.is_contiguous or abs(x.strides[1]) == x.dtype.itemsize
        if is_interleaved and (pixels == 1 or not x.info.is_contiguous):
            return cls(memory.contiguous(last).view(images, pixels, channels), False, x.shape)
        return cls(memory.contiguous(x).view(images, channels, pixels), True, x.shape)

    @property
    def geometry(self) -> Geometry:
        return Geometry.of(math.prod(self.shape[2:]), self.shape[1])

    def restored(self, y: Tensor) -> Tensor:
        images, channels, *rest = self.shape
        return y.view(*self.shape) if self.is_planar else y.view(images, *rest, channels).moveaxis(-1, 1)


def by_channel(op: str, lower: Callable[..., Tensor], x: Tensor, layout: str, *rest: Any) -> Tensor:
    """Apply one of these lowerings to an array in any layout. `rest` are its other arguments."""
    arguments.choice(op, "layout", layout, (*LAYOUTS, *SEQUENCE_LAYOUTS))
    neural_type(op, x, *(argument for argument in rest if isinstance(argument, Tensor)))
    if x.ndim < 2 or (layout in SEQUENCE_LAYOUTS and x.ndim > 3):
        raise ValueError(f"{op}: shape {x.shape} does not fit the layout {layout}")
    is_single = x.ndim == len(layout) - 1
    axis = -1 if layout.endswith("C") else 1
    y = lower((x[None] if is_single else x).moveaxis(axis, 1), *rest).moveaxis(1, axis)
    return y[0] if is_single else y


def _run(
    op: str,
    geometry: Geometry,
    steps: int,
    x: Tensor,
    *tables: Tensor | None,
    result: TensorInfo | None = None,
) -> Tensor:
    result = result or TensorInfo(x.shape, x.dtype)
    kernel = CpuChannelKernel.configure(op, geometry, steps, x.info, list(map(info_of, tables)), result)
    return emit(kernel, x, *tables)


def _table(op: str, name: str, table: Tensor, channels: int) -> Tensor:
    if table.shape != (channels,):
        raise ValueError(
            f"{op}: the input has {channels} channels, so {name} must have shape ({channels},), "
            f"not {table.shape}; check the layout"
        )
    return memory.contiguous(widened(table))


def _rescaled(x: _Images, center: Tensor, scale: Tensor, offset: Tensor, table_stride: int = 0) -> Tensor:
    geometry = x.geometry._replace(chunk=_STEP, table_stride=table_stride)
    op, steps = ("rescale_planes", geometry.channels) if x.is_planar else ("rescale_pixels", geometry.chunks)
    return x.restored(_run(op, geometry, steps, x.values, center, scale, offset))


def rescale(op: str, x: Tensor, center: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
    """`(x - center) * scale + offset`, from contiguous fp32 tables with an entry for each channel."""
    return _rescaled(_Images.of(op, x), center, scale, offset)


def _zeros(channels: int) -> Tensor:
    return memory.frozen(memory.scalar(0, FP32).broadcast_to((channels,)))


def batch_norm(
    x: Tensor, mean: Tensor, variance: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    op = "batch_norm"
    neural_type(op, x, mean, variance, weight, bias)
    images = _Images.of(op, x)
    channels = x.shape[1]
    center = _table(op, "running_mean", mean, channels)
    variance = _table(op, "running_var", variance, channels)
    scale = elementwise.apply("add", FP32, variance, memory.scalar(epsilon_of(op, eps), FP32))
    scale = elementwise.apply("rsqrt", FP32, scale)
    if weight is not None:
        scale = elementwise.apply("mul", FP32, scale, _table(op, "weight", weight, channels))
    offset = _zeros(channels) if bias is None else _table(op, "bias", bias, channels)
    return _rescaled(images, center, scale, offset)


def group_norm(
    x: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float, op: str = "group_norm"
) -> Tensor:
    neural_type(op, x, weight, bias)
    images = _Images.of(op, x)
    count, channels = x.shape[:2]
    groups = arguments.integer(op, "num_groups", groups, 1)
    if channels % groups:
        raise ValueError(f"{op}: num_groups={groups} must divide the {channels} channels; check the layout")
    weight = weight and _table(op, "weight", weight, channels)
    bias = bias and _table(op, "bias", bias, channels)
    geometry = images.geometry._replace(groups=groups, epsilon=epsilon_of(op, eps))
    if images.is_planar:
        return images.restored(_run("group_norm", geometry, groups, images.values, weight, bias))
    chunks = geometry.chunks
    sums = _run(
        "moments", geometry, chunks, images.values, result=TensorInfo((count, chunks, 3, channels), FP32)
    )
    geometry = geometry._replace(src_stride=chunks * 3 * channels)
    tables = _run(
        "group_coefficients",
        geometry,
        groups,
        sums,
        weight,
        bias,
        result=TensorInfo((count, 3, channels), FP32),
    )
    return _rescaled(images, tables[:, 0], tables[:, 1], tables[:, 2], 3 * channels)


def instance_norm(x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    if x.ndim < 3:
        raise ValueError(f"instance_norm: shape {x.shape} has no axis beside the batch and the channels")
    return group_norm(x, maximum(1, x.shape[1]), weight, bias, eps, "instance_norm")


def local_response_norm(
    x: Tensor, size: int, alpha: float, beta: float, k: float, *, leans_back: bool = True
) -> Tensor:
    """An even window takes one more earlier channel if it `leans_back` (PyTorch), or else a later (ONNX)."""
    op = "local_response_norm"
    dtype = neural_type(op, x)
    size = arguments.integer(op, "size", size, 1)
    images = _Images.of(op, x)
    channels, before = x.shape[1], (size if leans_back else size - 1) // 2
    before, after = minimum(before, channels), minimum(size - 1 - before, channels)
    geometry = images.geometry._replace(
        chunk=_STEP * (4 if images.is_planar else 1),
        before=before,
        span=before + 1 + after,
        epsilon=arguments.real(op, "k", k),
        alpha=arguments.real(op, "alpha", alpha) / size,
        beta=arguments.real(op, "beta", beta),
    )
    name = "local_response_planes" if images.is_planar else "local_response_pixels"
    return images.restored(memory.cast(_run(name, geometry, geometry.chunks, widened(images.values)), dtype))


def _for_each_channel(op: str, name: str, table: Tensor, shape: Shape) -> Tensor:
    if isinstance(table, Literal):
        table.adopt(FP32)
    if table.shape not in ((), (1,), shape[-1:]):
        raise ValueError(
            f"{op}: the channels of shape {shape} come last, so {name} must be one number or "
            f"{shape[-1]}, not shape {table.shape}"
        )
    return memory.cast(table, FP32).broadcast_to(shape[-1:])


def normalize(
    op: str, x: Tensor, mean: Tensor, std: Tensor, scale: float | None, layout: str, dtype: DType
) -> Tensor:
    """`(x * scale - mean) / std` of NHWC, HWC or grey HW images, in `layout`."""
    arguments.choice(op, "layout", layout, LAYOUTS)
    if isinstance(x, Literal):
        neural_type(op, x)
    dtypes.require(op, x.dtype, (*dtypes.NEURAL, U8))
    if x.ndim == 2:
        return normalize(op, x[..., None], mean, std, scale, "NHWC", dtype)[..., 0]
    count, height, width, channels = image_axes(op, x.shape, "NHWC")
    scale = (1 / 255 if x.dtype == U8 else 1) if scale is None else arguments.real(op, "scale", scale)
    if not 0 < abs(scale) < math.inf:
        raise ValueError(f"{op}: scale must be finite and not zero, but is {scale}")
    factor = memory.scalar(scale, FP32)
    tables = (
        elementwise.apply("div", FP32, _for_each_channel(op, "mean", mean, x.shape), factor),
        elementwise.apply("div", FP32, factor, _for_each_channel(op, "std", std, x.shape)),
        _zeros(channels),
    )
    if x.dtype == U8:
        rows = memory.reshape(memory.contiguous(x, -2), (count * height, width, channels))
        geometry = Geometry.of(width, channels)._replace(src_stride=rows.strides[0], chunk=maximum(1, width))
        if layout == "NCHW" and 1 < channels <= SPLIT_CHANNELS:
            planes = TensorInfo((count, channels, height, width)[-x.ndim :], dtype)
            return _run(
                "rescale_bytes_to_planes", geometry._replace(height=height), 1, rows, *tables, result=planes
            )
        y = _run("rescale_bytes", geometry, 1, rows, *tables, result=TensorInfo(x.shape, dtype))
    else:
        batch = memory.cast(x if x.ndim == 4 else x[None], dtype if x.dtype == dtype else FP32)
        y = rescale(op, batch.moveaxis(-1, 1), *tables).moveaxis(1, -1)
        y = memory.cast(y if x.ndim == 4 else y[0], dtype)
    return y if layout == "NHWC" else y.moveaxis(-1, -3)
