"""Splits each operator whose result's size depends on data, so that the plan is cut at a count."""

from __future__ import annotations

from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.passes.rewriting import rewrite


@rewrite("NonZero", "Compress", "NonMaxSuppression")
def count_before_selecting(graph: Graph, node: Node) -> list[Node]:
    count, marking = fresh_name("count"), []
    if node.op == "NonZero":
        collecting = Node("acl.Coordinates", [node.inputs[0], count], node.outputs)
    elif node.op == "Compress":
        collecting = Node(
            "acl.Compressed", [node.inputs[1], count, node.inputs[0]], node.outputs, node.attributes
        )
    else:
        marking = [node.but(outputs=[fresh_name("survivors")])]
        collecting = Node("acl.SelectedBoxes", [*marking[0].outputs, count], node.outputs)
    return [*marking, Node("acl.CountNonzero", collecting.inputs[:1], [count]), collecting]
