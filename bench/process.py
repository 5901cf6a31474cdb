"""What acl costs the process around it: import time, too many threads, idle spinning and Ctrl-C.

Each figure comes from a fresh interpreter. Run it on two cores (`taskset -c 0,1`) of an idle machine.
"""

import os
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable

import numpy as np

_FRAMES, _FRAME_RATE = 30, 30


def import_time() -> float:
    begin = time.perf_counter()
    import acl  # noqa: F401

    return time.perf_counter() - begin


def first_call_time() -> float:
    begin = time.perf_counter()
    import acl

    acl.floor([0.5])
    return time.perf_counter() - begin


def _convolution() -> Callable[[], object]:
    import acl

    layer = acl.ops.Conv2d(np.ones((64, 3, 3, 64), np.float32), padding=1)
    x = np.ones((1, 56, 56, 64), np.float32)
    layer(x)
    return lambda: layer(x)


def _seconds_for(call: Callable[[], object]) -> float:
    call()
    calls, begin = 0, time.perf_counter()
    while time.perf_counter() < begin + 0.2:
        call()
        calls += 1
    return (time.perf_counter() - begin) / calls


def convolution_time() -> float:
    return _seconds_for(_convolution())


def _addition_time(size: int) -> float:
    import acl

    x, out = np.ones(size, np.float32), np.ones(size, np.float32)
    return _seconds_for(lambda: acl.add(x, x, out=out))


def small_addition_time() -> float:
    return _addition_time(1 << 16)


def large_addition_time() -> float:
    return _addition_time(1 << 20)


def cores_used_by_a_camera_loop() -> float:
    call = _convolution()
    begin, used = time.perf_counter(), time.process_time()
    for frame in range(1, _FRAMES + 1):
        call()
        time.sleep(max(0, begin + frame / _FRAME_RATE - time.perf_counter()))
    return (time.process_time() - used) / (time.perf_counter() - begin)


def interruption_time() -> float:
    from onnx import helper, numpy_helper

    import acl

    nodes = [helper.make_node("MatMul", [f"x{i}", "w"], [f"x{i + 1}"]) for i in range(500)]
    ends = ([helper.make_tensor_value_info(name, 1, [2048, 512])] for name in ("x0", "x500"))
    weights = numpy_helper.from_array(np.eye(512, dtype=np.float32), "w")
    graph = helper.make_graph(nodes, "chain", *ends, [weights])
    network = acl.load(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.22, os.kill, (os.getpid(), signal.SIGINT)).start()
    sent = time.perf_counter() + 0.22
    try:
        network(np.ones((2048, 512), np.float32))
    except KeyboardInterrupt:
        return time.perf_counter() - sent
    raise RuntimeError("the run was not interrupted")


def measure(figure: Callable[[], float], rounds: int = 1, **environment: str) -> float:
    settings = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "2", **environment}
    command = [sys.executable, __file__, figure.__name__]
    return statistics.median(float(subprocess.check_output(command, env=settings)) for _ in range(rounds))


def figures() -> dict[str, float]:
    found = {
        "`import acl` after NumPy, ms": measure(import_time, 5) * 1e3,
        "The same with a first call, ms": measure(first_call_time, 3) * 1e3,
        "From Ctrl-C to `KeyboardInterrupt`, ms": measure(interruption_time) * 1e3,
    }
    for figure in convolution_time, large_addition_time, small_addition_time:
        ratios = [measure(figure, OMP_NUM_THREADS="8") / measure(figure) for _ in range(3)]
        name = figure.__name__.removesuffix("_time").replace("_", " ")
        found[f"Time on 8 threads over time on 2: a {name}"] = statistics.median(ratios)
    for setting in (
        "OMP_NUM_THREADS=2",
        "GOMP_SPINCOUNT=10000",
        "OMP_WAIT_POLICY=passive",
        "OMP_NUM_THREADS=1",
    ):
        name, _, value = setting.partition("=")
        title = f"Cores used by {_FRAME_RATE} convolutions a second, with `{setting}`"
        found[title] = measure(cores_used_by_a_camera_loop, **{name: value})
    return found


def main() -> None:
    for title, value in figures().items():
        print(f"{title:<76}{value:8.2f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(globals()[sys.argv[1]]())
    else:
        main()
