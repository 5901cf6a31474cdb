"""Recognises layer norm, RMS norm, group norm and softmax that exporters spell out in small nodes."""

from __future__ import annotations

import math

from acl.graph import interpreter
from acl.graph.ir import Graph, Node
from acl.graph.passes.matching import Match, Op, Pattern, matches
from acl.graph.passes.rewriting import either_way, is_finite, is_neural, kept_axes, rewrite, scalar

_MEAN = Op("ReduceMean", "x", name="mean")
_CENTERED = Op("Sub", "x", _MEAN)


def _spread(values: Pattern) -> Op:
    squares: Pattern = [Op("Pow", values, 2), Op("Mul", values, values)]
    return Op("Sqrt", Op("Add", Op("ReduceMean", squares), "epsilon"))


def _inverse_spread(values: Pattern) -> Pattern:
    return [Op("Reciprocal", _spread(values)), Op("Div", 1, _spread(values))]


def _normalised(values: Pattern) -> Pattern:
    return [Op("Div", values, _spread(values)), Op("Mul", values, _inverse_spread(values))]


# Keras weighs the inverse spread. TensorFlow, and Keras in some releases, distribute the product over the
# subtraction too. Only a finite weight may be taken out of these forms.
_GAIN = Op("Mul", _inverse_spread(_CENTERED), "weight")
_SHIFT: Pattern = [
    Op("Sub", "bias", Op("Mul", _MEAN, _GAIN)),
    Op("Add", "bias", Op("Mul", Op("Neg", _MEAN), _GAIN)),
]
_DISTRIBUTED = Op("Add", Op("Mul", "x", _GAIN), _SHIFT)
_SPELLINGS: Pattern = [_normalised(_CENTERED), _normalised("x"), Op("Mul", _CENTERED, _GAIN), _DISTRIBUTED]


def _common_axes(graph: Graph, found: Match) -> list[int] | None:
    """A reduction that a pattern has twice may be two nodes, so every one that matched is checked."""
    axes, *others = (kept_axes(graph, node) for node in found["nodes"] if node.op.startswith("Reduce"))
    return axes if all(other == axes for other in others) else None


@rewrite("Div", "Mul", "Add")
def recognise_normalizations(graph: Graph, node: Node) -> Node | None:
    if not is_neural(graph, node.outputs[0]):
        return None
    for found in matches(graph, _SPELLINGS, node.outputs[0]):
        epsilon = scalar(graph, found["epsilon"], 1)
        if "weight" in found and not is_finite(graph, found["weight"]):
            continue
        if epsilon is not None and 0 <= epsilon < math.inf and (axes := _common_axes(graph, found)):
            attributes = {"axes": axes, "epsilon": epsilon, "is_centered": "mean" in found}
            inputs = [found.get(role, "") for role in ("x", "weight", "bias")]
            return Node("acl.Normalize", inputs, node.outputs, attributes)
    return None


@rewrite("Mul", "Add")
def fuse_weights_and_biases(graph: Graph, node: Node) -> Node | None:
    """A normalisation takes over the scale, and then the shift, that follow it. A shift alone must be
    constant, since any other is likely to be a residual, which a layer can add for nothing."""
    slot = 1 if node.op == "Mul" else 2
    for name, table in either_way(node):
        norm = graph.sole_producer(name, "acl.Normalize")
        if norm is None or any(norm.inputs[slot:]):
            continue
        if (
            table in graph.constants
            or slot == 1
            or (norm.inputs[1] and norm.inputs[1] not in graph.constants)
        ):
            return norm.but(
                inputs=[*norm.inputs[:slot], table, *norm.inputs[slot + 1 :]], outputs=node.outputs
            )
    return None


_GROUPED = Op("Reshape", "x", "grouping", name="split")
_GROUPS_NORMALISED = Op("InstanceNormalization", _GROUPED, "ones", "zeros", name="norm")
_GROUP_NORM = Op("Add", Op("Mul", Op("Reshape", _GROUPS_NORMALISED, "shape", name="join"), "weight"), "bias")


@rewrite("Add")
def recognise_group_norm(graph: Graph, node: Node) -> Node | None:
    """As PyTorch writes it, its reshapes would take an image out of channels-last order and back."""
    for found in matches(graph, _GROUP_NORM, node.outputs[0]):
        grouping, ones, zeros = (graph.constants.get(found[role]) for role in ("grouping", "ones", "zeros"))
        if grouping is None or ones is None or zeros is None or not ones.size:
            continue
        if not is_finite(graph, found["weight"]):
            continue
        is_plain = ones.shape == zeros.shape == (ones.size,) and (ones == 1).all() and not zeros.any()
        copies_sizes = not any(found[role].attributes.get("allowzero") for role in ("split", "join"))
        if is_plain and copies_sizes and grouping.tolist() == [0, ones.size, -1]:
            attributes = {"groups": ones.size, "epsilon": interpreter.attribute_of(found["norm"], "epsilon")}
            inputs = [found[role] for role in ("x", "shape", "weight", "bias")]
            return Node("acl.GroupNorm", inputs, node.outputs, attributes, found["norm"].name)
    return None


_SHIFTED = Op("Sub", "x", Op("ReduceMax", "x"))
_SOFTMAXES = {
    "Div": ("Softmax", Op("Div", Op("Exp", _SHIFTED), Op("ReduceSum", Op("Exp", _SHIFTED)))),
    "Sub": ("LogSoftmax", Op("Sub", _SHIFTED, Op("Log", Op("ReduceSum", Op("Exp", _SHIFTED))))),
}


@rewrite(*_SOFTMAXES)
def recognise_softmax(graph: Graph, node: Node) -> Node | None:
    op, pattern = _SOFTMAXES[node.op]
    for found in matches(graph, pattern, node.outputs[0]):
        axes = _common_axes(graph, found)
        if axes and len(axes) == 1:
            return Node(op, [found["x"]], node.outputs, {"axis": axes[0]})
    return None
