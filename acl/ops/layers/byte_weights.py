"""Quantized convolution."""

from __future__ import annotations

from typing import Any

import numpy as np

from acl.core import arguments
from acl.core.dtypes import FP32
from acl.core.quantization import QuantInfo, Quantization
from acl.core.tensor_info import round_up
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import LAYOUTS, Banding, Slide, Sliding, as_one_row
from acl.kernels.product._loops import EXACT_TAPS
from acl.kernels.product.quantized_depthwise import CpuQuantizedDepthwiseKernel, channel_block
from acl.kernels.product.quantized_winograd import FILTER_TRANSFORM, CpuQuantizedWinogradKernel, winograd_pays
from acl.ops.image.layout import from_nhwc
from acl.ops.layers.convolution import filters_of, images_of, repeat_channels, suits_depthwise
from acl.ops.movement import memory
from acl.ops.product.matmul import matmul
from acl.ops.quantized import conversion
from acl.ops.quantized.product import PackedMatrix, QuantizedLayer, require_bytes
from acl.ops.quantized.scaling import Scaling
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor, emit

# The depthwise kernel holds whole padded rows, which a larger step would make mostly padding.
_LARGEST_DEPTHWISE_STEP = 1024


class QuantizedConvolution(QuantizedLayer):
    """A convolution's definition and weights, packed if they are constant."""

    def __init__(
        self,
        weights: Tensor | Quantized,
        bias: Tensor | None,
        *,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        activation: ActivationLike = None,
        layout: str = "NHWC",
        requantize: QuantInfo | Quantization | None = None,
        op: str = "conv2d",
    ) -> None:
        values = weights.values if isinstance(weights, Quantized) else weights
        self.layout = arguments.choice(op, "layout", layout, LAYOUTS)
        self.groups = arguments.integer(op, "groups", groups, 1)
        channels_last = filters_of(op, values, self.groups, layout)
        super().__init__(op, weights, bias, activation, requantize)
        _, height, width, self.depth = channels_last.shape
        self.sliding = Sliding.parse(op, (height, width), stride, padding, dilation)
        per_group, taps = self.outputs // self.groups, height * width
        filters = memory.reshape(channels_last, (self.groups, per_group, taps * self.depth))
        steps = self.sliding.stride[1], self.sliding.dilation[1], *(self.sliding.padding or [(), ()])[1]
        self.matrix: PackedMatrix | None = None
        self._transformed: list[Tensor] = []  # Derived when an image size first needs them.
        if (
            suits_depthwise(channels_last, self.groups)
            and taps <= EXACT_TAPS
            and max(steps) <= _LARGEST_DEPTHWISE_STEP
        ):
            self._prepare_depthwise(memory.reshape(filters, (self.outputs, taps)), values.is_constant)
        else:
            zero_points = np.broadcast_to(self.quantization.zero_point, self.outputs)
            zero_points = zero_points.reshape(self.groups, per_group)
            self.matrix = PackedMatrix.of(filters.transpose(0, 2, 1), zero_points, values.is_constant)

    def _prepare_depthwise(self, filters: Tensor, is_constant: bool) -> None:
        block, taps = channel_block(), filters.shape[1]
        padded = Tensor.empty((round_up(self.outputs, block), taps), FP32)
        memory.copy(conversion.centered(Quantized(filters, self.quantization)), padded[: self.outputs])
        memory.fill(padded[self.outputs :], 0)
        blocks = memory.copy(padded.view(padded.shape[0] // block, block, taps).transpose(0, 2, 1))
        self.filters = memory.frozen(filters) if is_constant else filters
        self.blocks = memory.frozen(blocks) if is_constant else blocks

    def weights(self) -> Quantized:
        filters = self.filters if self.matrix is None else self.matrix.unpacked().transpose(0, 2, 1)
        filters = memory.reshape(filters, (self.outputs, *self.sliding.kernel, self.depth))
        return Quantized(from_nhwc(filters, self.layout, 4), self.quantization)

    def lower(self, x: Tensor | Quantized) -> Tensor | Quantized:
        x = require_bytes(self.op, "x", x)
        scaling = self.scaling(x)
        return scaling.result(self.convolve(x.values, int(x.quantization.zero_point), scaling))

    def convolve(self, x: Tensor, zero_point: int | Tensor, scaling: Scaling) -> Tensor:
        images = images_of(self.op, x, self.weights_shape, self.groups, self.layout)
        slides = self.sliding.over(self.op, *images.shape[1:3])
        shape = images.shape[0], slides[0].output, slides[1].output, self.outputs
        y = (self._by_gemm if self.matrix else self._depthwise)(images, zero_point, slides, scaling)
        return from_nhwc(y.view(*shape), self.layout, x.ndim)

    def _depthwise(
        self, x: Tensor, zero_point: int | Tensor, slides: tuple[Slide, Slide], scaling: Scaling
    ) -> Tensor:
        x = repeat_channels(x, self.outputs // self.groups)
        at_run_time = zero_point if isinstance(zero_point, Tensor) else None
        known = zero_point.info if isinstance(zero_point, Tensor) else zero_point
        kernel = CpuQuantizedDepthwiseKernel.configure(
            self.op, x.info, known, slides, self.blocks.info, scaling.stage
        )
        return scaling.finish(emit(kernel, x, self.blocks, scaling.bias, scaling.multipliers, at_run_time))

    def _by_winograd(
        self, x: Tensor, zero_point: int, slides: tuple[Slide, Slide], scaling: Scaling
    ) -> Tensor:
        assert self.matrix is not None
        panels = self.matrix.panels
        if not self._transformed:
            taps = self.matrix.tensor[0, :, : panels.weight_bytes].view(
                panels.shape[0], 9, panels.weight_bytes // 9
            )
            self._transformed.append(memory.frozen(matmul(Tensor.constant(FILTER_TRANSFORM), taps)))
        [weights] = self._transformed
        kernel = CpuQuantizedWinogradKernel.configure(
            self.op, x.info, zero_point, slides, weights.info, panels, scaling.stage
        )
        return scaling.finish(emit(kernel, x, weights, scaling.bias, scaling.multipliers))

    def _by_gemm(
        self, x: Tensor, zero_point: int | Tensor, slides: tuple[Slide, Slide], scaling: Scaling
    ) -> Tensor:
        assert self.matrix is not None
        x = memory.contiguous(x, -1)
        if (
            self.groups == 1
            and self.matrix.tensor.is_constant
            and isinstance(zero_point, int)
            and winograd_pays(x.info, slides, self.matrix.panels)
        ):
            return self._by_winograd(x, zero_point, slides, scaling)
        banding = Banding(x.shape[0], slides[0], slides[1].output) if self.groups == 1 else None
        if as_one_row(x.info, slides):
            pixels = x.shape[0] * x.shape[1] * x.shape[2]
            x, slides = x.view(1, 1, pixels, x.shape[3]), (Slide(1, 1), Slide(pixels, pixels))
        by_group = x.strided((self.groups, *x.shape[:3], self.depth), (self.depth, *x.strides))
        return self.matrix.multiply_windows(
            self.op, by_group, zero_point, slides, scaling, grouped=True, banding=banding
        )
