"""Gathers and scatters. An index that is out of range raises an error that names the node."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from acl.core import arguments, dtypes
from acl.core.dtypes import FP64, NUMBERS, S64
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.arithmetic import number
from acl.graph.schema import operator
from acl.ops import elementwise
from acl.ops.movement import indexing, memory
from acl.plan.tensor import Tensor, current_label

Reduction: TypeAlias = Literal["none", "add", "mul", "min", "max", "mean"]
_REDUCTIONS = {"none": None, "add": "add", "mul": "multiply", "min": "min", "max": "max"}


def this_node(op: str) -> str:
    return f"{op} node {current_label.get()!r}"


@operator("Gather")
def gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    axis = arguments.axis_index("Gather", axis, x.ndim)
    if indices.has_numbers and indices.size == 1 and indices.dtype.kind == "i":
        [index] = memory.numbers(indices)
        if not -x.shape[axis] <= index < x.shape[axis]:
            raise IndexError(f"the index {index} is out of range for an axis of size {x.shape[axis]}")
        return x[(*[slice(None)] * axis, index, *[None] * indices.ndim)]
    return indexing.take(x, indices, axis, this_node("Gather"))


@operator("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    name = this_node("GatherElements")
    return indexing.take_along_axis(indexing.cropped_to(name, x, indices, axis), indices, axis, name)


@operator("GatherND")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    return indexing.gather_nd(x, indices, batch_dims, this_node("GatherND"))


def _whole_mean(
    x: Tensor, updates: Tensor, sums: Callable[[Tensor, Tensor], Tensor], counts: Tensor
) -> Tensor:
    """Rounded down. 64-bit integers are summed in halves, which cannot overflow."""

    def divided(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        return elementwise.numeric("floor_div", a, b), elementwise.numeric("remainder", a, b)

    if x.dtype.itemsize < 8:
        return divided(sums(memory.cast(x, S64), memory.cast(updates, S64)), counts)[0]
    half, counts = number(1 << 32, x), memory.cast(counts, x.dtype)
    high, low = map(sums, divided(x, half), divided(updates, half))
    quotient, rest = divided(high, counts)
    lower = divided(arithmetic.add(arithmetic.multiply(rest, half), low), counts)[0]
    return arithmetic.add(arithmetic.multiply(quotient, half), lower)


def _reduced(
    scatter: Callable[[Tensor, Tensor, str | None], Tensor], x: Tensor, updates: Tensor, reduction: Reduction
) -> Tensor:
    def sums(x: Tensor, updates: Tensor) -> Tensor:
        return scatter(x, updates, "add")

    if reduction != "mean":
        return scatter(x, updates, _REDUCTIONS[reduction])
    dtypes.require("a mean", x.dtype, NUMBERS)
    arithmetic.require_one_type(x, updates)
    one = memory.scalar(1, FP64 if x.dtype.kind == "f" else S64)
    counts = sums(one.broadcast_to(x.shape), one.broadcast_to(updates.shape))
    if x.dtype.kind != "f":
        return memory.cast(_whole_mean(x, updates, sums, counts), x.dtype)
    totals = sums(memory.cast(x, FP64), memory.cast(updates, FP64))
    return memory.cast(arithmetic.divide(totals, counts), x.dtype)


@operator("Scatter", "ScatterElements")
def scatter_elements(
    x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: Reduction = "none"
) -> Tensor:
    def scatter(x: Tensor, updates: Tensor, how: str | None) -> Tensor:
        return indexing.scatter(x, indices, updates, axis, how, this_node("ScatterElements"), crop=True)

    return _reduced(scatter, x, updates, reduction)


@operator("ScatterND")
def scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, *, reduction: Reduction = "none") -> Tensor:
    def scatter(x: Tensor, updates: Tensor, how: str | None) -> Tensor:
        return indexing.scatter_nd(x, indices, updates, how, this_node("ScatterND"))

    return _reduced(scatter, x, updates, reduction)


@operator("OneHot", types=NUMBERS, result=2)
def one_hot(indices: Tensor, depth: int, values: Tensor, *, axis: int = -1) -> Tensor:
    if values.shape != (2,) or depth < 1:
        raise ValueError("the depth must be positive, and the values a pair")
    axis, wide = arguments.axis_index("OneHot", axis, indices.ndim + 1), memory.cast(indices, S64)
    wide = arithmetic.where(
        arithmetic.less(wide, number(0, wide)), arithmetic.add(wide, number(depth, wide)), wide
    )
    classes = memory.sequence(0, 1, depth, S64).view(depth, *[1] * (indices.ndim - axis))
    return arithmetic.where(arithmetic.equal(wide[None].moveaxis(0, axis), classes), values[1], values[0])


@operator("ReverseSequence")
def reverse_sequence(
    x: Tensor, lengths: Tensor, *, batch_axis: Literal[0, 1] = 1, time_axis: Literal[0, 1] = 0
) -> Tensor:
    if batch_axis == time_axis or lengths.shape != (x.shape[batch_axis],):
        raise ValueError("the batch axis must differ from the time axis, and have one length for each entry")
    times, ends = memory.sequence(0, 1, x.shape[time_axis], S64)[:, None], memory.cast(lengths, S64)[None]
    mirrored = arithmetic.subtract(arithmetic.subtract(ends, number(1, ends)), times)
    sources = arithmetic.where(arithmetic.less(times, ends), mirrored, times).transpose(time_axis, batch_axis)
    return indexing.take_along_axis(
        x, sources[(..., *[None] * (x.ndim - 2))], time_axis, this_node("ReverseSequence")
    )


@operator("TensorScatter")
def tensor_scatter(
    cache: Tensor,
    update: Tensor,
    starts: Tensor | None = None,
    *,
    axis: int = -2,
    mode: Literal["linear", "circular"] = "linear",
) -> Tensor:
    axis = arguments.axis_index("TensorScatter", axis, cache.ndim)
    positions = memory.sequence(0, 1, update.shape[axis], S64)
    positions = positions.view(*(positions.size if d == axis else 1 for d in range(cache.ndim)))
    if starts is not None:
        positions = arithmetic.add(positions, starts[(..., *[None] * (cache.ndim - 1))])
    if mode == "circular":
        positions = arithmetic.modulo(positions, number(cache.shape[axis], positions))
    return indexing.scatter(cache, positions, update, axis, None, this_node("TensorScatter"))
