"""3x3 convolution by Winograd's algorithm."""

from __future__ import annotations

import numpy as np

from acl.core import registry
from acl.core._native import CACHE_LINE
from acl.core.cpu import cpu_info
from acl.core.dtypes import FP32, Array
from acl.core.pack import Slot
from acl.core.records import Record
from acl.core.sizes import maximum, minimum, select
from acl.core.tensor_info import TensorInfo, round_up
from acl.core.window import Window
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import Slide, channels_last, sliding_params
from acl.kernels.product._loops import WINOGRAD_FAR, WINOGRAD_NEAR, WinogradLoop
from acl.kernels.product.epilogue import FusedActivation
from acl.kernels.product.tiles import NARROWEST_BLOCK, padding_zeros, panel_width, tile_for
from acl.runtime.native_kernel import NativeKernel, in_slots
from acl.runtime.scheduling.splitting import Sharing

# The finite points of interpolation for each side of a tile.
_POINTS = {4: (0, 1, -1), 6: (0, WINOGRAD_NEAR, -WINOGRAD_NEAR, WINOGRAD_FAR, -WINOGRAD_FAR)}
SIDES = tuple(_POINTS)

# A block's transformed inputs take about this share of L2, and its sums take it up to the second. The
# inputs may take all of that if they then make one block.
_INPUT_SHARE, _BLOCK_SHARE = 0.4, 0.75
# Every block reads all the weights, so it has at least this many tiles even if they overflow L2.
_LEAST_BLOCK_TILES = 48
# Cycles to stream a weight from memory, and from the last cache. Measured on Zen 3.
_MEMORY_COST, _CACHE_COST = 0.7, 0.15
# What each row of a GEMM tile costs beyond its products, in steps of depth.
_TILE_OVERHEAD = 6
# Below this many cycles, threads that each fetch the weights gain nothing. Measured on Zen 3.
_LEAST_SHARED_WORK = 150_000
_LINE = CACHE_LINE // FP32.itemsize  # Floats.


def filter_transform(side: int) -> Array:
    """The matrix that turns the 9 taps of a filter into its side * side transformed weights."""
    points = _POINTS[side]
    rows = [np.power(float(p), range(3)) / np.prod([p - q for q in points if q != p]) for p in points]
    if side == 4:
        rows[0] = -rows[0]  # The input transform saves a negation there.
    line = np.array([*rows, (0, 0, 1)])
    return np.kron(line, line).astype(FP32)


