"""Products of a few rows with a matrix that is read in place."""

from __future__ import annotations

import math

from acl.core import registry
from acl.core.dtypes import FP32
from acl.core.registry import Row
from acl.core.sizes import maximum, select
from acl.core.tensor_info import TensorInfo, broadcast_shapes, broadcast_strides, is_dense_from, round_up
from acl.core.window import Window
from acl.kernels.product._loops import GemvLoop
from acl.kernels.squash import dims, squash
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots
from acl.runtime.scheduling.splitting import Sharing

# Threads share out columns in blocks of this many: a cache line of c.
_COLUMN_STEP = 16
# And rows in blocks of this many, which is all that a GEMV takes.
_ROW_STEP = 8
# Of so many, each thread takes whole ones.
_MANY_PRODUCTS = 8
# A contiguous run of b must be this long to outweigh the work at its ends. Runs along the depth
# end in a sum across lanes for each row of a, so they need so many elements for each.
_SHORTEST_RUN, _DEPTH_FOR_EACH_ROW = 16, 8
# From this depth, packing even short rows of b costs more than reading them in place.
_DEEP = 64
# Up to so many multiply-adds of vectors, a plain loop beats packing for a tile. Measured on Zen 5.
_SMALL_PRODUCT = 1024
# So it does for any rows, if b has so many vectors at most and is shallow or narrow. Measured on Ice Lake.
_SMALL_MATRIX, _SHALLOW = 96, 16
# Storing a sum takes it as long as so many steps of depth.
_STORING_STEPS = 6
# For few rows it walks down the columns of b, which must stay in cache, and sums each in one chain.
_CACHED_MATRIX, _LONGEST_CHAIN = 1 << 18, 2048
# If b is one vector wide, so many rows are still few.
_NARROW_ROWS = 64


def gemv_row(rows: int, b: TensorInfo) -> Row | None:
    """The micro-kernel for so many rows times `b`, if one beats packing."""
    depth, columns = b.shape[-2:]
    if b.dtype != FP32 or not b.size:
        return None
    # Each choice is one guard, so that a length that decides nothing makes no further template.
    if b.strides[-2] == FP32.itemsize:
        row = registry.select("gemv_by_columns", "fp32")
        is_deep = depth >= maximum(_SHORTEST_RUN, _DEPTH_FOR_EACH_ROW * rows)
        if is_deep & (rows > 0) & (rows <= row.tile_rows):
            return row
    if b.strides[-1] == FP32.itemsize:
        row = registry.select("gemv_by_rows", "fp32")
        is_long = (columns >= _SHORTEST_RUN) | ((depth >= _DEEP) & (rows <= 2))
        if is_long & (rows > 0) & (rows <= row.tile_rows):
            return row
    return None


def small_row(rows: int, b: TensorInfo, has_gemv: bool) -> Row | None:
    """The micro-kernel for a product whose tiles would mostly be set up, or whose packing serves few rows."""
    if b.dtype != FP32 or not b.size or not rows or b.strides[-1] != FP32.itemsize:
        return None
    row, (depth, columns) = registry.select("small_gemm", "fp32"), b.shape[-2:]
    vectors = -(-columns * FP32.itemsize // row.vector_bytes)
    is_cached = depth * columns <= _CACHED_MATRIX and depth <= _LONGEST_CHAIN
    if has_gemv:
        return row if depth < _ROW_STEP and is_cached else None
    is_few = 1 < rows <= (_NARROW_ROWS if vectors == 1 else _ROW_STEP) and is_cached
    is_tiny = -(-rows // 4) * 4 * depth * vectors <= _SMALL_PRODUCT
    is_slight = depth * vectors <= _SMALL_MATRIX and (depth <= _SHALLOW or vectors <= 2)
    return row if is_slight or is_few or is_tiny else None


class CpuGemvKernel(NativeKernel, GemvLoop):
    """`a @ b`, or its transpose if `transposes`. The rows of `a` are contiguous."""

    _is_float_product = True

    def __init__(
        self,
        a: TensorInfo,
        b: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        row: Row,
        transposes: bool = False,
    ) -> None:
        (rows, depth), columns = a.shape[-2:], b.shape[-1]
        batch = broadcast_shapes("matmul", a.shape[:-2], b.shape[:-2])
        dst = self._destination(
            "matmul", dst, batch + ((columns, rows) if transposes else (rows, columns)), FP32
        )
        if row.op == "small_gemm" and not is_dense_from(dst, -1):
            raise UnsupportedStrides("matmul: the rows of the destination must be contiguous")
        axes = squash(batch, [broadcast_strides(info, batch + info.shape[-2:])[:-2] for info in (a, b, dst)])
        inner = [(0, a.strides[-2]), (b.strides[-1], 0), dst.strides[-2:][:: 1 if transposes else -1]]
        strides = {
            f"{name}_strides": dims([*inner[index], *(axis.strides[index] for axis in axes)])
            for index, name in enumerate("abc")
        }
        work = columns * depth
        if row.op == "small_gemm":
            work = round_up(columns, row.vector_bytes // FP32.itemsize) * (depth + _STORING_STEPS)
        self._configure(
            {
                "depth": depth,
                "b_stride": b.strides[-1 if row.op == "gemv_by_columns" else -2],
                **strides,
            },
            [row],
            in_slots(dst, a=a, b=b),
            Window([(0, columns, _COLUMN_STEP), (0, rows, _ROW_STEP), *((0, axis.size, 1) for axis in axes)]),
            cycles=row.cost * math.prod(batch) * work * -(-rows // 2) / 8,
            flops=2 * dst.size * depth,
            split_dimension=select(math.prod(batch) >= _MANY_PRODUCTS, Window.DIM_Z, Window.DIM_Y),
            # Narrow parts would cut the rows of b into runs too short for the prefetchers.
            sharing=Sharing(most_rounds=1 if row.op == "gemv_by_rows" and not axes else math.inf),
        )
