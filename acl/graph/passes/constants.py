"""Computes at load whatever does not depend on the inputs, and removes nodes that do nothing."""

from __future__ import annotations

import itertools

import numpy as np

from acl.graph import interpreter
from acl.graph.containers import OnArrays
from acl.graph.ir import NESTING, Graph, Node
from acl.graph.loops import Loop, loop_node
from acl.ops.movement import memory
from acl.plan.tensor import Tensor


def fold_constants(graph: Graph, is_late: bool = False) -> None:
    """Replace each node whose inputs are constant by its results, and such an If by its branch."""
    budget = interpreter.Budget(
        sum(array.nbytes for array in graph.constants.values() if 0 not in array.strides)
    )
    pending = graph.nodes[::-1]
    while pending:
        node = pending.pop()
        if node not in graph:
            continue
        if node.op == "If" and node.inputs[0] in graph.constants:
            nodes = interpreter.taken_branch(node, Tensor.constant(graph.constants[node.inputs[0]]))
            for branch in node.branches:
                graph.constants |= branch.constants
            graph.replace(node, *nodes)
            pending += reversed(nodes)
        elif node.op in NESTING:
            _hand_down_constants(graph, node)
        elif node.op == "CastLike" and node.inputs[1] in graph.dtypes:
            like = graph.add_constant(np.zeros((), graph.dtypes[node.inputs[1]]))
            graph.replace(node, typed := node.but(inputs=[node.inputs[0], like]))
            if graph.are_constant(typed.inputs):
                _fold_node(graph, typed, budget)
        elif graph.are_constant(node.inputs) and _may_fold(node, is_late):
            _fold_node(graph, node, budget)


def _hand_down_constants(graph: Graph, node: Node) -> None:
    """A captured value that has become constant is the branches' own, for their passes and their packing."""
    inputs = node.inputs[: node.own_input_count]
    for name in node.inputs[node.own_input_count :]:
        users = [branch for branch in node.branches if branch.uses(name)]
        if name in graph.constants:
            for branch in users:
                branch.constants[name] = graph.constants[name]
        elif users:
            inputs.append(name)
    if inputs != node.inputs:
        graph.replace(node, node.but(inputs=inputs))


def _may_fold(node: Node, is_late: bool) -> bool:
    return not interpreter.is_random(node) and (is_late or not interpreter.operator_of(node).folds_late)


def _fold_node(graph: Graph, node: Node, budget: interpreter.Budget) -> None:
    # A transposed weight is only a view, and aligning it would copy it once more than packing does.
    prepare = np.asarray if node.op == "Transpose" else interpreter.aligned
    values = {name: Tensor.constant(prepare(graph.constants[name])) for name in node.inputs if name}
    try:
        results = interpreter.lower(node, values)
    except OnArrays:
        return
    if not isinstance(results[0], Tensor):
        return
    results = interpreter.fold(node, results, budget)
    for name, result in zip(node.outputs, results, strict=False):
        if graph.uses(name):
            if 0 in result.strides:  # A broadcast is free now, but packing it will not be.
                budget.spend(result.info.nbytes)
            graph.add_constant(memory.evaluate(result), name)
    graph.replace(node)


def unpack_weights(graph: Graph) -> None:
    """Narrow integers become bytes, for the integer layers. Those with a scale for each block stay packed."""
    packed = graph.nodes_of(["acl.Unpack"])
    budget = interpreter.Budget(sum(4 * graph.constants[node.inputs[0]].nbytes for node in packed))
    for node in packed:
        if not any(reader.attributes.get("block_size") for reader in graph.readers(node.outputs[0])):
            _fold_node(graph, node, budget)


def fold_remaining_constants(graph: Graph) -> None:
    """Also fold the nodes that were kept for other passes to find."""
    fold_constants(graph, is_late=True)


def _drop_unused_scans(graph: Graph, loop: Loop) -> None:
    node, count = loop.node, len(loop.carried)
    if not all(used := [*map(graph.uses, node.outputs[count:])]):
        loop.body.outputs = [loop.goes_on, *loop.updated, *itertools.compress(loop.scanned, used)]
        loop.body.drop_unused()
        outputs = [*node.outputs[:count], *itertools.compress(node.outputs[count:], used)]
        rows = [*itertools.compress(node.attributes["rows"], used)]
        graph.replace(node, node.but(outputs=outputs, attributes=node.attributes | {"rows": rows}))


def drop_unused_branch_results(graph: Graph) -> None:
    """What a branch gives and nothing reads, such as attention's weights, would keep patterns apart."""
    for node in reversed(graph.nodes_of(NESTING)):
        if node.op == "acl.Loop" and node in graph:
            _drop_unused_scans(graph, Loop.of(node))
        if node.op != "If" or node not in graph or all(used := [*map(graph.uses, node.outputs)]):
            continue
        for branch in node.branches:
            branch.outputs = [*itertools.compress(branch.outputs, used)]
            branch.drop_unused()
        graph.replace(node, node.but(outputs=[*itertools.compress(node.outputs, used)]))


def _is_unchanged(body: Graph, before: str, after: str) -> bool:
    while node := body.producer(after, "Identity"):
        after = node.inputs[0]
    return after == before


def capture_unchanged_values(graph: Graph) -> None:
    """TensorFlow's loops carry their weights from trip to trip. Read from outside, those are constants."""
    for node in graph.nodes_of(["acl.Loop"]):
        loop = Loop.of(node)
        old, count = loop.body, len(loop.carried)
        varies = [not _is_unchanged(old, *pair) for pair in zip(loop.carried, loop.updated, strict=True)]
        if all(varies):
            continue
        inside, outside = [], []
        for first, held, last, changes in zip(loop.initial, loop.carried, node.outputs, varies, strict=False):
            if not changes:
                inside.append(Node("Identity", [first], [held], name=node.name))
                outside.append(Node("Identity", [first], [last]))
        initial, carried, updated, outputs = (
            [*itertools.compress(names, varies)]
            for names in (loop.initial, loop.carried, loop.updated, node.outputs)
        )
        results = [loop.goes_on, *updated, *loop.scanned]
        body = Graph(inside + old.nodes, results, old.constants, old.dtypes, [loop.trip, *carried])
        outputs += node.outputs[count:]
        new = loop_node(
            loop.trips, loop.condition, initial, body, outputs, node.name, node.attributes["rows"]
        )
        graph.replace(node, *outside, node.but(inputs=new.inputs, outputs=outputs, attributes=new.attributes))


def drop_unused_indices(graph: Graph) -> None:
    """A pool that finds them is slower, and cannot be moved onto quantized values."""
    for node in graph.nodes_of(["MaxPool"]):
        if len(node.outputs) == 2 and not graph.uses(node.outputs[1]):
            graph.replace(node, node.but(outputs=node.outputs[:1]))


def _passes_through(graph: Graph, node: Node) -> bool:
    if node.op in ("Cast", "CastLike"):
        source, result = (graph.dtypes.get(name) for name in (node.inputs[0], node.outputs[0]))
        return source is not None and result is not None and source == result
    if node.op == "Dropout":
        training = graph.constants.get(node.input(2))
        is_inference = not node.input(2) or (training is not None and not training.any())
        return is_inference and not any(map(graph.uses, node.outputs[1:]))
    return node.op == "Identity"


def bypass_identities(graph: Graph) -> None:
    """Let the readers of an Identity, a Dropout or a needless cast read its input, so that patterns show."""
    for node in graph.nodes_of(["Identity", "Dropout", "Cast", "CastLike"]):
        if node.outputs and _passes_through(graph, node):
            graph.redirect(node.outputs[0], node.inputs[0])
