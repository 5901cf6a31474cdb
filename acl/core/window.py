"""The iteration space of a kernel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from acl.core.sizes import Binding, whole
from acl.core.tensor_info import MAX_RANK


class Dimension(NamedTuple):
    """The positions start, start + step, ... below end."""

    start: int
    end: int
    step: int = 1

    @property
    def iterations(self) -> int:
        """How many positions there are."""
        return -((self.start - self.end) // self.step)


_SINGLE = Dimension(0, 1, 1)


class Window:
    """One (start, end, step) for each dimension, innermost first. Further dimensions are (0, 1, 1).

    Examples:
        >>> window = acl.Window([(0, 100, 1), (0, 8, 2)])
        >>> window.num_iterations(acl.Window.DIM_Y)
        4
        >>> tuple(window.split(acl.Window.DIM_X, 1, 4)[acl.Window.DIM_X])
        (25, 50, 1)
    """

    DIM_X = 0
    DIM_Y = 1
    DIM_Z = 2

    __slots__ = ("_dimensions",)

    def __init__(self, dimensions: Iterable[Sequence[int]] = ()) -> None:
        self._dimensions = tuple([Dimension(*map(whole, entry)) for entry in dimensions])
        for start, end, step in self._dimensions:
            if step < 1 or end < start:
                raise ValueError(f"a window needs start <= end and step >= 1, not {(start, end, step)}")

    def __getitem__(self, dimension: int) -> Dimension:
        if dimension < 0:
            raise ValueError(f"a window's dimensions count from 0 (DIM_X), so there is no {dimension}")
        return self._dimensions[dimension] if dimension < len(self._dimensions) else _SINGLE

    def __len__(self) -> int:
        return len(self._dimensions)

    def __iter__(self) -> Iterator[Dimension]:
        return iter(self._dimensions)

    def num_iterations(self, dimension: int) -> int:
        """How many steps the window takes along a dimension."""
        return self[dimension].iterations

    def split(self, dimension: int, index: int, parts: int) -> Window:
        """Part `index` of `parts` along a dimension. The first parts take the remainder."""
        if not 0 <= index < parts:
            raise ValueError(f"Window.split needs 0 <= index < parts, not index {index} of {parts}")
        if dimension >= max(len(self), MAX_RANK):
            raise ValueError(f"Window.split: there is no dimension {dimension} in {self}")
        start, end, step = entire = self[dimension]
        share, extra = divmod(entire.iterations, parts)
        first = index * share + min(index, extra)
        last = first + share + (index < extra)
        dimensions = [self[d] for d in range(max(len(self), dimension + 1))]
        dimensions[dimension] = Dimension(min(start + first * step, end), min(start + last * step, end), step)
        return Window(dimensions)

    def _identity(self) -> tuple[Dimension, ...]:
        rank = len(self)
        while rank and self[rank - 1] == _SINGLE:
            rank -= 1
        return self._dimensions[:rank]

    def _resolved(self, binding: Binding) -> Window:
        return Window(binding.resolve(self._dimensions))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Window) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"Window({[tuple(dimension) for dimension in self]})"


def is_empty(window: Window) -> bool:
    return any(start == end for start, end, _ in window)
