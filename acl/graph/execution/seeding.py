"""Gives each random node a generator of its own. Like packing, this follows the passes."""

from __future__ import annotations

from collections import Counter

from acl.core import lazy
from acl.graph import interpreter
from acl.graph.ir import Graph


def add_generators(graph: Graph, seed: int | None) -> None:
    """A node's own seed decides alone. The network's is joined with the node's name, and not with its
    place, so that asking for other outputs changes no value."""
    namesakes: Counter[str] = Counter()
    for nested in graph.with_branches():
        for node in nested.nodes:
            if interpreter.operator_of(node).is_random:
                with lazy.importing:
                    from acl.ops.random import Generator
                namesakes[node.name] += 1
                inherited = None if seed is None else (seed, node.name, namesakes[node.name])
                generator = Generator(node.attributes.get("seed", inherited))
                node.attributes = node.attributes | {"generator": generator}
