"""What the CPU is: its features, its kinds of core and its caches."""

from __future__ import annotations

import functools
import os
from typing import NamedTuple

from acl.core import _native

# The part numbers in MIDR_EL1 of Arm's own designs.
_ARM_IMPLEMENTER = 0x41
ARM_PARTS = {
    0xD03: "Cortex-A53",
    0xD04: "Cortex-A35",
    0xD05: "Cortex-A55",
    0xD07: "Cortex-A57",
    0xD08: "Cortex-A72",
    0xD09: "Cortex-A73",
    0xD0A: "Cortex-A75",
    0xD0B: "Cortex-A76",
    0xD0C: "Neoverse-N1",
    0xD0D: "Cortex-A77",
    0xD40: "Neoverse-V1",
    0xD41: "Cortex-A78",
    0xD42: "Cortex-A78AE",
    0xD44: "Cortex-X1",
    0xD46: "Cortex-A510",
    0xD47: "Cortex-A710",
    0xD48: "Cortex-X2",
    0xD49: "Neoverse-N2",
    0xD4B: "Cortex-A78C",
    0xD4D: "Cortex-A715",
    0xD4E: "Cortex-X3",
    0xD4F: "Neoverse-V2",
    0xD80: "Cortex-A520",
    0xD81: "Cortex-A720",
}
# Raspberry Pi kernels may not report caches; a Pi 4 has this much L2 for each core.
_DEFAULT_L1, _DEFAULT_L2 = 32 << 10, 256 << 10


class CPUInfo(NamedTuple):
    """The CPU that this process runs on. Cache sizes are one core's share, on its poorest core.

    Examples:
        >>> acl.cpu_info().architecture in ("aarch64", "x86_64")
        True
    """

    architecture: str
    features: frozenset[str]
    sve_bits: int
    cores: tuple[str, ...]
    capacities: tuple[int, ...]
    l1_bytes: int
    l2_bytes: int

    @property
    def is_heterogeneous(self) -> bool:
        """Whether it mixes big and little cores."""
        return len(set(self.cores)) > 1 or min(self.capacities) < 0.9 * max(self.capacities)


def read_text(path: str) -> str:
    """A small system file, or nothing where the system lacks it."""
    try:
        with open(path, errors="replace") as file:
            return file.read().strip()
    except OSError:
        return ""


def usable_cpus() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def _core_name(folder: str, architecture: str) -> str:
    midr = int(read_text(f"{folder}/regs/identification/midr_el1") or "0", 16)
    is_arm_design = midr >> 24 == _ARM_IMPLEMENTER
    return ARM_PARTS.get(midr >> 4 & 0xFFF, architecture) if is_arm_design else architecture


def _cache_shares(folder: str) -> dict[str, int]:
    shares = {}
    for index in range(3):
        cache = f"{folder}/cache/index{index}"
        size = read_text(f"{cache}/size")
        if size.endswith("K") and int(size[:-1]) and read_text(f"{cache}/type") != "Instruction":
            sharers = int(read_text(f"{cache}/shared_cpu_map").replace(",", "") or "1", 16).bit_count()
            shares[read_text(f"{cache}/level")] = (int(size[:-1]) << 10) // max(sharers, 1)
    return shares


def describe_cpu(root: str, cpus: list[int], own_part: int = 0) -> CPUInfo:
    """`own_part` is what the running core says it is."""
    architecture = os.uname().machine
    folders = [f"{root}/cpu{cpu}" for cpu in cpus]
    cores = tuple(_core_name(folder, architecture) for folder in folders)
    if own_part in ARM_PARTS and ARM_PARTS[own_part] not in cores:
        # A sandbox hides the files, or they are an emulator's host's.
        cores = (ARM_PARTS[own_part],) * len(cores)
    capacities = tuple(int(read_text(f"{folder}/cpu_capacity") or "1024") for folder in folders)
    one_of_each_kind = dict(zip(zip(cores, capacities, strict=True), folders, strict=True)).values()
    caches = [_cache_shares(folder) for folder in one_of_each_kind]
    return CPUInfo(
        architecture,
        _native.cpu_features(),
        8 * _native.sve_bytes(),
        cores,
        capacities,
        min(shares.get("1", _DEFAULT_L1) for shares in caches),
        min(shares.get("2", _DEFAULT_L2) for shares in caches),
    )


@functools.cache
def cpu_info() -> CPUInfo:
    """Describe the CPU that this process runs on.

    Examples:
        >>> info = acl.cpu_info()
        >>> info.l1_bytes <= info.l2_bytes
        True
    """
    return describe_cpu("/sys/devices/system/cpu", usable_cpus(), _native.core_part())
