"""Depthwise convolution."""

from __future__ import annotations

from acl.core import dtypes, registry
from acl.core.dtypes import FP32
from acl.core.sizes import roughly_exceeds
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.pool import CHANNEL_STEP
from acl.kernels.image.sliding import Banding, Padding, Pair, Sliding, channels_last, sliding_params
from acl.kernels.product._loops import DepthwiseLoop
from acl.kernels.product.epilogue import FusedActivation
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots


class CpuDepthwiseConv2dKernel(NativeKernel, DepthwiseLoop):
    """Convolves each channel of NHWC images with its own filter.

    `configure(src, weights, dst=None, *, bias=None, stride=1, padding=0, dilation=1, activation=None,
    ukernel=None)`. The weights (SRC_1) are (height, width, channels), and the bias is SRC_2.

    Examples:
        >>> images, weights = acl.TensorInfo((1, 10, 12, 8), "f4"), acl.TensorInfo((3, 3, 8), "f4")
        >>> acl.kernels.CpuDepthwiseConv2dKernel.configure(images, weights).dst.shape
        (1, 8, 10, 8)
    """

    _is_float_product = True

    def __init__(
        self,
        src: TensorInfo,
        weights: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        bias: TensorInfo | None = None,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        activation: ActivationLike = None,
        ukernel: str | None = None,
    ) -> None:
        op = "depthwise convolution"
        filters = [weights] if bias is None else [weights, bias]
        self._require_infos(src, *filters)
        for info in src, *filters:
            dtypes.require(op, info.dtype, [FP32])
        (images, height, width, channels), strides = channels_last(op, src, "NHWC")
        if weights.shape[2:] != (channels,) or (bias is not None and bias.shape != (channels,)):
            raise ValueError(
                f"{op}: images of {src.shape} need weights of (height, width, {channels}) and a bias of "
                f"({channels},), not {weights.shape} and {bias and bias.shape}"
            )
        if not all(info.is_contiguous for info in filters):
            raise UnsupportedStrides(f"{op}: the weights and bias must be contiguous")
        v, h = Sliding.parse(op, weights.shape[:2], stride, padding, dilation).over(op, height, width)
        dst = self._destination(op, dst, (images, v.output, h.output, channels)[-src.ndim :], FP32)
        row, fused = registry.select("depthwise", "fp32", ukernel), FusedActivation.of(activation)
        self._banding = Banding(images, v)
        products = dst.size * v.kernel * h.kernel
        self._configure(
            {
                **sliding_params((v, h), src=strides, dst=channels_last(op, dst, "NHWC")[1]),
                "weight_stride": channels * FP32.itemsize,
                **fused.params,
            },
            {"convolve": row, "activation": fused.row},
            in_slots(dst, src=src, weights=weights, bias=bias),
            Window([(0, channels, CHANNEL_STEP), (0, v.output, 1), (0, images, 1)]),
            cycles=row.cost * products / 8 + fused.cycles(dst.size),
            flops=2 * products,
            split_dimension=Window.DIM_Y if roughly_exceeds(v.output, images) else None,
        )
