"""Timing of calls that are to be compared."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence

_ROUNDS = 3
# A turn is the fastest of the batches of calls that fit in it.
_TURN_SECONDS, _BATCH_SECONDS = 0.04, 0.001
# A network's turn is longer, so that it holds calls that find the weights in cache.
NETWORK_TURNS = 8
_NAP_SECONDS, _MOST_NAPS = 0.02, 40

Call = Callable[[], object]


def _wait_for_idle_threads() -> None:
    """Each library's threads spin for a while after a call, on cores that the next needs."""
    for _ in range(_MOST_NAPS):
        before = time.process_time()
        time.sleep(_NAP_SECONDS)
        if time.process_time() - before < _NAP_SECONDS / 10:
            return


def best_seconds(call: Call, turns: int = 1) -> float:
    best, calls, end = math.inf, 1, time.perf_counter() + turns * _TURN_SECONDS
    while (begin := time.perf_counter()) < end or best == math.inf:
        for _ in range(calls):
            call()
        best = min(best, (time.perf_counter() - begin) / calls)
        calls = max(1, int(_BATCH_SECONDS / best))
    return best


def in_turns(sides: Sequence[Sequence[Call]], turns: int = 1) -> list[list[float]]:
    """The best seconds of each call. The sides alternate, so that a drift in speed hits them all."""
    best = [[math.inf] * len(calls) for calls in sides]
    for _ in range(_ROUNDS):
        for times, calls in zip(best, sides, strict=True):
            _wait_for_idle_threads()
            times[:] = map(min, times, [best_seconds(call, turns) for call in calls])
    return best


def networks_in_turns(runs: Sequence[Call]) -> list[float]:
    return [seconds for [seconds] in in_turns([[run] for run in runs], NETWORK_TURNS)]


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f} us"
