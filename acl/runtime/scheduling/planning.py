"""Planning a network is long Python work. These keep it short, and other threads running beside it."""

import contextlib
import gc
import os
import threading
import time
from collections.abc import Iterator

_LONGEST_TURN = 0.001  # Seconds.
_turn_ends = 0.0
_pausing: set[int] = set()  # The threads that have paused the collector.


def let_other_threads_run() -> None:
    """Python would keep a thread waiting 5 ms each time that it needs the GIL."""
    global _turn_ends
    if time.monotonic() > _turn_ends:
        if threading.active_count() > 1:
            time.sleep(1e-6)  # Long enough for a waiting thread to wake, which merely releasing is not.
        _turn_ends = time.monotonic() + _LONGEST_TURN


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Planning makes many objects and no cycles. A full collection would stop every thread for 20 ms."""
    if not gc.isenabled():
        yield
        return
    try:
        _pausing.add(threading.get_ident())
        gc.disable()
        yield
    finally:
        gc.enable()
        _pausing.discard(threading.get_ident())


def _resume_in_child() -> None:
    if _pausing - {threading.get_ident()}:
        gc.enable()
        _pausing.clear()


os.register_at_fork(after_in_child=_resume_in_child)
