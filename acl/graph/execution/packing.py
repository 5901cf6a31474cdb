"""The last passes, after which the graph owns one copy of each weight and needs no file."""

from __future__ import annotations

from collections.abc import Callable

from acl.graph import interpreter
from acl.graph.files import detached
from acl.graph.ir import Graph, Node
from acl.graph.lowerings.convolution import ConvLayer
from acl.graph.lowerings.linear import DenseLayer, Layer
from acl.graph.lowerings.transposed import TransposedLayer
from acl.graph.passes.layers import ADDEND, BIAS, LAYERS, WEIGHTS, X
from acl.graph.passes.rewriting import rewrite
from acl.plan.tensor import Tensor


def _packed_layer(kind: Callable[..., Layer], graph: Graph, node: Node) -> Layer:
    weights, bias = (
        Tensor.constant(graph.constants[n]) if n else None for n in map(node.input, (WEIGHTS, BIAS))
    )
    try:
        return kind(weights, bias, **node.attributes)
    except (ValueError, TypeError) as error:
        raise interpreter.NodeError(f"{node}: {error}") from error


def packed(graph: Graph, node: Node) -> Node:
    """An "acl.Conv" or an "acl.Dense" as a node that owns its packed weights."""
    layer = _packed_layer(ConvLayer if node.op == "acl.Conv" else DenseLayer, graph, node)
    return Node(
        "acl.Packed", [node.inputs[X], node.inputs[ADDEND]], node.outputs, {"layer": layer}, node.name
    )


def pack_weights(graph: Graph) -> None:
    """Each original goes as soon as it is packed. Layers that are the same share one packing."""
    shared: dict[object, Node] = {}
    for node in graph.nodes:
        if node.op in LAYERS:
            key = *node.inputs[WEIGHTS : BIAS + 1], *node.attributes.items()
            if key not in shared:
                shared[key] = packed(graph, node)
            inputs = [node.inputs[X], node.inputs[ADDEND]]
            graph.replace(node, shared[key].but(inputs=inputs, outputs=node.outputs, name=node.name))


@rewrite("ConvTranspose")
def pack_transposed_weights(graph: Graph, node: Node) -> Node | None:
    """With an output_shape the padding, and so the packing, depends on the input's size."""
    if "output_shape" in node.attributes or not graph.are_constant(node.inputs[1:]):
        return None
    layer = _packed_layer(TransposedLayer, graph, node)
    return Node("acl.Packed", node.inputs[:1], node.outputs, {"layer": layer})


@rewrite("Concat")
def concatenate_in_place(graph: Graph, node: Node) -> Node | None:
    """A layer whose only reader is a Concat writes straight into that result."""
    spent = [index for index, name in enumerate(node.inputs) if graph.sole_producer(name, "acl.Packed")]
    return node.but(op="acl.Concat", attributes=node.attributes | {"spent": spent}) if spent else None


def own_constants(graph: Graph) -> None:
    """Copy the remaining weights out of their files, which may change or go."""
    for name in graph.constants:
        graph.constants[name] = detached(graph.constants[name])
