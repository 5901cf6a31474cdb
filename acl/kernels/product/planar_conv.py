"""Convolution with vectors along the pixels. csrc/loops/planar_conv.h has the contract."""

from __future__ import annotations

import math

from acl.core import registry
from acl.core.cpu import cpu_info
from acl.core.dtypes import FP32
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.sizes import maximum, minimum, select
from acl.core.tensor_info import TensorInfo, round_up
from acl.core.window import Window
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import Image, Slide, sliding_params
from acl.kernels.movement.copy import copy_row
from acl.kernels.product._loops import PlanarConvLoop
from acl.kernels.product.epilogue import FusedActivation
from acl.kernels.product.tiles import panel_width
from acl.runtime.arrays import ALIGNMENT
from acl.runtime.native_kernel import NativeKernel, in_slots

# A block's planes and sums take this share of L2, and a plane has at most so many outputs.
_L2_SHARE, _MOST_OUTPUTS = 0.3, 2048
# Groups are staged together up to so many channels, which are a cache line of a pixel.
_STAGED_CHANNELS = 16
# Cycles to copy an element, to transpose it, and to multiply a vector. Measured on Ice Lake.
_COPY_COST, TRANSPOSE_COST, _PRODUCT_COST = 0.35, 0.8, 0.6


def planar_row() -> Row:
    return registry.select("planar_conv", "fp32")


def is_planar(images: TensorInfo) -> bool:
    """Whether NHWC images have their neighbouring pixels side by side."""
    return bool(images.strides[2] == images.dtype.itemsize)


def _margin(axis: Slide) -> int:
    return (axis.kernel - 1) // axis.stride * axis.dilation


class Blocks(Record):
    columns: int
    rows: int
    groups: int
    staged: int  # Floats for each channel.
    length: int  # Floats for each filter.

    @classmethod
    def of(cls, slides: tuple[Slide, Slide], groups: int, depth: int, filters: int) -> Blocks:
        (v, h), width = slides, panel_width(planar_row(), FP32)
        phases = math.prod(minimum(axis.kernel, axis.stride) for axis in slides)
        groups = minimum(groups, -(-_STAGED_CHANNELS // minimum(depth, filters)))
        room = int(cpu_info().l2_bytes * _L2_SHARE) // (FP32.itemsize * groups * (depth * phases + filters))
        widest = minimum(_MOST_OUTPUTS, room // (2 * _margin(v) + 1))
        columns = minimum(h.output, maximum(1, widest // width) * width)
        pitch = columns + _margin(h)
        rows = minimum(v.output, maximum(1, minimum(room // pitch - _margin(v), _MOST_OUTPUTS // pitch)))
        length = round_up((rows - 1) * pitch + columns, width)
        return cls(columns, rows, groups, phases * (rows + _margin(v)) * pitch, length)


def cycles_for_a_pixel(src: TensorInfo, slides: tuple[Slide, Slide], groups: int, filters: int) -> float:
    """Of one group."""
    depth, lanes = src.shape[3] // groups, planar_row().vector_bytes // FP32.itemsize
    blocks, taps = Blocks.of(slides, groups, depth, filters), slides[0].kernel * slides[1].kernel
    move = _COPY_COST if is_planar(src) else TRANSPOSE_COST
    # A lone filter waits for its loads, which cross cache lines.
    products = _PRODUCT_COST * blocks.length / lanes * depth * taps * maximum(filters, 2)
    return (products + move * depth * blocks.staged) / (blocks.rows * blocks.columns) + move * filters


class CpuPlanarConv2dKernel(NativeKernel, PlanarConvLoop):
    """NHWC images of any strides, and contiguous weights of (groups, filters, channels, taps)."""

    _is_float_product = True

    def __init__(
        self,
        src: TensorInfo,
        weights: TensorInfo,
        dst: TensorInfo,
        *,
        bias: TensorInfo | None,
        slides: tuple[Slide, Slide],
        activation: ActivationLike,
    ) -> None:
        (v, h), (groups, filters, depth, taps), images = slides, weights.shape, src.shape[0]
        dst = self._destination("conv2d", dst, (images, v.output, h.output, groups * filters), FP32)
        row, fused = planar_row(), FusedActivation.of(activation)
        blocks, width = Blocks.of(slides, groups, depth, filters), panel_width(row, FP32)
        floats = {
            "planes": blocks.groups * depth * blocks.staged + width,
            "sums": blocks.groups * filters * blocks.length,
        }
        self._configure(
            {
                **sliding_params(slides, src=Image(*src.strides), dst=Image(*dst.strides)),
                "depth": depth,
                "filters": filters,
                "block_columns": blocks.columns,
                "block_rows": blocks.rows,
                "block_groups": blocks.groups,
                "tile_width": width,
                **fused.params,
            },
            {"tile": row, "copy": copy_row(FP32), "activation": fused.row},
            in_slots(dst, src=src, weights=weights, bias=bias),
            Window([(0, h.output, width), (0, v.output, 1), (0, groups, 1), (0, images, 1)]),
            cycles=cycles_for_a_pixel(src, slides, groups, filters) * dst.size / filters
            + fused.cycles(dst.size),
            flops=2 * dst.size * depth * taps,
            scratch_bytes={name: round_up(count * FP32.itemsize, ALIGNMENT) for name, count in floats.items()}
            | {"offsets": 8 * depth * taps},
            split_dimension=select(v.output > 1, Window.DIM_Y, Window.DIM_X),
        )
