"""Kernels that reduce, accumulate or rank along an axis."""

from __future__ import annotations

from acl.core import dtypes, registry
from acl.core.dtypes import FP32, FP64, S64, DType
from acl.core.pack import Slot
from acl.core.sizes import minimum
from acl.core.tensor_info import TensorInfo, contiguous_strides
from acl.core.window import Window
from acl.kernels.elementwise.activation import Formula
from acl.kernels.elementwise.casts import cast_rows
from acl.kernels.movement.copy import copy_row
from acl.kernels.reduction._loops import RANKING_ENTRY_BYTES, REDUCE_COLUMNS, ReduceLoop
from acl.kernels.reduction.axis import AxisKernel
from acl.kernels.squash import Axis, dims, squash
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

# Elements in a chunk, along a contiguous axis and across rows. An accumulator takes few additions,
# which bounds the rounding error of a sum. With four lanes, that needs a chunk along of half this.
_CHUNK_ALONG, _CHUNK_ACROSS = 4096, 128
# argmin and argmax read a part of each chunk twice, and round nothing, so theirs can be longer.
_CHUNK_SEARCHED = 32768
# Runs shorter than this leave vectors part empty, so they are transposed or joined.
_SHORT_RUN = 16
_JOINED_ROWS = 16
_LONG_COLUMN = 64
# Elements staged at a time, which stay in L1.
_STAGED_BLOCK = 4096
# Threads share out adjacent columns in runs of this many, long enough for the prefetcher.
_COLUMN_STEP = 256
_CYCLES_PER_RUN, _CYCLES_PER_ROW = 10, 2
# A ranking collects this many candidates beyond 2 k before it is sorted and cut back.
_RANKING_SPARE = 1024


def merging_op(op: str) -> str:
    """The reduction that combines the results of `op`."""
    return "reduce_sum" if op == "reduce_sum_of_squares" else op


class CpuReduceKernel(NativeKernel, ReduceLoop):
    """Reduces each chunk of the last axis as `dtype`. The destination is (chunks, *other axes).

    argmin and argmax give the winners' values, and their positions as a second destination.
    """

    def __init__(self, op: str, src: TensorInfo, dtype: DType, dst: TensorInfo | None = None) -> None:
        *others, length = src.shape
        axes = squash(tuple(others), [src.strides[:-1], contiguous_strides(tuple(others), 1)])
        (columns, (column_stride, _)), *outer = axes or [Axis(1, (0, 1))]
        size, stride, finds = src.dtype.itemsize, src.strides[-1], op.startswith("arg")
        row, merge = (registry.select(name, dtypes.token(dtype)) for name in (op, merging_op(op)))
        along = columns == 1 or (length >= _SHORT_RUN and abs(stride) <= abs(column_stride))
        # A search cannot join rows, so it takes a few columns apart.
        is_unwoven = finds and not along and row.is_short_run(columns) and length >= _LONG_COLUMN
        along |= is_unwoven
        casts = cast_rows(src.dtype, dtype)
        staged = bool(casts) or (stride if along else column_stride) != size
        # The rows for fp32 keep a whole chunk of a few columns in registers.
        least_joined = _CHUNK_ACROSS + 1 if dtype == FP32 and not staged else 2 * _JOINED_ROWS
        is_narrow = (columns < 2 * _SHORT_RUN) & (length >= least_joined)  # One guard, which seldom turns.
        joins = not (along or finds) and is_narrow and (staged or stride == columns * size)
        joined = _JOINED_ROWS if joins else 1
        longest = _CHUNK_SEARCHED if finds and not staged else _CHUNK_ALONG
        longest //= 2 if merge.op == "reduce_sum" and dtype == FP32 and row.vector_bytes == 16 else 1
        longest = _STAGED_BLOCK // columns if is_unwoven else longest
        chunk = minimum(length, longest if along else _CHUNK_ACROSS * joined)
        chunks = -(-length // chunk)
        block_columns = minimum(REDUCE_COLUMNS, _STAGED_BLOCK // chunk if staged and joined == 1 else columns)
        elements = chunk * block_columns if staged or joined > 1 else 0

        dst = self._destination(op, dst, (chunks, *others), dtype)
        if not dst.is_contiguous:
            raise UnsupportedStrides(f"{op}: the destination must be contiguous")
        outer.insert(0, Axis(chunks, (chunk * stride, dst.size // chunks)))
        cost = row.cost + sum(cast.cost for cast in casts) + staged * size / 2
        self._configure(
            {
                "length": length,
                "chunk": chunk,
                "length_stride": stride,
                "block_columns": block_columns,
                "joined_rows": joined,
                "stored_size": size,
                "computed_size": dtype.itemsize,
                "src_strides": dims([column_stride, *(axis.strides[0] for axis in outer)]),
                "dst_steps": dims([1, *(axis.strides[1] for axis in outer)]),
                "along": along,
                "staged": staged,
                "is_repeated": len(outer) > 1 and not staged and joined == 1,
            },
            {"reduce": row, "merge": merge, "copy": copy_row(src.dtype), "cast": casts[0] if casts else None},
            in_slots(dst, src=src)
            | {"positions": (Slot.DST_1, TensorInfo(dst.shape, S64) if finds else None)},
            Window([(0, columns, 1 if along else _COLUMN_STEP), *((0, axis.size, 1) for axis in outer)]),
            cycles=cost * src.size / 8
            + dst.size * (_CYCLES_PER_RUN if along else 1 / 4 + _CYCLES_PER_ROW * chunk / columns),
            scratch_bytes=dict.fromkeys(("gathered", "converted", "pieces"), elements * 8),
        )


class CpuCumulativeSumKernel(AxisKernel):
    # A page. With less, each core's prefetcher takes the lines that its neighbour is writing.
    _column_step = 1024

    def __init__(self, src: TensorInfo, axis: int, leading_zero: bool, dst: TensorInfo | None = None) -> None:
        formula = Formula("cumulative_sum", leading_zero)
        super().__init__(formula, src, axis, dst, dst_length=src.shape[axis] + leading_zero)


class CpuScanKernel(AxisKernel):
    """Any other cumulative operator. A leading result is that of no elements."""

    _column_step = CpuCumulativeSumKernel._column_step

    def __init__(
        self, op: str, src: TensorInfo, axis: int, has_leading: bool, dst: TensorInfo | None = None
    ) -> None:
        super().__init__(Formula(op, has_leading), src, axis, dst, dst_length=src.shape[axis] + has_leading)


class CpuDeterminantKernel(AxisKernel):
    """Of matrices that are each one row of the source."""

    def __init__(self, src: TensorInfo, side: int, dst: TensorInfo | None = None) -> None:
        capacity = -(-side * side * FP64.itemsize // RANKING_ENTRY_BYTES)
        super().__init__(Formula("determinant", side), src, 1, dst, dst_length=1, capacity=capacity)


class CpuTopKKernel(AxisKernel):
    """The positions of the best k along the last axis."""

    def __init__(self, src: TensorInfo, k: int, largest: bool, dst: TensorInfo | None = None) -> None:
        formula, capacity = Formula("top_k", k, largest), 2 * k + _RANKING_SPARE
        super().__init__(formula, src, src.ndim - 1, dst, result=S64, dst_length=k, capacity=capacity)
