"""The limits of one core of this machine, measured by small C loops that owe nothing to `acl`."""

import ctypes
import os
import platform
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

_SOURCE = """
#if defined(__AVX512F__)
enum { BYTES = 64, SUMS = 24 };
#elif defined(__AVX2__)
enum { BYTES = 32, SUMS = 12 };
#else
enum { BYTES = 16, SUMS = 24 };
#endif
typedef float vector __attribute__((vector_size(BYTES), aligned(4)));

double multiply_add(long rounds, vector *data) {
    vector sums[SUMS], a = data[0], b = data[1];
    for (int i = 0; i < SUMS; i++) sums[i] = data[i + 2];
    for (long round = 0; round < rounds; round++) {
        _Pragma("GCC unroll 24") for (int i = 0; i < SUMS; i++) sums[i] = sums[i] * a + b;
    }
    for (int i = 0; i < SUMS; i++) data[i + 2] = sums[i];
    return 2.0 * rounds * SUMS * BYTES / 4;
}

double read_streams(long bytes, vector *data) {
    const long length = bytes / BYTES / 4;
    vector sums[4] = {{0}};
    for (long i = 0; i < length; i++)
        for (int s = 0; s < 4; s++) sums[s] += data[s * length + i];
    data[0] = sums[0] + sums[1] + sums[2] + sums[3];
    return bytes;
}
"""


class Limits(NamedTuple):
    cpu: str
    gflops: float
    gigabytes_per_second: float


def _best_rate(work: Callable[[], float], repeats: int) -> float:
    rates = []
    for _ in range(repeats):
        begin = time.perf_counter()
        amount = work()
        rates.append(amount / (time.perf_counter() - begin) / 1e9)
    return max(rates)


def _cpu_name() -> str:
    fields = dict(line.partition(":")[::2] for line in subprocess.getoutput("lscpu").splitlines())
    return f"{fields.get('Model name', '').strip()} ({platform.machine()}, {os.cpu_count()} cores)"


def measure() -> Limits:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "limits.so")
        command = [
            "cc",
            "-O3",
            "-march=native",
            "-ffp-contract=fast",
            "-shared",
            "-fPIC",
            "-xc",
            "-",
            "-o",
            path,
        ]
        subprocess.run(command, input=_SOURCE, text=True, check=True)
        library = ctypes.CDLL(str(path))
    for function in library.multiply_add, library.read_streams:
        function.argtypes, function.restype = (ctypes.c_long, ctypes.c_void_p), ctypes.c_double
    data = np.full(1 << 27, 0.5, np.float32)
    return Limits(
        _cpu_name(),
        _best_rate(lambda: library.multiply_add(1_000_000, data.ctypes.data), 1000),
        _best_rate(lambda: library.read_streams(data.nbytes, data.ctypes.data), 5),
    )


if __name__ == "__main__":
    print(measure())
