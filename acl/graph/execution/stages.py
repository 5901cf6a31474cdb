"""Lowers a graph to stages. One ends where the next node needs a value that only running can give."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from acl.core import sizes
from acl.core.dtypes import S32, S64, DType
from acl.core.sizes import Binding, Tape
from acl.core.tensor_info import Shape, TensorInfo
from acl.graph import interpreter, limits
from acl.graph.execution import shape_arithmetic
from acl.graph.execution.packing import PackedNode
from acl.graph.ir import Node
from acl.ops.image import bands
from acl.ops.movement import memory
from acl.plan.builder import build_plan
from acl.plan.tensor import Tensor, current_label
from acl.runtime.scheduling.planning import let_other_threads_run

_serial_numbers = itertools.count()


class Value(NamedTuple):
    """What a stage starts from: an argument of its plan, or with `numbers` a constant."""

    name: str
    shape: Shape
    dtype: DType
    numbers: Sequence[Any] | None = None

    def with_words(self, words: Iterator[int]) -> Value:
        shape = tuple([next(words) for _ in self.shape])
        if self.numbers is None:
            return Value(self.name, shape, self.dtype)
        return Value(self.name, shape, self.dtype, [next(words) for _ in self.numbers])


def is_counted(dtype: DType, size: int) -> bool:
    """Whether such an awaited array gives sizes. The values of any other each get their own stage."""
    return dtype in (S32, S64) and size <= shape_arithmetic.MOST_NUMBERS


class Rest(NamedTuple):
    """What remains to be lowered."""

    nodes: list[Node]  # The next is last.
    values: Sequence[Value]
    constants: Mapping[str, Tensor]
    awaited: Sequence[str]  # The values that the next node needs to know.
    serial_number: int = -1
    counts: Mapping[str, Sequence[int]] = {}  # The values of those that give sizes, once they are known.

    @property
    def waiting(self) -> Node:
        """The node that needs the awaited values. Others, which derive constants again, may come first."""
        nodes = reversed(self.nodes)
        return next(n for n in nodes if self.awaited[0] in interpreter.operator_of(n).valued_inputs(n))

    def words(self) -> list[int]:
        words = [word for value in self.values for word in (*value.shape, *(value.numbers or ()))]
        return words + [count for counts in self.counts.values() for count in counts]


class Stage:
    """A plan with its arguments and results. One that is made from sizes is a template for others."""

    def __init__(
        self, arguments: Mapping[str, Tensor], results: Sequence[tuple[str, Tensor]], rest: Rest | None
    ) -> None:
        self.arguments, self.rest = list(arguments), rest
        self.result_names = [name for name, _ in results]
        self.shapes, self.dtypes = [x.shape for _, x in results], [x.dtype for _, x in results]
        self.words = rest.words() if rest else []
        self.varying = [*map(sizes.varies, self.words)]
        self.plan = build_plan([*arguments.values(), *(x for _, x in results)], bands.chain_bands)
        self.pinning: list[Node] = []  # The nodes whose lowering holds only for the present sizes.
        self.constant_bytes = 0
        needed = self.plan.working_bytes + sum(x.info.nbytes for _, x in results)
        limits.check_bytes("a plan's intermediates and results", needed, limits.PLAN_BYTES)

    def _bound(self, binding: Binding) -> Self | None:
        if (plan := self.plan._bound(binding)) is None:
            return None
        bound = object.__new__(type(self))
        shapes, words = binding.resolve(self.shapes), binding.resolve(self.words)
        vars(bound).update(vars(self), plan=plan, shapes=shapes, words=words)
        return bound

    def _nbytes(self) -> int:
        return self.plan.nbytes() + self.constant_bytes + 8 * len(self.rest.nodes if self.rest else ())


class Builder:
    """Takes nodes from `rest` and lowers them, until one needs a value that only running can give."""

    def __init__(self, outputs: list[str], weights: Mapping[str, Tensor], rest: Rest, tape: Tape) -> None:
        self.outputs, self.weights, self.nodes, self.tape = outputs, weights, rest.nodes, tape
        self.values = {**weights, **rest.constants}
        self.arguments: dict[str, Tensor] = {}
        words = iter(tape.words)
        values = [value.with_words(words) for value in rest.values]
        counts = {name: [next(words) for _ in known] for name, known in rest.counts.items()}
        for name, shape, dtype, numbers in values:
            if (numbers := counts.get(name, numbers)) is not None:
                self.values[name] = Tensor.of_numbers(numbers, tuple(map(sizes.plain, shape)), dtype)
            elif name not in rest.constants:
                self.values[name] = self.arguments[name] = memory.placeholder(TensorInfo(shape, dtype))
        self.budget = interpreter.Budget(sum(tensor.info.nbytes for tensor in weights.values()))
        self.folded: dict[Hashable, list[Tensor]] = {}
        self.deriving: dict[str, Node] = {}  # The node behind each constant that depends on sizes.
        self.pinning: list[Node] = []

    def build(self) -> Stage:
        awaited = self._lower_nodes()
        stage = self._cut(awaited) if awaited else Stage(self.arguments, self._results(self.outputs), None)
        stage.pinning, stage.constant_bytes = self.pinning, self.budget.kept
        return stage

    def _lower_nodes(self) -> list[str]:
        values = self.values
        while self.nodes:
            needed = interpreter.operator_of(self.nodes[-1]).valued_inputs(self.nodes[-1])
            if awaited := [name for name in needed if not values[name].has_numbers]:
                return list(dict.fromkeys(awaited))
            node, pins = self.nodes.pop(), self.tape.pins
            if node.op == "If":
                self.nodes += reversed(interpreter.taken_branch(node, values[node.inputs[0]]))
                continue
            for name, tensor in zip(node.outputs, self._outputs_of(node), strict=False):
                values[name] = tensor
                # A later stage takes a cache's buffer and makes the view again, rather than take a copy.
                if (tensor.is_constant and tensor.varies) or node.op == "acl.Filled":
                    self.deriving[name] = node
            if self.tape.pins > pins:
                self.pinning.append(node.but(attributes=None))
            let_other_threads_run()
        return []

    def _outputs_of(self, node: Node) -> list[Tensor]:
        """Every layer works out the same shapes, so what is constant is computed once."""
        operands = [self.values[name] if name else None for name in node.inputs]
        layer = node.layer if isinstance(node, PackedNode) else None
        is_constant = all(x.is_constant for x in operands if x) and not interpreter.is_random(node)
        if node.op != "Shape" and not is_constant:
            return interpreter.lower(node, self.values, layer)
        given = [x and sizes.identity(x.shape) for x in operands] if node.op == "Shape" else operands
        is_plain = all(
            isinstance(value, int | float | str | list | np.dtype) for value in node.attributes.values()
        )
        key = (
            (node.op, node.opset, repr(node.attributes), *map(bool, node.outputs), *given)
            if is_plain and not layer
            else node
        )
        if key not in self.folded:
            results = interpreter.lower(node, self.values, layer)
            numbers = shape_arithmetic.as_numbers(node, self.values, results[0])
            self.folded[key] = [numbers] if numbers else interpreter.fold(node, results, self.budget)
        return self.folded[key]

    def _results(self, names: Sequence[str]) -> list[tuple[str, Tensor]]:
        token = current_label.set("results")
        try:
            return list(zip(names, memory.as_results([self.values[name] for name in names]), strict=True))
        finally:
            current_label.reset(token)

    def _live(self, awaited: Sequence[str]) -> dict[str, Tensor]:
        """What the remaining nodes read. Constants that depend on sizes are lowered again among them."""
        pending = [*(name for node in self.nodes for name in node.inputs), *self.outputs]
        live, again = {}, set()
        for name in pending:
            tensor = self.values.get(name)
            if tensor is None or name in self.weights or name in live:
                continue
            is_passed = (
                tensor.storage.numbers and shape_arithmetic.is_small(tensor) and tensor.dtype in (S32, S64)
            )
            if name in awaited or is_passed or name not in self.deriving:
                live[name] = tensor
            elif (node := self.deriving[name]) not in again:
                again.add(node)
                pending += node.inputs
        self.nodes += reversed([node for node in dict.fromkeys(self.deriving.values()) if node in again])
        return live

    def _cut(self, awaited: list[str]) -> Stage:
        constants, values = {}, []
        for name, x in self._live(awaited).items():
            if x.is_known:
                constants[name] = x
            else:
                numbers = memory.numbers(x) if x.is_constant and name not in awaited else None
                values.append(Value(name, x.shape, x.dtype, numbers))
        computed = [v.name for v in values if v.numbers is None and v.name not in self.arguments]
        rest = Rest(self.nodes, values, constants, awaited, next(_serial_numbers))
        return Stage(self.arguments, self._results(computed), rest)
