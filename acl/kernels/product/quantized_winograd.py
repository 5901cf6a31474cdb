"""Exact 3x3 convolution by Winograd's F(2x2, 3x3), where bytes are multiplied as int16 anyway."""

from __future__ import annotations

import numpy as np

from acl.core import registry
from acl.core._native import CACHE_LINE
from acl.core.cpu import cpu_info
from acl.core.dtypes import S16, S32, Array
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.image.sliding import Slide, channels_last
from acl.kernels.product._loops import POSITIONS, QuantizedWinogradLoop
from acl.kernels.product.quantized_gemm import Panels, column_step, gathering
from acl.kernels.product.quantized_output import OutputStage, columns_scratch, magnitude
from acl.runtime.native_kernel import NativeKernel, in_slots
from acl.runtime.scheduling.splitting import Sharing

_DOUBLED = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]], S16)
# With fewer channels the transforms take longer than the products that they save. With fewer tiles,
# fetching weights of 3.5 times the size does, and they would not be worth their memory.
_FEWEST_CHANNELS, _FEWEST_TILES = 16, 32
# Four times the sum must fit in int32.
_DEEPEST = 2**29 // (255 * 128) - 1
# The transformed tiles take this share of L2, and one tile's sums are for at most so many columns.
_TILES_SHARE, _BLOCK_COLUMNS, _BLOCK_TILES = 0.45, 32, 24
# What it costs a part to fetch a column of weights and to transform a tile, in multiply-adds an element.
_FETCH_COST, _TRANSFORM_COST = 4, 5


def filter_transform(panels: Panels) -> Array:
    by_tap = np.kron(_DOUBLED, _DOUBLED).reshape(POSITIONS, 3, 3)
    return (by_tap.transpose(0, 2, 1) if panels.is_by_columns else by_tap).reshape(POSITIONS, 9)


def _as_tiles(slide: Slide) -> Slide:
    return slide._replace(output=-(-slide.output // 2), kernel=4, stride=2, after=slide.after + 1)


def winograd_pays(src: TensorInfo, slides: tuple[Slide, Slide], panels: Panels) -> bool:
    (v, h), channels = map(_as_tiles, slides), src.shape[3]
    return (
        all((axis.kernel, axis.stride, axis.dilation) == (3, 1, 1) and axis.output > 2 for axis in slides)
        and panels.tile.left_size == 2
        and not panels.has_zero_points
        and channels % panels.step == 0
        and panels.depth <= _DEEPEST
        and min(channels, panels.columns) >= _FEWEST_CHANNELS
        and src.shape[0] * v.output * h.output >= _FEWEST_TILES
    )


class CpuQuantizedWinogradKernel(NativeKernel, QuantizedWinogradLoop):
    """The weights are `filter_transform` times each panel's nine taps."""

    def __init__(
        self,
        op: str,
        src: TensorInfo,
        zero_point: int,
        slides: tuple[Slide, Slide],
        weights: TensorInfo,
        panels: Panels,
        stage: OutputStage,
        dst: TensorInfo | None = None,
    ) -> None:
        (images, *_, channels), columns = src.shape, panels.columns
        (v, h), height, width = map(_as_tiles, slides), slides[0].output, slides[1].output
        dst = self._destination(op, dst, (images, height, width, columns), stage.dtype)
        with registry.restricted_to(panels.tile.simd):
            tile = next(row for row in registry.allowed("gemm", "qs16") if row.core == panels.tile.core)
            transforms = {
                name: registry.select(name, "qs16") for name in ("transform_tiles", "transform_sums")
            }
        # An odd number of lines keeps the tiles out of each other's sets in L1.
        stride = (-(-POSITIONS * channels * S16.itemsize // CACHE_LINE) + 1 | 1) * CACHE_LINE
        fitting = min(int(cpu_info().l2_bytes * _TILES_SHARE) // stride, _BLOCK_TILES)
        block_rows, tiles = max(2, fitting // tile.tile_rows) * tile.tile_rows, images * v.output * h.output
        self._configure(
            {
                "rows": gathering(src, zero_point, (v, h), S16.itemsize, stride),
                "output": stage.params(op, panels.depth, magnitude(src.dtype, zero_point) * panels.magnitude),
                "dst": channels_last(op, dst, "NHWC")[1]._asdict(),
                "height": height,
                "width": width,
                "panel_width": panels.width,
                "block_rows": block_rows,
                "block_columns": _BLOCK_COLUMNS,
            },
            {"tile": tile, "gather": registry.select("gather_windows", "qs8"), **transforms, **stage.rows()},
            in_slots(dst, src=src, weights=weights, **stage.tensors()),
            Window([(0, columns, column_step(panels, dst)), (0, tiles, tile.tile_rows)]),
            cycles=tile.cost * POSITIONS * channels * (tiles + _FETCH_COST) * (columns + _TRANSFORM_COST) / 8
            + stage.cycles(dst.size),
            flops=2 * dst.size * panels.depth,
            sharing=Sharing(load_b=_FETCH_COST, load_a=_TRANSFORM_COST, most_columns=dst.shape[-1]),
            scratch_bytes={
                "sums": POSITIONS * block_rows * _BLOCK_COLUMNS * S32.itemsize,
                "pixels": 4 * block_rows * _BLOCK_COLUMNS * S32.itemsize,
                "staged": block_rows * stride,
                "columns": columns_scratch(columns),
            },
        )
