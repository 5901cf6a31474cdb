"""Reductions over any axes, with NumPy's result types. `axes=None` means all, and `()` none."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeAlias

from acl.core import arguments, dtypes
from acl.core.dtypes import BOOL, FP16, FP32, FP64, S64, U8, U64, DType
from acl.kernels.elementwise.casts import cast_rows
from acl.kernels.reduction.reduce import (
    CpuCumulativeSumKernel,
    CpuDeterminantKernel,
    CpuReduceKernel,
    CpuScanKernel,
    CpuTopKKernel,
    merging_op,
)
from acl.ops import elementwise
from acl.ops.movement import arrangement, indexing, memory
from acl.ops.movement.indexing import ordering_type, summing_type
from acl.plan.tensor import Tensor, emit, emit_all

Axes: TypeAlias = int | Sequence[int] | None

# A contiguous run of this many elements is reduced first, even if another is longer.
_AMPLE_RUN = 64


def _best_run(x: Tensor, axes: Sequence[int]) -> list[int]:
    """Axes that one stride walks, outermost first: those that are cheapest to reduce."""
    runs: list[list[int]] = []
    for axis in sorted((axis for axis in axes if x.shape[axis] > 1), key=lambda axis: abs(x.strides[axis])):
        if runs and x.strides[axis] == x.strides[runs[-1][0]] * x.shape[runs[-1][0]]:
            runs[-1].insert(0, axis)
        else:
            runs.append([axis])

    def merit(run: list[int]) -> tuple[bool, int]:
        length = math.prod(x.shape[axis] for axis in run)
        return length >= _AMPLE_RUN and x.strides[run[-1]] == x.dtype.itemsize, length

    return runs[0] if len(runs) == 1 else max(runs, key=merit, default=[])  # Weighing takes a guard.


def _reduce_once(op: str, x: Tensor, run: list[int], dtype: DType) -> list[Tensor]:
    """The kernel's results with the axes of `x`. The first axis of the run counts the chunks."""
    others = sorted((d for d in range(x.ndim) if d not in run), key=lambda d: -abs(x.strides[d]))
    kept = [x.shape[d] for d in others]
    source = x.transpose(*others, *run).view(*kept, math.prod(x.shape[d] for d in run))
    results = emit_all(CpuReduceKernel.configure(op, source.info, dtype), [source])
    counts = [results[0].shape[0], *(1 for _ in run)][: len(run)]
    order = [(run + others).index(d) for d in range(x.ndim)]
    return [result.view(*counts, *kept).transpose(*order) for result in results]


def _reduce(op: str, x: Tensor, axes: Sequence[int], dtype: DType) -> Tensor:
    """The reduced axes stay, with size 1."""
    if not x.size:
        shape = tuple(1 if d in axes else size for d, size in enumerate(x.shape))
        return memory.scalar(op in ("reduce_prod", "reduce_min"), dtype).broadcast_to(shape)
    if op == "reduce_sum" and x.dtype.itemsize == 1 and dtype.itemsize == 8:
        # fp32 holds the sum of a chunk of bytes exactly, at half the width.
        [x] = _reduce_once(op, x, _best_run(x, axes), FP32)
        x = memory.cast(x, FP64 if dtype == FP64 else S64).viewed_as(dtype)
        return _reduce(op, x, axes, dtype) if _best_run(x, axes) else x
    if len(cast_rows(x.dtype, dtype)) > 1:
        x = memory.cast(x, dtype)
    [x] = _reduce_once(op, x, _best_run(x, axes), dtype)
    while run := _best_run(x, axes):
        [x] = _reduce_once(merging_op(op), x, run, dtype)
    return x


def _finish(x: Tensor, axes: Sequence[int], keepdims: bool, dtype: DType) -> Tensor:
    x = memory.cast(x, dtype)
    return x if keepdims else x[tuple(0 if d in axes else slice(None) for d in range(x.ndim))]


def _total_type(dtype: DType) -> DType:
    return dtype if dtype.kind == "f" else U64 if dtype.kind == "u" else S64


def _summand(x: Tensor, dtype: DType | None) -> tuple[Tensor, DType]:
    """What to add up, and the type of the result."""
    dtype = _total_type(x.dtype) if dtype is None else dtype
    converts_on_the_way = dtype in (_total_type(x.dtype), summing_type(dtype))
    return x if converts_on_the_way else memory.cast(x, dtype), dtype


def total(
    op: str, x: Tensor, axes: Axes = None, keepdims: bool = False, dtype: DType | None = None
) -> Tensor:
    """`op` is "sum", "prod" or "sum_of_squares". The elements are converted to `dtype` first."""
    indices = arguments.axis_indices(op, axes, x.ndim)
    x, dtype = _summand(x, dtype)
    return _finish(_reduce(f"reduce_{op}", x, indices, summing_type(dtype)), indices, keepdims, dtype)


def mean(x: Tensor, axes: Axes = None, keepdims: bool = False) -> Tensor:
    indices = arguments.axis_indices("mean", axes, x.ndim)
    dtype = x.dtype if x.dtype.kind == "f" else FP64
    sums = _reduce("reduce_sum", x, indices, summing_type(dtype))
    count = memory.scalar(math.prod(x.shape[axis] for axis in indices), sums.dtype)
    return _finish(elementwise.apply("div", sums.dtype, sums, count, result=dtype), indices, keepdims, dtype)


