"""Exact products of 8-bit matrices, and convolution on the same tiles."""

from __future__ import annotations

import math
from typing import Any

from acl.core import registry
from acl.core._native import CACHE_LINE
from acl.core.cpu import cpu_info
from acl.core.dtypes import S8, S32, S64
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import Shape, TensorInfo, broadcast_strides, round_up
from acl.core.window import Window
from acl.kernels.image.sliding import Banding, Image, Slide, Sliding, sliding_params
from acl.kernels.product._loops import QuantizedGemmLoop, QuantizedPackLoop
from acl.kernels.product.quantized_output import OutputStage, columns_scratch, flip_of, magnitude
from acl.kernels.product.tiles import caches_of, panel_width, streaming_tile, transposed_bytes
from acl.kernels.squash import dims, squash
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots
from acl.runtime.scheduling.splitting import Sharing

# Shares of the caches: the gathered rows in L2, and in L1 a block of b and a block of sums.
_ROWS_SHARE, _COLUMNS_SHARE, _SUMS_SHARE = 0.3, 0.5, 0.6
# A tile may multiply a group of so many vectors of columns at once. Shallow products gain from several
# groups for each call of the tile, but more would only leave room for fewer rows.
_GROUP_VECTORS, _MOST_GROUPS = 4, 4
# Arm's tiles mostly store bytes themselves, and so need no room for sums.
_MOST_GROUPS_ON_ARM = 8
# With fewer channels, the pieces of a column are too short to copy quickly.
_FEWEST_SHARED_CHANNELS = 16
# What it costs a part to fetch a column of b and to gather a row of a, in multiply-adds an element.
_FETCH_COST, _GATHER_COST = 2, 8
# A streaming tile transposes its rows again for each block of columns, so its blocks are this wide.
_STREAMING_COLUMNS = 256


