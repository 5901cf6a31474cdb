"""Runs a loop trip by trip, each through the stages of its body, so that shapes may change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from acl.core.dtypes import BOOL, FP32, S64, Array, DType
from acl.graph import limits
from acl.graph.containers import ABSENT
from acl.graph.execution.arrays import Held, copy_into
from acl.graph.execution.stages import Rest
from acl.graph.interpreter import NodeError
from acl.graph.loops import ENDLESS, Loop
from acl.runtime._engine import check_stop_request

_FIRST_ROWS = 16


def _only_number(loop: Loop, what: str, value: Held, dtype: DType) -> int:
    if not isinstance(value, np.ndarray) or value.size != 1 or value.dtype != dtype:
        raise NodeError(f"{loop.node}: {what} must be one {dtype}")
    number: int = value.item()
    return number


class _Rows:
    """A scan output. Unless the number of trips is certain, its room doubles whenever it is full."""

    def __init__(self, loop: Loop, trips: int) -> None:
        self.loop, self.trips = loop, trips
        self.stack: Array | None = None

    def put(self, trip: int, row: Held) -> None:
        stack = self.stack
        if not isinstance(row, np.ndarray):
            raise NodeError(f"{self.loop.node}: a scan output must be a tensor")
        if stack is not None and (row.shape != stack.shape[1:] or row.dtype != stack.dtype):
            shapes = f"{stack.dtype}{list(stack.shape[1:])} to {row.dtype}{list(row.shape)}"
            raise NodeError(f"{self.loop.node}: a scan output changes from {shapes}")
        if stack is None or trip == len(stack):
            stack = self.stack = self._larger(trip, row)
        copy_into(row, stack[trip, ...])

    def _larger(self, count: int, row: Array) -> Array:
        needed = count + 1 if self.loop.can_stop else self.trips
        limits.check_bytes(f"a scan output of {self.loop.node}", needed * row.nbytes, limits.COLLECTED_BYTES)
        room = min(
            max(needed, 2 * count, _FIRST_ROWS), self.trips, limits.COLLECTED_BYTES // (row.nbytes or 1)
        )
        stack = np.empty((room, *row.shape), row.dtype)
        if self.stack is not None:
            copy_into(self.stack, stack[:count])
        return stack


def run_loop(
    loop: Loop, operands: Sequence[Held], run: Callable[[Rest, Sequence[Held]], list[Any]]
) -> list[Held]:
    """`run` takes what remains of a graph, and the values that it is to be given."""
    (most, goes_on, *values), count, can_stop = operands, len(loop.carried), loop.can_stop
    trips = ENDLESS if most is ABSENT else _only_number(loop, "the number of trips", most, S64)
    if goes_on is not ABSENT and not _only_number(loop, "the condition", goes_on, BOOL):
        trips = 0
    loop.check_trips(trips)
    carried, captured = values[:count], values[count:]
    outputs = [*loop.updated, *loop.scanned, *[loop.goes_on] * can_stop]
    given = [loop.trip, *loop.carried, *loop.captured]
    body = Rest(loop.body.nodes[::-1], outputs, given=given, identity=loop.body, is_body=True)
    scans, taken = [_Rows(loop, trips) for _ in loop.scanned], 0
    while taken < trips:
        check_stop_request()
        results = run(body, [np.array(taken, S64), *carried, *captured])
        carried = results[:count]
        for place, scan in enumerate(scans, count):
            scan.put(taken, results[place])
        taken += 1
        if can_stop and not _only_number(loop, "the condition", results[-1], BOOL):
            break
    return carried + [
        np.empty((0, *row), loop.body.dtypes.get(name, FP32)) if scan.stack is None else scan.stack[:taken]
        for scan, name, row in zip(scans, loop.scanned, loop.node.attributes["rows"], strict=True)
    ]
