"""Loops in a plan, which is a flat list: one round is lowered, and its steps are emitted again."""

from collections.abc import Callable, Sequence

from acl.plan.builder import steps_behind
from acl.plan.tensor import Step, Tensor


def repeat(count: int, first_round: Callable[[], None], series: Sequence[Tensor]) -> None:
    """Each further round finds the `series` moved on by one along their first axis.

    A round leaves its results in the series, each of which has a storage of its own. All rounds share
    their kernels and their intermediates, so a long loop is quick to plan and stays in cache.
    """
    shifts = {tensor.storage: tensor.strides[0] for tensor in series}
    earlier = steps_behind(series)[-1].order
    first_round()
    steps = [step for step in steps_behind(series) if step.order > earlier]
    latest = tuple(steps)
    for index in range(1, count):
        for step in steps:
            tensors = {
                slot: Tensor(t.info, t.storage, t.offset + index * shifts.get(t.storage, 0))
                for slot, t in step.tensors.items()
            }
            latest = (Step(step.kernel, tensors, step.label, latest),)
    for tensor in series:
        if tensor.history.last and tensor.history.last.order > earlier and count > 1:
            [tensor.history.last] = latest
