"""The IR's one loop, to which readers bring all others."""

from __future__ import annotations

from collections.abc import Sequence

from acl.core.records import Record
from acl.core.tensor_info import Shape
from acl.graph import limits
from acl.graph.errors import ModelError
from acl.graph.ir import Graph, Node

# A number of trips that stands for none, as exporters write it.
ENDLESS = 2**63 - 1


def loop_node(
    trips: str,
    condition: str,
    initial: Sequence[str],
    body: Graph,
    outputs: Sequence[str],
    name: str,
    rows: Sequence[Shape] = (),
) -> Node:
    """Runs `body` at most `trips` times while a condition holds. Either may be left out.

    The body's inputs are the trip's number and the carried values. Its outputs are the next condition, the
    next carried values, and a row for each scan output. The node gives the last carried values and the scan
    outputs, whose rows have the shapes in `rows` if no trip tells.
    """
    inputs = [trips, condition, *initial, *body.captured()]
    return Node("acl.Loop", inputs, outputs, {"body": body, "rows": list(rows)}, name)


class Loop(Record):
    """The names in such a node, by their roles."""

    node: Node
    body: Graph
    trips: str
    condition: str
    initial: Sequence[str]
    captured: Sequence[str]
    # These are the body's.
    trip: str
    carried: Sequence[str]
    goes_on: str
    updated: Sequence[str]
    scanned: Sequence[str]

    @staticmethod
    def of(node: Node) -> Loop:
        body: Graph = node.attributes["body"]
        (trips, condition, *operands), (trip, *carried) = node.inputs, body.inputs
        (goes_on, *results), count = body.outputs, len(carried)
        outside = trips, condition, operands[:count], operands[count:]
        return Loop(node, body, *outside, trip, carried, goes_on, results[:count], results[count:])

    @property
    def can_stop(self) -> bool:
        """Whether the body can end it early."""
        constant = self.body.constants.get(self.goes_on)
        return constant is None or constant.size != 1 or not constant.item()

    def appending(self) -> dict[str, Node]:
        """The carried sequences that each trip only appends to, with the nodes that do so."""
        found = {}
        for before, after in zip(self.carried, self.updated, strict=True):
            node = self.body.sole_producer(after, "SequenceInsert")
            if node and node.inputs[0] == before and not node.input(2) and self.body.uses(before) == 1:
                found[before] = node
        return found

    def check_trips(self, trips: int) -> None:
        """Refuse at once what is sure to pass a limit."""
        if self.can_stop:
            return
        if limits.TRIPS < trips < ENDLESS:
            raise ModelError(f"{self.node} would take {int(trips):,} trips; the limit is {limits.TRIPS:,}")
        if self.appending():
            limits.check_length(trips, f"the sequence of {self.node}")
