"""The convolution layer."""

from __future__ import annotations

import math
from typing import Any

from acl.core import arguments
from acl.core.dtypes import DType
from acl.core.quantization import QuantInfo, Quantization
from acl.core.sizes import minimum
from acl.core.tensor_info import Shape, is_dense_from
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import LAYOUTS, Slide, Sliding
from acl.ops.image.layout import from_nhwc, to_nhwc
from acl.ops.layers.layer import Layer
from acl.ops.layers.weights import Terms
from acl.ops.movement import memory
from acl.ops.quantized.tensor import Quantized, values_of
from acl.plan.tensor import Tensor


def _filters_of(op: str, weights: Tensor, groups: int, layout: str) -> Tensor:
    """The weights, checked, as (O, H, W, I/groups)."""
    if weights.ndim != 4:
        order = "(O, H, W, I/groups)" if layout == "NHWC" else "(O, I/groups, H, W)"
        raise ValueError(f"{op}: with layout {layout} the weights must be {order}, not shape {weights.shape}")
    if weights.shape[0] % groups:
        raise ValueError(
            f"{op}: groups={groups} must divide the {weights.shape[0]} filters of {weights.shape}"
        )
    return to_nhwc(op, weights, layout)


def _images_of(op: str, x: Tensor, weights: Shape, groups: int, layout: str) -> Tensor:
    """The input, checked against the weights' shape, as NHWC."""
    images, channels = to_nhwc(op, x, layout), groups * weights[3 if layout == "NHWC" else 1]
    if images.shape[3] != channels:
        hint = "; for PyTorch's order pass layout='NCHW'" if layout == "NHWC" else ""
        raise ValueError(
            f"{op}: the {layout} input of shape {x.shape} has {images.shape[3]} channels, but weights of "
            f"shape {weights} with groups={groups} need {channels}{hint}"
        )
    return images


def _repeat_channels(images: Tensor, times: int) -> Tensor:
    """With a contiguous channel for each filter of a depthwise layer."""
    repeated = memory.contiguous(images, -1)[..., None].broadcast_to((*images.shape, times))
    return memory.contiguous(memory.reshape(repeated, (*images.shape[:3], images.shape[3] * times)), -1)


def _thinned(axis: Slide) -> tuple[slice, Slide]:
    """The evenly spaced pixels that the windows read, and the same windows over only those."""
    if axis.kernel == 1:
        step = axis.stride
    elif axis.dilation == 1:
        step = 1
    else:
        step = axis.dilation if axis.output == 1 else math.gcd(axis.stride, axis.dilation)
    if step == 1:
        return slice(None), axis
    first, stride, dilation = -axis.before % step, -(-axis.stride // step), -(-axis.dilation // step)
    before = (axis.before + first) // step
    span = (axis.output - 1) * stride + (axis.kernel - 1) * dilation + 1 - before
    count = minimum(span, -(-(axis.input - first) // step))
    if count < 1:
        return slice(None), axis
    kept = slice(first, first + (count - 1) * step + 1, step)
    return kept, Slide(count, axis.output, axis.kernel, stride, dilation, before, span - count)


def _without_skipped_pixels(images: Tensor, v: Slide, h: Slide) -> tuple[Tensor, tuple[Slide, Slide]]:
    """Before planes are transposed or staged, drop what every window steps over."""
    (rows, v), (columns, h) = _thinned(v), _thinned(h)
    images = images[:, rows, columns]
    return memory.copy(images.moveaxis(3, 1)).moveaxis(1, 3) if columns.step else images, (v, h)


class Convolution(Layer):
    def __init__(
        self,
        weights: Tensor | Quantized,
        bias: Tensor | None,
        dtype: DType | None = None,
        *,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        activation: ActivationLike = None,
        layout: str = "NHWC",
        fast_math: bool = False,
        requantize: QuantInfo | Quantization | None = None,
        op: str = "conv2d",
        is_result: bool = True,
    ) -> None:
        """A result lies in memory as `layout` says. Otherwise that only orders the axes."""
        self.layout = arguments.choice(op, "layout", layout, LAYOUTS)
        self.groups = arguments.integer(op, "groups", groups, 1)
        filters = _filters_of(op, values_of(weights), self.groups, layout)
        outputs, height, width, self.depth = filters.shape
        super().__init__(weights, outputs, Terms(op, bias, activation, dtype, fast_math, requantize))
        self.sliding = Sliding.parse(op, (height, width), stride, padding, dilation)
        self.packed = self.format.for_convolution(filters, self.groups, self.sliding, self.terms)
        self.packed.ends_in_planes = is_result and self.layout == "NCHW"

    def unpacked(self) -> Tensor:
        filters = memory.reshape(self.packed.unpacked(), (self.outputs, *self.sliding.kernel, self.depth))
        return from_nhwc(filters, self.layout, 4)

    def apply(self, x: Tensor, epilogue: Any, addend: Tensor | None = None) -> Tensor:
        images = _images_of(self.op, x, self.weights_shape, self.groups, self.layout)
        slides = self.sliding.over(self.op, *images.shape[1:3])
        if not is_dense_from(images.info, -1) and images.size:
            images, slides = _without_skipped_pixels(images, *slides)
        if self.packed.is_depthwise and not self.packed.reads_planes(images, slides):
            images = _repeat_channels(images, self.outputs // self.groups)
        addend = addend and to_nhwc(self.op, addend, self.layout)
        return from_nhwc(self.packed.convolve(self.op, images, slides, epilogue, addend), self.layout, x.ndim)
