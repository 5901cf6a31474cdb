"""`acl bench MODEL`: load time, latency and peak memory."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import acl
from acl.cli import bench, files, info, model_profile, peers, scaling, sizes, timing
from acl.cli.progress import Progress
from acl.graph.network import Network, import_reader
from acl.graph.stream import cache_pairs

_DEFAULT_SECONDS, _FEWEST_RUNS, _MOST_RUNS = 3.0, 5, 100_000
_PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}
# The first text makes the plans.
_PROMPT_TOKENS, _NEW_TOKENS, _TEXTS = 128, 32, 3


def add_options(parser: argparse.ArgumentParser) -> None:
    sizes.add_shape_option(parser)
    parser.add_argument(
        "--runs", type=sizes.positive, metavar="N", help="of the model (default: 3 seconds' worth)"
    )
    parser.add_argument("--threads", type=sizes.positive, metavar="N")
    parser.add_argument(
        "--profile", action="store_true", help="show the time by operator, and the slowest nodes"
    )
    parser.add_argument("--trace", metavar="FILE", help="save a trace of one run for ui.perfetto.dev")
    parser.add_argument("--scaling", action="store_true", help="also time the model on fewer threads")
    parser.add_argument(
        "--peers", action="store_true", help="also time it on onnxruntime, OpenVINO or LiteRT, if installed"
    )


def _seconds(call: Callable[[], object]) -> float:
    begin = time.perf_counter()
    call()
    return time.perf_counter() - begin


def _latencies(call: Callable[[], object], runs: int | None) -> list[float]:
    seconds: list[float] = []
    total, expected = 0.0, runs or _FEWEST_RUNS
    with Progress("timing") as progress:
        while len(seconds) < expected:
            progress.show(len(seconds), expected)
            seconds.append(_seconds(call))
            total += seconds[-1]
            fitting = round(_DEFAULT_SECONDS * len(seconds) / total)
            expected = runs or min(max(fitting, _FEWEST_RUNS), _MOST_RUNS)
    return seconds


def _generation(network: Network) -> dict[str, float]:
    """The best tokens in a second, or nothing if this is no model for `generate`."""
    reading, writing = [], []
    for _ in range(_TEXTS):
        try:
            tokens = acl.generate(network, [1] * _PROMPT_TOKENS, max_new_tokens=1 + _NEW_TOKENS)
            reading.append(_seconds(partial(next, tokens)))
            writing.append(_seconds(partial(list, tokens)))
        except ValueError:  # It has further inputs, or a shorter context.
            return {}
    return {"prompt": _PROMPT_TOKENS / min(reading), "new": _NEW_TOKENS / min(writing)}


def run(options: argparse.Namespace) -> int:
    import_reader()
    before, begin = info.peak_memory(), time.perf_counter()
    network = acl.load(options.model)
    load_seconds = time.perf_counter() - begin
    for path in filter(None, (options.json, options.trace)):
        files.check_writable(path, network._model.files.paths())
    shapes = sizes.chosen_shapes(network._model, dict(options.shape))
    arrays = sizes.example_inputs(network.inputs, shapes)
    call = partial(network, *arrays)
    with sizes.suggesting_shapes(network.inputs):
        first_seconds = _seconds(call)
    bench.print_heading(inputs=sizes.describe_shapes(network.inputs, shapes))
    seconds = _latencies(call, options.runs)
    latency = {name: float(np.percentile(seconds, rank)) for name, rank in _PERCENTILES.items()}
    peak = info.peak_memory()
    info.print_fields(
        {
            "load": f"{load_seconds * 1e3:.1f} ms",
            "first run": f"{first_seconds * 1e3:.2f} ms",
            "latency": ", ".join(f"{name} {value * 1e3:.3f}" for name, value in latency.items())
            + f" ms, over {len(seconds)} runs",
            "peak RSS": f"{peak / info.MIB:.0f} MiB, of which {before / info.MIB:.0f} before loading",
        }
    )
    further: dict[str, Any] = {}
    if cache_pairs(network._model) and (rates := _generation(network)):
        further["tokens_per_second"] = rates
        reading = f"{rates['prompt']:.0f} tokens/s on a prompt of {_PROMPT_TOKENS}"
        info.print_fields({"generate": f"{reading}, then {rates['new']:.1f} on {_NEW_TOKENS} new ones"})
    if options.profile:
        further["profile"] = model_profile.show(call, len(seconds))
    if options.trace:
        with acl.profile() as profile:
            call()
        profile.save(options.trace)
    if options.scaling:
        further["scaling"] = scaling.show({"model": call}, timing.NETWORK_TURNS)
    if options.peers:
        further["peers"] = peers.show(
            network, options.model, dict(zip(network._input_names, arrays, strict=True))
        )
    if options.json is not None:
        results = {"model": options.model, "shapes": shapes, "runs": len(seconds), "latency_seconds": latency}
        times = {"load_seconds": load_seconds, "first_run_seconds": first_seconds}
        bench.write_json(
            options.json, results | times | {"peak_bytes": peak, "bytes_before_load": before}, **further
        )
    return 0
