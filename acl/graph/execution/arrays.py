"""Sequences during a run, and the operators on them that no plan can hold. See lowerings/sequences.py."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from acl.core import arguments
from acl.core.dtypes import S64, Array, DType
from acl.functions.unary import cast
from acl.graph import limits
from acl.graph.containers import ABSENT, Absent, HeldSequence, check_element
from acl.graph.lowerings.sequences import check_part, check_parts, common_length, drops_axis, place_of


class ArraySequence:
    """The first `length` of some arrays. It never changes, so a longer one may share its list."""

    __slots__ = ("_items", "element", "length", "nbytes")
    # What tells it from an array in the key of a stage.
    shape, dtype = (), HeldSequence

    def __init__(self, items: list[Array], element: DType | None, nbytes: int | None = None) -> None:
        self._items, self.length, self.element = items, len(items), element
        self.nbytes = sum([item.nbytes for item in items]) if nbytes is None else nbytes
        limits.check_length(self.length)
        limits.check_bytes("a sequence", self.nbytes, limits.COLLECTED_BYTES)

    def items(self) -> list[Array]:
        return self._items[: self.length]

    def at(self, position: Array) -> Array:
        return self._items[place_of(position.item(), self.length, self.length - 1)]

    def inserted(self, x: Array, position: Array | Absent = ABSENT) -> ArraySequence:
        check_element(self.element, x.dtype)
        place = self._place(position, self.length)
        items = self._items if place == self.length == len(self._items) else self.items()
        items.insert(place, x)
        return ArraySequence(items, x.dtype, self.nbytes + x.nbytes)

    def erased(self, position: Array | Absent = ABSENT) -> ArraySequence:
        items = self.items()
        gone = items.pop(self._place(position, self.length - 1))
        return ArraySequence(items, self.element, self.nbytes - gone.nbytes)

    def _place(self, position: Array | Absent, last: int) -> int:
        return place_of(last if isinstance(position, Absent) else position.item(), self.length, last)


Held: TypeAlias = "Array | ArraySequence | Absent"


def copy_into(x: Array, target: Array) -> None:
    cast(x, x.dtype, out=target)


def _of_runs(*runs: Array, dtype: DType | None) -> ArraySequence:
    return ArraySequence([run[index, ...] for run in runs for index in range(len(run))], dtype)


def _split(x: Array, split: Array, *, axis: int = 0, keepdims: int = 1) -> ArraySequence:
    total, before = x.shape[axis], (slice(None),) * (axis % x.ndim)
    if split.ndim:
        limits.check_length(split.size)
        check_parts(sizes := split.tolist(), total)
        ends = [*itertools.accumulate(sizes, initial=0)]
    else:
        check_part(split.item(), total)
        if drops_axis(split.item(), keepdims):
            return _of_runs(cast(np.moveaxis(x, axis, 0), x.dtype), dtype=x.dtype)
        ends = [*range(0, total, split.item()), total]
    parts = [x[(*before, slice(*pair))] for pair in itertools.pairwise(ends)]
    return ArraySequence(
        [part if part.flags.c_contiguous else cast(part, x.dtype) for part in parts], x.dtype
    )


def _concat(sequence: ArraySequence, *, axis: int, new_axis: int = 0) -> Array:
    if not (parts := sequence.items()):
        raise ValueError("the sequence is empty")
    axis = arguments.axis_index("ConcatFromSequence", axis, parts[0].ndim + new_axis)
    first, before = parts[0].shape, (slice(None),) * axis
    for shape in {part.shape for part in parts} - {first}:
        if (
            new_axis
            or len(shape) != len(first)
            or (shape[:axis], shape[axis + 1 :]) != (first[:axis], first[axis + 1 :])
        ):
            raise ValueError(f"elements of shapes {first} and {shape} cannot be joined along axis {axis}")
    return np.concatenate([part[(*before, None)] for part in parts] if new_axis else parts, axis)


def _length(*operands: Held) -> Array:
    return np.array(common_length([x.length for x in operands if isinstance(x, ArraySequence)]), S64)


# The lowerings have checked the kinds of the operands. A sequence's result ends no stage: it has no shape.
GIVING_SEQUENCES: dict[str, Callable[..., Held]] = {
    "acl.Runs": _of_runs,
    "SequenceErase": ArraySequence.erased,
    "SequenceInsert": ArraySequence.inserted,
    "SplitToSequence": _split,
}
OPERATORS: dict[str, Callable[..., Held]] = {
    **GIVING_SEQUENCES,
    **dict.fromkeys(("SequenceAt", "acl.Mapped"), ArraySequence.at),
    **dict.fromkeys(("SequenceLength", "acl.MapLength"), _length),
    "ConcatFromSequence": _concat,
}


def from_caller(value: Array | Sequence[Array] | None, dtype: DType) -> Held:
    if value is None:
        return ABSENT
    return value if isinstance(value, np.ndarray) else ArraySequence(list(value), dtype)


def for_caller(value: Held) -> Any:
    """A sequence's arrays may be inputs, or the same, so the caller gets copies."""
    if isinstance(value, ArraySequence):
        return [item.copy() for item in value.items()]
    return None if value is ABSENT else value
