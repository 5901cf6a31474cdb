"""`acl bench MODEL`: load time, latency and peak memory."""

from __future__ import annotations

import argparse
import resource
import sys
import time
from collections.abc import Callable

import numpy as np

import acl
from acl.cli import bench, info, sizes
from acl.graph.network import import_reader

_DEFAULT_SECONDS, _FEWEST_RUNS, _MOST_RUNS = 3.0, 5, 100_000
_PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}
# Seconds between lines of progress. A terminal gets one line, rewritten.
_PROGRESS_ON_TERMINAL, _PROGRESS_IN_LOG = 0.5, 5.0


def add_options(parser: argparse.ArgumentParser) -> None:
    sizes.add_shape_option(parser)
    parser.add_argument(
        "--runs", type=sizes.positive, metavar="N", help="of the model (default: 3 seconds' worth)"
    )
    parser.add_argument("--threads", type=sizes.positive, metavar="N")


def _peak_memory() -> int:
    """The most bytes that this process has had resident."""
    if sys.platform == "linux":  # There getrusage may report the peak of the parent instead.
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _seconds(call: Callable[[], object]) -> float:
    begin = time.perf_counter()
    call()
    return time.perf_counter() - begin


def _latencies(call: Callable[[], object], runs: int | None) -> list[float]:
    is_terminal = sys.stderr.isatty()
    interval = _PROGRESS_ON_TERMINAL if is_terminal else _PROGRESS_IN_LOG
    seconds: list[float] = []
    total, reported = 0.0, 0.0
    while len(seconds) < (runs or (_MOST_RUNS if total < _DEFAULT_SECONDS else _FEWEST_RUNS)):
        seconds.append(_seconds(call))
        total += seconds[-1]
        if total - reported >= interval:
            reported, progress = total, f"run {len(seconds)}{f' of {runs}' if runs else ''}, {total:.0f} s"
            print(progress, end="\r" if is_terminal else "\n", file=sys.stderr, flush=True)
    if is_terminal:
        print("\033[K", end="", file=sys.stderr, flush=True)
    return seconds


def run(options: argparse.Namespace) -> int:
    import_reader()
    before, begin = _peak_memory(), time.perf_counter()
    network = acl.load(options.model)
    load_seconds = time.perf_counter() - begin
    shapes = sizes.chosen_shapes(network.inputs, dict(options.shape))
    arrays = sizes.example_inputs(network.inputs, shapes)
    first_seconds = _seconds(lambda: network(*arrays))
    bench.print_heading(inputs=sizes.describe_shapes(network.inputs, shapes))
    seconds = _latencies(lambda: network(*arrays), options.runs)
    latency = {name: float(np.percentile(seconds, rank)) for name, rank in _PERCENTILES.items()}
    peak = _peak_memory()
    info.print_fields(
        {
            "load": f"{load_seconds * 1e3:.1f} ms",
            "first run": f"{first_seconds * 1e3:.2f} ms",
            "latency": ", ".join(f"{name} {value * 1e3:.3f}" for name, value in latency.items())
            + f" ms, over {len(seconds)} runs",
            "peak RSS": f"{peak / info.MIB:.0f} MiB, of which {before / info.MIB:.0f} before loading",
        }
    )
    if options.json is not None:
        results = {"model": options.model, "shapes": shapes, "runs": len(seconds), "latency_seconds": latency}
        times = {"load_seconds": load_seconds, "first_run_seconds": first_seconds}
        bench.write_json(options.json, results | times | {"peak_bytes": peak, "bytes_before_load": before})
    return 0
