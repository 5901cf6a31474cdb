"""Recognises attention and rotary embedding, and computes projections of one input as one GEMM."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING

from acl.core import lazy
from acl.graph import interpreter
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.passes.layers import ADDEND, WEIGHTS, X
from acl.graph.passes.matching import Match, Op, Pattern, matches
from acl.graph.passes.rewriting import LARGEST_MOVED, either_way, is_neural, kept_axes, rewrite, scalar

if TYPE_CHECKING:
    from acl.kernels.product import attention as kernel
else:
    kernel = lazy.Module("acl.kernels.product.attention")

# PyTorch's exporter, and ONNX's own definition, turn the NaN of a fully masked row into zeros.
_GUARDED: Pattern = [
    Op("Where", Op("IsNaN", "weights"), 0, "weights"),
    Op("Where", Op("Equal", Op("ReduceMax", "mask", name="peak"), "lowest"), 0, "weights"),
]

_UPPER, _LOWER = Op("Slice", "x", name="upper"), Op("Slice", "x", name="lower")
_TURNED = Op("Concat", Op("Neg", _UPPER), _LOWER, name="turned")
_ROTARY = Op("Add", Op("Mul", _TURNED, "sin"), Op("Mul", "x", "cos"))


def _factor(graph: Graph, name: str) -> tuple[str, float] | None:
    """A value as another times a constant."""
    if node := graph.sole_producer(name, "Mul", "Div"):
        for inner, constant in either_way(node) if node.op == "Mul" else [(node.inputs[0], node.inputs[1])]:
            if factor := scalar(graph, constant, 1):
                return inner, factor if node.op == "Mul" else 1 / factor
    return None


def _unscaled(graph: Graph, name: str, scale: float) -> tuple[str, float]:
    """Moves a value's constant factors into `scale`, while that stays moderate."""
    while (found := _factor(graph, name)) and 1 / LARGEST_MOVED <= abs(scale * found[1]) < LARGEST_MOVED:
        name, scale = found[0], scale * found[1]
    return name, scale


def _product(graph: Graph, scores: str) -> tuple[str, str, float] | None:
    """The queries, the transposed keys and the scale."""
    name, scale = _unscaled(graph, scores, 1)
    node = graph.sole_producer(name, "MatMul")
    if node is None:
        return None
    query, scale = _unscaled(graph, node.inputs[0], scale)
    key, scale = _unscaled(graph, node.inputs[1], scale)
    return query, key, scale


def _unreshaped(graph: Graph, name: str, is_output: bool = False) -> tuple[str, Node | None]:
    """A value before the Reshape, if there is one, that makes it for one reader."""
    node = (graph.producer if is_output else graph.sole_producer)(name, "Reshape")
    return (node.inputs[0], node) if node and node.input(1) else (name, None)


def _unmasked(
    graph: Graph, scores: str, depth: int
) -> tuple[str, list[str], list[kernel.Fill | None]] | None:
    """The scores before masking, the masks in the order that they apply in, and what each fills in."""
    if _product(graph, _unreshaped(graph, scores)[0]):
        return scores, [], []
    node = graph.sole_producer(scores, "Add", "Where")
    if node is None or not depth:
        return None
    for inner, other in either_way(node.but(inputs=node.inputs[-2:])):
        if not (found := _unmasked(graph, inner, depth - 1)):
            continue
        source, masks, fills = found
        if node.op == "Add":
            return source, [*masks, other], [*fills, None]
        if (value := scalar(graph, other, 1)) is not None:
            return source, [*masks, node.inputs[0]], [*fills, kernel.Fill(other == node.inputs[1], value)]
    return None


def _finds_masked_rows(graph: Graph, guard: Match, masks: list[str]) -> bool:
    is_lowest = scalar(graph, guard["lowest"], 1) == -math.inf
    return is_lowest and masks[-1:] == [guard["mask"]] and kept_axes(graph, guard["peak"]) == [-1]


