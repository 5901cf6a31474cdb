"""The choice of a product's tile, and of the blocks in which its operands stay in cache."""

from __future__ import annotations

import contextlib
import math
from typing import NamedTuple

import numpy as np

from acl.core import dtypes, registry
from acl.core.cpu import CPUInfo
from acl.core.dtypes import FP32, Array, DType
from acl.core.registry import Row
from acl.core.sizes import maximum, minimum, select

# A block of b takes this share of L2, which leaves room for the next block and for a and c.
_L2_SHARE = 0.28
# A tile's rows of a take at most this share of L1, while b streams through the rest.
_L1_SHARE = 0.8
# A block that must be packed is at least this many panels wide, so that it reads b in long runs.
_LEAST_PANELS = 4
# Up to this many rows, packing takes about as long as the product, and wants blocks that are twice as
# wide and half as large. Measured on Zen 3.
_FEW_ROWS = 16
_FEWEST_ZEROS = 256


def tile_for(dtype: DType, ukernel: str | None = None) -> Row:
    token = dtypes.size_token(dtype) if dtype.kind in "iu" else dtypes.token(dtype)
    return registry.select("gemm", token, ukernel)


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


class Blocking(NamedTuple):
    block_columns: int
    block_taps: int
    block_depth: int


def _even_share(total: int, limit: int, multiple: int = 1) -> int:
    """The size of the fewest equal blocks of at most about `limit`."""
    blocks = -(-total // maximum(limit, multiple))
    return maximum(1, -(-total // (maximum(1, blocks) * multiple))) * multiple


def blocking(
    cpu: CPUInfo, tile: Row, dtype: DType, columns: int, taps: int, depth: int, packs_for_rows: int = 0
) -> Blocking:
    """`packs_for_rows` is 0 if b is packed already."""
    haste = select((packs_for_rows > 0) & (packs_for_rows <= _FEW_ROWS), 2, 1)
    width, budget = panel_width(tile, dtype), math.floor(cpu.l2_bytes * _L2_SHARE / haste) // dtype.itemsize
    deepest = minimum(
        int(cpu.l1_bytes * _L1_SHARE) // (tile.tile_rows * dtype.itemsize),
        budget // (width * (_LEAST_PANELS * haste if packs_for_rows else 1)),
    )
    block_depth = maximum(1, minimum(depth, _even_share(depth, deepest, 4)))
    block_taps = select(block_depth >= depth, _even_share(taps, deepest // block_depth), 1)
    panels = maximum(1, budget // (block_taps * block_depth * width))
    return Blocking(_even_share(columns, panels * width, width), block_taps, block_depth)
