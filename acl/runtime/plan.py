"""Plans: lists of configured kernels with the places of their tensors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from acl.core.cpu import CPUInfo, cpu_info
from acl.core.dtypes import U8, Array
from acl.core.pack import Slot, TensorPack
from acl.core.tensor_info import TensorInfo
from acl.core.window import is_empty
from acl.runtime import arena, guards, thread_policy
from acl.runtime._engine import PAGE, Fenced, Program, address_of
from acl.runtime.native_kernel import FIRST_ARGUMENT, NativeKernel
from acl.runtime.splitting import Split
from acl.runtime.tensor import Step, Storage, Tensor

_CONSTANTS, _ARENA = 0, 1
# Below this many cycles (a microsecond or two) releasing the GIL costs more than it allows.
_TINY_CYCLES = 4000
_CYCLES_PER_NANOSECOND = 3
# Inside a plan's parallel region a step costs a few cache misses, not a fork and a join.
_OPEN_REGION_DISCOUNT = 8
# Each thread's share is cut into up to so many parts, each of at least so many cycles. A part starts
# with cold caches, so equal cores get few; but a little core's last part must be small.
_ROUNDS, _ROUND_CYCLES = 3, 600_000
_MIXED_CORE_ROUNDS, _MIXED_CORE_ROUND_CYCLES = 12, 20_000
# Parts for each thread of a step that takes minutes. The engine numbers them with an int.
_MOST_WAVES = 4096


class PlannedStep(NamedTuple):
    kernel: NativeKernel
    label: str
    places: dict[Slot, tuple[int, int]]  # (buffer, offset)


def steps_behind(storages: Iterable[Storage]) -> list[Step]:
    """The steps that the storages depend on, in the order of their emission."""
    found: set[Step] = set()
    pending = list(storages)
    seen = set(pending)
    while pending:
        for step in pending.pop().writers:
            found.add(step)
            fresh = {tensor.storage for tensor in step.tensors.values()} - seen
            seen |= fresh
            pending += fresh
    return sorted(found, key=lambda step: step.order)


def split_for_plan(kernel: NativeKernel, threads: int, least_work: float, cpu: CPUInfo) -> Split:
    threads = max(1, min(threads, int(kernel._cycles / least_work)))
    waves = min(math.ceil(kernel._cycles / threads / thread_policy.longest_part(cpu)), _MOST_WAVES)
    # A long step is cut as if for more threads, since signals are noticed only between parts.
    shares = threads * max(1, waves)
    if shares == 1:
        return Split()
    most, cycles = (
        (_MIXED_CORE_ROUNDS, _MIXED_CORE_ROUND_CYCLES) if cpu.is_heterogeneous else (_ROUNDS, _ROUND_CYCLES)
    )
    rounds = min(most * threads // shares, int(kernel._cycles / shares / cycles))
    return kernel._split_for_plan(shares, max(1, rounds))


class Plan(Program):
    """Computes whatever was emitted into the arguments' storages. It holds no memory but constants."""

    def __init__(self, arguments: Sequence[Tensor]) -> None:
        bases = {tensor.storage: (index, 0) for index, tensor in enumerate(arguments, FIRST_ARGUMENT)}
        steps = [step for step in steps_behind(bases) if not is_empty(step.kernel.window)]
        self._constants: list[Array] = []
        lifetimes: dict[Storage, arena.Lifetime] = {}
        for index, step in enumerate(steps):
            for storage in (tensor.storage for tensor in step.tensors.values()):
                if storage in bases:
                    continue
                if storage.constant is not None:
                    self._constants.append(storage.constant)
                    bases[storage] = _CONSTANTS, address_of(storage.constant)
                else:
                    first = lifetimes[storage].first_step if storage in lifetimes else index
                    lifetimes[storage] = arena.Lifetime(storage.nbytes, first, index)
        offsets, self.arena_bytes, self._holes = guards.place(lifetimes)
        bases |= {storage: (_ARENA, offset) for storage, offset in offsets.items()}

        def place_of(tensor: Tensor) -> tuple[int, int]:
            buffer, offset = bases[tensor.storage]
            return buffer, offset + tensor.offset

        self.steps = [
            PlannedStep(step.kernel, step.label, {slot: place_of(t) for slot, t in step.tensors.items()})
            for step in steps
        ]
        kernels = [step.kernel for step in steps]
        self.scratch_bytes = max((kernel._scratch_bytes for kernel in kernels), default=0)
        cycles = sum(kernel._cycles for kernel in kernels)
        self._nanoseconds = cycles / _CYCLES_PER_NANOSECOND
        longest = thread_policy.longest_part(cpu_info())
        self._has_long_step = any(kernel._cycles > longest for kernel in kernels)
        super().__init__(
            [kernel._step(kernel.window, places) for kernel, _, places in self.steps],
            self.arena_bytes,
            self.scratch_bytes,
            cycles < 2 * thread_policy.least_work(cpu_info(), 2),
            cycles < _TINY_CYCLES,
            self._holes,
        )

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

    def _splits(self, threads: int) -> Array | None:
        """How each step is divided, or None if none is."""
        cpu = cpu_info()
        least_work = thread_policy.least_work(cpu, threads)
        # Only a region that is worth opening makes the small steps in it cheaper to share.
        worth = sum(step.kernel._cycles for step in self.steps) / least_work
        least_work /= max(1, min(len(self.steps), worth, _OPEN_REGION_DISCOUNT))
        splits = [split_for_plan(step.kernel, threads, least_work, cpu) for step in self.steps]
        return np.array(splits, np.intc) if any(split.parts > 1 for split in splits) else None

    def packs(self, arrays: Sequence[Array]) -> Iterator[tuple[PlannedStep, TensorPack]]:
        """Each step with its tensors as arrays, for a scheduler that runs one step at a time."""
        # A fresh arena, since such a scheduler may keep the arrays.
        memory = arena.aligned_empty((self.arena_bytes,), U8, PAGE if self._holes else arena.ALIGNMENT)
        addresses = [0, address_of(memory), *map(address_of, arrays)]
        owners = (self, Fenced(memory, address_of(memory), self._holes), tuple(arrays))
        for step in self.steps:
            views = {
                slot: view_at(addresses[buffer] + offset, step.kernel._infos[slot], owners, slot >= Slot.DST)
                for slot, (buffer, offset) in step.places.items()
            }
            yield step, TensorPack(views)


class _Memory:
    def __init__(self, interface: dict[str, object], owner: object) -> None:
        self.__array_interface__, self.owner = interface, owner


def view_at(address: int, info: TensorInfo, owner: object, writable: bool) -> Array:
    """An array over memory that `owner` keeps alive."""
    interface = {
        "version": 3,
        "data": (address, not writable),
        "shape": info.shape,
        "strides": info.strides,
        "typestr": f"<u{info.dtype.itemsize}",
    }
    return np.asarray(_Memory(interface, owner)).view(info.dtype)
