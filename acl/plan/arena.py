"""Places a plan's intermediate tensors in one block of memory, by their lifetimes."""

import bisect
import heapq
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from acl.core.records import Record
from acl.core.sizes import example, maximum, varies
from acl.core.tensor_info import round_up
from acl.plan._gaps import largest_first
from acl.runtime import guards
from acl.runtime._engine import PAGE
from acl.runtime.arrays import ALIGNMENT

Key = TypeVar("Key", bound=Hashable)


class Lifetime(Record):
    nbytes: int
    first_step: int
    last_step: int


def _stacked(lifetimes: Mapping[Key, Lifetime], ranked: Sequence[Key]) -> dict[Key, int]:
    """Offsets for any sizes: each tensor lies on those of a lower rank that are alive with it."""
    lives = [lifetimes[key] for key in ranked]
    beneath: list[list[int]] = [[] for _ in lives]
    alive: list[int] = []
    endings: list[tuple[int, int]] = []
    for rank in sorted(range(len(lives)), key=lambda rank: lives[rank].first_step):
        while endings and endings[0][0] < lives[rank].first_step:
            del alive[bisect.bisect_left(alive, heapq.heappop(endings)[1])]
        at = bisect.bisect(alive, rank)
        beneath[rank] += alive[max(0, at - 1) : at]
        for above in alive[at : at + 1]:
            beneath[above].append(rank)
        alive.insert(at, rank)
        heapq.heappush(endings, (lives[rank].last_step, rank))
    offsets: list[int] = []
    for others in beneath:
        offsets.append(maximum(0, *(offsets[other] + lives[other].nbytes for other in others)))
    return dict(zip(ranked, offsets, strict=True))


def place(lifetimes: Mapping[Key, Lifetime]) -> tuple[dict[Key, int], int]:
    """Offsets at which tensors that are alive together share no byte, and the total size."""
    if not lifetimes:
        return {}, 0
    lifetimes = {
        key: Lifetime(round_up(size, ALIGNMENT), *steps) for key, (size, *steps) in lifetimes.items()
    }
    if not varies(*(life.nbytes for life in lifetimes.values())):
        offsets = largest_first(lifetimes)
    else:
        now = largest_first(
            {key: Lifetime(example(size), *steps) for key, (size, *steps) in lifetimes.items()}
        )
        offsets = _stacked(lifetimes, sorted(now, key=now.__getitem__))
    return offsets, maximum(0, *(offsets[key] + life.nbytes for key, life in lifetimes.items()))


def _fenced(lifetimes: Mapping[Key, Lifetime]) -> tuple[dict[Key, int], int, list[int]]:
    """Tensors that are never alive together end at the same hole."""
    slots: list[list[Key]] = []
    for key in sorted(lifetimes, key=lambda key: lifetimes[key].first_step):
        free = (slot for slot in slots if lifetimes[slot[-1]].last_step < lifetimes[key].first_step)
        if slot := next(free, None):
            slot.append(key)
        else:
            slots.append([key])
    offsets: dict[Key, int] = {}
    holes, total = [], 0
    for slot in slots:
        hole = total + round_up(maximum(*(lifetimes[key].nbytes for key in slot)), PAGE)
        offsets |= {key: hole - lifetimes[key].nbytes for key in slot}
        holes.append(hole)
        total = hole + PAGE
    return offsets, total, holes


def lay_out(lifetimes: Mapping[Key, Lifetime]) -> tuple[dict[Key, int], int, list[int]]:
    """Offsets, the total size, and the offsets of the holes: none, unless guards are on."""
    return _fenced(lifetimes) if guards.are_on else (*place(lifetimes), [])
