"""How a window is divided among threads."""

from __future__ import annotations

import math
from typing import Any, ClassVar, get_args

from acl.core import arguments
from acl.core.cpu import cpu_info
from acl.core.options import Strategy
from acl.core.records import Record
from acl.core.window import Window
from acl.runtime._engine import MAX_DIMS
from acl.runtime.kernel import Kernel

# Dynamic scheduling without a threshold makes this many windows for each thread.
_DYNAMIC_ROUNDS = 4


class Hints:
    """How to split a kernel's window: along one dimension, or along X and Y with `Hints.ALL`.

    "static" makes one window for each thread. "dynamic" makes up to `threshold` windows (four for
    each thread if that is 0), which threads take as they come free.

    Examples:
        >>> hints = acl.Hints(acl.Window.DIM_Y, "dynamic", threshold=16)
        >>> hints.split_dimension, hints.strategy
        (1, 'dynamic')
    """

    ALL: ClassVar[int] = -1

    def __init__(self, split_dimension: int, strategy: Strategy = "static", threshold: int = 0) -> None:
        self.split_dimension = arguments.integer("Hints", "split_dimension", split_dimension, Hints.ALL)
        arguments.choice("Hints", "strategy", strategy, get_args(Strategy))
        self.strategy = strategy
        self.threshold = arguments.integer("Hints", "threshold", threshold, 0)
        if self.split_dimension >= MAX_DIMS:
            raise ValueError(f"Hints: split_dimension must be below {MAX_DIMS}, not {split_dimension}")

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Hints) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"Hints({self.split_dimension}, strategy={self.strategy!r}, threshold={self.threshold})"


class Sharing(Record):
    """What a kernel's work means for its division in a plan, which sharing.h makes."""

    least_cycles: float = 0  # Below this, more threads gain nothing.
    most_rounds: float = math.inf  # Parts for each thread.
    most_parts: float = math.inf  # On equal cores; each thread gets one anyway.
    prefers_whole_y: bool = False  # Each part of an iteration of Y would repeat its set-up.
    # A product of (columns, rows, batch) has a `load_b`. Each of its parts brings in b once for each
    # block of rows, and a for each block of columns, at these costs in rows or columns of multiply-adds.
    load_b: float = 0
    load_a: float = 0
    block_rows: float = math.inf
    block_columns: float = math.inf
    least_rows: float = 0  # Fewer rows wait for b anyway.
    most_columns: float = math.inf


class Split(Record):
    """A grid of parts over two dimensions. Parts are numbered along the first one first."""

    first_dimension: int = 0
    second_dimension: int = 0
    first_count: int = 1
    second_count: int = 1

    @property
    def parts(self) -> int:
        return self.first_count * self.second_count

    def windows(self, window: Window) -> list[Window]:
        if self.parts == 1:
            return [window]
        return [
            window.split(self.first_dimension, i, self.first_count).split(
                self.second_dimension, j, self.second_count
            )
            for j in range(self.second_count)
            for i in range(self.first_count)
        ]


def squarest_grid(window: Window, parts: int) -> Split:
    """At most `parts` rectangles over X and Y: the smallest, and among those the squarest."""
    x, y = window[0], window[1]

    def badness(split: Split) -> tuple[int, int]:
        width, height = -(-x.iterations // split.first_count), -(-y.iterations // split.second_count)
        return width * height, width * x.step + height * y.step

    widths = range(1, min(parts, x.iterations) + 1)
    return min((Split(0, 1, across, min(parts // across, y.iterations)) for across in widths), key=badness)


def split_by_hints(kernel: Kernel, hints: Hints, window: Window, threads: int) -> Split:
    dimensions = (0, 1) if hints.split_dimension == Hints.ALL else (hints.split_dimension,)
    iterations = math.prod(window[d].iterations for d in dimensions)
    wanted = threads if hints.strategy == "static" else hints.threshold or threads * _DYNAMIC_ROUNDS
    parts = min(wanted, iterations // max(1, kernel._mws_along(window, dimensions, cpu_info(), threads)))
    if parts <= 1 or threads <= 1:
        return Split()
    return squarest_grid(window, parts) if len(dimensions) == 2 else Split(dimensions[0], 0, parts, 1)
