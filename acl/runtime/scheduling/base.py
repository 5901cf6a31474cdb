"""The base class of schedulers."""

from __future__ import annotations

import abc
import functools
import threading
from collections.abc import Callable, Sequence

from acl.core import arguments
from acl.core.cpu import cpu_info
from acl.core.dtypes import Array
from acl.core.pack import TensorPack, ThreadInfo
from acl.core.window import Window, is_empty
from acl.runtime._engine import in_this_float_mode, now
from acl.runtime.kernel import Kernel
from acl.runtime.native_kernel import NativeKernel
from acl.runtime.plan import Plan
from acl.runtime.profiling import events
from acl.runtime.scheduling.splitting import Hints, split_by_hints

# Windows for each thread on big and little cores. Fewer than a native team takes: each passes through Python.
_MIXED_CORE_ROUNDS = 8

Workload = Callable[[ThreadInfo], object]


class Scheduler(abc.ABC):
    """Divides kernels among threads. A subclass needs only `num_threads` and `run_workloads`.

    Examples:
        >>> class InOrder(acl.Scheduler):
        ...     def num_threads(self):
        ...         return 1
        ...     def run_workloads(self, workloads):
        ...         for workload in workloads:
        ...             workload(acl.ThreadInfo())
        >>> with acl.use_scheduler(InOrder()):
        ...     acl.add([1, 2], 1)
        array([2, 3])
    """

    @abc.abstractmethod
    def num_threads(self) -> int:
        """How many threads share the work."""

    @abc.abstractmethod
    def run_workloads(self, workloads: Sequence[Workload]) -> None:
        """Call each workload once with a `ThreadInfo`, and return when all have finished."""

    def set_num_threads(self, num_threads: int) -> None:
        """Change the number of threads; 0 restores the default."""
        raise NotImplementedError(f"{type(self).__name__} cannot change its number of threads")

    def run_tagged_workloads(self, workloads: Sequence[Workload], tag: str | None = None) -> None:
        """As `run_workloads`, with a name for profiles."""
        self.run_workloads(workloads)

    def schedule_op(self, kernel: Kernel, hints: Hints, window: Window, pack: TensorPack) -> None:
        """Split `window`, and call the kernel's `run_op` on each part."""
        if isinstance(kernel, NativeKernel):
            kernel._check_window(window)  # Before any part writes.
        self._run_split(kernel, hints, window, functools.partial(kernel.run_op, pack))

    def schedule(self, kernel: Kernel, hints: Hints) -> None:
        """Split the kernel's window, and call its `run` on each part."""
        self._run_split(kernel, hints, kernel.window, kernel.run)

    def _run_split(
        self, kernel: Kernel, hints: Hints, window: Window, run: Callable[[Window, ThreadInfo], None]
    ) -> None:
        if is_empty(window):
            return
        threads = arguments.integer(type(self).__name__, "num_threads()", self.num_threads(), 1)
        parts = split_by_hints(kernel, hints, window, threads).windows(window)
        spans = events.span_sink.get()
        unstarted, unfinished = dict(enumerate(parts)), set(range(len(parts)))
        errors: list[BaseException] = []
        is_open = True

        @in_this_float_mode
        def workload(index: int, info: ThreadInfo) -> None:
            if not is_open:
                raise RuntimeError(f"a workload of {kernel.name} was called after run_workloads returned")
            begin = now()
            try:
                if (part := unstarted.pop(index, None)) is None:
                    raise RuntimeError(f"{type(self).__name__} ran a workload of {kernel.name} twice")
                run(part, info)
            except BaseException as error:
                errors.append(error)
                raise
            unfinished.discard(index)
            if spans is not None:
                spans.append(events.Span(threading.get_ident(), 0, begin, now()))

        try:
            self.run_workloads([functools.partial(workload, index) for index in range(len(parts))])
        finally:
            is_open = False
        # A scheduler that loses an error or a workload must not pass for a result.
        if errors:
            raise errors[0]
        if unfinished:
            raise RuntimeError(
                f"{type(self).__name__}.run_workloads returned before {len(unfinished)} of the "
                f"{len(parts)} workloads of {kernel.name} had finished"
            )

    def _run_plan(
        self, plan: Plan, arrays: list[Array], recorders: Sequence[events.Recorder] = (), cap: int = 0
    ) -> None:
        """With a `cap`, on no more threads than that."""
        # Equal shares would leave big cores waiting for little ones.
        strategy = ("dynamic", _MIXED_CORE_ROUNDS * self.num_threads()) if cpu_info().is_heterogeneous else ()
        if cap and cap < self.num_threads():
            strategy = ("dynamic", cap)  # No more threads can work than there are parts.
        for (kernel, label, *_), pack in plan.packs(arrays):
            with events.timed(recorders, kernel, label):
                self.schedule_op(kernel, Hints(kernel.split_dimension, *strategy), kernel.window, pack)
