"""Spells out QLinear operators as the QDQ pattern, so that one set of rules fuses and packs both."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from acl.core.dtypes import FP32, S32
from acl.graph.interpreter import NodeError
from acl.graph.ir import Graph, Node
from acl.graph.lowerings.microsoft import MICROSOFT_QLINEAR
from acl.graph.passes.qdq import DEQUANTIZE, QUANTIZE, typed_name
from acl.graph.passes.rewriting import rewrite

# Times any 32-bit sum, this stays within float32.
_LARGEST_MULTIPLIER = 2.0**96


def _dequantized(graph: Graph, inputs: Sequence[str], axis: int = 0) -> Node:
    return Node(DEQUANTIZE, inputs, [typed_name(graph, inputs[0], FP32)], {"axis": axis})


def _around(graph: Graph, sources: Sequence[Node], inner: Node, target: Sequence[str]) -> list[Node]:
    """`inner` on the sources, quantized by the target's scale and zero point if it has them."""
    inner = inner.but(inputs=[source.outputs[0] for source in sources])
    if not target[0]:
        return [*sources, inner]
    y = typed_name(graph, inner.name, FP32)
    return [*sources, inner.but(outputs=[y]), Node(QUANTIZE, [y, *target], inner.outputs)]


def _product(
    graph: Graph, node: Node, inner: Node, axis: int, bias: str, target: Sequence[str]
) -> list[Node]:
    sources = [_dequantized(graph, node.inputs[:3]), _dequantized(graph, node.inputs[3:6], axis)]
    if not bias:
        return _around(graph, sources, inner, target)
    unit = Node("Mul", [node.inputs[1], node.inputs[4]], [typed_name(graph, bias, FP32)])
    sources.append(_dequantized(graph, [bias, *unit.outputs], -1))
    return [unit, *_around(graph, sources, inner, target)]


@rewrite("QLinearConv", "QLinearMatMul")
def spell_out_products(graph: Graph, node: Node) -> list[Node] | None:
    """Only with constant weights; otherwise the operators' own lowerings do as well."""
    if not graph.are_constant(node.inputs[1:]) or node.inputs[0] not in graph.dtypes:
        return None
    scale, result_scale, bias = (graph.constants.get(node.input(i), np.zeros((), S32)) for i in (1, 6, 8))
    if (scale.dtype, scale.size, result_scale.size, bias.dtype) != (FP32, 1, 1, S32):
        return None
    unit = abs(scale.item()) * float(np.abs(graph.constants[node.inputs[4]]).max(initial=0))
    if not unit < _LARGEST_MULTIPLIER * min(1, abs(result_scale.item())):
        return None  # In float the sums could overflow unnoticed.
    if (weights := graph.constants[node.inputs[4]]).ndim > 1 and weights.size > 1:
        return None  # Each matrix of a batch has scales of its own.
    inner = node.but(op=node.op.removeprefix("QLinear"), opset=None)
    return _product(graph, node, inner, 0 if inner.op == "Conv" else -1, node.input(8), node.inputs[6:8])


@rewrite(*MICROSOFT_QLINEAR)
def spell_out_microsoft_operators(graph: Graph, node: Node) -> list[Node]:
    op, (least_inputs, known) = node.op.removeprefix("com.microsoft."), MICROSOFT_QLINEAR[node.op]
    attributes = {key: value for key, value in node.attributes.items() if key in known}
    inner = node.but(op=op.removeprefix("QLinear"), attributes=attributes, opset=node.attributes.get("opset"))
    needed = (3, 4, least_inputs - 1) if least_inputs > 4 else (3,)
    if not all(map(node.input, needed)) or node.inputs[0] not in graph.dtypes:
        raise NodeError(f"{node}: it needs {least_inputs} inputs, of known types")
    if op == "QGemm":
        inner = inner.but(op="Gemm", attributes=attributes | {"beta": attributes.get("alpha", 1.0)})
        axis = 0 if attributes.get("transB") else 1
        return _product(graph, node, inner, axis, node.input(6), [node.input(7), node.input(8)])
    if op == "QLinearConcat":
        starts, target = range(2, len(node.inputs) - 1, 3), node.inputs[:2]
    else:
        zero = node.input(least_inputs) or graph.add_constant(np.zeros((), graph.dtypes[node.inputs[0]]))
        starts, target = range(0, least_inputs - 1, 3), [node.inputs[least_inputs - 1], zero]
    if not node.attributes.get("channels_last"):
        return _around(graph, [_dequantized(graph, node.inputs[i : i + 3]) for i in starts], inner, target)
    x, y = (typed_name(graph, node.name, graph.dtypes[node.inputs[0]]) for _ in range(2))
    return [
        Node("acl.MoveAxis", node.inputs[:1], [x], {"source": -1, "destination": 1}),
        *_around(graph, [_dequantized(graph, [x, *node.inputs[1:3]])], inner.but(outputs=[y]), target),
        Node("acl.MoveAxis", [y], node.outputs, {"source": 1, "destination": -1}),
    ]
