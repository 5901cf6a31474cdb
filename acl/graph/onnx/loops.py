"""Spells out Loop, Scan and SequenceMap as the IR's one loop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from acl.core.dtypes import BOOL, S64, DType
from acl.core.tensor_info import Shape
from acl.graph.errors import ModelError
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.loops import loop_node
from acl.graph.onnx.messages import pb

OPERATORS = "Loop", "Scan", "SequenceMap"


def _declared_shape(value: pb.ValueInfoProto) -> Shape:
    """An open size counts as 0, as in onnxruntime."""
    return tuple(max(0, size.dim_value) for size in value.type.tensor_type.shape.dim)


def operands_of_body(node: Node) -> list[str]:
    """For each input of the body, a value that has its element type, or else an empty name."""
    if node.op == "Loop":
        return ["", "", *node.inputs[2:]]
    return node.inputs[1:] if node.op == "Scan" and (node.opset or 0) < 9 else node.inputs


class _Speller:
    def __init__(self, node: Node, proto: pb.GraphProto) -> None:
        self.node, self.proto = node, proto
        self.body: Graph = node.attributes["body"]
        self.dtypes = self.body.dtypes
        self.outputs = [name or fresh_name("unread") for name in node.outputs]

    def require(self, holds: object, what: str) -> None:
        if not holds:
            raise ModelError(f"{self.node}: {what}")

    def require_counts(self, inputs: int, outputs: int) -> None:
        given = len(self.body.inputs), len(self.body.outputs)
        text = f"its body must have {inputs} inputs and {outputs} outputs, not {given[0]} and {given[1]}"
        self.require(given == (inputs, outputs), text)

    def fresh(self, like: str | DType) -> str:
        name, dtype = fresh_name(self.node.name), self.dtypes.get(like) if isinstance(like, str) else like
        if dtype is not None:
            self.dtypes[name] = dtype
        return name

    def new(self, op: str, inputs: Sequence[str], output: str, **attributes: Any) -> Node:
        return Node(op, inputs, [output], attributes, self.node.name)

    def typed_outputs(self, results: Sequence[str]) -> None:
        for outer, inner in zip(self.outputs, results, strict=True):
            if inner in self.dtypes:
                self.dtypes[outer] = self.dtypes[inner]

    def counted_body(self, nodes: Sequence[Node], inputs: Sequence[str], outputs: Sequence[str]) -> Graph:
        """One that never stops its loop."""
        goes_on = self.fresh(BOOL)
        used = {name for node in nodes for name in node.inputs}.union(outputs)
        constants = {name: array for name, array in self.body.constants.items() if name in used}
        return Graph(nodes, [goes_on, *outputs], constants | {goes_on: np.array(True)}, self.dtypes, inputs)

    def rows(self, count: int) -> list[Shape]:
        return [*map(_declared_shape, self.proto.output[len(self.proto.output) - count :])]

    def loop(self) -> list[Node]:
        node, body, count = self.node, self.body, len(self.node.inputs[2:])
        self.require_counts(2 + count, 1 + max(count, len(self.outputs)))
        self.require(len(self.outputs) >= count, f"it must have an output for each of {count} carried values")
        (trip, condition, *carried), nodes = body.inputs, body.nodes
        self.dtypes |= {trip: S64, condition: BOOL}
        trip_rank, condition_rank = (len(_declared_shape(value)[:1]) for value in self.proto.input[:2])
        if trip_rank:
            nodes.insert(0, self.new("Unsqueeze", [self.fresh(S64)], trip, axes=[0]))
            [trip] = nodes[0].inputs
        # The condition holds whenever the body runs.
        constants = body.constants | {condition: np.ones((1,) * condition_rank, BOOL)}
        body = Graph(nodes, body.outputs, constants, self.dtypes, [trip, *carried])
        self.typed_outputs(body.outputs[1:])
        rows = self.rows(len(self.outputs) - count)
        return [loop_node(node.input(0), node.input(1), node.inputs[2:], body, self.outputs, node.name, rows)]

    def listed(self, key: str, count: int) -> list[int]:
        values: list[int] = self.node.attributes.get(key) or [0] * count
        self.require(len(values) == count, f"{key} must have {count} entries, not {len(values)}")
        self.require(key.endswith("axes") or set(values) <= {0, 1}, f"{key} must be 0 or 1, not {values}")
        return values

    def state_count(self, operands: Sequence[str]) -> int:
        count: int = len(operands) - self.node.attributes["num_scan_inputs"]
        self.require(0 <= count < len(operands), f"num_scan_inputs must be from 1 to {len(operands)}")
        self.require(len(self.outputs) >= count, f"it must have an output for each of {count} states")
        self.require_counts(len(operands), len(self.outputs))
        self.typed_outputs(self.body.outputs)
        return count

    def scan(self, operands: Sequence[str], outputs: Sequence[str], directions: str) -> list[Node]:
        count, trip, trips = self.state_count(operands), self.fresh(S64), self.fresh(S64)

        def orders(axes: str, directions: str, names: Sequence[str]) -> list[tuple[str, int, int]]:
            return [
                *zip(names, self.listed(axes, len(names)), self.listed(directions, len(names)), strict=True)
            ]

        before = [
            self.new("acl.ScanInput", [name], self.fresh(name), axis=axis, is_reversed=direction)
            for name, axis, direction in orders("scan_input_axes", directions, operands[count:])
        ]
        after = [
            self.new("acl.ScanOutput", [self.fresh(name)], name, axis=axis, is_reversed=direction)
            for name, axis, direction in orders("scan_output_axes", "scan_output_directions", outputs[count:])
        ]
        series = [node.outputs[0] for node in before]
        pairs = zip(series, self.body.inputs[count:], strict=True)
        nodes = [self.new("Gather", [whole, trip], row) for whole, row in pairs] + self.body.nodes
        body = self.counted_body(nodes, [trip, *self.body.inputs[:count]], self.body.outputs)
        results = [*outputs[:count], *(node.inputs[0] for node in after)]
        loop = loop_node(trips, "", operands[:count], body, results, self.node.name, self.rows(len(after)))
        return [*before, self.new("acl.ScanLength", series, trips), loop, *after]

    def batched_scan(self) -> list[Node]:
        """Before opset 9, a scan for each entry of a batch, up to its own length."""
        lengths, *operands = self.node.inputs
        count, trip, trips = self.state_count(operands), self.fresh(S64), self.fresh(S64)
        batched = [*operands, lengths] if lengths else operands
        before = [self.new("Gather", [name, trip], self.fresh(name)) for name in batched]
        entries, results = [node.outputs[0] for node in before], [*map(self.fresh, self.outputs)]
        scanned, after = list(results), []
        if lengths:
            length, whole = entries.pop(), entries[count]
            for place in range(count, len(entries)):
                before.append(self.new("acl.FirstRows", [entries[place], length], self.fresh(entries[place])))
                [entries[place]] = before[-1].outputs
            scanned[count:] = map(self.fresh, results[count:])
            pairs = zip(scanned[count:], results[count:], strict=True)
            after = [self.new("acl.PaddedRows", [short, whole], padded) for short, padded in pairs]
        nodes = [*before, *self.scan(entries, scanned, "directions"), *after]
        body = self.counted_body(nodes, [trip], results)
        rows = self.rows(len(results))
        rows[count:] = [(0, *row) for row in rows[count:]]
        loop = loop_node(trips, "", [], body, self.outputs, self.node.name, rows)
        return [self.new("acl.ScanLength", batched, trips), loop]

    def sequence_map(self) -> list[Node]:
        operands, results = self.node.inputs, self.body.outputs
        self.require_counts(len(operands), len(self.outputs))
        self.typed_outputs(results)
        trip, trips = self.fresh(S64), self.fresh(S64)
        taking = [
            self.new("acl.Mapped", [x, trip], item)
            for x, item in zip(operands, self.body.inputs, strict=True)
        ]
        empty = [self.new("acl.Runs", [], self.fresh(name), dtype=self.dtypes.get(name)) for name in results]
        adding = [self.new("SequenceInsert", [self.fresh(name), name], self.fresh(name)) for name in results]
        body = self.counted_body(
            [*taking, *self.body.nodes, *adding],
            [trip, *(node.inputs[0] for node in adding)],
            [node.outputs[0] for node in adding],
        )
        loop = loop_node(trips, "", [node.outputs[0] for node in empty], body, self.outputs, self.node.name)
        return [self.new("acl.MapLength", operands, trips), *empty, loop]


def spelled_out(node: Node, body: pb.GraphProto) -> list[Node]:
    """For a node that fits its schema, and whose body has been read."""
    speller = _Speller(node, body)
    if node.op != "Scan":
        return speller.loop() if node.op == "Loop" else speller.sequence_map()
    if (node.opset or 0) < 9:
        return speller.batched_scan()
    return speller.scan(node.inputs, speller.outputs, "scan_input_directions")
