"""The choice of a product's tile, and of the blocks in which its operands stay in cache."""

from __future__ import annotations

import contextlib
import math

import numpy as np

from acl.core import dtypes, registry
from acl.core.cpu import CPUInfo
from acl.core.dtypes import FP32, Array, DType
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.sizes import maximum, minimum, select
from acl.core.tensor_info import round_up

# A block of b takes this share of L2, which leaves room for the next block and for a and c.
_L2_SHARE = 0.28
# A tile's rows of a take at most this share of L1, while b streams through the rest.
_L1_SHARE = 0.8
# A block that must be packed reads b in long runs: of so many panels, or so many bytes if that is less.
_LEAST_PANELS, _LEAST_RUN = 4, 512
# Up to this many rows, packing takes about as long as the product, and wants blocks that are twice as
# wide and half as large. Measured on Zen 3.
_FEW_ROWS = 16
# All of a stays in L2 beside the blocks of b, if it takes no more than this share.
_SMALL_A_SHARE = 0.2
# In columns. A call of a tile on fewer would not repay its set-up.
NARROWEST_BLOCK = 64
_FEWEST_ZEROS = 256
# The least that repays streaming mode, in rows, in columns or steps of depth, and in multiply-adds. These
# are estimates: half a tile's height, a block's width, and a few microseconds of a vector tile.
_STREAMING_ROWS, _STREAMING_SIDE, _STREAMING_WORK = 16, 32, 1 << 18
# A streaming tile runs outside the core, on its cluster's cache. Its blocks are sized as if for these.
_STREAMING_CACHES = 128 << 10, 2 << 20


def tile_for(dtype: DType, ukernel: str | None = None) -> Row:
    token = dtypes.size_token(dtype) if dtype.kind in "iu" else dtypes.token(dtype)
    return registry.select("gemm", token, ukernel)


def streaming_tile(token: str, depth: int, columns: int, rows: int | None = None) -> Row | None:
    """The one for a product of this size, if any. Without `rows`, for as many as it takes."""
    for tile in registry.allowed("gemm", token):
        if tile.is_streaming:
            is_large = minimum(depth, columns) >= _STREAMING_SIDE
            if rows is not None:
                is_large &= (rows >= _STREAMING_ROWS) & (rows * depth * columns >= _STREAMING_WORK)
            return tile if tile.name == registry.current_isa.get() or is_large else None
    return None


def caches_of(cpu: CPUInfo, tile: Row) -> tuple[int, int]:
    """The bytes of L1 and L2 in which a tile's operands stay."""
    return _STREAMING_CACHES if tile.is_streaming else (cpu.l1_bytes, cpu.l2_bytes)


def transposed_bytes(tile: Row, depth: int) -> int:
    return tile.tile_rows * depth * tile.left_size if tile.is_streaming else 0


def panel_width(tile: Row, dtype: DType) -> int:
    return tile.tile_vectors * tile.vector_bytes // dtype.itemsize


def half_tile(dtype: DType, fast_math: bool = False) -> Row:
    """The tile for packed fp16 or bf16 weights. With the fp32 one, the loop widens them a block at a time."""
    for op in ["gemm_fast_math", "gemm"] if fast_math else ["gemm"]:
        with contextlib.suppress(TypeError):
            return registry.select(op, dtypes.token(dtype))
    return tile_for(FP32)


def left_type(tile: Row, weights: DType) -> DType:
    """The type in which a tile for half-precision weights takes the other operand."""
    return FP32 if tile.left_size == FP32.itemsize else weights


def padding_zeros(count: int, dtype: DType) -> Array:
    """At least so many, in few lengths, so that one table serves a range of sizes."""
    length = _FEWEST_ZEROS
    while length < count:
        length *= 4
    return np.zeros(length, dtype)


class Blocking(Record):
    block_columns: int
    block_taps: int
    block_depth: int


def _even_share(total: int, limit: int, multiple: int = 1) -> int:
    """The size of the fewest equal blocks of at most about `limit`."""
    blocks = -(-total // maximum(limit, multiple))
    return maximum(1, -(-total // (maximum(1, blocks) * multiple))) * multiple


def blocking(
    cpu: CPUInfo,
    tile: Row,
    dtype: DType,
    columns: int,
    taps: int,
    depth: int,
    packs_for_rows: int = 0,
    width: int = 0,
) -> Blocking:
    """`packs_for_rows` is 0 if b is packed already. `width` is that of its panels, if not the tile's own."""
    haste = select((packs_for_rows > 0) & (packs_for_rows <= _FEW_ROWS), 2, 1)
    (l1_bytes, l2_bytes), width = caches_of(cpu, tile), width or panel_width(tile, dtype)
    budget = math.floor(l2_bytes * _L2_SHARE / haste) // dtype.itemsize
    least_run = min(_LEAST_PANELS * width, max(width, _LEAST_RUN // dtype.itemsize))
    deepest = minimum(
        int(l1_bytes * _L1_SHARE) // (tile.tile_rows * dtype.itemsize),
        budget // (least_run * haste if packs_for_rows else width),
    )
    block_depth = maximum(1, minimum(depth, _even_share(depth, deepest, 4)))
    block_taps = select(block_depth >= depth, _even_share(taps, deepest // block_depth), 1)
    panels = maximum(1, budget // (block_taps * block_depth * width))
    return Blocking(_even_share(columns, panels * width, width), block_taps, block_depth)


def narrowed(cpu: CPUInfo, tile: Row, blocks: Blocking, a_bytes: int) -> Blocking:
    """Nothing fetches the first block of packed b ahead. Where a is cheap to read again, blocks are small."""
    width = panel_width(tile, FP32)
    panel_bytes = blocks.block_taps * blocks.block_depth * width * FP32.itemsize
    fitting = maximum(NARROWEST_BLOCK, int(cpu.l1_bytes * _L1_SHARE) // panel_bytes * width)
    narrow = minimum(blocks.block_columns, round_up(fitting, width))
    is_cheap = a_bytes <= int(cpu.l2_bytes * _SMALL_A_SHARE)
    return blocks._replace(block_columns=select(is_cheap, narrow, blocks.block_columns))


def tiles_at_once(cpu: CPUInfo, tile: Row, blocks: Blocking) -> int:
    """Small tiles take about as long to start as to run, so a call takes as many as stay in L1."""
    if tile.dtype != "fp32" or tile.is_streaming:
        return 1
    row = blocks.block_taps * blocks.block_depth + blocks.block_columns
    return maximum(1, int(cpu.l1_bytes * _L1_SHARE) // (tile.tile_rows * FP32.itemsize * row))
