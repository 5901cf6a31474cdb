"""`acl bench`: the main operators beside NumPy."""

from __future__ import annotations

import json
import math
import os
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import acl
from acl.cli import info
from acl.cli.bench_cases import Case, cases

_ROUNDS = 3
# A turn is the fastest of the batches of calls that fit in it.
_TURN_SECONDS, _BATCH_SECONDS = 0.04, 0.001
_NAP_SECONDS, _MOST_NAPS = 0.02, 40
# Of the cores.
_BUSY_SHARE = 0.5
# Relative to the largest output.
_TOLERANCE = 1e-4


class Result(NamedTuple):
    name: str
    selector: str
    seconds: float
    numpy_seconds: float
    flops: int
    agrees: bool


def _wait_for_idle_threads() -> None:
    """OpenBLAS's and OpenMP's threads spin for a while after a call, on cores that the other needs."""
    for _ in range(_MOST_NAPS):
        before = time.process_time()
        time.sleep(_NAP_SECONDS)
        if time.process_time() - before < _NAP_SECONDS / 10:
            return


def _best_seconds(call: Callable[[], object]) -> float:
    best, calls, end = math.inf, 1, time.perf_counter() + _TURN_SECONDS
    while (begin := time.perf_counter()) < end or best == math.inf:
        for _ in range(calls):
            call()
        best = min(best, (time.perf_counter() - begin) / calls)
        calls = max(1, int(_BATCH_SECONDS / best))
    return best


def _main_selector(case: Case) -> str:
    """Of the kernel that takes the most time."""
    with acl.profile() as profile:
        case.ours()
    return max(profile.measurements, key=lambda measurement: measurement.value).name.rpartition("/")[2]


def _agrees(case: Case) -> bool:
    ours, theirs = case.ours(), case.numpy()
    bound = _TOLERANCE * np.abs(theirs).max()
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).max() <= bound)


def measure(chosen: Sequence[Case]) -> list[Result]:
    agreements = [_agrees(case) for case in chosen]
    best = np.full((2, len(chosen)), np.inf)
    for _ in range(_ROUNDS):
        for side, calls in enumerate(([case.ours for case in chosen], [case.numpy for case in chosen])):
            _wait_for_idle_threads()
            best[side] = np.minimum(best[side], [_best_seconds(call) for call in calls])
    return [
        Result(case.name, _main_selector(case), ours, theirs, case.flops, agrees)
        for case, ours, theirs, agrees in zip(chosen, *best.tolist(), agreements, strict=True)
    ]


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f} us"


def _print_table(results: Sequence[Result]) -> None:
    line = "{:<24}{:>11}{:>11}{:>10}{:>9}  {:<8}{}".format
    print(line("operator (fp32)", "acl", "NumPy", "speed-up", "GFLOP/s", "agrees", "selector"))
    for name, selector, ours, theirs, flops, agrees in results:
        speed = f"{theirs / ours:.2f}x", f"{flops / ours / 1e9:.1f}" if flops else ""
        print(line(name, _duration(ours), _duration(theirs), *speed, "yes" if agrees else "NO", selector))


def write_json(path: str, results: Any) -> None:
    text = json.dumps({"machine": info.describe(), "results": results}, indent=2)
    with open(path, "w") as file:
        print(text, file=file)


def print_heading(**fields: str) -> None:
    """Other work slows some timings many times over, so a busy machine is pointed out."""
    if (load := os.getloadavg()[0]) > _BUSY_SHARE * (os.cpu_count() or 1):
        fields["warning"] = f"the load average is {load:.1f}, so other work may distort these timings"
    info.print_fields(info.summary() | fields)
    print(flush=True)


def run(json_path: str | None = None) -> int:
    """Print the table. The exit status is 1 if any result differs from NumPy's."""
    chosen = cases()
    print_heading()
    results = measure(chosen)
    _print_table(results)
    if json_path is not None:
        write_json(json_path, [result._asdict() for result in results])
    if wrong := [result.name for result in results if not result.agrees]:
        print(f"acl: error: these differ from NumPy's results: {', '.join(wrong)}", file=sys.stderr)
    return 1 if wrong else 0
