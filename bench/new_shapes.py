"""What a shape that was never seen costs: in time, in another thread's punctuality, and in memory.

    python bench/new_shapes.py [FIGURE...] [--threads 1 2]      after bench/export_models.py

Each figure comes from a fresh process, and the peer's is printed beside it, to show the machine's noise.
"""

import argparse
import gc
import importlib
import itertools
import os
import statistics
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import harness
import jobs
import numpy as np
import runtimes
from harness import format_time
from runtimes import Feeds, Network

# Shapes that are seen before any is measured, and repeats of each measured one.
_SEEN, _REPEATS = 5, 3
_VOICE_PERIOD = 0.032


def _load(library: str, model: str) -> Network:
    return runtimes.loader(library)(runtimes.models() / f"{model}.onnx")


def _seconds(call: Callable[[Any], object], argument: Any) -> float:
    begin = time.perf_counter()
    call(argument)
    return time.perf_counter() - begin


def _extra(call: Callable[[Any], object], argument: Any) -> float:
    first = _seconds(call, argument)
    return first - statistics.median(_seconds(call, argument) for _ in range(_REPEATS))


def _summary(extras: list[float]) -> tuple[float, str]:
    """The mean is there because the median would hide a slow plan for every few shapes."""
    measured = extras[_SEEN:]
    low, median, high = np.percentile(measured, [25, 50, 75]) * 1e6
    return (
        median / 1e6,
        f"{median:.1f} us (quartiles {low:.1f} to {high:.1f}, mean {np.mean(measured) * 1e6:.1f})",
    )


def _lengths(low: int, count: int) -> Iterable[int]:
    """All different, and in no order."""
    return np.random.default_rng(0).permutation(range(low, low + _SEEN + count)).tolist()


def minilm(library: str, count: int) -> tuple[float, str]:
    network, ids = _load(library, "minilm"), np.random.default_rng(0).integers(1000, 20000, (1, 512))
    return _summary([_extra(network, jobs.minilm_feeds(ids[:, :n])) for n in _lengths(4, count)])


def decoder(library: str, count: int) -> tuple[float, str]:
    network, extras = _load(library, "smollm2"), []

    def step(feeds: Feeds) -> Feeds:
        extras.append(_extra(network, feeds))
        return network(feeds)

    for _ in jobs.generate(step, jobs.smollm2_start(_SEEN + count)):
        pass
    return _summary(extras)


def function(name: str, library: str, count: int) -> tuple[float, str]:
    call, x = getattr(importlib.import_module(library), name), harness.random(1000 + _SEEN + count)
    return _summary([_extra(call, x[:n]) for n in _lengths(1000, count)])


def lateness(library: str, count: int) -> tuple[float, str]:
    """From when a frame of sound is due until its result, while another thread decodes `count` tokens."""
    voice, model, start = _load(library, "silero_vad"), _load(library, "smollm2"), jobs.smollm2_start(count)
    frames, delays = jobs.voice_frames(100)[:, None], []
    feeds = {"input": frames[0], "state": np.zeros((2, 1, 128), np.float32), "sr": np.array(16000)}
    voice(feeds)
    with ThreadPoolExecutor(1) as pool:
        due = time.perf_counter()
        decoding = pool.submit(lambda: sum(1 for _ in jobs.generate(model, start)))
        for frame in itertools.cycle(frames):
            due += _VOICE_PERIOD
            time.sleep(max(0, due - time.perf_counter()))
            feeds["state"] = voice(feeds | {"input": frame})["stateN"]
            delays.append(time.perf_counter() - due)
            if decoding.done():
                break
        decoding.result()
    worst, median = format_time(max(delays)), format_time(statistics.median(delays))
    return max(delays), f"{worst} at worst (median {median}, of {len(delays)} frames)"


def _resident_mib() -> float:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def _growth(call: Callable[[int, int], object], count: int) -> tuple[float, str]:
    """The largest shape goes first, and caches have a tenth of the shapes to fill, so neither counts."""
    side = int(np.ceil(count**0.5))
    *others, largest = itertools.product(range(1, side + 1), repeat=2)
    np.random.default_rng(0).shuffle(others)
    sizes = []
    for part in np.array_split([largest, *others][:count], 10):
        for rows, columns in part.tolist():
            call(rows, columns)
        sizes.append(_resident_mib())
    growth = max(sizes) - sizes[0]
    return (
        growth,
        f"{growth:+.1f} MiB ({sizes[0]:.0f} after a tenth, {sizes[4]:.0f} half way, {sizes[-1]:.0f} at last)",
    )


def network_memory(library: str, count: int) -> tuple[float, str]:
    network = _load(library, "tiny_encoder")
    return _growth(lambda batch, length: network({"input_ids": np.ones((batch, length), np.int64)}), count)


def function_memory(library: str, count: int) -> tuple[float, str]:
    module = importlib.import_module(library)
    return _growth(lambda *shape: module.sum(module.exp(np.ones(shape, np.float32)), 0), count)


class Figure(NamedTuple):
    title: str
    measure: Callable[[str, int], tuple[float, str]]  # From the library and count, to a value and its words.
    count: int
    limit: float
    peer: str = "onnxruntime"
    unit: str = "s"


FIGURES = {
    "minilm": Figure("A new length for MiniLM", minilm, 60, 200e-6),
    "decoder": Figure("A longer cache for SmolLM2-135M", decoder, 60, 1e-3),
    "elementwise": Figure("A new length for `exp`", partial(function, "exp"), 2000, 10e-6, "numpy"),
    "reduction": Figure("A new length for `sum`", partial(function, "sum"), 2000, 10e-6, "numpy"),
    "lateness": Figure("Worst lateness of a voice detector beside a decoder", lateness, 100, 10e-3),
    "network-memory": Figure("A network's growth over 10,000 shapes", network_memory, 10_000, 2, unit="MiB"),
    "function-memory": Figure(
        "Functions' growth over 10,000 shapes", function_memory, 10_000, 2, "numpy", "MiB"
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("figures", nargs="*", metavar="FIGURE", help=", ".join(FIGURES))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=1, help="the round with the median figure is shown")
    parser.add_argument("--inputs", type=int, metavar="N", help="this many shapes, to see that it runs")
    options = parser.parse_args()
    if unknown := set(options.figures) - set(FIGURES):
        parser.error(f"no figure {', '.join(sorted(unknown))}; choose from {', '.join(FIGURES)}")
    if options.inputs:
        print(f"{options.inputs} shapes for each figure: the targets do not apply.")
    for name, threads in itertools.product(options.figures or FIGURES, options.threads):
        figure = FIGURES[name]
        harness.use_threads(threads)
        print(f"{figure.title}: under {figure.limit:g} {figure.unit}, {threads}t", flush=True)
        libraries, count = ("acl", figure.peer), options.inputs or figure.count
        rounds = [
            [harness.in_fresh_process(figure.measure, library, count) for library in libraries]
            for _ in range(options.rounds)
        ]
        for library, outcomes in zip(libraries, zip(*rounds, strict=True), strict=True):
            value, words = statistics.median_high(outcomes)
            verdict = "  MISS" if library == "acl" and value >= figure.limit else ""
            print(f"  {library:<12} {words}{verdict}", flush=True)


if __name__ == "__main__":
    main()
