"""Sequences and optionals, as views. What needs more than shapes is left to execution/arrays.py."""

from collections.abc import Sequence

from acl.core import arguments
from acl.core.dtypes import BOOL, FP32, S64, DType
from acl.core.sizes import maximum, minimum, select
from acl.graph import limits
from acl.graph.containers import (
    ABSENT,
    Container,
    HeldSequence,
    OnArrays,
    Symbolic,
    TensorSequence,
    described,
)
from acl.graph.ir import Graph
from acl.graph.lowerings.indexing import this_node
from acl.graph.lowerings.movement import concat
from acl.graph.schema import Flag, operator, type_in
from acl.ops.movement import indexing, memory
from acl.plan.tensor import Tensor

# More parts than this, of given sizes, are not worth a step each.
_MOST_PARTS = 128


def _known(sequence: Symbolic) -> TensorSequence:
    if isinstance(sequence, HeldSequence):
        raise OnArrays
    if not isinstance(sequence, TensorSequence):
        raise TypeError(f"expected a sequence, not {described(sequence)}")
    return sequence


def _check_position(position: Tensor | None) -> None:
    if position and (position.size != 1 or position.dtype.kind != "i"):
        raise ValueError("the position must be one integer")


def place_of(position: int, length: int, last: int) -> int:
    if not -length <= position <= last:
        raise IndexError(f"the position {position} is out of range for a sequence of {length}")
    return select(position < 0, position + length, position)


def _place(sequence: TensorSequence, position: Tensor | None, last: int) -> int:
    if position and not position.has_numbers:
        raise OnArrays
    return place_of(memory.numbers(position)[0] if position else last, sequence.length, last)


def _between(sequence: TensorSequence, start: int, end: int) -> list[Tensor]:
    runs = []
    for run in sequence.runs:
        runs.append(run[maximum(0, start) : maximum(0, end)])
        start, end = start - run.shape[0], end - run.shape[0]
    return runs


@operator("acl.Runs", result=type_in("dtype", FP32))
def of_runs(*runs: Tensor, dtype: DType | None) -> TensorSequence:
    return TensorSequence(runs, dtype)


@operator("acl.Extended")
def extended(sequence: Symbolic, run: Tensor) -> TensorSequence:
    start = _known(sequence)
    return TensorSequence([*start.runs, run], start.dtype)


@operator("SequenceEmpty", result=type_in("dtype", FP32))
def empty(*, dtype: DType = FP32) -> TensorSequence:
    return TensorSequence([], dtype)


@operator("SequenceConstruct")
def construct(first: Tensor, *others: Tensor) -> TensorSequence:
    return TensorSequence([x[None] for x in (first, *others)], first.dtype)


@operator("SequenceLength", result=S64)
def length_of(sequence: Symbolic) -> Tensor:
    return memory.scalar(_known(sequence).length, S64)


@operator("SequenceAt")
def element_at(sequence: Symbolic, position: Tensor) -> Tensor:
    _check_position(position)
    known = _known(sequence)
    if len(known.runs) == 1 and not position.has_numbers:
        return indexing.take(known.runs[0], position.view(), 0, this_node("SequenceAt"))
    place = _place(known, position, known.length - 1)
    for run in known.runs[:-1]:
        if place < run.shape[0]:
            return run[place]
        place -= run.shape[0]
    return known.runs[-1][place]


@operator("SequenceInsert")
def insert(sequence: Symbolic, x: Tensor, position: Tensor | None = None) -> TensorSequence:
    _check_position(position)
    known = _known(sequence)
    if position is None:
        return extended(known, x[None])
    place = _place(known, position, known.length)
    return TensorSequence(
        [*_between(known, 0, place), x[None], *_between(known, place, known.length)], known.dtype
    )


@operator("SequenceErase")
def erase(sequence: Symbolic, position: Tensor | None = None) -> TensorSequence:
    _check_position(position)
    known = _known(sequence)
    place = _place(known, position, known.length - 1)
    return TensorSequence(
        [*_between(known, 0, place), *_between(known, place + 1, known.length)], known.dtype
    )


def check_parts(sizes: Sequence[int], total: int) -> None:
    if sum(sizes) != total or minimum(0, *sizes) < 0:
        raise ValueError(f"an axis of {total} cannot be split into parts of {list(sizes)}")


