"""From symbolic results to a plan: gather their steps, rewrite that list, and place the tensors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from acl.core.pack import Slot
from acl.core.tensor_info import round_up
from acl.core.window import is_empty
from acl.plan import arena
from acl.plan.tensor import Repetition, Step, Storage, Tensor
from acl.runtime._engine import ARENA, CONSTANTS, FIRST_ARGUMENT, OWN, address_of
from acl.runtime.arrays import ALIGNMENT
from acl.runtime.native_kernel import Place
from acl.runtime.plan import Layout, Plan, PlannedRepetition, PlannedStep
from acl.runtime.scheduling.planning import let_other_threads_run

# From the steps, and the number of times that they and the arguments name each storage, to other steps.
Rewrite = Callable[[list[Step], Counter[Storage]], list[Step]]


def _closure(pending: list[Step], derives: bool) -> list[Step]:
    """With the steps that they need, in the order of emission; unless `derives`, only those of a run."""
    found = set()
    while pending:
        step = pending.pop()
        if step not in found and (derives or not step.derives):
            found.add(step)
            pending += step.needs
    return sorted(found, key=lambda step: step.order)


def steps_behind(tensors: Iterable[Tensor]) -> list[Step]:
    """The steps with which a run computes the tensors."""
    return _closure([step for tensor in tensors if (step := tensor.history.last)], False)


def repetitions_of(steps: Iterable[Step]) -> set[Repetition]:
    """Those whose results the steps write. Steps that only prepare a constant inside one do not repeat."""
    return {
        step.repetition
        for step in steps
        if step.repetition and step.tensors[Slot.DST].storage in step.repetition.advances
    }


def _redirected(writer: Step, delivery: Step) -> Step | None:
    written, source, target = writer.tensors[Slot.DST], delivery.tensors[Slot.SRC], delivery.tensors[Slot.DST]
    if writer.repetition is not delivery.repetition:
        return None
    if written.storage is not source.storage or not (written.fills_storage and source.fills_storage):
        return None
    # Not every kernel can be given other strides, even for an axis of size 1.
    is_plain = target.info.is_contiguous and target.dtype == written.dtype
    view = target.strided(written.shape, written.strides) if is_plain else target.try_reshape(written.shape)
    if view is None or view.dtype.itemsize != written.dtype.itemsize:
        return None
    view = view.viewed_as(written.dtype)
    kernel = writer.kernel if view.info == written.info else writer.kernel._writing_to(view.info)
    tensors = {**writer.tensors, Slot.DST: view}
    return Step(kernel, tensors, writer.label, repetition=writer.repetition) if kernel else None


def _is_still_needed(delivery: Step, since: Sequence[Step]) -> bool:
    """Whether the target holds a value from the round before, which one of these steps uses."""
    target = delivery.tensors[Slot.DST].storage
    if delivery.repetition is None or target not in delivery.repetition.advances:
        return False
    return any(tensor.storage is target for step in since for tensor in step.tensors.values())


def write_in_place(steps: list[Step], uses: Counter[Storage]) -> list[Step]:
    """A step whose result is only delivered elsewhere computes it there instead."""
    kept: list[Step] = []
    writers: dict[Storage, int] = {}
    for step in steps:
        source, target = step.tensors.get(Slot.SRC), step.tensors[Slot.DST]
        if step.is_delivery and source and uses[source.storage] == 2 and source.storage in writers:
            index = writers[source.storage]
            is_free = not (step.repetition and _is_still_needed(step, kept[index:]))
            if is_free and (redirected := _redirected(kept[index], step)):
                kept[index], writers[target.storage] = redirected, index
                continue
        writers[target.storage] = len(kept)
        kept.append(step)
    return kept


def _extents(steps: Sequence[Step], repeating: Container[Repetition]) -> dict[Repetition, range]:
    """The steps of each repetition, which comes before those inside it."""
    extents: dict[Repetition, range] = {}
    for index, step in enumerate(steps):
        around, repetition = [], step.repetition
        while repetition:
            around += [repetition] * (repetition in repeating)
            repetition = repetition.outer
        for repetition in reversed(around):
            extents[repetition] = range(
                extents[repetition].start if repetition in extents else index, index + 1
            )
    return extents


def _lifetimes(
    steps: Sequence[Step], extents: Mapping[Repetition, range], placed: Container[Storage]
) -> dict[Storage, arena.Lifetime]:
    spans: dict[Storage, tuple[int, int]] = {}

    def extend(storage: Storage, first: int, last: int) -> None:
        if storage not in placed and storage.constant is None:
            known = spans.get(storage, (first, last))
            spans[storage] = min(known[0], first), max(known[1], last)

    for index, step in enumerate(steps):
        for tensor in step.tensors.values():
            extend(tensor.storage, index, index)
    for repetition, extent in reversed([*extents.items()]):
        used = {tensor.storage for index in extent for tensor in steps[index].tensors.values()}
        # What comes from outside a round is needed again by the next one.
        outside = [storage for storage in used if storage in spans and spans[storage][0] < extent.start]
        for storage in (*outside, *repetition.advances):
            extend(storage, extent.start, extent[-1])
    return {storage: arena.Lifetime(storage.nbytes, *span) for storage, span in spans.items()}


def _pass_on_memory(
    steps: Sequence[Step], lifetimes: dict[Storage, arena.Lifetime]
) -> dict[Storage, Storage]:
    """A result takes the place of an operand that ends in its step, if the kernel allows it.

    Their lifetimes become one. Returns the first owner of each such result's place.
    """
    heirs: dict[Storage, Storage] = {}
    for index, step in enumerate(steps):
        slot = step.kernel._may_overwrite
        if slot is None or slot not in step.tensors or step.repetition:
            continue
        old, new = step.tensors[slot], step.tensors[Slot.DST]
        first = heirs.get(old.storage, old.storage)
        if first not in lifetimes or new.storage not in lifetimes:
            continue
        is_handover = lifetimes[first].last_step == index == lifetimes[new.storage].first_step
        is_read_once = sum(tensor.storage is old.storage for tensor in step.tensors.values()) == 1
        if is_handover and is_read_once and old.fills_storage and new.fills_storage and old.info == new.info:
            lifetimes[first] = lifetimes[first]._replace(last_step=lifetimes.pop(new.storage).last_step)
            heirs[new.storage] = first
    return heirs


def _placed(steps: list[Step], known: Mapping[Storage, tuple[int, int]]) -> Layout:
    repeating = repetitions_of(steps)
    steps = [step for step in steps if not is_empty(step.kernel.window)]
    extents = _extents(steps, repeating) if repeating else {}
    lifetimes = _lifetimes(steps, extents, known)
    heirs = _pass_on_memory(steps, lifetimes)
    offsets, arena_bytes, holes = arena.lay_out(lifetimes)
    offsets |= {heir: offsets[first] for heir, first in heirs.items()}
    constants, planned = [], []

    def place(tensor: Tensor, advances: Mapping[Storage, int]) -> Place:
        storage = tensor.storage
        if storage in known:
            buffer, base = known[storage]
        elif storage.constant is not None:
            constants.append(storage.constant)
            buffer, base = CONSTANTS, address_of(storage.constant)
        else:
            buffer, base = ARENA, offsets[storage]
        return Place(buffer, base + tensor.offset, advances.get(storage, 0))

    for step in steps:
        let_other_threads_run()
        advances = step.repetition.advances if step.repetition else {}
        places = {slot: place(tensor, advances) for slot, tensor in step.tensors.items()}
        planned.append(PlannedStep(step.kernel, step.label, places))
    repetitions = [
        PlannedRepetition(
            extent.start, extent.stop, each.rounds, place(each.condition, {}) if each.condition else None
        )
        for each, extent in extents.items()
    ]
    return Layout(planned, arena_bytes, holes, constants, repetitions)


def _derived_in(steps: Sequence[Step]) -> list[Storage]:
    return [t.storage for step in steps for t in step.tensors.values() if t.storage.is_derived]


def build_plan(arguments: Sequence[Tensor], *rewrites: Rewrite) -> Plan:
    """Computes whatever was emitted into the arguments' storages."""
    steps = steps_behind(arguments)
    deriving = _closure([need for step in steps for need in step.needs if need.derives], True)
    for rewrite in (write_in_place, *rewrites) if len(steps) > 1 else ():
        named = [*arguments, *(tensor for step in steps for tensor in step.tensors.values())]
        steps = rewrite(steps, Counter(tensor.storage for tensor in named))

    known = {tensor.storage: (index, 0) for index, tensor in enumerate(arguments, FIRST_ARGUMENT)}
    # Each binding has memory of its own: first for its literal numbers, then for what its set-up derives.
    kept = dict.fromkeys([*_derived_in(steps), *(s for s in _derived_in(deriving) if s.numbers)])
    own_bytes, literals = 0, []
    for storage in sorted(kept, key=lambda storage: storage.numbers is None):
        known[storage] = OWN, own_bytes
        if storage.numbers:
            dtype, numbers = storage.numbers
            literals += [(own_bytes + i * dtype.itemsize, dtype, number) for i, number in enumerate(numbers)]
        own_bytes += round_up(storage.nbytes, ALIGNMENT)
    return Plan(_placed(steps, known), _placed(deriving, known) if deriving else None, own_bytes, literals)
