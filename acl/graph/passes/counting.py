"""Splits each operator whose result's size depends on data, so that the plan is cut at a count."""

from __future__ import annotations

from acl.core.dtypes import BOOL
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.passes.rewriting import rewrite


@rewrite("NonZero", "Compress", "NonMaxSuppression", "Unique")
def count_before_selecting(graph: Graph, node: Node) -> list[Node]:
    marks, count = fresh_name("marks"), fresh_name("count")
    if node.op == "NonMaxSuppression":
        return [
            node.but(outputs=[marks]),
            Node("acl.CountBoxes", [marks], [count]),
            Node("acl.SelectedBoxes", [marks, count], node.outputs),
        ]
    if node.op == "Unique":
        axis = {name: value for name, value in node.attributes.items() if name == "axis"}
        return [
            Node("acl.Groups", node.inputs, [marks], node.attributes),
            Node("acl.CountGroups", [marks], [count]),
            Node("acl.Distinct", [marks, count, *node.inputs], node.outputs, axis),
        ]
    *values, condition = node.inputs[: 1 if node.op == "NonZero" else 2]
    for twin in graph.readers(condition) if node.op == "NonZero" else ():
        if twin.op == node.op and twin is not node:  # Exporters write one for each use of a mask.
            graph.redirect(twin.outputs[0], node.outputs[0])
    graph.dtypes[marks] = BOOL
    collecting = "acl.Compressed" if values else "acl.Coordinates"
    return [
        Node("Cast", [condition], [marks], {"to": BOOL}),
        Node("acl.CountNonzero", [marks], [count]),
        Node(collecting, [marks, count, *values], node.outputs, node.attributes),
    ]
