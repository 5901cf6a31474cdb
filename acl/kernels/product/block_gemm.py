"""Products of float32 rows with weights that are quantized in blocks."""

from __future__ import annotations

from acl.core import registry
from acl.core.cpu import cpu_info
from acl.core.dtypes import FP32
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.sizes import minimum
from acl.core.tensor_info import TensorInfo, is_dense_from, round_up
from acl.core.window import Window
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.product._loops import TERM_BYTES, BlockGemmLoop
from acl.kernels.product.block_panels import BlockPanel
from acl.kernels.product.epilogue import FusedActivation
from acl.kernels.product.tiles import blocking, panel_width, tile_for
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots
from acl.runtime.scheduling.splitting import Sharing

# Up to so many rows of floats, dequantizing in registers beats doing so for the fp32 tile.
_FEW_ROWS = 8
# The shares of L2 that rounded rows take, and of L1 that a block of columns does.
_ROWS_SHARE, _COLUMNS_SHARE = 0.35, 0.6
# A block of columns fills whole cache lines of the result.
_LEAST_COLUMNS = 16
# Cycles to bring a byte of weights from memory. Measured on Zen 4.
_FETCH_CYCLES = 0.18


class BlockKernels(Record):
    """The micro-kernels that share one layout of panels."""

    tile: Row
    unpack: Row
    round: Row | None = None  # Then the tile is one of integers.
    few_rows: Row | None = None

    @classmethod
    def choose(cls, rounds_rows: bool) -> BlockKernels:
        if not rounds_rows:
            unpack, few_rows = (registry.select(op, "fp32") for op in ("block_dequantize", "block_gemv"))
            return cls(tile_for(FP32), unpack, few_rows=few_rows)
        tile = registry.select("block_gemm", "qs8")
        widen = registry.select("block_widen", "qs8", f"{tile.compiled_for}_qs8_block_widen")
        return cls(tile, widen, registry.select("block_round", "fp32"))

    def panel(self, depth: int, block: int, bits: int, scale_size: int, zero_point_bits: int) -> BlockPanel:
        """Zero points of 32 bits are floats. Any others fit in float16."""
        zero_points = {0: (0, False), 32: (scale_size, False)}.get(zero_point_bits, (2, True))
        step = self.tile.depth_step if self.round else FP32.itemsize
        flip = 0x80 if self.round and bits == 8 and self.tile.variant != "vnni" else 0
        width, blocks = panel_width(self.tile, FP32), -(-depth // block)
        return BlockPanel(width, step, depth, block, blocks, bits, scale_size, *zero_points, flip)


class _Algorithm(Record):
    tile: Row
    unpack: Row | None
    block_columns: int
    scratch: dict[str, int]
    # What a part spends on its operands, in rows or columns of multiply-adds.
    load_b: float
    load_a: float
    block_rows: int = 1 << 40
    pass_blocks: int = 0
    tile_bytes: int = 0


def _near_columns(panel: BlockPanel) -> int:
    panels = int(cpu_info().l1_bytes * _COLUMNS_SHARE) // panel.nbytes
    return round_up(max(1, panels), -(-_LEAST_COLUMNS // panel.width)) * panel.width


def _fetch_cost(panel: BlockPanel, tile: Row) -> float:
    return _FETCH_CYCLES * panel.bits / tile.cost


def _on_rounded_rows(kernels: BlockKernels, panel: BlockPanel, rows: int) -> _Algorithm:
    tile, unpack = kernels.tile, kernels.unpack if panel.bits == 4 else None
    assert kernels.round is not None
    terms = (3 if panel.zero_point_size else 2) * TERM_BYTES // (2 if tile.pairs_rows else 1)
    tile_bytes = tile.tile_rows * panel.blocks * (terms + panel.block)
    tiles = max(8, int(cpu_info().l2_bytes * _ROWS_SHARE) // tile_bytes)
    columns = _near_columns(panel.widened if unpack else panel)
    scratch = {
        "unpacked": columns // panel.width * panel.widened.nbytes if unpack else 0,
        "rows": minimum(tiles, -(-rows // tile.tile_rows)) * tile_bytes,
    }
    loads = _fetch_cost(panel, tile), kernels.round.cost / tile.cost
    return _Algorithm(tile, unpack, columns, scratch, *loads, tiles * tile.tile_rows, tile_bytes=tile_bytes)


def _on_floats(kernels: BlockKernels, panel: BlockPanel, rows: int, columns: int) -> _Algorithm:
    if kernels.few_rows and rows <= _FEW_ROWS:
        scratch = {"unpacked": 0, "rows": rows * panel.blocks * panel.block * FP32.itemsize}
        return _Algorithm(kernels.few_rows, None, _near_columns(panel), scratch, 3, 1)
    tile = kernels.tile
    block_columns, _, depth = blocking(cpu_info(), tile, FP32, columns, 1, panel.depth)
    blocks = -(-depth // panel.block)
    scratch = {"unpacked": block_columns * blocks * panel.block * FP32.itemsize, "rows": 0}
    load_b = kernels.unpack.cost / tile.cost
    return _Algorithm(tile, kernels.unpack, block_columns, scratch, load_b, 2, pass_blocks=blocks)


class CpuBlockGemmKernel(NativeKernel, BlockGemmLoop):
    """`activation(a @ b + bias + addend)`, on matrices of float32 whose rows are contiguous."""

    _is_float_product = True

    def __init__(
        self,
        a: TensorInfo,
        b: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        bias: TensorInfo | None,
        addend: TensorInfo | None,
        activation: ActivationLike,
        kernels: BlockKernels,
        panel: BlockPanel,
        columns: int,
    ) -> None:
        rows, fused = a.shape[0], FusedActivation.of(activation)
        dst = self._destination("linear", dst, (rows, columns), FP32)
        if not is_dense_from(dst, -1):
            raise UnsupportedStrides("linear: the rows of the destination must be contiguous")
        how = (
            _on_rounded_rows(kernels, panel, rows)
            if kernels.round
            else _on_floats(kernels, panel, rows, columns)
        )
        # The kernel for a few rows takes them all at once.
        row_step = _FEW_ROWS if how.tile is kernels.few_rows else how.tile.tile_rows
        self._configure(
            {
                "panel": panel._asdict(),
                "a_stride": a.strides[0],
                "addend_stride": addend.strides[0] if addend else 0,
                "c_stride": dst.strides[0],
                "block_rows": how.block_rows,
                "block_columns": how.block_columns,
                "pass_blocks": how.pass_blocks,
                "tile_bytes": how.tile_bytes,
                **fused.params,
            },
            {"tile": how.tile, "round": kernels.round, "unpack": how.unpack, "activation": fused.row},
            in_slots(dst, a=a, b=b, bias=bias, addend=addend),
            Window([(0, columns, panel.width), (0, rows, row_step)]),
            cycles=how.tile.cost * (rows + how.load_b) * columns * panel.depth / 8 + fused.cycles(dst.size),
            flops=2 * dst.size * panel.depth,
            sharing=Sharing(load_b=how.load_b, load_a=how.load_a, block_rows=how.block_rows),
            scratch_bytes=how.scratch,
        )
