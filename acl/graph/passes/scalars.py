"""Arithmetic with constants of one element."""

from __future__ import annotations

import math

from acl.core.dtypes import FP32
from acl.graph.ir import Graph, Node
from acl.graph.lowerings.activations import ACTIVATIONS
from acl.graph.passes.rewriting import either_way, rewrite, scalar

_ARITHMETIC = ("Add", "Sub", "Mul", "Div")
_KEEPING_RANK = {"BatchNormalization", "Clip", "Concat", *ACTIVATIONS}
# These give at least a batch, channels and one more axis.
_ON_IMAGES, _LEAST_IMAGE_AXES = {"Conv", "ConvTranspose", "MaxPool", "AveragePool"}, 3


def drop_idle_axes(graph: Graph) -> None:
    """Some exporters give each number the shape [1]. Patterns take only true scalars, since any other could
    add axes to what it meets, which it cannot where that is known to have as many."""
    least = {name: array.ndim for name, array in graph.constants.items()}
    for node in graph.nodes:
        if node.op in _ON_IMAGES:
            least[node.outputs[0]] = max(_LEAST_IMAGE_AXES, least.get(node.input(1), 0))
        elif node.op in _KEEPING_RANK:
            least[node.outputs[0]] = least.get(node.inputs[0], 0)
        elif node.op in _ARITHMETIC:
            least[node.outputs[0]] = max(least.get(name, 0) for name in node.inputs)
            for name, other in either_way(node):
                array = graph.constants.get(name)
                is_idle = array is not None and array.size == 1 and 0 < array.ndim <= least.get(other, 0)
                if array is not None and is_idle and other not in graph.constants:
                    number = graph.add_constant(array.reshape(()))
                    graph.replace(node, node.but(inputs=[number if x == name else x for x in node.inputs]))
                    break


def _number(graph: Graph, name: str) -> float | None:
    value = scalar(graph, name)
    return None if value is None or math.isnan(value) or graph.constants[name].dtype != FP32 else value


@rewrite("Add")
def join_scale_and_shift(graph: Graph, node: Node) -> Node | None:
    """Where no layer has absorbed them, they take one pass over memory, which rounds as the two did."""
    for name, other in either_way(node):
        product, shift = graph.sole_producer(name, "Mul"), _number(graph, other)
        for x, factor in either_way(product) if product and shift is not None else ():
            if (
                (scale := _number(graph, factor)) is not None
                and x in graph.dtypes
                and graph.dtypes[x] == FP32
            ):
                return Node("acl.Affine", [x], node.outputs, {"scale": scale, "shift": shift})
    return None
