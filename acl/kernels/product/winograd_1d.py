"""Convolution along rows by Winograd's algorithm; see csrc/loops/winograd_1d.h."""

from __future__ import annotations

import functools
import math

import numpy as np

from acl.core import registry
from acl.core.cpu import cpu_info
from acl.core.dtypes import FP32, Array
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import TensorInfo, round_up
from acl.core.window import Window
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import Slide, channels_last, sliding_params
from acl.kernels.product._loops import (
    WINOGRAD_1D_BLOCK,
    WINOGRAD_1D_GROUPS,
    WINOGRAD_1D_OUTPUTS,
    Winograd1dLoop,
)
from acl.kernels.product.epilogue import FusedActivation
from acl.kernels.product.tiles import padding_zeros, tile_for
from acl.kernels.product.winograd import input_row_stride, plane_stride, sharing_of
from acl.runtime.native_kernel import NativeKernel, in_slots

_GROUP = WINOGRAD_1D_OUTPUTS  # Taps.
MOST_TAPS = _GROUP * WINOGRAD_1D_GROUPS
_POINTS = 0.5, -0.5, 1.0, -1.0, 2.0, -2.0
# A block's transformed inputs take about this share of L2, but it has at least half the most tiles.
_INPUT_SHARE = 0.4
# Narrow panels are transformed back together, so that finding the pixels is paid for less often.
_LEAST_COLUMNS = 64


def groups_by_position(taps: int) -> list[int]:
    lead = int(taps % _GROUP == 1)
    groups = [-(-(taps - lead) // _GROUP)] * len(_POINTS) + [taps // _GROUP, lead]
    return [count for count in groups if count]


@functools.cache
def filter_transform(taps: int) -> Array:
    """The matrix that turns a filter into its weights for each position and group."""
    lead, places, rows = int(taps % _GROUP == 1), np.arange(taps), []
    groups = np.maximum(places - lead, 0) // _GROUP
    for p in _POINTS:
        powers = p ** (places - lead - _GROUP * groups) / math.prod(p - q for q in _POINTS if q != p)
        rows += [powers * (groups == group) for group in range(groups[-1] + 1)]
    rows += [places == last for last in range(lead + _GROUP - 1, taps, _GROUP)]
    rows += [(places == 0) / math.prod(_POINTS)] * lead
    return np.array(rows, FP32)


class CpuWinograd1dKernel(NativeKernel, Winograd1dLoop):
    """NHWC images, with transformed weights of (panels, products, channels, panel width)."""

    _is_float_product = True

    def __init__(
        self,
        src: TensorInfo,
        weights: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        bias: TensorInfo | None,
        addend: TensorInfo | None,
        outputs: int,
        slides: tuple[Slide, Slide],
        activation: ActivationLike,
    ) -> None:
        (panels, products, channels, width), (v, h) = weights.shape, slides
        dst = self._destination("conv2d", dst, (src.shape[0], v.output, h.output, outputs), FP32)
        tile, fused, groups = tile_for(FP32), FusedActivation.of(activation), groups_by_position(h.kernel)
        inward, outward = (registry.select(f"winograd1d_{end}", "fp32") for end in ("input", "output"))
        side, rows, row_stride = len(groups), src.shape[0] * v.output, input_row_stride(channels)
        whole, rest = divmod(h.output, _GROUP * h.dilation)
        row_tiles = maximum(1, whole * h.dilation + minimum(rest, h.dilation))
        fitting = int(cpu_info().l2_bytes * _INPUT_SHARE) // (side * row_stride * FP32.itemsize)
        block = (
            min(max(fitting, WINOGRAD_1D_BLOCK // 2), WINOGRAD_1D_BLOCK) // tile.tile_rows * tile.tile_rows
        )
        following = (groups[0] - 1) * h.dilation * minimum(rows, block // row_tiles + 2)
        columns = round_up(min(_LEAST_COLUMNS, outputs), width)
        input_plane, sum_plane = plane_stride((block + following) * row_stride), plane_stride(block * columns)
        per_tile = tile.cost * products * channels * outputs
        per_tile += side * (inward.cost * channels + outward.cost * outputs)
        self._configure(
            {
                "side": side,
                "is_one_panel": int(panels == 1),
                "groups": groups,
                **sliding_params(
                    slides,
                    src=channels_last("conv2d", src, "NHWC")[1],
                    addend=channels_last("conv2d", addend or dst, "NHWC")[1],
                    dst=channels_last("conv2d", dst, "NHWC")[1],
                ),
                "row_tiles": row_tiles,
                "channels": channels,
                "panel_width": width,
                "panel_stride": weights.strides[0],
                "block_tiles": block,
                "block_columns": columns,
                "input_row_stride": row_stride,
                "input_plane_stride": input_plane,
                "sum_plane_stride": sum_plane,
                **fused.params,
            },
            {"transform_input": inward, "tile": tile, "transform_output": outward, "activation": fused.row},
            in_slots(dst, src=src, weights=weights, bias=bias, addend=addend)
            | {"zeros": padding_zeros(channels, FP32)},
            Window([(0, outputs, width), (0, rows * row_tiles, tile.tile_rows)]),
            cycles=per_tile / 8 * rows * row_tiles + fused.cycles(dst.size),
            flops=2 * h.kernel * channels * dst.size,  # Those of the direct form, so that rates compare.
            sharing=sharing_of(
                channels, inward.cost * side / products, outward.cost * side / products, block
            ),
            scratch_bytes={
                "inputs": side * input_plane * FP32.itemsize,
                "sums": side * sum_plane * FP32.itemsize,
            },
        )
