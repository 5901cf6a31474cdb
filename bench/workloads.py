"""Whole jobs on inputs of changing shape, from a fresh load, beside onnxruntime and OpenCV.

    python bench/workloads.py [JOB...] [--threads 1 2] [--rounds 5]      after bench/export_models.py

Every turn is a new process, and the contestants alternate. The clock covers loading, planning and running,
but not imports, making inputs or comparing results. The ratio is the median of the rounds' ratios
of the peer's time over acl's. bench/jobs.py defines the jobs; bench/new_shapes.py has related figures.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import harness
import numpy as np
import runtimes
from harness import Result
from jobs import JOBS

# Larger results are compared on about this many elements, and on the largest of each row.
_COMPARED_ELEMENTS = 20_000


class Turn(NamedTuple):
    loading: float
    running: float
    shapes: list[tuple[int, ...]]
    extracts: list[np.ndarray]

    @property
    def seconds(self) -> float:
        return self.loading + self.running


def _loader(library: str, model: str | None) -> Callable[[], Any]:
    if model is not None:
        return partial(runtimes.loader(library), runtimes.models() / f"{model}.onnx")
    import acl

    resize = acl.resize if library == "acl" else harness.opencv().resize
    return lambda: resize


def _extract(result: np.ndarray) -> np.ndarray:
    """A copy, since a result that stayed alive would keep its library from reusing the memory."""
    if result.size <= _COMPARED_ELEMENTS:
        return result.flatten()
    rows = result if result.shape[-1] > 4 else result.reshape(len(result), -1)
    return np.concatenate([result.ravel()[:: result.size // _COMPARED_ELEMENTS | 1], rows.max(-1).ravel()])


def take_turn(name: str, library: str, inputs: Any) -> Turn:
    job, running, shapes, extracts = JOBS[name], 0.0, [], []
    load = _loader(library, job.model)
    begin = time.perf_counter()
    loaded = load()
    loading = time.perf_counter() - begin
    begin = time.perf_counter()
    for result in job.work(loaded, inputs):
        running += time.perf_counter() - begin
        compared = job.compared(result)
        shapes.append(compared.shape)
        extracts.append(_extract(compared))
        begin = time.perf_counter()
    return Turn(loading, running, shapes, extracts)


def _checked_error(name: str, ours: Turn, theirs: Turn) -> float:
    if ours.shapes != theirs.shapes:
        raise RuntimeError(f"{name}: acl's results have shapes {ours.shapes}, and the peer's {theirs.shapes}")
    error = float(np.max(list(map(harness.disagreement, ours.extracts, theirs.extracts))))
    if not error <= JOBS[name].tolerance:
        raise RuntimeError(f"{name}: acl is {error:.1e} from the peer, above {JOBS[name].tolerance}")
    return error


def _measure(name: str, inputs: Any, rounds: int) -> Result:
    job, pairs, error = JOBS[name], [], 0.0
    libraries = ["acl", job.peer]
    for index in range(rounds):
        order = libraries[::-1] if index % 2 else libraries
        turns = {library: harness.in_fresh_process(take_turn, name, library, inputs) for library in order}
        error = max(error, _checked_error(name, turns["acl"], turns[job.peer]))
        pairs.append([turns[library]._replace(extracts=[]) for library in libraries])
    seconds = {key: statistics.median(pair[i].seconds for pair in pairs) for i, key in enumerate(libraries)}
    ratio = statistics.median(theirs.seconds / ours.seconds for ours, theirs in pairs)
    unloaded = statistics.median(theirs.running / ours.running for ours, theirs in pairs)
    result = Result(job.title, harness.threads(), seconds, job.peer, ratio, job.target, 0, error)
    harness.report(result, f"  {unloaded:.2f} without the load, error {error:.0e}")
    return result


def run(names: Iterable[str], thread_counts: list[int], rounds: int, most: int | None = None) -> list[Result]:
    results = []
    for name in names:
        job = JOBS[name]
        inputs = job.prepare(min(job.count, most or job.count))
        if job.model is not None:
            runtimes.read_into_cache(job.model)
        for count in thread_counts:
            harness.use_threads(count)
            results.append(_measure(name, inputs, rounds))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--inputs", type=int, metavar="N", help="cut each job short, to see that it runs")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no job {', '.join(sorted(unknown))}; choose from {', '.join(JOBS)}")
    if options.inputs:
        print(f"At most {options.inputs} inputs for each job: the targets do not apply.")
    run(options.jobs or JOBS, options.threads, options.rounds, options.inputs)


if __name__ == "__main__":
    main()
