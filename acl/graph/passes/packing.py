"""The last passes, after which the graph owns one copy of each weight and needs no file."""

from __future__ import annotations

from acl.core.dtypes import Array
from acl.graph import lowering
from acl.graph.files import is_mapped
from acl.graph.ir import Graph, Node
from acl.graph.operators.convolution import ConvLayer
from acl.graph.operators.linear import DenseLayer, Layer
from acl.graph.passes.layers import ADDEND, BIAS, LAYERS, WEIGHTS, X
from acl.ops import memory
from acl.runtime.tensor import Tensor


def packed_layer(graph: Graph, node: Node) -> Layer:
    weights, bias = (
        Tensor.constant(graph.constants[name]) if name else None for name in node.inputs[WEIGHTS : BIAS + 1]
    )
    assert weights is not None
    try:
        return (ConvLayer if node.op == "acl.Conv" else DenseLayer)(weights, bias, **node.attributes)
    except (ValueError, TypeError) as error:
        raise lowering.NodeError(f"{node}: {error}") from error


def pack_weights(graph: Graph) -> None:
    """Each original goes as soon as it is packed. Layers that are the same share one packing."""
    layers: dict[object, Layer] = {}
    for node in graph.nodes:
        if node.op in LAYERS:
            key = *node.inputs[WEIGHTS : BIAS + 1], *node.attributes.items()
            if key not in layers:
                layers[key] = packed_layer(graph, node)
            inputs = [node.inputs[X], node.inputs[ADDEND]]
            graph.replace(node, Node("acl.Packed", inputs, node.outputs, {"layer": layers[key]}))


def _owned(array: Array) -> Array:
    copy = memory.aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def own_constants(graph: Graph) -> None:
    """Copy the remaining weights out of their files, which may change or go."""
    for name in graph.constants:
        if is_mapped(graph.constants[name]) or not graph.constants[name].flags.aligned:
            graph.constants[name] = _owned(graph.constants[name])
