"""Places a plan's intermediate tensors in one block of memory, by their lifetimes."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple, TypeVar

from acl.core.tensor_info import round_up
from acl.runtime import guards
from acl.runtime._engine import PAGE
from acl.runtime.arrays import ALIGNMENT

Key = TypeVar("Key", bound=Hashable)


class Lifetime(NamedTuple):
    nbytes: int
    first_step: int
    last_step: int


def place(lifetimes: Mapping[Key, Lifetime]) -> tuple[dict[Key, int], int]:
    """Offsets and the total size. Largest first, each goes in the lowest gap that is free throughout."""
    offsets: dict[Key, int] = {}
    taken_at: dict[int, list[tuple[int, int]]] = {}
    total = 0
    for key, (nbytes, first, last) in sorted(lifetimes.items(), key=lambda item: -item[1].nbytes):
        size, offset = round_up(nbytes, ALIGNMENT), 0
        occupants = [taken_at.setdefault(step, []) for step in range(first, last + 1)]
        for begin, end in sorted(set().union(*occupants)):
            if begin >= offset + size:
                break
            offset = max(offset, end)
        for ranges in occupants:
            ranges.append((offset, offset + size))
        offsets[key], total = offset, max(total, offset + size)
    return offsets, total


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
        hole = total + round_up(max(lifetimes[key].nbytes for key in slot), PAGE)
        offsets |= {key: hole - lifetimes[key].nbytes for key in slot}
        holes.append(hole)
        total = hole + PAGE
    return offsets, total, holes


def lay_out(lifetimes: Mapping[Key, Lifetime]) -> tuple[dict[Key, int], int, list[int]]:
    """Offsets, the total size, and the offsets of the holes: none, unless guards are on."""
    return _fenced(lifetimes) if guards.are_on else (*place(lifetimes), [])
