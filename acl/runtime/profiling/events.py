"""The timings that schedulers report to interceptors."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar

from acl.core.dtypes import Array
from acl.core.records import Record
from acl.core.sizes import Binding
from acl.core.tensor_info import Shape
from acl.runtime._engine import now
from acl.runtime.kernel import Kernel


class Span(Record):
    """When one thread worked, in nanoseconds. `worker` is 0 for a Python thread itself."""

    thread: int
    worker: int
    begin: int
    end: int


class Label(str):
    """The name of the node, or of the chained nodes, that a step belongs to."""

    operator: str
    # Of the first input and the first output, once the node is lowered.
    shapes: Sequence[Shape] = ()

    @classmethod
    def of(cls, name: str, operator: str, shapes: Sequence[Shape] = ()) -> Label:
        label = cls(name)
        label.operator, label.shapes = operator.rpartition(".")[2], shapes
        return label

    @classmethod
    def joined(cls, labels: Sequence[str]) -> Label:
        shapes = [shape for label in labels if isinstance(label, Label) for shape in label.shapes]
        operators = "+".join(dict.fromkeys(map(operator_of, labels)))
        return cls.of(" ".join(dict.fromkeys(labels)), operators, shapes[:1] + shapes[1:][-1:])

    def _resolved(self, binding: Binding) -> Label:
        return Label.of(self, self.operator, binding.resolve(self.shapes))


def operator_of(label: str) -> str:
    return label.operator if isinstance(label, Label) else ""


class Event(Record):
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
