"""Patterns of nodes, matched backwards from a value.

A pattern is a variable's name, a number (for a scalar constant), an `Op`, or a list of alternatives.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from acl.graph.ir import Graph
from acl.graph.passes.rewriting import scalar

Pattern: TypeAlias = "str | float | Op | list[Pattern]"
# Each variable's value name, each named Op's node, and under "nodes" those of all Ops.
Match: TypeAlias = dict[str, Any]

_COMMUTATIVE = ("Add", "Mul")
# For a constant that no float holds exactly: the rounding of seven digits, or of fp16.
_TOLERANCE, _FP16_TOLERANCE = 1e-6, 1e-3


class Op:
    """A node whose first inputs match. A `name` records it."""

    def __init__(self, op: str, *inputs: Pattern, name: str = "") -> None:
        self.op, self.inputs, self.name = op, inputs, name


def product(a: Pattern, b: Pattern, c: Pattern) -> list[Pattern]:
    """Three factors, multiplied in any order."""
    return [Op("Mul", Op("Mul", x, y), z) for x, y, z in ((a, b, c), (a, c, b), (b, c, a))]


def _all(graph: Graph, patterns: Sequence[Pattern], names: Sequence[str], found: Match) -> Iterator[Match]:
    if not patterns:
        yield found
    elif names:
        for partial in _matches(graph, patterns[0], names[0], found):
            yield from _all(graph, patterns[1:], names[1:], partial)


def _matches(graph: Graph, pattern: Pattern, name: str, found: Match) -> Iterator[Match]:
    if isinstance(pattern, Op):
        node = graph.producer(name, pattern.op)
        if node is not None and node.outputs[0] == name:
            found = (
                found | {"nodes": (*found["nodes"], node)} | ({pattern.name: node} if pattern.name else {})
            )
            yield from _all(graph, pattern.inputs, node.inputs, found)
            if node.op in _COMMUTATIVE:
                yield from _all(graph, pattern.inputs, node.inputs[::-1], found)
    elif isinstance(pattern, str):
        if found.get(pattern, name) == name:
            yield found | {pattern: name}
    elif isinstance(pattern, list):
        for alternative in pattern:
            yield from _matches(graph, alternative, name, found)
    elif (value := scalar(graph, name, most_axes=int(pattern == 0))) is not None:
        tolerance = _FP16_TOLERANCE if graph.constants[name].itemsize == 2 else _TOLERANCE
        # Any float holds these, and terms cancel or powers exist only at them.
        is_exact = 2 * pattern % 1 == 0
        if math.isclose(value, pattern, rel_tol=0 if is_exact else tolerance):
            yield found


def matches(graph: Graph, pattern: Pattern, name: str) -> Iterator[Match]:
    """Each way in which a value is computed as the pattern says."""
    return _matches(graph, pattern, name, {"nodes": ()})