def input_row_stride(channels: int) -> int:
    return round_up(channels, max(_LINE, tile_for(FP32).vector_bytes // FP32.itemsize))


def plane_stride(floats: int) -> int:
    """An odd number of cache lines, so that the planes do not all fall in one cache set."""
    return (round_up(floats, _LINE) // _LINE // 2 * 2 + 1) * _LINE


def sharing_of(channels: int, inward: float, outward: float, block_tiles: int) -> Sharing:
    """Splitting the outputs repeats the input transform; splitting the tiles rereads the weights.

    `inward` and `outward` are the transforms' costs for each product.
    """
    unit = (tile_for(FP32).cost * (channels + _TILE_OVERHEAD) + outward) / 8 / channels
    return Sharing(
        _LEAST_SHARED_WORK,
        load_b=_CACHE_COST / unit,
        load_a=inward / 8 / unit,
        block_rows=block_tiles,
        least_rows=_MEMORY_COST / unit,
    )


class Work(Record):
    side: int
    tiles: int
    channels: int
    outputs: int

    @classmethod
    def of(cls, side: int, images: int, slides: tuple[Slide, Slide], channels: int, outputs: int) -> Work:
        down, across = (-(-axis.output // (side - 2)) for axis in slides)
        return cls(side, images * down * across, channels, outputs)

    @property
    def block_tiles(self) -> int:
        tile_bytes = self.side**2 * self.channels * FP32.itemsize
        most, fitting = (
            int(cpu_info().l2_bytes * share) // tile_bytes for share in (_BLOCK_SHARE, _INPUT_SHARE)
        )
        fitting = select(self.tiles <= most, most, fitting)
        weights_fit = self.side**2 * self.channels * self.outputs * FP32.itemsize < 2 * cpu_info().l2_bytes
        least = _LEAST_BLOCK_TILES // 2 if weights_fit else _LEAST_BLOCK_TILES + 1
        return round_up(maximum(1, minimum(self.tiles, maximum(fitting, least))), tile_for(FP32).tile_rows)

    def cycles(self) -> float:
        """Inside a network the weights come from memory, which the first block's products hide in part."""
        transforms = sum(
            registry.select(op, "fp32").cost * channels
            for op, channels in (("winograd_input", self.channels), ("winograd_output", self.outputs))
        )
        weights, blocks = self.channels * self.outputs, -(-self.tiles // self.block_tiles)
        products = tile_for(FP32).cost * self.tiles * (self.channels + _TILE_OVERHEAD) * self.outputs / 8
        streamed = maximum(products, weights * _MEMORY_COST) + blocks * weights * _CACHE_COST
        return self.side**2 * (streamed + self.tiles * transforms / 8)

    def sharing(self) -> Sharing:
        inward, outward = (registry.select(f"winograd_{end}", "fp32").cost for end in ("input", "output"))
        return sharing_of(self.channels, inward, outward, self.block_tiles)


class CpuWinogradKernel(NativeKernel, WinogradLoop):
    """NHWC images, with transformed weights of (positions, panels, channels, panel width)."""

    _is_float_product = True
    _may_overwrite = Slot.SRC_3

    def __init__(
        self,
        src: TensorInfo,
        weights: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        bias: TensorInfo | None,
        addend: TensorInfo | None,
        side: int,
        outputs: int,
        slides: tuple[Slide, Slide],
        activation: ActivationLike,
    ) -> None:
        (images, _, _, channels), strides = channels_last("conv2d", src, "NHWC")
        v, h = slides
        dst = self._destination("conv2d", dst, (images, v.output, h.output, outputs), FP32)
        tile, fused = tile_for(FP32), FusedActivation.of(activation)
        work = Work.of(side, images, slides, channels, outputs)
        width, tiles = panel_width(tile, FP32), work.block_tiles
        fitting = int(cpu_info().l2_bytes * _BLOCK_SHARE) // (side**2 * tiles * FP32.itemsize) - channels
        blocks = -(-outputs // maximum(fitting, NARROWEST_BLOCK))
        columns = round_up(-(-outputs // blocks), width)
        row_stride = input_row_stride(channels)
        input_plane, sum_plane = plane_stride(tiles * row_stride), plane_stride(tiles * columns)
        self._configure(
            {
                "side": side,
                **sliding_params(
                    (v, h),
                    src=strides,
                    addend=channels_last("conv2d", addend or dst, "NHWC")[1],
                    dst=channels_last("conv2d", dst, "NHWC")[1],
                ),
                "channels": channels,
                "panel_width": width,
                "panels": weights.shape[1],
                "block_tiles": tiles,
                "block_columns": columns,
                "input_row_stride": row_stride,
                "input_plane_stride": input_plane,
                "sum_plane_stride": sum_plane,
                **fused.params,
            },
            {
                "transform_input": registry.select("winograd_input", "fp32"),
                "tile": tile,
                "transform_output": registry.select("winograd_output", "fp32"),
                "activation": fused.row,
            },
            in_slots(dst, src=src, weights=weights, bias=bias, addend=addend)
            | {"zeros": padding_zeros(channels, FP32)},
            Window([(0, outputs, width), (0, work.tiles, tile.tile_rows)]),
            cycles=work.cycles() + fused.cycles(dst.size),
            flops=2 * 9 * channels * dst.size,  # Those of the direct form, so that rates compare.
            sharing=work.sharing(),
            scratch_bytes={
                "inputs": side**2 * input_plane * FP32.itemsize,
                "sums": side**2 * sum_plane * FP32.itemsize,
            },
        )
