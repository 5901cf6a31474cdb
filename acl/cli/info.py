"""`acl info`: the machine, and what runs on it."""

from __future__ import annotations

import platform
import resource
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

import acl
from acl.core import _native, registry
from acl.runtime._engine import HAS_OPENMP

MIB = 1 << 20
# Of a field's name, and of its text, so that a line fits in 100 columns.
_NAME_WIDTH, TEXT_WIDTH = 11, 89
# The operators on which most time is spent.
_MAIN_OPS = ("gemm", "depthwise", "max_pool", "softmax", "scale", "floor", "sub", "relu", "exp")


def _selectors_in_use() -> list[str]:
    found = []
    for op in _MAIN_OPS:
        kinds = dict.fromkeys(row.dtype for row in registry.runnable_rows() if row.op == op)
        found += [registry.select(op, kind).name for kind in kinds if kind in ("fp32", "qs8")]
        found += [row.name for kind in kinds for row in registry.allowed(op, kind) if row.is_streaming]
    return found


def _left_out() -> list[str]:
    """What the compiler lacked, or the build was told to omit."""
    return sorted(_native.features_left_out()) + ["OpenMP"] * (not HAS_OPENMP)


def describe() -> dict[str, Any]:
    """The facts that a timing depends on, as JSON values."""
    cpu = acl.cpu_info()
    return {
        "acl": acl.__version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "system": f"{platform.system()} {platform.release()}",
        "cpu": {**cpu._asdict(), "features": sorted(cpu.features)},
        "threads": acl.get_num_threads(),
        "openmp": HAS_OPENMP,
        "left_out": _left_out(),
        "selectors": _selectors_in_use(),
    }


def summary() -> dict[str, str]:
    """The lines that head both `acl info` and `acl bench`."""
    cpu = acl.cpu_info()
    cores = ", ".join(f"{count} x {name}" for name, count in Counter(cpu.cores).items())
    threading = "OpenMP" if HAS_OPENMP else "built without OpenMP; acl.ExecutorScheduler can use more"
    return {
        "acl": f"{acl.__version__} (Python {platform.python_version()}, NumPy {np.__version__})",
        "cores": cores + (" (big and little)" if cpu.is_heterogeneous else ""),
        "features": wrapped(
            " ".join(sorted(cpu.features)) + f" ({cpu.sve_bits}-bit SVE)" * bool(cpu.sve_bits)
        ),
        "threads": f"{acl.get_num_threads()} ({threading})",
    }


def print_fields(fields: dict[str, str]) -> None:
    for name, value in fields.items():
        print(f"{name:<{_NAME_WIDTH}}{value}".replace("\n", "\n" + " " * _NAME_WIDTH))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def wrapped(text: str) -> str:
    return textwrap.fill(text, TEXT_WIDTH, break_on_hyphens=False)


def listed(parts: Iterable[str]) -> str:
    """A line ends only between two parts, unless one is longer than a line."""
    return wrapped(", ".join(part.replace(" ", "\0") for part in parts)).replace("\0", " ")


def peak_memory() -> int:
    """The most bytes that this process has had resident."""
    if sys.platform == "linux":  # There getrusage may report the peak of the parent instead.
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def amount(nbytes: float) -> str:
    return f"{nbytes / MIB:.1f} MiB" if nbytes >= MIB else f"{nbytes / 1024:.1f} KiB"


def show() -> None:
    cpu = acl.cpu_info()
    counts = Counter(row.simd for row in registry.runnable_rows())
    available = ", ".join(f"{count} {simd}" for simd, count in counts.items())
    print_fields(
        {
            **summary(),
            "build": f"left out {', '.join(_left_out())}" if _left_out() else "complete",
            "caches": f"L1 {cpu.l1_bytes >> 10} KiB, L2 {cpu.l2_bytes >> 10} KiB for each core",
            "selectors": f"{available} ('acl info --selectors' lists them)",
            "in use": "\n".join(_selectors_in_use()),
        }
    )
