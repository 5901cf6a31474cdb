"""What passes share: a loop over nodes, and questions about their operands."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from acl.core.dtypes import NEURAL
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.lowerings.activations import ACTIVATIONS
from acl.kernels.elementwise.activation import Activation

Pass: TypeAlias = Callable[[Graph], None]
Rule: TypeAlias = Callable[[Graph, Node], Node | list[Node] | None]

# A constant that a pass moves past a sum, or into one, stays below this. Only values within this factor of
# the ends of float32's range can then overflow where the model's do not. It is also the end of fp16's.
LARGEST_MOVED = 2.0**16


def rewrite(*ops: str) -> Callable[[Rule], Pass]:
    """Make a pass of a rule that sees each node of these kinds in order, and may return its replacement."""

    def decorate(rule: Rule) -> Pass:
        @functools.wraps(rule)
        def apply(graph: Graph) -> None:
            for node in graph.nodes_of(ops):
                if node in graph and (new := rule(graph, node)) is not None:
                    graph.replace(node, *(new if isinstance(new, list) else [new]))

        return apply

    return decorate


def either_way(node: Node) -> Iterator[tuple[str, str]]:
    """The operands of a commutative node, in both orders."""
    if len(node.inputs) == 2:
        yield node.inputs[0], node.inputs[1]
        yield node.inputs[1], node.inputs[0]


def scalar(graph: Graph, name: str, most_axes: int = 0) -> float | None:
    """The value of a constant with one element. One with axes could add axes to what it meets."""
    array = graph.constants.get(name)
    return None if array is None or array.size != 1 or array.ndim > most_axes else float(array.item())


def activation_of(graph: Graph, node: Node) -> Activation | None:
    """The activation that a node applies to its first input, if a GEMM can absorb it."""
    if any(value != value for value in node.attributes.values() if isinstance(value, float)):
        return None
    if node.op != "Clip":
        return ACTIVATIONS[node.op](**node.attributes) if node.op in ACTIVATIONS else None
    low, high = (
        scalar(graph, node.input(index), 1) if node.input(index) else node.attributes.get(key, default)
        for index, key, default in ((1, "min", -math.inf), (2, "max", math.inf))
    )
    if low is None or high is None or not low <= high:
        return None
    return Activation("hardtanh", min_val=low, max_val=high)


def is_plain_product(node: Node) -> bool:
    """Whether a MatMul or a Gemm is its first input times a matrix, plus any addend, with no factors."""
    given = node.attributes.get
    return (
        given("alpha", 1) == 1 and not given("transA") and (given("beta", 1) in (0, 1) or not node.input(2))
    )


def with_addend(node: Node, product: Node) -> list[Node]:
    """The nodes that stand for a plain product, given one that multiplies."""
    if not (node.input(2) and node.attributes.get("beta", 1)):
        return [product]
    product = product.but(outputs=[fresh_name(node.name)])
    return [product, Node("Add", [*product.outputs, node.inputs[2]], node.outputs)]


def is_finite(graph: Graph, name: str) -> bool:
    """Whether it is a constant without NaN or infinities."""
    return name in graph.constants and bool(np.isfinite(graph.constants[name]).all())


def is_neural(graph: Graph, name: str) -> bool:
    return name in graph.dtypes and graph.dtypes[name] in NEURAL


def kept_axes(graph: Graph, node: Node) -> list[int] | None:
    """The axes of a reduction that keeps them, if they are known."""
    axes = graph.constants.get(node.input(1))
    listed = node.attributes.get("axes") if axes is None else axes.reshape(-1).tolist()
    return sorted(listed) if listed and node.attributes.get("keepdims", 1) else None
