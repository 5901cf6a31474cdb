"""The limits of one core of this machine, measured by small C loops that owe nothing to `acl`."""

import ctypes
import os
import platform
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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

#if defined(__AVX512VNNI__)
#define DOT(sum, a) __asm__ volatile("vpdpbusd %1, %1, %0" : "+v"(sum) : "v"(a))
#elif defined(__AVXVNNI__)
#define DOT(sum, a) __asm__ volatile("%{vex%} vpdpbusd %1, %1, %0" : "+x"(sum) : "x"(a))
#elif defined(__ARM_FEATURE_MATMUL_INT8)
#define DOT(sum, a) __asm__ volatile("smmla %0.4s, %1.16b, %1.16b" : "+w"(sum) : "w"(a))
#define PRODUCTS (2 * BYTES)
#elif defined(__ARM_FEATURE_DOTPROD)
#define DOT(sum, a) __asm__ volatile("sdot %0.4s, %1.16b, %1.16b" : "+w"(sum) : "w"(a))
#else
#define DOT(sum, a)
#define PRODUCTS 0
#endif
#ifndef PRODUCTS
#define PRODUCTS BYTES
#endif

double dot_products(long rounds, vector *data) {
    vector sums[SUMS], a = data[0];
    for (int i = 0; i < SUMS; i++) sums[i] = data[i + 2];
    for (long round = 0; round < rounds; round++) {
        _Pragma("GCC unroll 24") for (int i = 0; i < SUMS; i++) DOT(sums[i], a);
    }
    for (int i = 0; i < SUMS; i++) data[i + 2] = sums[i];
    return 2.0 * rounds * SUMS * PRODUCTS;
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
    int8_gops: float  # 0 without an instruction for dot products.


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


def _compiled() -> ctypes.CDLL:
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
    for function in library.multiply_add, library.dot_products, library.read_streams:
        function.argtypes, function.restype = (ctypes.c_long, ctypes.c_void_p), ctypes.c_double
    return library


def bandwidth(threads: int) -> float:
    """The gigabytes a second that so many threads read together."""
    library, parts = _compiled(), np.full((threads, (1 << 27) // threads), 0.5, np.float32)
    with ThreadPoolExecutor(threads) as pool:
        return _best_rate(
            lambda: sum(pool.map(lambda x: library.read_streams(x.nbytes, x.ctypes.data), parts)), 9
        )


def measure() -> Limits:
    library, data = _compiled(), np.full(1 << 27, 0.5, np.float32)
    return Limits(
        _cpu_name(),
        _best_rate(lambda: library.multiply_add(1_000_000, data.ctypes.data), 1000),
        _best_rate(lambda: library.read_streams(data.nbytes, data.ctypes.data), 5),
        _best_rate(lambda: library.dot_products(1_000_000, data.ctypes.data), 200),
    )


if __name__ == "__main__":
    print(measure())
