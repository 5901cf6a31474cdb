"""A limit on the threads that some work takes of a scheduler."""

from __future__ import annotations

from collections.abc import Sequence

from acl.core.dtypes import Array
from acl.runtime.plan import Plan
from acl.runtime.profiling import events
from acl.runtime.scheduling.base import Scheduler, Workload


class CappedScheduler(Scheduler):
    """Hands plans to `real`, to run on at most `cap` of its threads."""

    def __init__(self, real: Scheduler, cap: int) -> None:
        self._real, self._cap = real, cap

    def num_threads(self) -> int:
        return min(self._cap, self._real.num_threads())

    def run_workloads(self, workloads: Sequence[Workload]) -> None:
        self._real.run_workloads(workloads)

    def _run_plan(
        self, plan: Plan, arrays: list[Array], recorders: Sequence[events.Recorder] = (), cap: int = 0
    ) -> None:
        self._real._run_plan(plan, arrays, recorders, min(cap or self._cap, self._cap))
