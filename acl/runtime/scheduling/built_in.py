"""The built-in schedulers."""

from __future__ import annotations

import contextvars
import itertools
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from acl.core import arguments
from acl.core.dtypes import Array
from acl.core.pack import TensorPack, ThreadInfo
from acl.core.window import Window, is_empty
from acl.runtime import _engine
from acl.runtime.kernel import BoundKernel, Kernel
from acl.runtime.native_kernel import NativeKernel
from acl.runtime.plan import Plan
from acl.runtime.profiling import events
from acl.runtime.scheduling.base import Scheduler, Workload
from acl.runtime.scheduling.splitting import Hints, split_by_hints

if TYPE_CHECKING:
    from concurrent.futures import Executor

# The engine numbers the parts of a step with an int.
_MOST_PARTS = 1 << 20
# How long the caller lets a pool start a lane, in seconds, before it runs that lane itself.
_POOL_GRACE = 0.002


def _thread_count(scheduler: Scheduler, num_threads: int) -> int:
    count = arguments.integer(type(scheduler).__name__, "num_threads", num_threads, 0)
    if count > _engine.MAX_THREADS:
        raise ValueError(f"num_threads can be {_engine.MAX_THREADS} at most, not {count}")
    return count


class TeamScheduler(Scheduler, _engine.Team):
    """Runs built-in kernels and plans without the GIL, unless a subclass wants to see the calls."""

    def num_threads(self) -> int:
        _engine.forget_thread_limit()
        return self._threads()

    def run_workloads(self, workloads: Sequence[Workload]) -> None:
        pending, context = list(workloads), contextvars.copy_context()

        def run_one(index: int, thread: int, team: int) -> None:
            context.copy().run(pending[index], ThreadInfo(thread, team))

        self._for_each(run_one, len(pending))

    def _runs_natively(self, kernel: Kernel) -> bool:
        return (
            type(self) in NATIVE_SCHEDULERS
            and getattr(kernel.run_op, "__func__", None) is NativeKernel.run_op
        )

    def schedule_op(self, kernel: Kernel, hints: Hints, window: Window, pack: TensorPack) -> None:
        if not (isinstance(kernel, NativeKernel) and self._runs_natively(kernel)):
            return super().schedule_op(kernel, hints, window, pack)
        arrays = kernel._checked_arrays(pack)
        kernel._check_window(window)
        if is_empty(window):
            return None
        hints = Hints(hints.split_dimension, hints.strategy, min(hints.threshold, _MOST_PARTS))
        program = kernel._program(window, split_by_hints(kernel, hints, window, self._threads()))
        sink = events.span_sink.get()
        times: list[Array] = []
        program._run(arrays, self, None if sink is None else times)
        if sink is not None:
            sink += events.team_spans(times[0][0])
        return None

    def schedule(self, kernel: Kernel, hints: Hints) -> None:
        if isinstance(kernel, BoundKernel) and self._runs_natively(kernel._kernel):
            self.schedule_op(kernel._kernel, hints, kernel.window, kernel._pack)
        else:
            super().schedule(kernel, hints)

    def _run_plan(
        self, plan: Plan, arrays: list[Array], recorders: Sequence[events.Recorder] = (), cap: int = 0
    ) -> None:
        if type(self) not in NATIVE_SCHEDULERS:
            return super()._run_plan(plan, arrays, recorders, cap)
        team = OpenMPScheduler(cap) if cap and cap < self._threads() else self
        if not recorders:
            return plan._run(arrays, team)
        times: list[Array] = []
        plan._run(arrays, team, times)
        for (kernel, label, _), step_times, rounds in zip(
            plan.steps, times[0], times[1].tolist(), strict=True
        ):
            if not rounds:
                continue
            spans = events.team_spans(step_times)
            begin, end = min(span.begin for span in spans), max(span.end for span in spans)
            work = rounds * kernel._flops, rounds * kernel._bytes
            for record in recorders:
                record(events.Event(kernel.name, label, begin, end, spans, *work))
        return None


class OpenMPScheduler(TeamScheduler):
    """The default scheduler. With `num_threads=0` it follows the process's CPU limits.

    Examples:
        >>> acl.OpenMPScheduler(num_threads=1).num_threads()
        1
    """

    def __init__(self, num_threads: int = 0) -> None:
        self.set_num_threads(num_threads)

    def set_num_threads(self, num_threads: int) -> None:
        self._requested_threads = _thread_count(self, num_threads)


class SingleThreadScheduler(TeamScheduler):
    """Runs everything on the calling thread.

    Examples:
        >>> acl.SingleThreadScheduler().num_threads()
        1
    """

    def __init__(self) -> None:
        self._requested_threads = 1

    def set_num_threads(self, num_threads: int) -> None:
        """Accepts any count, and stays at one thread."""
        _thread_count(self, num_threads)


NATIVE_SCHEDULERS = (OpenMPScheduler, SingleThreadScheduler)


class ExecutorScheduler(Scheduler):
    """Runs workloads on a thread pool, with the caller as one of the `num_threads` threads.

    Examples:
        >>> from concurrent.futures import ThreadPoolExecutor
        >>> with ThreadPoolExecutor(1) as pool, acl.use_scheduler(acl.ExecutorScheduler(pool, 2)):
        ...     acl.get_num_threads()
        2
    """

    def __init__(self, executor: Executor, num_threads: int = 0) -> None:
        from concurrent.futures import ProcessPoolExecutor

        if isinstance(executor, ProcessPoolExecutor) or not hasattr(executor, "submit"):
            raise TypeError(
                f"ExecutorScheduler needs threads, not {type(executor).__name__}; use a ThreadPoolExecutor"
            )
        self._executor = executor
        self.set_num_threads(num_threads)

    def set_num_threads(self, num_threads: int) -> None:
        self._num_threads = _thread_count(self, num_threads) or _engine.thread_limit()

    def num_threads(self) -> int:
        return self._num_threads

    def run_workloads(self, workloads: Sequence[Workload]) -> None:
        from concurrent.futures import wait

        pending, threads = list(workloads), self._num_threads
        lanes = min(threads, len(pending))
        later, lock = itertools.count(lanes), threading.Lock()
        errors: list[BaseException] = []

        @_engine.in_this_float_mode
        def run_lane(lane: int) -> None:
            index = lane
            try:
                while index < len(pending) and not errors:
                    pending[index](ThreadInfo(lane, threads))
                    with lock:
                        index = next(later)
            except BaseException as error:
                errors.append(error)

        futures = [
            self._executor.submit(contextvars.copy_context().run, run_lane, i) for i in range(1, lanes)
        ]
        run_lane(0)
        wait(futures, _POOL_GRACE)
        # A full pool may be waiting for this very call, so the caller takes what has not started.
        for lane, future in enumerate(futures, 1):
            if future.cancel():
                run_lane(lane)
            else:
                future.result()
        if errors:
            raise errors[0]
