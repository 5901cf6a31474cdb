"""How calls speed up with more threads."""

from __future__ import annotations

from collections.abc import Mapping

import acl
from acl.cli import timing


def _on(scheduler: acl.Scheduler, call: timing.Call) -> timing.Call:
    def run() -> object:
        with acl.use_scheduler(scheduler):
            return call()

    return run


def show(calls: Mapping[str, timing.Call], turns: int = 1) -> dict[str, dict[int, float]]:
    """On 1, 2, 4 ... threads, up to the current number. Prints the table, and returns the seconds."""
    most = acl.get_num_threads()
    if most == 1:
        print("\nThread scaling is not measured on one thread.")
        return {}
    counts = sorted({most, *(1 << power for power in range(most.bit_length()))})
    sides = [[_on(acl.OpenMPScheduler(count), call) for call in calls.values()] for count in counts]
    times = dict(zip(calls, zip(*timing.in_turns(sides, turns), strict=True), strict=True))
    print(f"\n{'thread scaling':<26}{'1 thread':>10}" + "".join(f"{count:>7}" for count in counts[1:]))
    for name, (alone, *shared) in times.items():
        print(f"{name:<26}{timing.duration(alone):>10}" + "".join(f"{alone / t:>6.2f}x" for t in shared))
    return {name: dict(zip(counts, seconds, strict=True)) for name, seconds in times.items()}
