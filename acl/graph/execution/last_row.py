"""Rewrites nodes so that they work out only the last row of a value, such as a language model's logits."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Sequence

from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.lowerings.activations import ACTIVATIONS

# Each row of these operators' results depends on the same row of so many of their first inputs, whose rows
# may broadcast.
_ROW_INPUTS = {
    **dict.fromkeys(("Identity", "Cast", "acl.Affine", *ACTIVATIONS), 1),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), 2),
    "acl.Normalize": 3,
    "acl.Dense": 4,
    "acl.BlockDense": 6,
    **dict.fromkeys(("acl.JoinedDense", "acl.JoinedBlockDense"), 1),
}


def _row_inputs(node: Node) -> int:
    is_across_rows = node.op == "acl.Normalize" and list(node.attributes["axes"]) != [-1]
    return 0 if is_across_rows else _ROW_INPUTS.get(node.op, 0)


def _in_branch(branch: Graph, place: int) -> Graph:
    # A graph numbers its nodes, so it must not share them with another.
    nodes, outputs = last_row_only([*map(copy.copy, branch.nodes)], branch.outputs, place)
    return Graph(nodes, outputs, branch.constants, branch.dtypes)


def last_row_only(nodes: Sequence[Node], outputs: Sequence[str], place: int) -> tuple[list[Node], list[str]]:
    """Other nodes and outputs, in which the output at this place has one row. Packed weights are shared."""
    uses = Counter([*outputs, *(name for node in nodes for name in node.inputs)])
    uses_of_last_row: Counter[str] = Counter()
    backwards: list[Node] = []

    def last_row(name: str) -> Node:
        uses_of_last_row[name] += 1
        return Node("acl.LastRow", [name], [fresh_name(name)], name=name)

    backwards.append(final := last_row(outputs[place]))
    for node in reversed(nodes):
        places = [i for i, name in enumerate(node.outputs) if 0 < uses[name] == uses_of_last_row[name]]
        backwards.append(node := copy.copy(node) if places else node)
        if node.op == "If":
            for index in places:
                node.attributes = {key: _in_branch(branch, index) for key, branch in node.attributes.items()}
        elif places and len(node.outputs) == 1:
            node.inputs = list(node.inputs)
            for index, name in enumerate(node.inputs[: _row_inputs(node)]):
                if name:
                    backwards.append(last_row(name))
                    node.inputs[index] = backwards[-1].outputs[0]
    return backwards[::-1], [*outputs[:place], *final.outputs, *outputs[place + 1 :]]
