"""Reductions, running sums and selection."""

import math
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

import numpy as np

from acl.core import arguments, dtypes, lazy
from acl.core.dtypes import BOOL, FLOATS, FP64, NEURAL, NUMBERS, S64, DType
from acl.core.tensor_info import Shape
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.arithmetic import converted, number, widened
from acl.graph.schema import Flag, Ints, operator
from acl.ops.image import pool2d
from acl.ops.movement import memory
from acl.plan.tensor import Tensor

if TYPE_CHECKING:
    from acl.ops.movement import indexing
    from acl.ops.reduction import reductions
else:
    reductions = lazy.Module("acl.ops.reduction.reductions")
    indexing = lazy.Module("acl.ops.movement.indexing")

_Reduce = Callable[[Tensor, Shape], Tensor]


def _reduction(name: str, types: Collection[DType] = NUMBERS) -> Callable[[_Reduce], Callable[..., Tensor]]:
    """Make an operator of a function that reduces some axes to size 1."""

    def register(reduce: _Reduce) -> Callable[..., Tensor]:
        @operator(name, types=types)
        def lower(
            x: Tensor, axes: Ints | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0
        ) -> Tensor:
            chosen = arguments.axis_indices(name, axes or (() if noop_with_empty_axes else None), x.ndim)
            y = converted(reduce(x, chosen), x)
            return y if keepdims else y[tuple(0 if axis in chosen else slice(None) for axis in range(x.ndim))]

        return lower

    return register


def _as_floats(x: Tensor) -> Tensor:
    return widened(x) if x.dtype.kind == "f" else memory.cast(x, FP64)


@_reduction("ReduceSum")
def total(x: Tensor, axes: Shape) -> Tensor:
    return reductions.total("sum", x, axes, True)


@_reduction("ReduceProd")
def product(x: Tensor, axes: Shape) -> Tensor:
    return reductions.total("prod", x, axes, True)


@_reduction("ReduceSumSquare")
def sum_of_squares(x: Tensor, axes: Shape) -> Tensor:
    return reductions.total("sum_of_squares", x, axes, True)


@_reduction("ReduceMean")
def mean(x: Tensor, axes: Shape) -> Tensor:
    is_channels_last = x.ndim == 4 and x.shape[1] > 1 and x.strides[1] == x.dtype.itemsize
    if is_channels_last and sorted(axes) == [2, 3] and x.dtype in NEURAL and x.size:
        return pool2d.global_pool("avg", x, "NCHW")
    return reductions.mean(x, axes, True)


def _extreme(op: str, x: Tensor, axes: Shape) -> Tensor:
    if all(x.shape[axis] for axis in axes):
        return reductions.extreme(op, x, axes, True)
    kind = x.dtype.kind
    low, high = (-math.inf, math.inf) if kind == "f" else (0, 1) if kind == "b" else _integer_range(x.dtype)
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    return number(low if op == "max" else high, x).broadcast_to(shape)


def _integer_range(dtype: DType) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max


@_reduction("ReduceMax", dtypes.ALL)
def maximum(x: Tensor, axes: Shape) -> Tensor:
    return _extreme("max", x, axes)


@_reduction("ReduceMin", dtypes.ALL)
def minimum(x: Tensor, axes: Shape) -> Tensor:
    return _extreme("min", x, axes)


@_reduction("ReduceL1")
def l1_norm(x: Tensor, axes: Shape) -> Tensor:
    return reductions.total("sum", arithmetic.absolute(x), axes, True)


@_reduction("ReduceL2")
def l2_norm(x: Tensor, axes: Shape) -> Tensor:
    return arithmetic.sqrt(reductions.total("sum_of_squares", _as_floats(x), axes, True))


@_reduction("ReduceLogSum")
def log_sum(x: Tensor, axes: Shape) -> Tensor:
    return arithmetic.log(reductions.total("sum", _as_floats(x), axes, True))


@_reduction("ReduceLogSumExp")
def log_sum_exp(x: Tensor, axes: Shape) -> Tensor:
    x = _as_floats(x)
    peak = _extreme("max", x, axes)
    shift = arithmetic.where(arithmetic.is_infinite(peak), number(0, x), peak)
    sums = reductions.total("sum", arithmetic.exp(arithmetic.subtract(x, shift)), axes, True)
    return arithmetic.add(arithmetic.log(sums), shift)


@operator("ArgMax", types=NUMBERS, result=S64)
def argmax(x: Tensor, *, axis: int = 0, keepdims: Flag = 1, select_last_index: Flag = 0) -> Tensor:
    return reductions.position("argmax", x, axis, bool(keepdims), bool(select_last_index))


@operator("ArgMin", types=NUMBERS, result=S64)
def argmin(x: Tensor, *, axis: int = 0, keepdims: Flag = 1, select_last_index: Flag = 0) -> Tensor:
    return reductions.position("argmin", x, axis, bool(keepdims), bool(select_last_index))


@operator("Hardmax", since=13, types=FLOATS)
def hardmax(x: Tensor, *, axis: int = -1) -> Tensor:
    axis = arguments.axis_index("Hardmax", axis, x.ndim)
    positions = memory.sequence(0, 1, x.shape[axis], S64).view(x.shape[axis], *[1] * (x.ndim - 1 - axis))
    chosen = arithmetic.equal(positions, argmax(x, axis=axis)) if x.size else memory.cast(x, BOOL)
    return converted(chosen, x)


@operator("CumSum", types=NUMBERS)
def cumulative_sum(x: Tensor, axis: int, *, exclusive: Flag = 0, reverse: Flag = 0) -> Tensor:
    return converted(reductions.cumulative_sum(x, axis, exclusive=bool(exclusive), reverse=bool(reverse)), x)


@operator("CumProd", types=NUMBERS)
def cumulative_product(x: Tensor, axis: int, *, exclusive: Flag = 0, reverse: Flag = 0) -> Tensor:
    factors = memory.cast(x, indexing.summing_type(x.dtype))
    return converted(reductions.scan("cumulative_prod", factors, axis, bool(exclusive), bool(reverse)), x)


@operator("LogCumSumExp", types=FLOATS)
def cumulative_log_sum_exp(x: Tensor, *, axis: int = 0) -> Tensor:
    return converted(reductions.scan("cumulative_log_sum_exp", memory.cast(x, FP64), axis), x)


@operator("Det", types=FLOATS)
def determinant(x: Tensor) -> Tensor:
    return reductions.determinant(x)


@operator("TopK", types=NUMBERS, result=(0, S64))
def top_k(x: Tensor, k: int, *, axis: int = -1, largest: Flag = 1, sorted: Flag = 1) -> tuple[Tensor, Tensor]:
    """Sorted either way, which is one of the orders that `sorted=0` allows."""
    return reductions.top_k(x, k, axis, bool(largest))
