"""Divides a product among threads, when each part must bring in its own operands."""

from __future__ import annotations

import math
from collections.abc import Callable

from acl.core.cpu import cpu_info
from acl.core.window import Window
from acl.runtime.splitting import Split

# The share of its last part for which one of several equal cores is expected to keep the others waiting.
_STRAGGLE = 0.08


def cheapest_grid(
    window: Window, threads: int, rounds: int, time_of: Callable[[float, float], float]
) -> Split:
    """The grid over X and Y that finishes soonest, given the time of a part of (rows, columns)."""
    x, y = window[0], window[1]
    straggle = 1 if cpu_info().is_heterogeneous else _STRAGGLE

    def time(split: Split) -> float:
        across, down = split.first_count, split.second_count
        average = time_of(y.end / down, x.iterations * x.step / across)
        largest = time_of(min(y.end, -(-y.iterations // down) * y.step), -(-x.iterations // across) * x.step)
        return (-(-split.parts // threads) - 1) * average + largest * (1 + straggle)

    grids = {
        Split(0, 1, across, min(parts // across, y.iterations))
        for parts in range(threads, threads * rounds + 1, threads)
        for across in range(1, min(parts, x.iterations) + 1)
        if parts % across == 0 or across == x.iterations
    }
    return min(sorted(grids), key=time)


def split_product(
    window: Window,
    threads: int,
    rounds: int,
    load_b: float,
    load_a: float,
    block_columns: int,
    most_columns: float = math.inf,
) -> Split:
    """The grid that finishes soonest, given that every part brings in its own operands."""
    batch = window[2].iterations
    if batch >= 4 * threads or (batch % threads == 0 and not cpu_info().is_heterogeneous):
        return Split(Window.DIM_Z, 0, min(batch, threads * rounds), 1)

    def time_of(rows: float, columns: float) -> float:
        columns = min(columns, most_columns)
        return (rows + load_b) * columns + load_a * rows * math.ceil(columns / block_columns)

    return cheapest_grid(window, threads, rounds, time_of)
