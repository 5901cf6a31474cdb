"""What a kernel is given when it runs."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from acl.core.dtypes import Array


class Slot(enum.IntEnum):
    """The role of a tensor in a pack. SRC is SRC_0, and DST is DST_0.

    Examples:
        >>> acl.Slot.SRC is acl.Slot.SRC_0
        True
    """

    SRC_0 = 0
    SRC = 0
    SRC_1 = 1
    SRC_2 = 2
    SRC_3 = 3
    SRC_4 = 4
    SRC_5 = 5
    DST = 30
    DST_0 = 30
    DST_1 = 31


SOURCE_SLOTS = tuple(slot for slot in Slot if slot < Slot.DST)
RESULT_SLOTS = tuple(slot for slot in Slot if slot >= Slot.DST)


class TensorPack(Mapping[Slot, Array]):
    """The tensors for one run of a kernel, by slot.

    Examples:
        >>> kernel, out = acl.kernels.CpuFloorKernel.configure(acl.TensorInfo((2,), "f4")), np.empty(2, "f4")
        >>> pack = acl.TensorPack({acl.Slot.SRC: np.float32([1.5, -1.5]), acl.Slot.DST: out})
        >>> kernel.run_op(pack, kernel.window, acl.ThreadInfo())
        >>> out
        array([ 1., -2.], dtype=float32)
    """

    def __init__(self, tensors: Mapping[Slot, Array] | None = None) -> None:
        self._tensors = {Slot(slot): tensor for slot, tensor in (tensors or {}).items()}

    def __getitem__(self, slot: Slot) -> Array:
        return self._tensors[slot]

    def __iter__(self) -> Iterator[Slot]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __repr__(self) -> str:
        return f"TensorPack({', '.join(slot.name for slot in self)})"


class ThreadInfo(NamedTuple):
    """Which of how many threads runs a workload.

    Examples:
        >>> acl.ThreadInfo(2, 4).thread_id
        2
    """

    thread_id: int = 0
    num_threads: int = 1