def _require_elements(op: str, x: Tensor, axes: Sequence[int]) -> None:
    if any(x.shape[axis] == 0 for axis in axes):
        raise ValueError(f"{op}: shape {x.shape} has no elements along axes {tuple(axes)} to choose from")


def extreme(op: str, x: Tensor, axes: Axes = None, keepdims: bool = False) -> Tensor:
    """`op` is "min" or "max"."""
    indices = arguments.axis_indices(op, axes, x.ndim)
    _require_elements(op, x, indices)
    if x.dtype == BOOL:
        return truth("all" if op == "min" else "any", x, indices, keepdims)
    reduced = _reduce(f"reduce_{op}", x, indices, FP32 if x.dtype == FP16 else x.dtype)
    return _finish(reduced, indices, keepdims, x.dtype)


def truth(op: str, x: Tensor, axes: Axes = None, keepdims: bool = False) -> Tensor:
    """`op` is "any" or "all"."""
    indices = arguments.axis_indices(op, axes, x.ndim)
    flags = memory.cast(x, BOOL).viewed_as(U8)
    reduced = _reduce("reduce_max" if op == "any" else "reduce_min", flags, indices, U8)
    return _finish(reduced.viewed_as(BOOL), indices, keepdims, BOOL)


def _positions(op: str, x: Tensor, axis: int) -> Tensor:
    values, positions = _reduce_once(op, x, [axis], {BOOL: U8, FP16: FP32}.get(x.dtype, x.dtype))
    if values.shape[axis] == 1:
        return positions
    return indexing.take_along_axis(positions, _positions(op, values, axis), axis)


def position(
    op: str, x: Tensor, axis: int | None = None, keepdims: bool = False, last: bool = False
) -> Tensor:
    """`op` is "argmin" or "argmax". Of equals the first wins, or else the `last`."""
    if axis is None:
        found = position(op, memory.reshape(x, (x.size,)), 0, False, last)
        return found[(None,) * x.ndim] if keepdims else found
    axis = arguments.axis_index(op, axis, x.ndim)
    _require_elements(op, x, [axis])
    if not x.size:
        found = memory.scalar(0, S64).broadcast_to(x.along(axis, slice(1)).shape)
    elif last:
        backwards = _positions(op, arrangement.flip(x, axis), axis)
        found = elementwise.apply("sub", S64, memory.scalar(x.shape[axis] - 1, S64), backwards)
    else:
        found = _positions(op, x, axis)
    return _finish(found, [axis], keepdims, S64)


def cumulative_sum(
    x: Tensor,
    axis: int | None = None,
    dtype: DType | None = None,
    *,
    include_initial: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
) -> Tensor:
    if axis is None:
        if x.ndim > 1:
            raise ValueError(f"cumulative_sum: shape {x.shape} has several axes, so give an axis")
        x, axis = x.view(x.size), 0
    axis = arguments.axis_index("cumulative_sum", axis, x.ndim)
    x, dtype = _summand(arrangement.flip(x, axis) if reverse else x, dtype)
    x = memory.contiguous(memory.cast(x, summing_type(dtype)))
    sums = emit(CpuCumulativeSumKernel.configure(x.info, axis, bool(include_initial or exclusive)), x)
    sums = memory.cast(sums.along(axis, slice(-1)) if exclusive else sums, dtype)
    return arrangement.flip(sums, axis) if reverse else sums


def scan(op: str, x: Tensor, axis: int, exclusive: bool = False, reverse: bool = False) -> Tensor:
    """A cumulative operator that has a row for the type of `x`."""
    axis = arguments.axis_index(op, axis, x.ndim)
    x = memory.contiguous(arrangement.flip(x, axis) if reverse else x)
    y = emit(CpuScanKernel.configure(op, x.info, axis, exclusive), x)
    y = y.along(axis, slice(-1)) if exclusive else y
    return arrangement.flip(y, axis) if reverse else y


def determinant(x: Tensor) -> Tensor:
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise ValueError(f"a determinant needs square matrices, not shape {x.shape}")
    *batch, side, _ = x.shape
    rows = memory.contiguous(memory.widened(x)).view(math.prod(batch), side * side)
    return memory.cast(emit(CpuDeterminantKernel.configure(rows.info, side), rows), x.dtype).view(*batch)


def top_k(x: Tensor, k: int, axis: int = -1, largest: bool = True) -> tuple[Tensor, Tensor]:
    """Values and positions, always sorted. NaN is the largest, and equals keep their order."""
    axis, k = arguments.axis_index("top_k", axis, x.ndim), arguments.integer("top_k", "k", k, 0)
    dtypes.require("top_k", x.dtype, dtypes.ALL)
    if k > x.shape[axis]:
        raise ValueError(f"top_k: k must be at most {x.shape[axis]}, the size of axis {axis}, not {k}")
    if k == 1 and largest:
        positions = position("argmax", x, axis, keepdims=True)
    else:
        rows = memory.contiguous(memory.cast(x.moveaxis(axis, -1), ordering_type(x.dtype)))
        positions = emit(CpuTopKKernel.configure(rows.info, k, bool(largest)), rows).moveaxis(-1, axis)
    return indexing.take_along_axis(x, positions, axis), positions
