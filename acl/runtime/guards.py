"""Layouts of working memory in which an overrun faults, for tests and sanitizers.

A pooled arena is larger than most calls need, and packs tensors side by side, so it hides overruns.
With guards, every intermediate, band and scratch ends at a hole: a page that is closed during the run.
"""

from collections.abc import Mapping

from acl.core.tensor_info import round_up
from acl.runtime import arena
from acl.runtime._engine import PAGE
from acl.runtime.arena import Key, Lifetime

# Read when a kernel is configured or a plan is made, and never in a run.
are_on = False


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


def place(lifetimes: Mapping[Key, Lifetime]) -> tuple[dict[Key, int], int, list[int]]:
    """Offsets, the total size, and the offsets of the holes: none, unless guards are on."""
    return _fenced(lifetimes) if are_on else (*arena.place(lifetimes), [])