def check_part(size: int, total: int) -> None:
    if size < 1:
        raise ValueError(f"the size of the parts must be positive, not {size}")
    limits.check_length(total // size)


def drops_axis(size: int, keepdims: int) -> bool:
    """The standard ignores `keepdims` beside a size, but onnxruntime does not, and PyTorch relies on that."""
    return not keepdims and bool(size == 1)


def _equal_parts(x: Tensor, axis: int, size: int) -> list[Tensor]:
    check_part(size, x.shape[axis])
    count, size = x.shape[axis] // size, minimum(size, x.shape[axis])
    part = x.along(axis, slice(size))
    whole = part.strided((count, *part.shape), (size * x.strides[axis], *part.strides))
    rest = x.along(axis, slice(count * size, None))
    return [whole, rest[None]] if rest.shape[axis] else [whole]


@operator("SplitToSequence")
def split_to_sequence(
    x: Tensor, split: Tensor | None = None, *, axis: int = 0, keepdims: Flag = 1
) -> TensorSequence:
    axis = arguments.axis_index("SplitToSequence", axis, x.ndim)
    if split is None:
        limits.check_length(x.shape[axis])
        run = x.moveaxis(axis, 0)
        return TensorSequence([run[(*[slice(None)] * (axis + 1), None)] if keepdims else run], x.dtype)
    if split.ndim > 1 or split.dtype.kind != "i":
        raise ValueError("split must be an integer or a list of them")
    if not split.has_numbers:
        raise OnArrays
    if split.ndim == 0:
        if drops_axis(size := memory.numbers(split)[0], keepdims):
            return split_to_sequence(x, axis=axis, keepdims=0)
        return TensorSequence(_equal_parts(x, axis, size), x.dtype)
    # Exporters ask for any number of equal parts by expanding one size.
    if split.size and not split.strides[0] and (size := memory.numbers(split[0])[0]) > 0:
        check_parts([size * split.size], x.shape[axis])
        return TensorSequence(_equal_parts(x, axis, size), x.dtype)
    if split.size > _MOST_PARTS:
        raise OnArrays
    check_parts(sizes := memory.numbers(split), x.shape[axis])
    runs, start = [], 0
    for size in sizes:
        runs.append(x.along(axis, slice(start, start + size))[None])
        start += size
    return TensorSequence(runs, x.dtype)


@operator("ConcatFromSequence")
def concat_from_sequence(sequence: Symbolic, *, axis: int, new_axis: Flag = 0) -> Tensor:
    runs = _known(sequence).runs
    if not runs:
        raise ValueError("the sequence is empty")
    if any(run.ndim != runs[0].ndim for run in runs):
        raise ValueError("the elements must have one number of axes")
    axis = arguments.axis_index("ConcatFromSequence", axis, runs[0].ndim - 1 + new_axis)
    parts = [run.moveaxis(0, axis) for run in runs]
    if not new_axis:
        parts = [
            memory.reshape(x, (*x.shape[:axis], x.shape[axis] * x.shape[axis + 1], *x.shape[axis + 2 :]))
            for x in parts
        ]
    return concat(*parts, axis=axis) if len(parts) > 1 else parts[0]


@operator("SequenceMap", result=None)
def sequence_map(first: Symbolic, *others: Symbolic, body: Graph, outputs: int) -> None:
    """Only a schema: it is read as a loop."""


def common_length(lengths: Sequence[int]) -> int:
    if any(length != lengths[0] for length in lengths):
        raise ValueError(f"the inputs must have one length, not {list(lengths)}")
    return lengths[0]


@operator("acl.MapLength", result=S64)
def map_length(first: Symbolic, *others: Symbolic) -> Tensor:
    sequences = [first, *(other for other in others if isinstance(other, Container))]
    if ABSENT in sequences or isinstance(first, Tensor):
        raise TypeError("the first input must be a sequence, and the others sequences or tensors")
    return memory.scalar(common_length([_known(sequence).length for sequence in sequences]), S64)


@operator("acl.Mapped")
def mapped(x: Symbolic, position: Tensor) -> Tensor:
    return x if isinstance(x, Tensor) else element_at(x, position)


@operator(
    "Optional", result=lambda node, given: given[0] if any(node.inputs) else node.attributes.get("type")
)
def optional(x: Symbolic = ABSENT, *, type: object = None) -> Symbolic:
    return x


@operator("OptionalHasElement", result=BOOL)
def has_element(x: Symbolic = ABSENT) -> Tensor:
    return memory.scalar(x is not ABSENT, BOOL)


@operator("OptionalGetElement")
def get_element(x: Symbolic) -> Symbolic:
    if x is ABSENT:
        raise ValueError("it has no element")
    return x
