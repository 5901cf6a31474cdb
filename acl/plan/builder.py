"""From symbolic results to a plan: gather their steps, rewrite that list, and place the tensors."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence

from acl.core.pack import Slot
from acl.core.tensor_info import round_up
from acl.core.window import is_empty
from acl.plan import arena
from acl.plan.tensor import Step, Storage, Tensor
from acl.runtime._engine import ARENA, CONSTANTS, FIRST_ARGUMENT, OWN, address_of
from acl.runtime.arrays import ALIGNMENT
from acl.runtime.native_kernel import Place
from acl.runtime.plan import Layout, Plan, PlannedStep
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


def _redirected(writer: Step, delivery: Step) -> Step | None:
    written, source, target = writer.tensors[Slot.DST], delivery.tensors[Slot.SRC], delivery.tensors[Slot.DST]
    if writer.repetition is not delivery.repetition:
        return None
    if written.storage is not source.storage or not (written.fills_storage and source.fills_storage):
        return None
    view = target.try_reshape(written.shape)
    if view is None or view.dtype.itemsize != written.dtype.itemsize:
        return None
    view = view.viewed_as(written.dtype)
    kernel = writer.kernel if view.info == written.info else writer.kernel._writing_to(view.info)
    tensors = {**writer.tensors, Slot.DST: view}
    return Step(kernel, tensors, writer.label, repetition=writer.repetition) if kernel else None


def write_in_place(steps: list[Step], uses: Counter[Storage]) -> list[Step]:
    """A step whose result is only delivered elsewhere computes it there instead."""
    kept: list[Step] = []
    writers: dict[Storage, int] = {}
    for step in steps:
        source, target = step.tensors.get(Slot.SRC), step.tensors[Slot.DST]
        if step.is_delivery and source and uses[source.storage] == 2 and source.storage in writers:
            index = writers[source.storage]
            if redirected := _redirected(kept[index], step):
                kept[index], writers[target.storage] = redirected, index
                continue
        writers[target.storage] = len(kept)
        kept.append(step)
    return kept


def _lifetimes(steps: Sequence[Step], placed: Container[Storage]) -> dict[Storage, arena.Lifetime]:
    spans: dict[Storage, tuple[int, int]] = {}
    for start, group in _rounds(steps):
        advances, end = group[0].repetition.advances if group[0].repetition else {}, start + len(group) - 1
        for index, step in enumerate(group, start):
            for storage in (tensor.storage for tensor in step.tensors.values()):
                if storage not in placed and storage.constant is None:
                    first = spans.get(storage, (start if storage in advances else index,))[0]
                    # What comes from outside a round is needed again by the next one.
                    spans[storage] = first, end if first < start or storage in advances else index
    return {storage: arena.Lifetime(storage.nbytes, *span) for storage, span in spans.items()}


def _rounds(steps: Sequence[Step]) -> Iterator[tuple[int, list[Step]]]:
    """The steps that repeat together, or else each on its own, with the number of the first."""
    start = 0
    for _, members in itertools.groupby(steps, lambda step: id(step.repetition or step)):
        group = list(members)
        yield start, group
        start += len(group)


def _placed(steps: list[Step], known: Mapping[Storage, tuple[int, int]]) -> Layout:
    steps = [step for step in steps if not is_empty(step.kernel.window)]
    offsets, arena_bytes, holes = arena.lay_out(_lifetimes(steps, known))
    constants, planned = [], []
    for _, group in _rounds(steps):
        rounds, advances = group[0].repetition or (1, {})
        let_other_threads_run()
        for step in group:
            places = {}
            for slot, tensor in step.tensors.items():
                storage = tensor.storage
                if storage in known:
                    buffer, base = known[storage]
                elif storage.constant is not None:
                    constants.append(storage.constant)
                    buffer, base = CONSTANTS, address_of(storage.constant)
                else:
                    buffer, base = ARENA, offsets[storage]
                places[slot] = Place(buffer, base + tensor.offset, advances.get(storage, 0))
            planned.append(PlannedStep(step.kernel, step.label, places, rounds, len(group)))
    return Layout(planned, arena_bytes, holes, constants)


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
