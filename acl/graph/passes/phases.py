"""The phase of a spectrum, as PyTorch's exporters spell it out."""

from __future__ import annotations

import math

from acl.core.dtypes import BOOL
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.passes.matching import Op, matches
from acl.graph.passes.rewriting import rewrite, scalar

_ARC = Op("Atan", Op("Div", "imaginary", "real"))
_LEFT_HALF = Op(
    "Where", Op("Greater", "imaginary", 0, name="side"), Op("Add", _ARC, math.pi), Op("Sub", _ARC, math.pi)
)
_MOVES = "Cast", "Gather", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"


def _frame_length(graph: Graph, name: str) -> int:
    """Of the STFT that a value is a part of. 0 if there is none, or the length is not constant."""
    while move := graph.producer(name, *_MOVES):
        name = move.inputs[0]
    if (stft := graph.producer(name, "STFT")) is None:
        return 0
    window = graph.constants.get(stft.input(2))
    return int(scalar(graph, stft.input(3), 1) or 0) if window is None else window.size


@rewrite("Where")
def settle_phases_of_real_bins(graph: Graph, node: Node) -> list[Node] | None:
    """A negative real bin has the phase pi in PyTorch, and -pi by the exported formula.

    Unless frames are a power of two long, onnxruntime leaves rounding errors in its imaginary part, which
    mostly give pi too. Ours is exactly zero, and a vocoder that was trained on pi is badly distorted by -pi.
    """
    for found in matches(graph, _LEFT_HALF, node.outputs[0]):
        if _frame_length(graph, found["imaginary"]).bit_count() > 1:
            is_above = fresh_name("is_above")
            graph.dtypes[is_above] = BOOL
            return [
                Node("GreaterOrEqual", found["side"].inputs, [is_above]),
                node.but(inputs=[is_above, *node.inputs[1:]]),
            ]
    return None
