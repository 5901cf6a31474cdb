"""Places a plan's intermediate tensors in one block of memory, by their lifetimes."""

import math
from collections.abc import Hashable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from acl.core.dtypes import Array, DType
from acl.core.tensor_info import Shape, round_up
from acl.runtime._engine import address_of

ALIGNMENT = 64

Key = TypeVar("Key", bound=Hashable)


def aligned_empty(shape: Shape, dtype: DType, alignment: int = ALIGNMENT) -> Array:
    nbytes = math.prod(shape) * dtype.itemsize
    memory = np.empty(nbytes + alignment, np.uint8)
    return memory[-address_of(memory) % alignment :][:nbytes].view(dtype).reshape(shape)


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
