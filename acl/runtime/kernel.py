"""The base class of every kernel, built in or written in Python."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, ClassVar

from acl.core.cpu import CPUInfo
from acl.core.pack import TensorPack, ThreadInfo
from acl.core.window import Window


class Kernel:
    """Work over a window, any part of which can run on its own.

    A subclass gives `name`, `window`, and `run_op` or `run`.

    Examples:
        >>> class Show(acl.Kernel):
        ...     name, window = "Show", acl.Window([(0, 10, 1)])
        ...     def run(self, window, info):
        ...         print(*window[acl.Window.DIM_X])
        >>> acl.SingleThreadScheduler().schedule(Show(), acl.Hints(acl.Window.DIM_X))
        0 10 1
    """

    default_mws: ClassVar[int] = 128
    small_network_mws: ClassVar[int] = 256

    window: Window
    split_dimension: int = Window.DIM_X

    # What one run over the whole window computes and moves, for the profiler.
    _flops: float = 0
    _bytes: float = 0

    if TYPE_CHECKING:
        name: str
    else:

        @functools.cached_property
        def name(self) -> str:
            """What profiles call this kernel."""
            return type(self).__name__

    def get_mws(self, cpu_info: CPUInfo, thread_count: int) -> int:
        """The minimum workload size: the fewest iterations of the split dimension worth a thread."""
        return self.default_mws

    def run_op(self, pack: TensorPack, window: Window, info: ThreadInfo) -> None:
        """Compute one part of the window on the tensors in `pack`."""
        raise NotImplementedError(f"{self.name} has no run_op; schedule it with Scheduler.schedule")

    def run(self, window: Window, info: ThreadInfo) -> None:
        """Compute one part of the window on the tensors that the kernel holds."""
        raise NotImplementedError(f"{self.name} holds no tensors; use run_op, or bind(pack) first")

    def bind(self, pack: TensorPack) -> Kernel:
        """A kernel that holds `pack`, so that `run` and `Scheduler.schedule` work."""
        return BoundKernel(self, pack)

    def _mws_along(self, window: Window, dimensions: tuple[int, ...], cpu: CPUInfo, threads: int) -> int:
        """The minimum workload size, counted in iterations of the given dimensions."""
        return self.get_mws(cpu, threads)


class BoundKernel(Kernel):
    def __init__(self, kernel: Kernel, pack: TensorPack) -> None:
        self._kernel, self._pack = kernel, pack
        self.name, self.window, self.split_dimension = kernel.name, kernel.window, kernel.split_dimension
        self._flops, self._bytes = kernel._flops, kernel._bytes

    def get_mws(self, cpu_info: CPUInfo, thread_count: int) -> int:
        return self._kernel.get_mws(cpu_info, thread_count)

    def run_op(self, pack: TensorPack, window: Window, info: ThreadInfo) -> None:
        self._kernel.run_op(pack, window, info)

    def run(self, window: Window, info: ThreadInfo) -> None:
        self._kernel.run_op(self._pack, window, info)

    def _mws_along(self, window: Window, dimensions: tuple[int, ...], cpu: CPUInfo, threads: int) -> int:
        return self._kernel._mws_along(window, dimensions, cpu, threads)
