"""Sequences and optionals while a graph is lowered. An optional that has an element is that element."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from acl.core.dtypes import DType
from acl.graph import limits
from acl.plan.tensor import Tensor


class OnArrays(Exception):
    """No plan can hold this node, so it is performed on arrays, between two stages."""


class Container:
    """A value that is no tensor."""

    shape = ()
    is_constant, has_numbers = False, True  # Nothing is folded on it, and nothing waits for its numbers.


class TensorSequence(Container):
    """A sequence whose elements' shapes are known, and which costs nothing at run time.

    Its elements lie along the first axis of each of the `runs`, so their number may be a size.
    """

    def __init__(self, runs: Iterable[Tensor], dtype: DType | None) -> None:
        self.runs = [run for run in runs if run.shape[0]]
        self.dtype = self.runs[0].dtype if dtype is None and self.runs else dtype
        self.length = sum(run.shape[0] for run in self.runs)
        limits.check_length(self.length)
        for run in self.runs:
            check_element(self.dtype, run.dtype)

    def __str__(self) -> str:
        return f"a sequence of {self.length}"


class HeldSequence(Container):
    """A sequence that only a run has, under this name."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __str__(self) -> str:
        return "a sequence"


class Absent(Container):
    """An optional without an element, also during a run."""

    @property
    def dtype(self) -> type[Absent]:
        """What tells it from an array in the key of a stage."""
        return Absent

    def __str__(self) -> str:
        return "an empty optional"


ABSENT = Absent()
Symbolic: TypeAlias = Tensor | Container


def check_element(dtype: DType | None, given: DType) -> None:
    if dtype is not None and given != dtype:
        raise TypeError(f"a sequence of {dtype} cannot hold a tensor of {given}")


def described(value: Symbolic) -> str:
    return f"{value.dtype}{list(value.shape)}" if isinstance(value, Tensor) else str(value)
