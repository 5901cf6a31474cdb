"""A scheduler that times another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from acl.core.dtypes import Array
from acl.core.pack import TensorPack
from acl.core.window import Window
from acl.runtime.kernel import Kernel
from acl.runtime.plan import Plan
from acl.runtime.profiling import events
from acl.runtime.scheduling import current
from acl.runtime.scheduling.base import Scheduler, Workload
from acl.runtime.scheduling.splitting import Hints


class Measurement(NamedTuple):
    """The wall time of one call.

    Examples:
        >>> acl.Measurement("CpuFloorKernel/neon_fp32_floor", 1.5).unit
        'us'
    """

    name: str
    value: float
    unit: str = "us"


class InterceptorScheduler(Scheduler):
    """Forwards every call to `real_scheduler` unchanged, and adds its time to `measurements`.

    Examples:
        >>> with acl.use_scheduler(acl.InterceptorScheduler(acl.get_scheduler())) as timer:
        ...     y = acl.floor(np.ones(8, np.float32))
        >>> [measurement.name.split("/")[0] for measurement in timer.measurements]
        ['CpuFloorKernel']
    """

    def __init__(self, real_scheduler: Scheduler) -> None:
        self._real = current.checked(real_scheduler)
        self.measurements: list[Measurement] = []

    def _record(self, event: events.Event) -> None:
        self.measurements.append(Measurement(event.name, (event.end - event.begin) / 1000))

    def num_threads(self) -> int:
        return self._real.num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        self._real.set_num_threads(num_threads)

    def schedule(self, kernel: Kernel, hints: Hints) -> None:
        with events.timed([self._record], kernel):
            self._real.schedule(kernel, hints)

    def schedule_op(self, kernel: Kernel, hints: Hints, window: Window, pack: TensorPack) -> None:
        with events.timed([self._record], kernel):
            self._real.schedule_op(kernel, hints, window, pack)

    def run_workloads(self, workloads: Sequence[Workload]) -> None:
        with events.timed([self._record], "Workload"):
            self._real.run_workloads(workloads)

    def run_tagged_workloads(self, workloads: Sequence[Workload], tag: str | None = None) -> None:
        with events.timed([self._record], tag or "Unknown"):
            self._real.run_tagged_workloads(workloads, tag)

    def _run_plan(
        self, plan: Plan, arrays: list[Array], recorders: Sequence[events.Recorder] = (), cap: int = 0
    ) -> None:
        if type(self).schedule_op is InterceptorScheduler.schedule_op:
            self._real._run_plan(plan, arrays, [*recorders, self._record], cap)
        else:
            super()._run_plan(plan, arrays, recorders, cap)
