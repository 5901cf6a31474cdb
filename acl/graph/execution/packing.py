"""Follows the passes. After it a network owns one copy of each weight, and needs no file."""

from __future__ import annotations

from collections.abc import Hashable

from acl.core.dtypes import Array
from acl.graph import interpreter
from acl.graph.files import detached
from acl.graph.ir import Graph, Node
from acl.graph.schema import Packing
from acl.plan.tensor import Tensor
from acl.runtime import slabs
from acl.runtime._engine import address_of

# Up to this size, which most biases are within, weights are compared by their values.
_COMPARED_BYTES = 1 << 14


class PackedNode(Node):
    """Stands for a node whose weights are packed, so that they go when the last such node does."""

    __slots__ = ("layer",)

    def __init__(self, node: Node, packing: Packing, layer: object) -> None:
        super().__init__(node.op, node.inputs, node.outputs, node.attributes, node.name, origin=node.origin)
        self.inputs[packing.inputs] = [""] * len(node.inputs[packing.inputs])
        self.layer = layer


def _identity(array: Array | None) -> Hashable:
    """Tells apart arrays that are alive together. Passes make equal small ones in each branch."""
    if array is None:
        return None
    place = array.tobytes() if array.nbytes <= _COMPARED_BYTES else (address_of(array), array.strides)
    return array.dtype, array.shape, place


def _pack(users: list[tuple[Graph, Node]]) -> None:
    graph, node = users[0]
    packing = interpreter.operator_of(node).packing
    assert packing is not None
    weights = (
        Tensor.constant(graph.constants[name]) if name else None for name in node.inputs[packing.inputs]
    )
    try:
        layer = packing.make(*weights, **packing.attributes(node))
    except (ValueError, TypeError) as error:
        raise interpreter.NodeError(f"{node}: {error}") from error
    for graph, node in users:
        graph.replace(node, PackedNode(node, packing, layer))


def pack_weights(graph: Graph) -> None:
    """Each original goes as soon as it is packed. Layers that are the same share one packing, also
    across branches: a merged decoder has every layer in both."""
    layers: dict[Hashable, list[tuple[Graph, Node]]] = {}
    for nested in graph.with_branches():
        for node in nested.nodes:
            if packing := interpreter.operator_of(node).packing:
                weights = [_identity(nested.constants.get(name)) for name in node.inputs[packing.inputs]]
                key = packing.make, *weights, *packing.attributes(node).items()
                layers.setdefault(key, []).append((nested, node))
    with slabs.shared(graph.constant_bytes()):
        for users in layers.values():
            _pack(users)


def own_constants(graph: Graph) -> None:
    """Copy the remaining weights out of their files, which may change or go. Branches share the copies."""
    owned: dict[str, Array] = {}
    for nested in graph.with_branches():
        for name in nested.constants:
            if name not in owned:
                owned[name] = detached(nested.constants[name])
            nested.constants[name] = owned[name]


# Each takes the main graph, and sees to its branches.
PHASES = [pack_weights, own_constants]
