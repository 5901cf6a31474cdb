"""`acl bench MODEL --profile`: where the time goes, and how near each part is to this machine's limits."""

from __future__ import annotations

import functools
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import acl
from acl.cli import timing
from acl.cli.progress import Progress
from acl.core.sizes import plain
from acl.runtime.profiling.events import Event, Label, operator_of
from acl.runtime.profiling.profiler import WIDTH, last_part

_NODES_SHOWN, _MOST_RUNS = 15, 200
_DETAILS_INDENT = 19
# The product that sets the peak: its weights stay in L2, and each thread gets this many rows.
_PEAK_SIDE, _PEAK_ROWS = 384, 384
# A pass over fewer bytes would time Python, and one over more goes at the same speed, that of memory.
_FEWEST_COPIED_BITS, _MOST_COPIED_BITS = 19, 26
_PEAK_TURNS = 3


@functools.cache
def _peak_operations(is_int8: bool) -> float:
    """In a second, of the fastest product."""
    x, weights = (
        np.ones((rows, _PEAK_SIDE), np.float32) for rows in (_PEAK_ROWS * acl.get_num_threads(), _PEAK_SIDE)
    )
    layer = acl.ops.Linear(acl.quantize(weights, 1.0) if is_int8 else weights)
    call = functools.partial(layer, acl.quantize(x, 1.0) if is_int8 else x, out=np.empty_like(x))
    return 2 * x.size * _PEAK_SIDE / timing.best_seconds(call, _PEAK_TURNS)


@functools.cache
def _peak_bytes(bits: int) -> float:
    """Read and written in a second, by a pass over 2**bits bytes."""
    source, target = np.ones((2, max(1, (1 << bits) // 8)), np.float32)
    return 2 * source.nbytes / timing.best_seconds(functools.partial(acl.relu, source, out=target))


class Cost(NamedTuple):
    """Of a node or an operator, in one run."""

    name: str
    operator: str
    seconds: float
    flops: float
    bytes: float
    least_seconds: float  # If its arithmetic or its traffic, whichever takes longer, ran at the peak.
    shapes: str = ""
    kernel: str = ""

    def figures(self, total: float) -> str:
        seconds = max(self.seconds, 1e-9)
        rate = (
            f"{self.flops / seconds / 1e9:.1f} GOP/s"
            if self.flops
            else f"{self.bytes / seconds / 1e9:.1f}  GB/s"
        )
        shares = seconds / total, self.least_seconds / seconds
        return f"{timing.duration(seconds):>10} {shares[0]:6.1%} {rate:>12} {shares[1]:7.0%}  "


_HEADING = f"{'time':>10} {'share':>6} {'rate':>12} {'of peak':>7}  "


def _least_seconds(event: Event) -> float:
    bits = min(max(int(event.bytes).bit_length(), _FEWEST_COPIED_BITS), _MOST_COPIED_BITS)
    return max(event.flops / _peak_operations("_qs" in event.name), event.bytes / _peak_bytes(bits))


def _cost(events: Sequence[Event], seconds: float) -> Cost:
    main = max(events, key=lambda event: (event.flops, event.bytes))
    shapes = main.label.shapes if isinstance(main.label, Label) else ()
    return Cost(
        str(main.label),
        operator_of(main.label) or "Copy",
        seconds,
        sum(event.flops for event in events),
        sum(event.bytes for event in events),
        sum(map(_least_seconds, events)),
        " -> ".join("x".join(str(plain(size)) for size in shape) or "1" for shape in shapes),
        main.name,
    )


def measure(run: timing.Call, runs: int) -> list[Cost]:
    """Each node's median, which an interruption of some runs does not move. The slowest is first."""
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    latest: dict[tuple[str, str], list[Event]] = {}
    with Progress("profiling") as progress:
        for index in range(runs):
            progress.show(index, runs)
            with acl.profile() as profile:
                run()
            nodes = defaultdict(list)
            for event in profile._collector.events:
                nodes[event.label, operator_of(event.label)].append(event)
            for key, events in nodes.items():
                times[key].append(sum(event.end - event.begin for event in events) / 1e9)
            latest |= nodes
    costs = [_cost(events, statistics.median(times[key])) for key, events in latest.items()]
    return sorted(costs, key=lambda cost: -cost.seconds)


def _by_operator(nodes: Sequence[Cost]) -> list[Cost]:
    totals = []
    for operator, count in Counter(node.operator for node in nodes).items():
        own = [(n.seconds, n.flops, n.bytes, n.least_seconds) for n in nodes if n.operator == operator]
        totals.append(Cost(f"{operator} ({count})", operator, *np.sum(own, 0).tolist()))
    return sorted(totals, key=lambda cost: -cost.seconds)


def _fitted(start: str, text: str) -> str:
    return start + last_part(text, WIDTH - len(start))


def show(run: timing.Call, runs: int) -> list[dict[str, Any]]:
    """Prints the tables, and returns every node's figures."""
    nodes = measure(run, runs := min(runs, _MOST_RUNS))
    total = max(sum(node.seconds for node in nodes), 1e-9)
    peaks = (f"{_peak_operations(kind == 'int8') / 1e9:.0f} GOP/s in {kind}" for kind in ("fp32", "int8"))
    print(
        f"\nKernels take {timing.duration(total)}, by medians of {runs} runs. The peak is {', '.join(peaks)}."
    )
    print(f"\n{_HEADING}operator (nodes)")
    for cost in _by_operator(nodes):
        print(_fitted(cost.figures(total), cost.name))
    print(f"\n{_HEADING}slowest nodes")
    for node in nodes[:_NODES_SHOWN]:
        print(_fitted(f"{node.figures(total)}{node.operator[:30]} ", node.name))
        kernel = node.kernel.removeprefix("Cpu").replace("Kernel/", "/")
        details = " " * _DETAILS_INDENT + "  ".join(filter(None, (node.shapes, kernel)))
        print((details if len(details) <= WIDTH else details.partition("/")[0])[:WIDTH])
    return [node._asdict() for node in nodes]
