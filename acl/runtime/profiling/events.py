"""The timings that schedulers report to interceptors."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import NamedTuple

from acl.core.dtypes import Array
from acl.runtime._engine import now
from acl.runtime.kernel import Kernel


class Span(NamedTuple):
    """When one thread worked, in nanoseconds. `worker` is 0 for a Python thread itself."""

    thread: int
    worker: int
    begin: int
    end: int


class Event(NamedTuple):
    name: str
    label: str
    begin: int
    end: int
    spans: Sequence[Span]
    flops: float = 0
    bytes: float = 0


Recorder = Callable[[Event], None]

# While a call is being timed, the scheduler that runs it adds its threads' spans here.
span_sink: ContextVar[list[Span] | None] = ContextVar("acl_spans", default=None)


def team_spans(times: Array) -> list[Span]:
    """The spans of one step, from the engine's [worker][begin, end]."""
    caller = threading.get_ident()
    return [Span(caller, worker, begin, end) for worker, (begin, end) in enumerate(times.tolist()) if begin]


@contextlib.contextmanager
def timed(recorders: Sequence[Recorder], what: Kernel | str, label: str = "") -> Iterator[None]:
    if not recorders:
        yield
        return
    spans: list[Span] = []
    outer, token, begin = span_sink.get(), span_sink.set(spans), now()
    try:
        yield
    finally:
        end = now()
        span_sink.reset(token)
        if outer is not None:
            outer += spans
    spans = spans or [Span(threading.get_ident(), 0, begin, end)]
    if isinstance(what, Kernel):
        event = Event(what.name, label, begin, end, spans, what._flops, what._bytes)
    else:
        event = Event(what, label, begin, end, spans)
    for record in recorders:
        record(event)
