"""Recognises attention, and computes its projections of one input as one GEMM."""

from __future__ import annotations

import functools
import math

import numpy as np

from acl.graph import lowering
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.passes.layers import ADDEND, BIAS, WEIGHTS, X
from acl.graph.passes.matching import Match, Op, Pattern, matches
from acl.graph.passes.packing import packed
from acl.graph.passes.rewriting import either_way, is_neural, kept_axes, rewrite, scalar

# PyTorch's exporter, and ONNX's own definition, turn the NaN of a fully masked row into zeros.
_GUARDED: Pattern = [
    Op("Where", Op("IsNaN", "weights"), 0, "weights"),
    Op("Where", Op("Equal", Op("ReduceMax", "mask", name="peak"), "lowest"), 0, "weights"),
]
# Adding any score to a number below this leaves it as it is, so to fill with it is to add it.
_ABSORBING = -1e30


def _unscaled(graph: Graph, name: str) -> tuple[str, float]:
    """A value as another times a constant."""
    node = graph.sole_producer(name, "Mul", "Div")
    operands = (
        [] if node is None else either_way(node) if node.op == "Mul" else [(node.inputs[0], node.inputs[1])]
    )
    for inner, constant in operands:
        if node and (factor := scalar(graph, constant, 1)) and math.isfinite(factor):
            source, scale = _unscaled(graph, inner)
            return source, scale * factor if node.op == "Mul" else scale / factor
    return name, 1


def _product(graph: Graph, scores: str) -> tuple[str, str, float] | None:
    """The queries, the transposed keys and the scale."""
    name, scale = _unscaled(graph, scores)
    node = graph.sole_producer(name, "MatMul")
    if node is None:
        return None
    (query, query_scale), (key, key_scale) = (_unscaled(graph, operand) for operand in node.inputs)
    return query, key, scale * query_scale * key_scale


def _unmasked(graph: Graph, scores: str, depth: int = 2) -> tuple[str, str, list[Node]] | None:
    """The scores before masking, anything that is added to them, and any new nodes that compute that."""
    if _product(graph, scores):
        return scores, "", []
    node = graph.sole_producer(scores, "Add", "Where")
    if node is None or not depth:
        return None
    for inner, other in either_way(node.but(inputs=node.inputs[-2:])):
        if not (found := _unmasked(graph, inner, depth - 1)):
            continue
        source, mask, nodes = found
        if node.op == "Add" and not mask:
            return source, other, nodes
        if node.op == "Add" or ((fill := scalar(graph, other, 1)) is not None and fill <= _ABSORBING):
            # What the node did to the masked scores, it now does to the mask.
            mask = mask or graph.add_constant(np.zeros((), graph.constants[other].dtype))
            inputs = [mask if name == inner else name for name in node.inputs]
            masking = node.but(inputs=inputs, outputs=[fresh_name("mask")])
            return source, masking.outputs[0], [*nodes, masking]
    return None


def _finds_masked_rows(graph: Graph, guard: Match, mask: str) -> bool:
    is_lowest = scalar(graph, guard["lowest"], 1) == -math.inf
    return is_lowest and mask == guard["mask"] and kept_axes(graph, guard["peak"]) == [-1]


@rewrite("MatMul")
def recognise_attention(graph: Graph, node: Node) -> list[Node] | None:
    guard = next(matches(graph, _GUARDED, node.inputs[0]), None)
    weights = guard["weights"] if guard else node.inputs[0]
    softmax = graph.producer(weights, "Softmax")
    is_private = (
        graph.uses(weights) == (2 if guard and "mask" not in guard else 1) and graph.uses(node.inputs[0]) == 1
    )
    if not softmax or not is_private or not is_neural(graph, weights):
        return None
    if not (found := _unmasked(graph, softmax.inputs[0])) or not (product := _product(graph, found[0])):
        return None
    (_, mask, nodes), (query, key, scale) = found, product
    if guard and "mask" in guard and not _finds_masked_rows(graph, guard, mask):
        return None
    attributes = {
        "scale": scale,
        "axis": lowering.attribute_of(softmax, "axis"),
        "softmax": functools.partial(lowering.operator_of(softmax).lower, **softmax.attributes),
        "zeroes_nan": guard is not None,
    }
    inputs = [query, key, node.inputs[1], mask]
    return [*nodes, Node("acl.Attention", inputs, node.outputs, attributes, softmax.name)]


def _is_plain_projection(node: Node, x: str) -> bool:
    return node.op == "acl.Dense" and node.inputs[X] == x and not node.inputs[ADDEND] and not node.attributes


@rewrite("acl.Dense")
def join_projections(graph: Graph, node: Node) -> list[Node] | None:
    """Dense layers on one input, such as those of queries, keys and values, become views of one result."""
    x = node.inputs[X]
    siblings = sorted({n for n in graph.readers(x) if _is_plain_projection(n, x)}, key=lambda n: n.position)
    if (
        len(siblings) < 2
        or node is not siblings[0]
        or any(graph.uses(n.inputs[WEIGHTS]) > 1 for n in siblings)
    ):
        return None
    matrices = [graph.constants[sibling.inputs[WEIGHTS]] for sibling in siblings]
    if len({(matrix.shape[0], matrix.dtype) for matrix in matrices}) > 1:
        return None
    biases = [
        graph.constants.get(sibling.inputs[BIAS], np.zeros(matrix.shape[1], matrix.dtype))
        for sibling, matrix in zip(siblings, matrices, strict=True)
    ]
    inputs = [
        x,
        graph.add_constant(np.concatenate(matrices, axis=1)),
        graph.add_constant(np.concatenate(biases)),
        "",
    ]
    joined, widths = fresh_name(node.name), [matrix.shape[1] for matrix in matrices]
    for sibling in siblings[1:]:
        graph.replace(sibling)
    # Packing at once frees the joined copy, so that the next one reuses its memory.
    dense = packed(
        graph, Node("acl.Dense", inputs, [joined], name=f"{node.name} and {len(siblings) - 1} more")
    )
    for name in inputs[WEIGHTS : BIAS + 1]:
        del graph.constants[name]
    return [dense, Node("Split", [joined], [n.outputs[0] for n in siblings], {"axis": -1, "split": widths})]
