"""Depthwise convolution of 8-bit images."""

from __future__ import annotations

import contextlib

from acl.core import registry
from acl.core._native import CACHE_LINE
from acl.core.dtypes import FP32, S8, S32
from acl.core.registry import Row
from acl.core.sizes import maximum, roughly_exceeds
from acl.core.tensor_info import TensorInfo, is_dense_from
from acl.core.window import Window
from acl.kernels.image.sliding import Banding, Slide, Sliding, channels_last, sliding_params
from acl.kernels.product._loops import BLOCK_OUTPUTS, STACKED_CHANNELS, QuantizedDepthwiseLoop
from acl.kernels.product.quantized_output import OutputStage, columns_scratch
from acl.kernels.product.tiles import panel_width
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

# Short rows reach the output stage together, up to this many pixels at a time.
_PIXELS_AT_ONCE = 56


def channel_block() -> int:
    return panel_width(registry.select("depthwise", "qs8"), FP32)


def stacking_row(channels: int, sliding: Sliding) -> Row | None:
    """The micro-kernel that sums a column of taps by a dot product, if there is one for this layer."""
    (height, width), stride = sliding.kernel, sliding.stride[1]
    is_usual = height > 1 and width in (3, 5) and stride <= 2 and sliding.dilation[1] == 1
    if is_usual and channels >= STACKED_CHANNELS:
        with contextlib.suppress(TypeError):
            return registry.select("stacked_depthwise", "qs8")
    return None


class CpuQuantizedDepthwiseKernel(NativeKernel, QuantizedDepthwiseLoop):
    """The weights are less their zero points: float32 of (blocks, taps, `channel_block()`), or for a
    `stacking_row`, int8 of (stacks of rows, kernel width, channels, 4)."""

    def __init__(
        self,
        op: str,
        src: TensorInfo,
        zero_point: int | TensorInfo,
        slides: tuple[Slide, Slide],
        weights: TensorInfo,
        stage: OutputStage,
        stacking: Row | None = None,
        dst: TensorInfo | None = None,
    ) -> None:
        (images, _, _, channels), strides = channels_last(op, src, "NHWC")
        (v, h), row = slides, stacking or registry.select("depthwise", "qs8")
        block = CACHE_LINE if stacking else weights.shape[-1]
        dst = self._destination(op, dst, (images, v.output, h.output, channels), stage.dtype)
        if not is_dense_from(dst, 1):
            raise UnsupportedStrides(f"{op}: each image of the destination must be contiguous")
        outputs = -(-h.output // BLOCK_OUTPUTS) * BLOCK_OUTPUTS
        ring_pixels = 0 if stacking else maximum(h.before + h.input, (outputs - 1) * h.stride + h.reach)
        block_rows, taps = maximum(1, _PIXELS_AT_ONCE // h.output), v.kernel * h.kernel
        _, dense = channels_last(op, TensorInfo(dst.shape, dst.dtype), "NHWC")
        self._banding = Banding(images, v)
        at_run_time = zero_point if isinstance(zero_point, TensorInfo) else None
        self._configure(
            {
                **sliding_params((v, h), src=strides, dst=dense._replace(image=dst.strides[0])),
                "output": stage.params(op, taps, 255 * 255),
                "is_signed": src.dtype == S8,
                "zero_point": 0 if at_run_time else zero_point,
                "channels": channels,
                "block": block,
                "ring_pixels": ring_pixels,
                "block_rows": block_rows,
            },
            {"convolve": row, **stage.rows()},
            in_slots(dst, src=src, weights=weights, **stage.tensors(), zero_point=at_run_time),
            Window([(0, channels, channels if stacking else block), (0, v.output, 1), (0, images, 1)]),
            cycles=row.cost * dst.size * taps / 8 + stage.cycles(dst.size),
            flops=2 * dst.size * taps,
            scratch_bytes={
                "ring": (v.kernel + 1) * ring_pixels * block * FP32.itemsize,
                "sums": (block_rows * h.output + BLOCK_OUTPUTS) * block * S32.itemsize,
                "columns": columns_scratch(channels),
            },
            split_dimension=Window.DIM_Y if roughly_exceeds(v.output, images) else None,
        )
