"""How many threads the process may use, and how much work makes another one worth it."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator

from acl.core.cpu import CPUInfo, read_text, usable_cpus

# The least work for a thread, in the registry's cycles (Zen 3's). Measured there as the size at
# which a second thread starts to gain on an fp32 subtract: see bench/scheduling.py.
_LEAST_WORK = 24_000
# A fifth of a second, which leaves room for a cost that is underestimated.
_LONGEST_PART = 600_000_000
# How many times longer than Zen 3 a core takes over streaming work, while a fork and join costs it
# about the same. From Arm Compute Library's minimum sizes for N1 and V1, and from vector issue rates.
_SLOWDOWN = {
    **dict.fromkeys(["Cortex-A35", "Cortex-A53", "Cortex-A55", "Cortex-A510", "Cortex-A520"], 6.0),
    **dict.fromkeys(["Cortex-A57", "Cortex-A72", "Cortex-A73", "Cortex-A75"], 4.0),
    **dict.fromkeys(["Neoverse-V1", "Neoverse-V2", "Cortex-X1", "Cortex-X2"], 1.6),
    "x86_64": 1.0,
}
_OTHER_ARM_SLOWDOWN = 2.6

_FORKED_WITHOUT_EXEC = 0x40


def _slowdown(core: str) -> float:
    return _SLOWDOWN.get(core, _OTHER_ARM_SLOWDOWN)


def machine(cpu: CPUInfo) -> dict[str, float]:
    """`team_machine` of sharing.h."""
    slowdowns = [_slowdown(core) for core in cpu.cores]
    return {
        "least_work": _LEAST_WORK / min(slowdowns),
        "longest_part": _LONGEST_PART / max(slowdowns),
        "is_mixed": cpu.is_heterogeneous,
    }


def _control_groups(root: str) -> Iterator[str]:
    """The folders of this process's CPU control groups, and of their ancestors."""
    mount = f"{root}/sys/fs/cgroup"
    yield from (mount, f"{mount}/cpu")
    for line in read_text(f"{root}/proc/self/cgroup").splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or "cpu" in controllers.split(","):
            names = path.split("/")
            yield from (f"{mount}/{controllers}{'/'.join(names[: n + 1])}" for n in range(len(names)))


def cpu_quota(root: str = "") -> float:
    """The tightest cgroup v1 or v2 quota, in CPUs."""
    tightest = math.inf
    for folder in _control_groups(root):
        fields = read_text(f"{folder}/cpu.max").split() or [
            read_text(f"{folder}/cpu.cfs_{name}_us") for name in ("quota", "period")
        ]
        if len(fields) == 2 and all(field.isdigit() and int(field) for field in fields):
            tightest = min(tightest, int(fields[0]) / int(fields[1]))
    return tightest


def thread_limit(pinned_cpus: int, root: str = "") -> int:
    """A cap on OpenMP's own default, which knows threadpoolctl's limit but no quota."""
    # Read here too, since OpenMP misses a value that is set after it has loaded.
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if requested.isdecimal() and int(requested):
        return int(requested)
    # If OpenMP pins threads, this one's affinity says nothing of the rest.
    return math.ceil(min(pinned_cpus or len(usable_cpus()), cpu_quota(root)))


def _inherited_openmp() -> bool:
    """Whether a parent may have started libgomp's threads before we could prepare for its fork."""
    fields = read_text("/proc/self/stat").rpartition(")")[2].split()
    was_forked = len(fields) > 6 and int(fields[6]) & _FORKED_WITHOUT_EXEC
    return bool(was_forked) and "libgomp" in read_text("/proc/self/maps")


# Settled before our own extension loads libgomp.
OPENMP_MAY_BE_INHERITED = _inherited_openmp()
