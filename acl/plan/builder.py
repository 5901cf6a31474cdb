"""From symbolic results to a plan: gather their steps, rewrite that list, and place the tensors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from acl.core.pack import Slot
from acl.core.window import is_empty
from acl.plan import arena
from acl.plan.tensor import Step, Storage, Tensor
from acl.runtime._engine import ARENA, CONSTANTS, FIRST_ARGUMENT, address_of
from acl.runtime.plan import Plan, PlannedStep

# From the steps, and the number of times that they and the arguments name each storage, to other steps.
Rewrite = Callable[[list[Step], Counter[Storage]], list[Step]]


def steps_behind(tensors: Iterable[Tensor]) -> list[Step]:
    """The steps that the tensors depend on, in the order of their emission."""
    pending = [step for tensor in tensors if (step := tensor.history.last)]
    found = set(pending)
    while pending:
        fresh = set(pending.pop().needs) - found
        found |= fresh
        pending += fresh
    return sorted(found, key=lambda step: step.order)


def _redirected(writer: Step, source: Tensor, target: Tensor) -> Step | None:
    written = writer.tensors[Slot.DST]
    if written.storage is not source.storage or not (written.fills_storage and source.fills_storage):
        return None
    view = target.try_reshape(written.shape)
    if view is None or view.dtype.itemsize != written.dtype.itemsize:
        return None
    view = view.viewed_as(written.dtype)
    kernel = writer.kernel if view.info == written.info else writer.kernel._writing_to(view.info)
    return Step(kernel, {**writer.tensors, Slot.DST: view}, writer.label) if kernel else None


def write_in_place(steps: list[Step], uses: Counter[Storage]) -> list[Step]:
    """A step whose result is only delivered elsewhere computes it there instead."""
    kept: list[Step] = []
    writers: dict[Storage, int] = {}
    for step in steps:
        source, target = step.tensors.get(Slot.SRC), step.tensors[Slot.DST]
        if step.is_delivery and source and uses[source.storage] == 2 and source.storage in writers:
            index = writers[source.storage]
            if redirected := _redirected(kept[index], source, target):
                kept[index], writers[target.storage] = redirected, index
                continue
        writers[target.storage] = len(kept)
        kept.append(step)
    return kept


def build_plan(arguments: Sequence[Tensor], *rewrites: Rewrite) -> Plan:
    """Computes whatever was emitted into the arguments' storages."""
    steps = steps_behind(arguments)
    for rewrite in (write_in_place, *rewrites) if len(steps) > 1 else ():
        named = [*arguments, *(tensor for step in steps for tensor in step.tensors.values())]
        steps = rewrite(steps, Counter(tensor.storage for tensor in named))
    steps = [step for step in steps if not is_empty(step.kernel.window)]

    bases = {tensor.storage: (index, 0) for index, tensor in enumerate(arguments, FIRST_ARGUMENT)}
    constants = []
    lifetimes: dict[Storage, arena.Lifetime] = {}
    for index, step in enumerate(steps):
        for storage in (tensor.storage for tensor in step.tensors.values()):
            if storage in bases:
                continue
            if storage.constant is not None:
                constants.append(storage.constant)
                bases[storage] = CONSTANTS, address_of(storage.constant)
            else:
                first = lifetimes[storage].first_step if storage in lifetimes else index
                lifetimes[storage] = arena.Lifetime(storage.nbytes, first, index)
    offsets, arena_bytes, holes = arena.lay_out(lifetimes)
    bases |= {storage: (ARENA, offset) for storage, offset in offsets.items()}

    def place_of(tensor: Tensor) -> tuple[int, int]:
        buffer, offset = bases[tensor.storage]
        return buffer, offset + tensor.offset

    planned = [
        PlannedStep(step.kernel, step.label, {slot: place_of(t) for slot, t in step.tensors.items()})
        for step in steps
    ]
    return Plan(planned, arena_bytes, holes, constants)
