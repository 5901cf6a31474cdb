"""The graph that passes rewrite. Every value has one name, unique across all nested graphs."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from acl.core.dtypes import Array, DType

_fresh_numbers = itertools.count()
_POSITION = operator.attrgetter("position")
# The operators that have graphs among their attributes. What those capture follows their own inputs.
NESTING = frozenset({"If", "acl.Loop"})
# Passes make these of several nodes. Their own names tell more than that of the node whose place they take.
_FORMULAS = frozenset({"acl.Attention", "acl.GroupNorm", "acl.Normalize", "acl.Rotary", "acl.Snake"})


def fresh_name(hint: str) -> str:
    return f"{hint}\0{next(_fresh_numbers)}"  # No exporter puts a NUL in a name.


class Node:
    """An operator applied to named values. An empty name is an input or output that is left out.

    Operators whose names begin with "acl." come only from passes. An opset of None means the newest.
    """

    __slots__ = ("attributes", "inputs", "name", "op", "opset", "origin", "outputs", "position")

    def __init__(
        self,
        op: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        attributes: dict[str, Any] | None = None,
        name: str = "",
        opset: int | None = None,
        origin: str = "",
    ) -> None:
        self.op, self.inputs, self.outputs = op, list(inputs), list(outputs)
        self.attributes, self.name, self.opset = attributes or {}, name, opset
        self.origin = origin  # The file's operator, where this one only stands for it.
        self.position: tuple[int, ...] = ()

    def input(self, index: int) -> str:
        return self.inputs[index] if index < len(self.inputs) else ""

    def but(self, **changes: Any) -> Node:
        """A copy with other `op`, `inputs`, `outputs`, `attributes` or `name`."""
        fields = {field: getattr(self, field) for field in Node.__slots__ if field != "position"}
        return Node(**fields | changes)

    @property
    def branches(self) -> list[Graph]:
        if not self.attributes:
            return []
        return [value for value in self.attributes.values() if isinstance(value, Graph)]

    @property
    def own_input_count(self) -> int:
        """Of a node with branches, the inputs before those that they capture."""
        return 1 + len(self.branches[0].inputs)

    @property
    def kind(self) -> str:
        """What messages and profiles call the operator."""
        return self.origin if self.origin and self.op not in _FORMULAS else self.op.removeprefix("acl.")

    def __repr__(self) -> str:
        return f"{self.kind} node {self.name!r}"


class Graph:
    """Nodes in the order of execution, indexed by what they read and write."""

    def __init__(
        self,
        nodes: Sequence[Node],
        outputs: Sequence[str],
        constants: dict[str, Array],
        dtypes: dict[str, DType] | None = None,
        inputs: Sequence[str] = (),
    ) -> None:
        self.inputs = inputs  # Only a loop's body lists them.
        self.outputs, self.constants = outputs, constants
        # The element types that are known before any shape is.
        self.dtypes = {} if dtypes is None else dtypes
        self._nodes: dict[Node, None] = {}  # A set that stays nearly in order, and so sorts quickly.
        self._in_order: list[Node] | None = None
        self._by_op: dict[str, dict[Node, None]] = {}
        self._producers: dict[str, Node] = {}
        self._readers: dict[str, list[Node]] = {}
        self._kinds: dict[str, str] = {}  # By name, unless nodes of several kinds share it.
        for index, node in enumerate(nodes):
            self._add(node, (index,))
            if self._kinds.setdefault(node.name, node.kind) != node.kind:
                self._kinds[node.name] = ""

    @property
    def outputs(self) -> Sequence[str]:
        return self._outputs

    @outputs.setter
    def outputs(self, names: Sequence[str]) -> None:
        self._outputs = list(names)
        self._output_places: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            self._output_places.setdefault(name, []).append(place)

    @property
    def nodes(self) -> list[Node]:
        if self._in_order is None:
            self._in_order = sorted(self._nodes, key=_POSITION)
        return list(self._in_order)

    def nodes_of(self, ops: Iterable[str]) -> list[Node]:
        """Those of these operators, in order."""
        return sorted([node for op in self._by_op.keys() & ops for node in self._by_op[op]], key=_POSITION)

    def has_operator(self, prefixes: tuple[str, ...]) -> bool:
        return any(op.startswith(prefixes) for op, nodes in self._by_op.items() if nodes)

    def __contains__(self, node: Node) -> bool:
        return node in self._nodes

    def captured(self) -> list[str]:
        """What a branch or a body reads from the graphs around it."""
        used = dict.fromkeys([*(name for node in self.nodes for name in node.inputs), *self.outputs])
        own = {"", *self.inputs, *self.constants, *self._producers}
        return [name for name in used if name not in own]

    def with_branches(self) -> Iterator[Graph]:
        yield self
        for node in self.nodes_of(NESTING):
            for branch in node.branches:
                yield from branch.with_branches()

    def constant_bytes(self) -> int:
        """With those of its branches."""
        return sum(array.nbytes for nested in self.with_branches() for array in nested.constants.values())

    def apply(self, changes: Sequence[Callable[[Graph], None]]) -> None:
        """Each in turn, to this graph and to those of its branches."""
        for change in changes:
            for nested in self.with_branches():
                change(nested)

    def producer(self, name: str, *ops: str) -> Node | None:
        """The node that computes a value, if it is one of `ops` (or any, if none is given)."""
        node = self._producers.get(name)
        return node if node and (not ops or node.op in ops) else None

    def readers(self, name: str) -> list[Node]:
        return list(self._readers.get(name, ()))

    def uses(self, name: str) -> int:
        return len(self._readers.get(name, ())) + len(self._output_places.get(name, ()))

    def sole_producer(self, name: str, *ops: str) -> Node | None:
        """As `producer`, for a value that is used once, so that its reader can absorb the node."""
        node = self.producer(name, *ops)
        return node if node and sum(map(self.uses, node.outputs)) == 1 else None

    def are_constant(self, names: Sequence[str]) -> bool:
        """Whether all are, but for those that are left out."""
        for name in names:  # noqa: SIM110 (it is asked of every node, again and again)
            if name and name not in self.constants:
                return False
        return True

    def add_constant(self, array: Array, name: str = "") -> str:
        name = name or fresh_name("constant")
        self.constants[name], self.dtypes[name] = array, array.dtype
        return name

    def replace(self, old: Node, *new: Node, absorbed: Sequence[Node] = ()) -> None:
        """Put nodes where one was, which may also compute the outputs of later, `absorbed` ones.

        Whatever only the old ones needed is dropped, weights included.
        """
        for name in old.outputs:
            self._producers.pop(name, None)
        for index, node in enumerate(new):
            node.name = node.name or old.name
            if node.op.startswith("acl.") and not node.origin:
                node.origin = self._kinds.get(node.name) or old.kind
            self._add(node, (*old.position, index))
        for node in (old, *absorbed):
            self._remove(node)

    def redirect(self, old: str, new: str) -> None:
        """Make the readers of one value read an equal one. Branches keep the name that they captured."""
        for node in set(self.readers(old)):
            if not node.branches:
                count = node.inputs.count(old)
                node.inputs = [new if name == old else name for name in node.inputs]
                self._readers[old] = [reader for reader in self._readers[old] if reader is not node]
                self._readers.setdefault(new, []).extend([node] * count)
        for place in self._output_places.pop(old, ()):
            self._outputs[place] = new
            self._output_places.setdefault(new, []).append(place)
        producer = self._producers.get(old)
        if producer and not any(map(self.uses, producer.outputs)):
            self._remove(producer)

    def drop_unused(self) -> None:
        for node in reversed(self.nodes):
            if node in self._nodes and not any(map(self.uses, node.outputs)):
                self._remove(node)
        for name in [name for name in self.constants if not self.uses(name)]:
            del self.constants[name]

    def _add(self, node: Node, position: tuple[int, ...]) -> None:
        node.position = position
        self._nodes[node] = self._by_op.setdefault(node.op, {})[node] = self._in_order = None
        for name in filter(None, node.outputs):
            self._producers[name] = node
        for name in filter(None, node.inputs):
            self._readers.setdefault(name, []).append(node)

    def _remove(self, first: Node) -> None:
        pending, self._in_order = [first], None
        while pending:
            node = pending.pop()
            del self._nodes[node], self._by_op[node.op][node]
            for name in node.outputs:
                if self._producers.get(name) is node:
                    del self._producers[name]
            for name in filter(None, node.inputs):
                self._readers[name].remove(node)
                if not self.uses(name):
                    self.constants.pop(name, None)
                    producer = self._producers.get(name)
                    if producer and not any(map(self.uses, producer.outputs)):
                        pending.append(producer)
