"""Places a plan's intermediate tensors in one block of memory, by their lifetimes."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple, TypeVar

ALIGNMENT = 64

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
        size, offset = -(-nbytes // ALIGNMENT) * ALIGNMENT, 0
        occupants = [taken_at.setdefault(step, []) for step in range(first, last + 1)]
        for begin, end in sorted(set().union(*occupants)):
            if begin >= offset + size:
                break
            offset = max(offset, end)
        for ranges in occupants:
            ranges.append((offset, offset + size))
        offsets[key], total = offset, max(total, offset + size)
    return offsets, total
