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
# So few filters go one by one over stacks of rows. Then a block is so narrow that it holds a few stacks.
_STACKED_FILTERS, _STACKED_ROWS, _STACKED_COLUMNS, _STACKED_OUTPUTS = 2, 8, 256, 5120
# Cycles to copy an element, to transpose it and to gather it. Measured on Ice Lake.
_COPY_COST, TRANSPOSE_COST, _GATHER_COST = 0.35, 0.8, 1.5
# And to multiply a vector, of a row or of a stack.
_PRODUCT_COST, _STACKED_COST = 0.6, 0.75


def planar_row() -> Row:
    return registry.select("planar_conv", "fp32")


def is_planar(images: TensorInfo) -> bool:
    """Whether NHWC images have their neighbouring pixels side by side."""
    return bool(images.strides[2] == images.dtype.itemsize)


def _margin(axis: Slide) -> int:
    return (axis.kernel - 1) // axis.stride * axis.dilation


def _phases(slides: tuple[Slide, Slide]) -> int:
    return math.prod(minimum(axis.kernel, axis.stride) for axis in slides)


def _room(slides: tuple[Slide, Slide], depth: int, filters: int) -> int:
    """Floats for each plane of a block of one group."""
    return int(cpu_info().l2_bytes * _L2_SHARE) // (FP32.itemsize * (depth * _phases(slides) + filters))


def _stack(slides: tuple[Slide, Slide]) -> int:
    """Floats in a plane under one stack of rows."""
    v, h = slides
    return (_STACKED_ROWS * v.dilation + _margin(v)) * (minimum(h.output, _STACKED_COLUMNS) + _margin(h))


def _stacks(slides: tuple[Slide, Slide], depth: int, filters: int) -> bool:
    """Whether neighbouring rows of the result should share their loads."""
    (v, h), lanes = slides, planar_row().vector_bytes // FP32.itemsize
    return bool(
        filters <= _STACKED_FILTERS
        and v.kernel > 2 * filters * v.stride
        and v.output >= _STACKED_ROWS // 2 * v.dilation
        and 2 * (h.output + _margin(h)) > lanes
        and _stack(slides) <= _room(slides, depth, filters)
    )


class Blocks(Record):
    columns: int
    rows: int
    groups: int
    staged: int  # Floats for each channel.
    length: int  # Floats for each filter.

    @classmethod
    def of(cls, slides: tuple[Slide, Slide], groups: int, depth: int, filters: int) -> Blocks:
        (v, h), width = slides, panel_width(planar_row(), FP32)
        groups = minimum(groups, -(-_STAGED_CHANNELS // minimum(depth, filters)))
        room, stacks = _room(slides, depth, filters), _stacks(slides, depth, filters)
        groups = minimum(groups, maximum(1, room // (2 * _stack(slides)))) if stacks else groups
        room //= groups
        widest = minimum(_STACKED_COLUMNS if stacks else _MOST_OUTPUTS, room // (2 * _margin(v) + 1))
        columns = minimum(h.output, maximum(1, widest // width) * width)
        pitch, most = columns + _margin(h), _STACKED_OUTPUTS * v.dilation if stacks else _MOST_OUTPUTS
        rows = maximum(1, minimum(room // pitch - _margin(v), most // pitch))
        rows = minimum(
            v.output, select(rows > _STACKED_ROWS, rows - rows % _STACKED_ROWS, rows) if stacks else rows
        )
        length = round_up((rows - 1) * pitch + columns, width)
        return cls(columns, rows, groups, _phases(slides) * (rows + _margin(v)) * pitch, length)


def cycles_for_a_pixel(src: TensorInfo, slides: tuple[Slide, Slide], groups: int, filters: int) -> float:
    """Of one group."""
    depth, lanes = src.shape[3] // groups, planar_row().vector_bytes // FP32.itemsize
    blocks, taps = Blocks.of(slides, groups, depth, filters), slides[0].kernel * slides[1].kernel
    move = _COPY_COST if is_planar(src) else TRANSPOSE_COST
    if _stacks(slides, depth, filters):
        vectors = _STACKED_COST * blocks.rows * -(-blocks.columns // lanes) * filters
    else:  # A lone filter waits for its loads, which cross cache lines.
        vectors = _PRODUCT_COST * blocks.length / lanes * maximum(filters, 2)
    products = vectors * depth * taps
    staging = move if slides[1].stride <= 2 else _GATHER_COST
    return (products + staging * depth * blocks.staged) / (blocks.rows * blocks.columns) + move * filters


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
        row = registry.select("stacked_conv", "fp32") if _stacks(slides, depth, filters) else planar_row()
        fused = FusedActivation.of(activation)
        blocks, width = Blocks.of(slides, groups, depth, filters), panel_width(row, FP32)
        floats = {
            "planes": blocks.groups * depth * blocks.staged + width,
            "sums": blocks.groups * filters * blocks.length + width,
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
