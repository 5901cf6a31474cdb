"""Times `acl` beside its peers, fairly.

A benchmark script defines `cases()` and ends with `harness.main(__file__)`:

    def cases():
        x = harness.random(1024)
        yield Case("floor 1024", target=0.95, contestants={
            "acl": lambda: partial(acl.floor, x),     # Called once, in the library's own process;
            "numpy": lambda: partial(np.floor, x),    # what it returns is timed.
        })

Each library has its own process, which is stopped while the others run, since an idle thread pool
keeps spinning. They take turns over several rounds, and the ratio is the median of the rounds'.
The first contestant is ours, and a name starts with its library ("torch", "acl unsquashed").
`cases()` runs in every process, so it should yield lazily, and import a peer only in its contestant.
"""

import argparse
import gc
import json
import multiprocessing
import os
import re
import runpy
import signal
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Calls are timed in batches of about this many seconds, and a turn is the fastest of its batches.
_BATCH, _TURN = 0.001, 0.02


class Case(NamedTuple):
    name: str
    contestants: dict[str, Callable[[], Callable[[], Any]]]
    target: float | None = None  # The least ratio wanted: the fastest peer's time over ours.
    tolerance: float | None = 1e-4  # Relative to the largest output; None compares nothing.
    flops: float = 0


class Result(NamedTuple):
    name: str
    threads: int
    seconds: dict[str, float]
    peer: str
    ratio: float
    target: float | None
    flops: float
    error: float | None


def threads() -> int:
    """The thread count under test."""
    return int(os.environ.get("OMP_NUM_THREADS", "1"))


def use_threads(count: int) -> None:
    """For the processes started from now on."""
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
        os.environ.pop(name, None)
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(count)))


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """The process has ended, and its threads with it, when this returns."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def random(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)


def torch() -> Any:
    import torch

    torch.set_num_threads(threads())
    torch.set_grad_enabled(False)
    return torch


def opencv() -> Any:
    import cv2

    cv2.setNumThreads(threads())
    return cv2


def onnxruntime_session(model: bytes | str | Path, config: dict[str, str] | None = None) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = threads(), 1, 3
    for key, value in (config or {}).items():
        options.add_session_config_entry(key, value)
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def one_node(
    op: str,
    *inputs: np.ndarray,
    constants: tuple[int, ...] = (),
    outputs: int = 1,
    opset: int = 21,
    **attributes: Any,
) -> tuple[bytes, dict[str, np.ndarray]]:
    """A model and its feeds. Inputs at the positions in `constants` become initializers; None is left out."""
    from onnx import helper, numpy_helper

    domain, _, name = op.rpartition(".")
    names = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
    named = {key: array for key, array in zip(names, inputs, strict=True) if key}
    feeds = {key: array for key, array in named.items() if names.index(key) not in constants}
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(name, names, results, domain=domain, **attributes)],
        op,
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for n, a in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(array, name) for name, array in named.items() if name not in feeds],
    )
    opsets = [helper.make_opsetid("", opset), *[helper.make_opsetid(domain, 1)] * bool(domain)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return model.SerializeToString(), feeds


def onnxruntime_op(op: str, *inputs: np.ndarray, **options: Any) -> Callable[[], Any]:
    model, feeds = one_node(op, *inputs, **options)
    session = onnxruntime_session(model)
    run, results = session.run, [output.name for output in session.get_outputs()]
    return lambda: run(results, feeds)[0]


def load_cases(script: str | Path) -> Iterator[Case]:
    return iter(runpy.run_path(str(script))["cases"]())


def _batch_seconds(call: Callable[[], Any], calls: int) -> float:
    begin = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - begin) / calls


def _turn(call: Callable[[], Any]) -> float:
    batches = [_batch_seconds(call, 1)]
    calls = max(1, int(_BATCH / min(batches[0], _batch_seconds(call, 1))))
    end = time.perf_counter() + _TURN
    while time.perf_counter() < end:
        batches.append(_batch_seconds(call, calls))
    return min(batches)


def _serve(script: str, connection: Connection) -> None:
    remaining, case, calls = load_cases(script), None, {}
    gc.disable()
    while request := connection.recv():
        name, contestant = request
        try:
            while case is None or case.name != name:
                case, calls = next(remaining), {}
            if contestant in calls:
                connection.send(_turn(calls[contestant]))
                continue
            gc.collect(0)
            calls[contestant] = case.contestants[contestant]()
            output = calls[contestant]()
            first = output[0] if isinstance(output, tuple | list) else output
            connection.send(None if case.tolerance is None else np.ascontiguousarray(first))
        except Exception:
            connection.send(RuntimeError(f"{contestant} on {name}:\n{traceback.format_exc()}"))


class _Worker:
    def __init__(self, script: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(script, theirs), daemon=True)
        self._process.start()
        theirs.close()

    def ask(self, case: str, contestant: str) -> Any:
        os.kill(self._process.pid, signal.SIGCONT)
        self._connection.send((case, contestant))
        answer = self._connection.recv()
        os.kill(self._process.pid, signal.SIGSTOP)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def disagreement(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The largest difference, relative to the largest output."""
    if ours.size != theirs.size:
        return float("inf")
    a, b = (array.astype(np.result_type(array, np.float64)).ravel() for array in (ours, theirs))
    differ = (a != b) & ~(np.isnan(a) & np.isnan(b))
    largest = np.abs(b[np.isfinite(b)]).max(initial=1e-30)
    return float(np.abs(a[differ] - b[differ]).max(initial=0) / largest)


