"""`acl.profile()`: a table of kernels, and a trace."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence

from acl.core import lazy
from acl.runtime.profiling.events import Event, operator_of
from acl.runtime.profiling.interceptor import InterceptorScheduler, Measurement
from acl.runtime.scheduling import current
from acl.runtime.scheduling.base import Scheduler

WIDTH = 100


def last_part(name: str, room: int) -> str:
    """Exporters' names differ at their ends."""
    return name if len(name) <= room else f"...{name[len(name) - room + 3 :]}"


class _EventCollector(InterceptorScheduler):
    def __init__(self, real_scheduler: Scheduler) -> None:
        super().__init__(real_scheduler)
        self.events: list[Event] = []

    def _record(self, event: Event) -> None:
        super()._record(event)
        self.events.append(event)


def _duration(events: Sequence[Event]) -> int:
    return sum(event.end - event.begin for event in events)


def _rate(events: Sequence[Event]) -> str:
    nanoseconds = max(1, _duration(events))
    if flops := sum(event.flops for event in events):
        return f"{flops / nanoseconds:.1f} GFLOP/s"
    moved = sum(event.bytes for event in events)
    return f"{moved / nanoseconds:.1f} GB/s" if moved else ""


def _table(heading: str, groups: dict[str, list[Event]], total: int) -> str:
    rows = [(heading, "calls", "time (ms)", "share", "rate")]
    for name, events in sorted(groups.items(), key=lambda group: -_duration(group[1])):
        time = _duration(events)
        rows.append(
            (name, str(len(events)), f"{time / 1e6:.3f}", f"{time / max(1, total):.1%}", _rate(events))
        )
    rows.append(("total", str(sum(map(len, groups.values()))), f"{total / 1e6:.3f}", "", ""))
    figures = [f"  {b:>6}  {c:>10}  {d:>6}  {e:>14}" for _, b, c, d, e in rows]
    width = min(max(len(row[0]) for row in rows), WIDTH - max(map(len, figures)))
    return "\n".join(
        f"{last_part(row[0], width):<{width}}{rest}".rstrip() for row, rest in zip(rows, figures, strict=True)
    )


class Profile:
    """What ran inside `with acl.profile()`. Print it for a table.

    Examples:
        >>> with acl.profile() as profile:
        ...     y = acl.floor(np.ones(8, np.float32))
        >>> profile.save("trace.json")  # For ui.perfetto.dev.
    """

    def __init__(self, collector: _EventCollector) -> None:
        self._collector = collector

    @property
    def measurements(self) -> list[Measurement]:
        """One for each kernel run, in order."""
        return self._collector.measurements

    def __str__(self) -> str:
        by_kernel: dict[str, list[Event]] = {}
        by_node: dict[str, list[Event]] = {}
        for event in self._collector.events:
            by_kernel.setdefault(event.name, []).append(event)
            if event.label:
                by_node.setdefault(f"{event.label}: {event.name.partition('/')[0]}", []).append(event)
        tables = [_table("kernel", by_kernel, _duration(self._collector.events))]
        if by_node:
            tables.insert(0, _table("node: kernel", by_node, sum(map(_duration, by_node.values()))))
        return "\n\n".join(tables)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a trace for ui.perfetto.dev, with one lane for each thread and slices named for nodes."""
        with lazy.importing:
            import json

        events, process = self._collector.events, os.getpid()
        origin = min((event.begin for event in events), default=0)
        lanes: dict[tuple[int, int], int] = {}
        records: list[dict[str, object]] = [
            {
                "name": event.label or event.name,
                "ph": "X",
                "ts": (span.begin - origin) / 1000,
                "dur": (span.end - span.begin) / 1000,
                "pid": process,
                "tid": lanes.setdefault((span.thread, span.worker), len(lanes)),
                "args": {"node": event.label, "operator": operator_of(event.label), "kernel": event.name}
                if event.label
                else {},
            }
            for event in events
            for span in event.spans
        ]
        records += [
            {
                "name": "thread_name",
                "ph": "M",
                "pid": process,
                "tid": lane,
                "args": {"name": f"thread {lane}"},
            }
            for lane in lanes.values()
        ]
        text = json.dumps({"traceEvents": records, "displayTimeUnit": "ms"})
        with open(path, "w") as file:
            file.write(text)


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Time every kernel that this thread or task runs within a `with` block. Profiles nest.

    Examples:
        >>> with acl.profile() as profile:
        ...     y = acl.floor(np.ones(8, np.float32))
        >>> "CpuFloorKernel" in str(profile)
        True
    """
    with current.use_scheduler(_EventCollector(current.get_scheduler())) as collector:
        yield Profile(collector)
