"""Follows the passes. After it a network owns one copy of each weight, and needs no file."""

from __future__ import annotations

from acl.graph import interpreter
from acl.graph.files import detached
from acl.graph.ir import Graph, Node
from acl.graph.schema import Packing
from acl.plan.tensor import Tensor


class PackedNode(Node):
    """Stands for a node whose weights are packed, so that they go when the last such node does."""

    __slots__ = ("layer",)

    def __init__(self, node: Node, packing: Packing, layer: object) -> None:
        super().__init__(node.op, node.inputs, node.outputs, node.attributes, node.name)
        self.inputs[packing.inputs] = [""] * len(node.inputs[packing.inputs])
        self.layer = layer


def pack_weights(graph: Graph) -> None:
    """Each original goes as soon as it is packed. Layers that are the same share one packing."""
    shared: dict[object, object] = {}
    for node in graph.nodes:
        if packing := interpreter.operator_of(node).packing:
            names, attributes = node.inputs[packing.inputs], packing.attributes(node)
            if (key := (packing.make, *names, *attributes.items())) not in shared:
                weights = (Tensor.constant(graph.constants[name]) if name else None for name in names)
                try:
                    shared[key] = packing.make(*weights, **attributes)
                except (ValueError, TypeError) as error:
                    raise interpreter.NodeError(f"{node}: {error}") from error
            graph.replace(node, PackedNode(node, packing, shared[key]))


def own_constants(graph: Graph) -> None:
    """Copy the remaining weights out of their files, which may change or go."""
    for name in graph.constants:
        graph.constants[name] = detached(graph.constants[name])


PHASES = [pack_weights, own_constants]