def _measure(case: Case, workers: dict[str, _Worker], script: str, rounds: int) -> Result:
    def ask(contestant: str) -> Any:
        library = contestant.split()[0]
        if library not in workers:
            workers[library] = _Worker(script)
        return workers[library].ask(case.name, contestant)

    ours, *peers = case.contestants
    outputs = {contestant: ask(contestant) for contestant in case.contestants}
    error = None if case.tolerance is None else min(disagreement(outputs[ours], outputs[p]) for p in peers)
    if error is not None and not error <= case.tolerance:
        raise RuntimeError(
            f"{case.name}: {ours} is {error:.1e} from the nearest peer, above {case.tolerance}"
        )
    turns = [{contestant: ask(contestant) for contestant in case.contestants} for _ in range(rounds)]
    seconds = {name: statistics.median(turn[name] for turn in turns) for name in case.contestants}
    ratios = {peer: statistics.median(turn[peer] / turn[ours] for turn in turns) for peer in peers}
    peer = min(ratios, key=ratios.__getitem__)
    return Result(case.name, threads(), seconds, peer, ratios[peer], case.target, case.flops, error)


def format_time(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f} us"


def report(result: Result, more: str = "") -> None:
    ours = next(iter(result.seconds.values()))
    missed = "MISS" if result.target is not None and result.ratio < result.target else ""
    rate = f"  {result.flops / ours / 1e9:.0f} GFLOP/s" if result.flops else ""
    peers = ", ".join(f"{name} {format_time(t)}" for name, t in list(result.seconds.items())[1:])
    verdict = f"{result.threads}t {result.ratio:5.2f} {missed:4}"
    print(f"{result.name:<40} {verdict} {format_time(ours):>10}{rate}  ({peers}){more}", flush=True)


def run(script: str, pattern: str, thread_counts: list[int], rounds: int, without: str = "") -> list[Result]:
    # Turns a termination into an exception, so that no stopped process is left behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    results = []
    for count in thread_counts:
        use_threads(count)
        workers: dict[str, _Worker] = {}
        try:
            for case in load_cases(script):
                kept = {
                    n: make for n, make in case.contestants.items() if n.split()[0] not in without.split(",")
                }
                if re.search(pattern, case.name) and len(kept) > 1:
                    results.append(_measure(case._replace(contestants=kept), workers, script, rounds))
                    report(results[-1])
        finally:
            for worker in workers.values():
                worker.close()
    return results


def main(script: str) -> list[Result]:
    parser = argparse.ArgumentParser(description="The ratio is the fastest peer's time over acl's.")
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that picks cases")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--without", default="", metavar="LIBRARY,...", help="peers to leave out")
    parser.add_argument("--json", type=Path, metavar="FILE")
    options = parser.parse_args()
    results = run(script, options.pattern, options.threads, options.rounds, options.without)
    if options.json:
        options.json.write_text(json.dumps([result._asdict() for result in results], indent=1))
    return results
