"""Plans: lists of configured kernels with the places of their tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from acl.core.cpu import cpu_info
from acl.core.dtypes import BOOL, U8, Array, DType
from acl.core.pack import Slot, TensorPack
from acl.core.records import Record
from acl.core.sizes import maximum
from acl.core.tensor_info import TensorInfo
from acl.runtime._engine import FIRST_ARGUMENT, PAGE, Fenced, Program, address_of, check_stop_request
from acl.runtime.arrays import ALIGNMENT, aligned_empty, view_at
from acl.runtime.native_kernel import NativeKernel, Place
from acl.runtime.scheduling import thread_policy

# Python's objects for a step and for a configured kernel, measured with tracemalloc.
_STEP_BYTES, _KERNEL_BYTES = 800, 4000


class PlannedStep(Record):
    kernel: NativeKernel
    label: str
    places: dict[Slot, Place]


class PlannedRepetition(Record):
    """The steps from `first` to before `end`. A condition is read before each round."""

    first: int
    end: int
    rounds: int
    condition: Place | None


class Layout(Record):
    steps: list[PlannedStep]
    arena_bytes: int
    holes: Sequence[int]
    constants: list[Array]  # The steps hold only their addresses.
    repetitions: list[PlannedRepetition]  # Each before those inside it.

    def arguments(self) -> tuple[Any, int, int, Any, Any, Any]:
        """The first of `Program`'s."""
        listed = [(kernel, kernel._tensors(places)) for kernel, _, places in self.steps]
        scratch_bytes = maximum(0, *(step.kernel._scratch_bytes for step in self.steps))
        machine = thread_policy.machine(cpu_info())
        return listed, self.arena_bytes, scratch_bytes, machine, self.holes, self.repetitions


class Plan(Program):
    """It holds no memory but its constants. If it was made from sizes, it is also a template for others."""

    def __init__(
        self, run: Layout, set_up: Layout | None, own_bytes: int, literals: Sequence[tuple[int, DType, Any]]
    ) -> None:
        self._layouts = run, set_up
        arguments = run.arguments()
        self.working_bytes = arguments[1] + arguments[2]  # On one thread.
        super().__init__(*arguments, own_bytes, literals, set_up and Program(*set_up.arguments()))

    @functools.cached_property
    def steps(self) -> list[PlannedStep]:
        """Running needs none of this, so a bound plan works it out only when asked."""
        if self._binding is None:
            return self._layouts[0].steps
        resolve, steps = self._binding.resolve, self._template.steps
        kernels = resolve({id(step.kernel): step.kernel for step in steps})
        return [PlannedStep._make((kernels[id(step.kernel)], *resolve(step[1:]))) for step in steps]

    @functools.cached_property
    def repetitions(self) -> list[PlannedRepetition]:
        if self._binding is None:
            return self._layouts[0].repetitions
        return self._binding.resolve(self._template.repetitions)

    def nbytes(self) -> int:
        """What it keeps alive, apart from the constants that it was given."""
        steps = [step for layout in self._layouts if layout for step in layout.steps]
        kernels = {id(step.kernel): step.kernel for step in steps}.values()
        tables = sum(
            t.nbytes for kernel in kernels for t in kernel._tensor_order if isinstance(t, np.ndarray)
        )
        return self._native_size() + tables + _STEP_BYTES * len(steps) + _KERNEL_BYTES * len(kernels)

    def in_place_arguments(self) -> list[int]:
        """The arguments that may be the very same array as the last one."""
        if len(self.steps) != 1 or not self.steps[0].kernel._runs_in_place:
            return []
        kernel, _, places, *_ = self.steps[0]
        verdicts: dict[int, bool] = {}
        for slot, (buffer, offset, _) in places.items():
            info = kernel._infos[slot]
            is_same = (info, offset) == (kernel.dst, places[Slot.DST][1])
            verdicts[buffer] = is_same and verdicts.get(buffer, True)
        return [buffer - FIRST_ARGUMENT for buffer, is_safe in verdicts.items() if is_safe]

    def packs(self, arrays: Sequence[Array]) -> Iterator[tuple[PlannedStep, TensorPack]]:
        """Each step with its tensors as arrays, for a scheduler that runs one step at a time."""
        # A fresh arena, since such a scheduler may keep the arrays.
        memory = aligned_empty((self.arena_bytes,), U8, PAGE if self._holes else ALIGNMENT)
        addresses = [0, address_of(memory), self._own_address, *map(address_of, arrays)]
        owners = (self, Fenced(memory, address_of(memory), self._holes), tuple(arrays))

        def holds(flag: Place) -> bool:
            return bool(view_at(addresses[flag.buffer] + flag.offset, TensorInfo((), BOOL), owners, False))

        for number, index in _runs(range(len(self.steps)), self.repetitions, 0, holds):
            check_stop_request()
            step = self.steps[number]
            infos = step.kernel._infos
            views = {
                slot: view_at(
                    addresses[buffer] + offset + index * advance, infos[slot], owners, slot >= Slot.DST
                )
                for slot, (buffer, offset, advance) in step.places.items()
            }
            yield step, TensorPack(views)


def _runs(
    steps: range, inside: Sequence[PlannedRepetition], index: int, holds: Callable[[Place], bool]
) -> Iterator[tuple[int, int]]:
    """Each run of a step with its innermost round, in the order that the engine takes them."""
    start = steps.start
    for number, (first, end, rounds, condition) in enumerate(inside):
        if first < start:
            continue
        yield from ((step, index) for step in range(start, first))
        nested = [other for other in inside[number + 1 :] if other.first < end]
        for inner_index in range(rounds):
            if condition and not holds(condition):
                break
            yield from _runs(range(first, end), nested, inner_index, holds)
        start = end
    yield from ((step, index) for step in range(start, steps.stop))
