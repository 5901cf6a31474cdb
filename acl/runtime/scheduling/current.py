"""Which scheduler runs the work."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TypeVar

from acl.runtime.scheduling.base import Scheduler
from acl.runtime.scheduling.built_in import OpenMPScheduler

AnyScheduler = TypeVar("AnyScheduler", bound=Scheduler)

# A list, so that compiled code can hold on to it.
process_scheduler: list[Scheduler] = [OpenMPScheduler()]
context_scheduler: ContextVar[Scheduler | None] = ContextVar("acl_scheduler", default=None)


def checked(scheduler: AnyScheduler) -> AnyScheduler:
    if not isinstance(scheduler, Scheduler):
        raise TypeError(f"expected an instance of acl.Scheduler, not {scheduler!r}")
    return scheduler


def get_scheduler() -> Scheduler:
    """The scheduler that work started here would use.

    Examples:
        >>> isinstance(acl.get_scheduler(), acl.Scheduler)
        True
    """
    scheduler = context_scheduler.get()
    return process_scheduler[0] if scheduler is None else scheduler


def set_scheduler(scheduler: Scheduler) -> None:
    """Replace the scheduler of the whole process.

    Examples:
        >>> before = acl.get_scheduler()
        >>> acl.set_scheduler(acl.SingleThreadScheduler())
        >>> acl.get_num_threads()
        1
        >>> acl.set_scheduler(before)
    """
    process_scheduler[0] = checked(scheduler)


@contextlib.contextmanager
def use_scheduler(scheduler: AnyScheduler) -> Iterator[AnyScheduler]:
    """Within a `with` block, replace the scheduler of this thread or task.

    Examples:
        >>> with acl.use_scheduler(acl.SingleThreadScheduler()):
        ...     acl.add([1, 2], 1)
        array([2, 3])
    """
    token = context_scheduler.set(checked(scheduler))
    try:
        yield scheduler
    finally:
        context_scheduler.reset(token)


def get_num_threads() -> int:
    """The current scheduler's number of threads.

    Examples:
        >>> with acl.use_scheduler(acl.SingleThreadScheduler()):
        ...     acl.get_num_threads()
        1
    """
    return get_scheduler().num_threads()


def set_num_threads(num_threads: int) -> None:
    """Set the current scheduler's number of threads; 0 restores the default.

    Examples:
        >>> acl.set_num_threads(1)
        >>> acl.get_num_threads()
        1
        >>> acl.set_num_threads(0)
    """
    get_scheduler().set_num_threads(num_threads)
