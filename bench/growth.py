"""Time and peak memory at ten times the size. Each ratio should be about 10, or less."""

import multiprocessing
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import harness
import numpy as np

import acl

# Both sizes are beyond the caches, so that the ratio shows the algorithm.
ROWS, COLUMNS = 10_000, 1000

CALLS: dict[str, Callable[[np.ndarray], Any]] = {
    "exp": acl.exp,
    "subtract a row": lambda x: acl.subtract(x, x[0]),
    "subtract a column": lambda x: acl.subtract(x, x[:, :1]),
    "cast to float16": lambda x: acl.cast(x, np.float16),
    "sum": acl.sum,
    "sum across rows": lambda x: acl.sum(x, 0),
    "argmax": acl.argmax,
    "cumulative_sum": lambda x: acl.cumulative_sum(x, 1),
    "top_k of a thousandth": lambda x: acl.top_k(x.ravel(), len(x)),
    "transpose": acl.permute_dims,
    "concat": lambda x: acl.concat([x[:, :400], x[:, 400:]], 1),
    "take": lambda x: acl.take(x, np.arange(len(x))[::-1], 0),
    "tril": acl.tril,
}


def measure(name: str, repeats: int) -> tuple[float, int]:
    x = np.tile(harness.random(ROWS, COLUMNS), (repeats, 1))
    CALLS[name](x[:10])  # Imports what the call needs.
    call = partial(CALLS[name], x)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(timeit.repeat(call, number=1, repeat=3)), peak


def main() -> None:
    print(f"{'':24} {'time':>10} {'ratio':>6} {'peak MB':>9} {'ratio':>6}")
    for name in CALLS:
        # A process for each, since scratch memory that an earlier call left would not be counted.
        with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
            (time, peak), (long_time, high_peak) = (pool.apply(measure, (name, n)) for n in (1, 10))
        times = f"{harness.format_time(long_time):>10} {long_time / time:6.1f}"
        print(f"{name:24} {times} {high_peak / 1e6:9.2f} {high_peak / peak:6.1f}")


if __name__ == "__main__":
    main()
