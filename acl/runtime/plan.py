"""Plans: lists of configured kernels with the places of their tensors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from acl.core.cpu import cpu_info
from acl.core.dtypes import U8, Array
from acl.core.pack import Slot, TensorPack
from acl.runtime._engine import FIRST_ARGUMENT, PAGE, Fenced, Program, address_of
from acl.runtime.arrays import ALIGNMENT, aligned_empty, view_at
from acl.runtime.native_kernel import NativeKernel
from acl.runtime.scheduling import thread_policy


class PlannedStep(NamedTuple):
    kernel: NativeKernel
    label: str
    places: dict[Slot, tuple[int, int]]  # (buffer, offset)


class Plan(Program):
    """It holds no memory but its constants."""

    def __init__(
        self, steps: list[PlannedStep], arena_bytes: int, holes: Sequence[int], constants: list[Array]
    ) -> None:
        self.steps, self.arena_bytes, self._holes, self._constants = steps, arena_bytes, holes, constants
        self.scratch_bytes = max((step.kernel._scratch_bytes for step in steps), default=0)
        listed = [kernel._step(kernel.window, places) for kernel, _, places in steps]
        super().__init__(listed, arena_bytes, self.scratch_bytes, thread_policy.machine(cpu_info()), holes)

    def in_place_arguments(self) -> list[int]:
        """The arguments that may be the very same array as the last one."""
        if len(self.steps) != 1 or not self.steps[0].kernel._runs_in_place:
            return []
        kernel, _, places = self.steps[0]
        verdicts: dict[int, bool] = {}
        for slot, (buffer, offset) in places.items():
            info = kernel._infos[slot]
            is_same = (info, offset) == (kernel.dst, places[Slot.DST][1])
            verdicts[buffer] = is_same and verdicts.get(buffer, True)
        return [buffer - FIRST_ARGUMENT for buffer, is_safe in verdicts.items() if is_safe]

    def packs(self, arrays: Sequence[Array]) -> Iterator[tuple[PlannedStep, TensorPack]]:
        """Each step with its tensors as arrays, for a scheduler that runs one step at a time."""
        # A fresh arena, since such a scheduler may keep the arrays.
        memory = aligned_empty((self.arena_bytes,), U8, PAGE if self._holes else ALIGNMENT)
        addresses = [0, address_of(memory), *map(address_of, arrays)]
        owners = (self, Fenced(memory, address_of(memory), self._holes), tuple(arrays))
        for step in self.steps:
            views = {
                slot: view_at(addresses[buffer] + offset, step.kernel._infos[slot], owners, slot >= Slot.DST)
                for slot, (buffer, offset) in step.places.items()
            }
            yield step, TensorPack(views)
