"""Recognises activation functions that exporters spell out in small nodes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from acl.graph.ir import Graph, Node
from acl.graph.passes.matching import Match, Op, Pattern, matches, product
from acl.graph.passes.rewriting import activation_of, is_finite, is_neural, rewrite, scalar
from acl.kernels.elementwise.activation import Activation

_ROOT_2, _SLOPE, _CUBIC = math.sqrt(2), math.sqrt(2 / math.pi), 0.044715
_ERF = Op("Erf", [Op("Div", "x", _ROOT_2), Op("Mul", "x", 1 / _ROOT_2)])
_CUBE: Pattern = [Op("Pow", "x", 3), Op("Mul", Op("Mul", "x", "x"), "x")]
_TANH = Op(
    "Tanh",
    [
        Op("Mul", Op("Add", "x", Op("Mul", _CUBE, _CUBIC)), _SLOPE),
        *product("x", _SLOPE, Op("Add", product("x", "x", _CUBIC), 1)),
    ],
)
_RAMP = Op("Clip", Op("Add", "x", 3), name="gate")

# A pattern, the operator that it is with its attributes, and what its node "gate" must be.
_SPELLINGS: list[tuple[Pattern, str, dict[str, Any], Activation | None]] = [
    (product("x", 0.5, Op("Add", _ERF, 1)), "Gelu", {}, None),
    (product("x", 0.5, Op("Add", _TANH, 1)), "Gelu", {"approximate": "tanh"}, None),
    (Op("Mul", "x", Op("Sigmoid", ["x", Op("Mul", "x", "alpha")])), "Swish", {}, None),
    (Op("Mul", "x", Op("Tanh", Op("Softplus", "x"))), "Mish", {}, None),
    (Op("Mul", "x", Op("HardSigmoid", "x", name="gate")), "HardSwish", {}, Activation("hardsigmoid")),
    (
        [
            Op("Div", Op("Mul", "x", _RAMP), 6),
            Op("Mul", "x", Op("Div", _RAMP, 6)),
            *product("x", _RAMP, 1 / 6),
        ],
        "HardSwish",
        {},
        Activation("relu6"),
    ),
]


def _parameters(graph: Graph, found: Match) -> dict[str, float] | None:
    if "alpha" not in found:
        return {}
    alpha = scalar(graph, found["alpha"])
    return {"alpha": alpha} if alpha is not None and math.isfinite(alpha) else None


@rewrite("Mul", "Div")
def recognise_activations(graph: Graph, node: Node) -> Node | None:
    if not is_neural(graph, node.outputs[0]):
        return None
    for pattern, op, attributes, gate in _SPELLINGS:
        for found in matches(graph, pattern, node.outputs[0]):
            parameters = _parameters(graph, found)
            if parameters is not None and (gate is None or activation_of(graph, found["gate"]) == gate):
                return Node(op, [found["x"]], node.outputs, attributes | parameters)
    return None


_PRELU = Op("Add", Op("Relu", "x"), Op("Mul", "factor", Op("Relu", Op("Neg", "x"))))


@rewrite("Add")
def recognise_prelu(graph: Graph, node: Node) -> Node | None:
    """As Keras writes it. A factor that is not finite would make NaN of the positive side."""
    if is_neural(graph, node.outputs[0]):
        for found in matches(graph, _PRELU, node.outputs[0]):
            if is_finite(graph, found["factor"]):
                slope = graph.add_constant(np.asarray(-graph.constants[found["factor"]]))
                return Node("PRelu", [found["x"], slope], node.outputs)
    return None


_SINE = Op("Sin", Op("Mul", "x", "frequency"))
_SNAKE = Op("Add", "x", Op("Mul", "gain", [Op("Pow", _SINE, 2), Op("Mul", _SINE, _SINE)]))


@rewrite("Add")
def recognise_snake(graph: Graph, node: Node) -> Node | None:
    """The periodic activation of vocoders, whose two parameters are usually one for each channel."""
    if is_neural(graph, node.outputs[0]):
        for found in matches(graph, _SNAKE, node.outputs[0]):
            return Node("acl.Snake", [found[role] for role in ("x", "frequency", "gain")], node.outputs)
    return None
