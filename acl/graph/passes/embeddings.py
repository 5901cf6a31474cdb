"""A gather from a dense layer's weights asks for that very layer, so that the two share one packing."""

from __future__ import annotations

from collections.abc import Hashable

from acl.core.dtypes import Array
from acl.graph.interpreter import attribute_of
from acl.graph.ir import Graph, Node
from acl.graph.passes.layers import ADDEND, BIAS, WEIGHTS
from acl.runtime._engine import address_of

# Among the inputs of a layer in blocks.
VALUES, ZERO_POINTS = BIAS + 1, BIAS + 2


def _view_of(array: Array) -> Hashable:
    return address_of(array), array.dtype, array.shape, array.strides


def _matrix_of(graph: Graph, node: Node) -> Hashable:
    """The same for nodes that read the same memory in the same way."""
    if node.op == "Gather":
        table = graph.constants.get(node.inputs[0])
        return _view_of(table.T) if table is not None and attribute_of(node, "axis") in (0, -2) else None
    matrix = _view_of(graph.constants[node.inputs[WEIGHTS]])
    if node.op == "acl.Dense":
        return matrix
    packed = [graph.constants[name] for index in (VALUES, ZERO_POINTS) if (name := node.inputs[index])]
    places = [
        (address_of(a), a.nbytes, a.flags.c_contiguous or a.flags.f_contiguous or id(a)) for a in packed
    ]
    return node.attributes["layouts"], matrix, *places


def tie_gathers(graph: Graph) -> None:
    gathers = graph.nodes_of(["Gather", "acl.BlockGather"])
    layers = {_matrix_of(graph, node): node for node in graph.nodes_of(["acl.Dense", "acl.BlockDense"])}
    for gather in gathers:
        if (layer := layers.get(_matrix_of(graph, gather))) is None:
            continue
        weights = layer.inputs[WEIGHTS:ADDEND]
        if gather.op == "Gather":
            tied = gather.but(
                op="acl.DenseGather", inputs=[gather.inputs[1], *weights], attributes=dict(layer.attributes)
            )
        else:
            attributes = layer.attributes | {"refuses_strays": gather.attributes["refuses_strays"]}
            tied = gather.but(inputs=[gather.inputs[0], *weights], attributes=attributes)
        graph.replace(gather, tied)
