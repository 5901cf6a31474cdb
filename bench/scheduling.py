"""What the engine's mechanisms gain: a cached call, squashing, the measured MWS and a second thread."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import harness
import numpy as np
from harness import Case

import acl
from acl.kernels import CpuSubKernel
from acl.plan.builder import build_plan
from acl.plan.tensor import Storage, Tensor, emit
from acl.runtime._call import run_plan
from acl.runtime.scheduling.splitting import Hints, split_by_hints

Run = Callable[[], Any]


class Unsquashed(CpuSubKernel):
    _squashes = False


def subtraction(kind: type[CpuSubKernel], shape: tuple[int, ...], mws: int | None = None) -> Run:
    a, b, out = harness.random(*shape), harness.random(*shape, seed=1), np.empty(shape, np.float32)
    sources = [Tensor(acl.TensorInfo.of(a), Storage(a.nbytes)) for _ in range(2)]
    kernel = kind.configure(sources[0].info, sources[1].info)
    plan: Any = build_plan([*sources, emit(kernel, *sources)])
    if mws is not None:
        fixed = acl.Kernel()
        fixed.default_mws = mws
        split = split_by_hints(fixed, Hints(0), kernel.window, acl.get_num_threads())
        plan = kernel._program(kernel.window, split)
    return lambda: run_plan(plan, [a, b, out]) or out


def on_threads(count: int, run: Run) -> Run:
    scheduler = acl.get_scheduler()

    def call() -> Any:
        scheduler._requested_threads = count  # set_num_threads would take longer than the smallest work.
        return run()

    return call


def sized_work() -> Iterator[tuple[str, Run]]:
    for power in range(12, 23):
        a, b = harness.random(1 << power), harness.random(1 << power, seed=1)
        yield f"subtract {1 << power}", partial(acl.subtract, a, b)
        if power <= 19:
            yield f"floor {1 << power}", partial(acl.floor, a)
            yield f"gelu {1 << power - 2}", partial(acl.gelu, a[: a.size // 4])
    for side in 32, 48, 64, 80, 96, 128:
        yield f"matmul {side}", partial(acl.matmul, harness.random(side, side), harness.random(side, side))
    for side in 8, 14, 20, 28:
        x = harness.random(1, side, side, 32)
        yield f"conv2d {side}x{side}x32", partial(acl.ops.Conv2d(harness.random(32, 3, 3, 32), padding=1), x)
        yield f"softmax {side * side}x32", partial(acl.softmax, x)


def cases() -> Iterator[Case]:
    a, b, c = harness.random(16), harness.random(16, seed=1), np.empty(16, np.float32)
    calls = {
        "acl": lambda: lambda: acl.subtract(a, b, out=c),
        "numpy": lambda: lambda: np.subtract(a, b, out=c),
    }
    yield Case("call: subtract 16, out=", calls, 1.0)
    for rows in 4096, 262144:
        kinds = {"acl": CpuSubKernel, "acl unsquashed": Unsquashed}
        yield Case(
            f"squashing: ({rows}, 3)",
            {key: partial(subtraction, kind, (rows, 3)) for key, kind in kinds.items()},
        )
    if harness.threads() == 1:
        return
    for size in 512, 4096, 32768, 262144:
        choices = {"acl": None, "acl mws=128": 128, "acl mws=256": 256}
        yield Case(
            f"mws: {size}",
            {key: partial(subtraction, CpuSubKernel, (size,), mws) for key, mws in choices.items()},
        )
    for name, run in sized_work():
        contestants = {"acl": partial(on_threads, 0, run), "acl on one thread": partial(on_threads, 1, run)}
        yield Case(f"threads: {name}", contestants, 1 / 1.1)


if __name__ == "__main__":
    harness.main(__file__)
