"""Lowers a loop, and any If inside it, to the engine's repetitions. That takes shapes that stay fixed.

Each function raises `OnArrays` if it cannot, or else returns the nodes that give the outputs.
"""

from __future__ import annotations

from collections.abc import Callable, MutableMapping, Sequence
from typing import TypeAlias

from acl.core.dtypes import BOOL, S64, DType
from acl.core.sizes import maximum, select
from acl.graph import limits
from acl.graph.containers import OnArrays, Symbolic, TensorSequence
from acl.graph.ir import Node, fresh_name
from acl.graph.loops import ENDLESS, Loop
from acl.graph.lowerings import arithmetic
from acl.ops.movement import memory
from acl.plan.tensor import Repetition, Tensor, current_repetition, repeated

Values: TypeAlias = MutableMapping[str, Symbolic]
# Adds the nodes' outputs to the values.
Lower: TypeAlias = Callable[[Sequence[Node]], None]

# The most that is set aside for the rows of trips that may never be taken.
_SPARE_BYTES = 64 << 20


def _tensor(value: Symbolic, like: Tensor | None = None) -> Tensor:
    if not isinstance(value, Tensor) or (like and (value.dtype, value.shape) != (like.dtype, like.shape)):
        raise OnArrays
    return value


def _scalar(value: Symbolic, dtype: DType) -> Tensor:
    if (x := _tensor(value)).size != 1 or x.dtype != dtype:
        raise OnArrays
    return x.view()


def _named(values: Values, x: Tensor) -> str:
    values[name := fresh_name("result")] = x
    return name


def lower_if(node: Node, values: Values, lower: Lower) -> list[Node]:
    """Each branch is a repetition of at most one round."""
    flag = memory.copy(_scalar(values[node.inputs[0]], BOOL))
    results: list[Tensor] = []
    for key, is_taken in ("then_branch", flag), ("else_branch", arithmetic.logical_not(flag)):
        with repeated(1) as repetition:
            repetition.only_while(is_taken)
            lower(node.attributes[key].nodes)
            given = [_tensor(values[name]) for name in node.attributes[key].outputs]
            results = results or [Tensor.empty(x.shape, x.dtype) for x in given]
            for x, result in zip(given, results, strict=True):
                repetition.carry(result)
                memory.deliver(_tensor(x, result), result)
    pairs = zip(results, node.outputs, strict=True)
    return [Node("Identity", [_named(values, x)], [name], name=node.name) for x, name in pairs]


def needs_count(loop: Loop) -> bool:
    """Whether its most trips must be known. Otherwise comparing with them is part of the condition."""
    is_checked = not loop.can_stop and current_repetition.get() is None
    return bool(loop.trips and (loop.scanned or loop.appending() or is_checked))


class _Rounds:
    """Counts a loop's trips, and decides on each."""

    def __init__(self, loop: Loop, values: Values) -> None:
        self.most, self.limit, flag = ENDLESS, None, memory.scalar(True, BOOL)
        if loop.trips and (trips := _scalar(values[loop.trips], S64)).has_numbers:
            self.most = maximum(0, memory.numbers(trips)[0])
        elif loop.trips:
            self.limit = trips
        if loop.condition:
            flag = _scalar(values[loop.condition], BOOL)
        if flag.has_numbers:
            self.most = select(memory.numbers(flag)[0], self.most, 0)
        loop.check_trips(0 if self.limit or not flag.has_numbers else self.most)
        self.count = memory.copy(memory.scalar(0, S64))
        is_conditional = loop.can_stop or self.limit or not flag.has_numbers
        self.flag = memory.copy(self._within_limit(flag, self.count)) if is_conditional else None

    def _within_limit(self, flag: Tensor, count: Tensor) -> Tensor:
        return arithmetic.logical_and(flag, arithmetic.less(count, self.limit)) if self.limit else flag

    def updates(self, goes_on: Symbolic) -> list[tuple[Tensor, Tensor]]:
        count = arithmetic.add(self.count, memory.scalar(1, S64))
        flags = [(self._within_limit(_scalar(goes_on, BOOL), count), self.flag)] if self.flag else []
        return [*flags, (count, self.count)]


def _stacked(rows: Sequence[Tensor], rounds: _Rounds, repetition: Repetition) -> list[Tensor]:
    room = _SPARE_BYTES if rounds.flag else limits.COLLECTED_BYTES
    if rows and (rounds.most > limits.TRIPS or rounds.most * sum(row.info.nbytes for row in rows) > room):
        raise OnArrays
    stacks = [Tensor.empty((rounds.most, *row.shape), row.dtype) for row in rows]
    for row, stack in zip(rows, stacks, strict=True):
        repetition.move_along(stack)
        memory.deliver(row, stack.strided(row.shape, stack.strides[1:]))
    return stacks


def _update(updates: Sequence[tuple[Tensor, Tensor]], repetition: Repetition) -> None:
    """All at once, so a new value that is a view of an old one is copied first."""
    old = {state.storage for _, state in updates}
    for x, state in [(memory.copy(x) if x.storage in old else x, state) for x, state in updates]:
        repetition.carry(state)
        memory.deliver(x, state)


def lower_loop(loop: Loop, values: Values, lower: Lower) -> list[Node]:
    """A sequence that is only appended to is collected like a scan output."""
    rounds, appending, name = _Rounds(loop, values), loop.appending(), loop.node.name
    values[loop.trip], states = rounds.count, {}
    for outer, before, after in zip(loop.initial, loop.carried, loop.updated, strict=True):
        values[before] = values[outer]
        if before in appending and not isinstance(values[outer], TensorSequence):
            raise OnArrays
        if before != after and before not in appending:
            values[before] = states[before] = memory.copy(_tensor(values[outer]))
    with repeated(rounds.most) as repetition:
        if rounds.flag:
            repetition.only_while(rounds.flag)
        lower([node for node in loop.body.nodes if node not in appending.values()])
        rows = [*(node.inputs[1] for node in appending.values()), *loop.scanned]
        stacks = _stacked([_tensor(values[row]) for row in rows], rounds, repetition)
        pairs = zip(loop.carried, loop.updated, strict=True)
        updates = [(_tensor(values[new], states[old]), states[old]) for old, new in pairs if old in states]
        _update([*updates, *rounds.updates(values[loop.goes_on])], repetition)
    collected, nodes = [_named(values, stack) for stack in stacks], []
    if rounds.flag:
        count = _named(values, rounds.count)
        nodes = [
            Node("acl.FirstRows", [stack, count], [fresh_name("rows")], name=name) for stack in collected
        ]
        collected = [node.outputs[0] for node in nodes]
    for outer, before, output in zip(loop.initial, loop.carried, loop.node.outputs, strict=False):
        if before in appending:
            nodes.append(Node("acl.Extended", [outer, collected.pop(0)], [output], name=name))
        else:
            nodes.append(Node("Identity", [before if before in states else outer], [output], name=name))
    scans = zip(collected, loop.node.outputs[len(loop.carried) :], strict=True)
    return nodes + [Node("Identity", [stack], [output], name=name) for stack, output in scans]