class Panels(Record):
    """The layout of a packed matrix of (depth, columns); see csrc/loops/qgemm.h."""

    tile: Row
    depth: int
    columns: int
    has_zero_points: bool
    magnitude: int
    is_by_columns: bool = False  # Whether the depth goes down each column of a window, not along each row.

    @property
    def width(self) -> int:
        return panel_width(self.tile, S32)

    @property
    def step(self) -> int:
        """The elements of depth that one instruction sums."""
        return self.tile.depth_step

    @property
    def weight_bytes(self) -> int:
        return round_up(self.depth, self.step) * self.width

    @property
    def shape(self) -> Shape:
        return -(-self.columns // self.width), self.weight_bytes + 2 * self.width * S32.itemsize

    @property
    def params(self) -> dict[str, int]:
        return {"depth": self.depth, "step": self.step, "width": self.width}


def packing_tile(depth: int, columns: int) -> Row:
    """The best vector tile. If a streaming one may take the matrix, the best whose panels it can read."""
    if streaming := streaming_tile("qs8", depth, columns):
        for tile in registry.allowed("gemm", "qs8"):
            if not tile.is_streaming and tile.depth_step == streaming.depth_step:
                return tile
    return registry.select("gemm", "qs8")


def column_step(panels: Panels, dst: TensorInfo) -> int:
    """Threads share out whole panels, and do not write to the same cache line."""
    return round_up(CACHE_LINE // dst.dtype.itemsize, panels.width)


def shares_columns(tile: Row, sliding: Sliding, channels: int) -> bool:
    """Whether to gather each column of the windows only once, for all those that overlap there."""
    overlaps = sliding.kernel[1] > sliding.stride[1] and sliding.dilation[1] == 1
    return overlaps and channels >= _FEWEST_SHARED_CHANNELS and not tile.pairs_rows


def gathering(
    images: TensorInfo, zero_point: int, slides: tuple[Slide, Slide], left_size: int, staged_stride: int
) -> dict[str, Any]:
    return {
        "depth": images.shape[-1],
        **sliding_params(slides, image=Image(*images.strides[-4:])),
        "flip": flip_of(images.dtype),
        "zero_point": zero_point + flip_of(images.dtype),
        "left_size": left_size,
        "staged_stride": staged_stride,
    }


class CpuQuantizedPackKernel(NativeKernel, QuantizedPackLoop):
    """Packs (matrices, depth, columns), with zero points of the same type as (matrices, columns)."""

    def __init__(self, src: TensorInfo, zero_points: TensorInfo, panels: Panels) -> None:
        dst, row = TensorInfo((src.shape[0], *panels.shape), S8), registry.select("pack_weights", "qs8")
        self._configure(
            {
                "panel": panels.params,
                "flip": 0x80 - flip_of(src.dtype),
                **dict(zip(("matrix_stride", "depth_stride", "column_stride"), src.strides, strict=True)),
                "zero_point_stride": zero_points.strides[0],
                "packed_stride": dst.strides[0],
                "panel_stride": dst.strides[1],
            },
            [row],
            in_slots(dst, src=src, zero_points=zero_points),
            Window([(0, panels.columns, panels.width), (0, src.shape[0], 1)]),
            cycles=row.cost * dst.size / 8,
        )


class CpuQuantizedGemmKernel(NativeKernel, QuantizedGemmLoop):
    """(batch..., N, H, W, depth) of bytes, seen through a sliding window, times packed matrices.

    The result is (batch..., pixels, columns), or with `grouped` (pixels, batch, columns). A matrix is an
    image of one row. The zero point of a is a number, or a tensor of one element, or all that
    `CpuDynamicQuantizeKernel` chose, and then its scale multiplies the multipliers.
    """

    def __init__(
        self,
        op: str,
        a: TensorInfo,
        zero_point: int | TensorInfo,
        slides: tuple[Slide, Slide],
        b: TensorInfo,
        panels: Panels,
        stage: OutputStage,
        *,
        addend: TensorInfo | None = None,
        grouped: bool = False,
        banding: Banding | None = None,
        dst: TensorInfo | None = None,
    ) -> None:
        (v, h), batch, columns, tile = slides, a.shape[:-4], panels.columns, panels.tile
        rows = a.shape[-4] * v.output * h.output
        streaming = streaming_tile("qs8", panels.depth, columns, rows)
        if streaming and streaming.depth_step == panels.step:
            tile = streaming
        shape = (rows, *batch, columns) if grouped else (*batch, rows, columns)
        dst = self._destination(op, dst, shape, stage.dtype)
        if dst.size and columns > 1 and dst.strides[-1] != dst.dtype.itemsize:
            raise UnsupportedStrides(f"{op}: the rows of the destination must be contiguous")

        def batch_first(info: TensorInfo) -> Shape:
            strides = broadcast_strides(info, shape)
            return (*strides[1:-1], strides[0], strides[-1]) if grouped else strides

        operands = {
            "a": (*a.strides[:-4], 0, 0),
            "b": (*broadcast_strides(b, batch + b.shape[-2:])[:-2], 0, b.strides[-2]),
            "column": (columns * S32.itemsize * grouped,) * len(batch) + (0, 0),
            "addend": batch_first(addend) if addend else (0,) * len(shape),
            "c": batch_first(dst),
        }
        axes = squash(batch, [strides[:-2] for strides in operands.values()])
        staged_stride = round_up(maximum(1, panels.depth) * tile.left_size, 32)
        block_rows, block_columns = self._blocking(panels, tile, rows, staged_stride)
        overlap, gathered_stride = Slide(h.output, h.output), staged_stride
        if panels.is_by_columns:
            overlap = Slide((h.output - 1) * h.stride + h.kernel, h.output, h.kernel, h.stride)
            slides = v, h._replace(output=overlap.input, kernel=1, stride=1)
            gathered_stride = v.kernel * a.shape[-1] * tile.left_size
        self._banding = banding
        known = zero_point if isinstance(zero_point, int) else None
        at_run_time = zero_point if isinstance(zero_point, TensorInfo) else None
        gather = registry.select("gather_windows", "qs8")
        self._configure(
            {
                "rows": gathering(a, known or 0, slides, tile.left_size, gathered_stride),
                "overlap": overlap._asdict(),
                "panel": panels.params,
                "output": stage.params(op, panels.depth, magnitude(a.dtype, known) * panels.magnitude),
                "b_has_zero_points": panels.has_zero_points,
                "pairs_rows": tile.pairs_rows,
                "is_dynamic": at_run_time is not None and at_run_time.size > 1,
                "block_rows": block_rows,
                "block_columns": block_columns,
                "c_size": dst.dtype.itemsize,
                **{
                    f"{name}_strides": dims([strides[-1], strides[-2], *(x.strides[index] for x in axes)])
                    for index, (name, strides) in enumerate(operands.items())
                },
            },
            {"tile": tile, "gather": gather, **stage.rows()},
            in_slots(dst, a=a, b=b, **stage.tensors(), addend=addend, zero_point=at_run_time),
            Window(
                [
                    (0, columns, column_step(panels, dst)),
                    (0, rows, tile.tile_rows),
                    *((0, x.size, 1) for x in axes),
                ]
            ),
            cycles=math.prod(batch)
            * panels.depth
            * (tile.cost * (rows + _FETCH_COST) * maximum(columns, panels.width) + gather.cost * rows)
            / 8
            + stage.cycles(dst.size),
            flops=2 * dst.size * panels.depth,
            sharing=Sharing(load_b=_FETCH_COST, load_a=_GATHER_COST, most_columns=columns),
            scratch_bytes={
                "sums": block_rows * block_columns * S32.itemsize,
                "transposed": transposed_bytes(tile, staged_stride),
                "pairs": 2 * staged_stride,  # They go on over the staged rows.
                "staged": block_rows * staged_stride + CACHE_LINE,
                "columns": columns_scratch(columns),
                "pointers": block_rows * S64.itemsize,
                "row_sums": block_rows * S32.itemsize,
            },
        )

    @staticmethod
    def _blocking(panels: Panels, tile: Row, rows: int, staged_stride: int) -> tuple[int, int]:
        (l1_bytes, l2_bytes), width, height = caches_of(cpu_info(), tile), panels.width, tile.tile_rows
        group = max(1, _GROUP_VECTORS // panels.tile.tile_vectors)
        most = _MOST_GROUPS_ON_ARM if cpu_info().architecture == "aarch64" else _MOST_GROUPS
        most = minimum(int(l1_bytes * _COLUMNS_SHARE) // (group * panels.shape[1]), most)
        if tile.is_streaming:
            most = _STREAMING_COLUMNS // (group * width)
        block_columns = maximum(1, minimum(maximum(1, most) * group, panels.shape[0])) * width
        fitting = minimum(
            int(l2_bytes * _ROWS_SHARE) // staged_stride,
            int(l1_bytes * _SUMS_SHARE) // (block_columns * S32.itemsize),
        )
        return maximum(2, minimum(fitting // height, -(-rows // height))) * height, block_columns
