"""`acl bench`: the main operators beside NumPy."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import acl
from acl.cli import info, scaling, timing
from acl.cli.bench_cases import Case, cases

# Of the cores.
_BUSY_SHARE = 0.5


class Result(NamedTuple):
    name: str
    selector: str
    seconds: float
    numpy_seconds: float
    flops: int
    agrees: bool


def _main_selector(case: Case) -> str:
    """Of the kernel that takes the most time."""
    with acl.profile() as profile:
        case.ours()
    return max(profile.measurements, key=lambda measurement: measurement.value).name.rpartition("/")[2]


def _agrees(case: Case) -> bool:
    ours, theirs = case.ours(), case.numpy()
    bound = case.tolerance * np.abs(theirs).max()
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).max() <= bound)


def measure(chosen: Sequence[Case]) -> list[Result]:
    agreements = [_agrees(case) for case in chosen]
    best = timing.in_turns([[case.ours for case in chosen], [case.numpy for case in chosen]])
    return [
        Result(case.name, _main_selector(case), ours, theirs, case.flops, agrees)
        for case, ours, theirs, agrees in zip(chosen, *best, agreements, strict=True)
    ]


def _print_table(results: Sequence[Result]) -> None:
    line = "{:<26}{:>10}{:>11}{:>10}{:>8}  {:<8}{}".format
    print(line("operator", "acl", "NumPy fp32", "speed-up", "GOP/s", "agrees", "selector"))
    for name, selector, ours, theirs, flops, agrees in results:
        speed = f"{theirs / ours:.2f}x", f"{flops / ours / 1e9:.1f}" if flops else ""
        print(
            line(
                name,
                timing.duration(ours),
                timing.duration(theirs),
                *speed,
                "yes" if agrees else "NO",
                selector,
            )
        )


def write_json(path: str, results: Any, **further: Any) -> None:
    text = json.dumps({"machine": info.describe(), "results": results, **further}, indent=2)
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
    by_threads = scaling.show({case.name: case.ours for case in chosen if case.shows_scaling})
    if json_path is not None:
        write_json(json_path, [result._asdict() for result in results], scaling=by_threads)
    if wrong := [result.name for result in results if not result.agrees]:
        print(f"acl: error: these differ from NumPy's results: {', '.join(wrong)}", file=sys.stderr)
    return 1 if wrong else 0