@rewrite("MatMul")
def recognise_attention(graph: Graph, node: Node) -> None:
    """Some exporters keep batch and heads in one axis, and part them to mask and to show the weights.

    If the graph gives those out, they are the node's second output.
    """
    shown, hiding = _unreshaped(graph, node.inputs[0])
    is_output = shown in graph.outputs and len(graph.readers(shown)) == 1
    guarded, showing = _unreshaped(graph, shown, is_output)
    guard = next(matches(graph, _GUARDED, guarded), None)
    weights = guard["weights"] if guard else guarded
    softmax = graph.producer(weights, "Softmax")
    is_private = (is_output and weights == shown) or (
        graph.uses(weights) == (2 if guard and "mask" not in guard else 1) and graph.uses(guarded) == 1
    )
    if not softmax or not is_private or (guard and is_output) or not is_neural(graph, weights):
        return
    masked, merging = _unreshaped(graph, softmax.inputs[0])
    if not (found := _unmasked(graph, masked, kernel.MOST_MASKS)):
        return
    (scores, parting), masks, fills = _unreshaped(graph, found[0]), found[1], found[2]
    if not (product := _product(graph, scores)):
        return
    if guard and "mask" in guard and (merging or not _finds_masked_rows(graph, guard, masks)):
        return
    (query, key, scale), reshapes = product, (parting, merging, showing, hiding)
    attributes = {
        "fills": tuple(fills),
        "scale": scale,
        "axis": interpreter.attribute_of(softmax, "axis"),
        "flattens": (softmax.opset or 13) < 13,
        "guard": "none" if guard is None else "mask" if "mask" in guard else "all",
        "allow_zeros": tuple(
            reshape.attributes.get("allowzero", 0) if reshape else 0 for reshape in reshapes
        ),
    }
    inputs = [query, key, node.inputs[1], *(reshape.inputs[1] if reshape else "" for reshape in reshapes)]
    outputs, absorbed = ([*node.outputs, shown], [showing or softmax]) if is_output else (node.outputs, [])
    fused = Node("acl.Attention", [*inputs, *masks], outputs, attributes, softmax.name)
    graph.replace(node, fused, absorbed=absorbed)


@rewrite("Add")
def recognise_rotary(graph: Graph, node: Node) -> Node | None:
    for found in matches(graph, _ROTARY, node.outputs[0]):
        turned, halves = found["turned"], [found["upper"], found["lower"]]
        inner = [other for other in found["nodes"] if other not in (node, *halves)]
        is_private = all(graph.uses(other.outputs[0]) == 1 for other in inner)
        if is_private and len(turned.inputs) == 2 and is_neural(graph, found["x"]):
            inputs = [found["x"], found["cos"], found["sin"], *(half.outputs[0] for half in halves)]
            return Node("acl.Rotary", inputs, node.outputs, {"axis": turned.attributes["axis"]})
    return None


_JOINED = {"acl.Dense": "acl.JoinedDense", "acl.BlockDense": "acl.JoinedBlockDense"}


def _projection_kind(graph: Graph, node: Node, x: str) -> Hashable:
    """Equal for the layers on x that can be joined, and None for other nodes."""
    if (
        node.op not in _JOINED
        or node.inputs[X] != x
        or node.inputs[ADDEND]
        or "activation" in node.attributes
    ):
        return None
    weights = graph.constants[node.inputs[WEIGHTS]]
    layouts = node.attributes.get("layouts", ())
    forms = [(layout.depth, layout.bits, layout.block, layout.zero_points.bits) for layout in layouts]
    return node.op, weights.shape[0], weights.dtype, node.attributes.get("rounds_rows"), *forms


@rewrite(*_JOINED)
def join_projections(graph: Graph, node: Node) -> None:
    """Dense layers on one input, such as those of queries, keys and values, become views of one result."""
    x = node.inputs[X]
    if (kind := _projection_kind(graph, node, x)) is None:
        return
    siblings = sorted(
        {n for n in graph.readers(x) if _projection_kind(graph, n, x) == kind}, key=lambda n: n.position
    )
    if (
        len(siblings) < 2
        or node is not siblings[0]
        or any(graph.uses(n.inputs[WEIGHTS]) > 1 for n in siblings)
    ):
        return
    inputs = [x, *(name for sibling in siblings for name in sibling.inputs[WEIGHTS:ADDEND])]
    joined, widths = fresh_name(node.name), [graph.constants[n.inputs[WEIGHTS]].shape[1] for n in siblings]
    layouts = tuple(layout for sibling in siblings for layout in sibling.attributes.get("layouts", ()))
    attributes = node.attributes | {"layouts": layouts} if layouts else {}
    dense = Node(_JOINED[node.op], inputs, [joined], attributes, f"{node.name} and {len(siblings) - 1} more")
    split = Node("Split", [joined], [n.outputs[0] for n in siblings], {"axis": -1, "split": widths})
    graph.replace(node, dense, split, absorbed=siblings[1:])
