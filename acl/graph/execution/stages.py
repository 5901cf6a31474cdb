"""Lowers a graph to stages. One ends where the next node needs a value that only running can give.

A node that no plan can hold is a task, which the runner performs on arrays after a stage's plan.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from acl.core import lazy, sizes
from acl.core.dtypes import BOOL, S32, S64, DType
from acl.core.records import Record
from acl.core.sizes import Binding, Tape
from acl.core.tensor_info import Shape, TensorInfo
from acl.graph import interpreter, limits
from acl.graph.containers import ABSENT, Absent, HeldSequence, OnArrays, Symbolic, TensorSequence
from acl.graph.execution import shape_arithmetic
from acl.graph.execution.packing import PackedNode
from acl.graph.ir import NESTING, Node, fresh_name
from acl.graph.loops import Loop
from acl.ops.image import bands
from acl.ops.movement import memory
from acl.plan.builder import build_plan
from acl.plan.tensor import Tensor, current_label, current_repetition
from acl.runtime.profiling.events import Label
from acl.runtime.scheduling.planning import let_other_threads_run

if TYPE_CHECKING:
    from acl.graph.execution import repetition
else:
    repetition = lazy.Module("acl.graph.execution.repetition")

_PLAIN_ATTRIBUTE = int, float, str, list, np.dtype


def _valued_inputs(node: Node) -> list[str]:
    if node.op == "acl.Loop":
        return node.inputs[:1] if repetition.needs_count(Loop.of(node)) else []
    if node.op == "If" and current_repetition.get():
        return []
    return interpreter.operator_of(node).valued_inputs(node)


def _gives_only_flags(node: Node) -> bool:
    return all(branch.dtypes.get(name, S64) == BOOL for branch in node.branches for name in branch.outputs)


def _are_sizes(x: Tensor) -> bool:
    return bool(x.storage.numbers) and shape_arithmetic.is_small(x) and x.dtype in (S32, S64)


class Task(Record):
    node: Node
    operands: Sequence[str]  # The names that a run has for the node's inputs; an empty one is absent.
    varying: Sequence[Sequence[bool]] = ()  # For each, which of its sizes vary.


class Value(Record):
    """What a stage starts from: an argument of its plan, or with `numbers` a constant."""

    name: str
    shape: Shape
    dtype: Any  # For what is no tensor, its class.
    numbers: Sequence[Any] | None = None

    def with_words(self, words: Iterator[int]) -> Value:
        shape = tuple([next(words) for _ in self.shape])
        if self.numbers is None:
            return Value(self.name, shape, self.dtype)
        return Value(self.name, shape, self.dtype, [next(words) for _ in self.numbers])


def is_counted(dtype: DType, size: int) -> bool:
    """Whether such an awaited array gives sizes. The values of any other each get their own stage."""
    return dtype in (S32, S64) and size <= shape_arithmetic.MOST_NUMBERS


class Cut:
    """Stands for all that a stage leaves to the next, but for the sizes. The templates of one stage usually
    leave the same, and then share those that follow."""


_cuts: weakref.WeakValueDictionary[Hashable, Cut] = weakref.WeakValueDictionary()


def _cut_of(rest: Rest) -> Cut:
    def contents(x: Symbolic) -> Hashable:
        if not isinstance(x, Tensor):
            return x.name if isinstance(x, HeldSequence) else x
        is_small = x.size <= shape_arithmetic.MOST_NUMBERS
        place = memory.evaluate(x).tobytes() if is_small else (x.storage, sizes.plain(x.offset))
        return place, x.dtype, *map(sizes.plain, (*x.shape, *x.strides))

    values = [
        (v.name, v.dtype, len(v.shape), None if v.numbers is None else len(v.numbers)) for v in rest.values
    ]
    constants = [(name, contents(x)) for name, x in rest.constants.items()]
    parts = rest.nodes, rest.outputs, values, constants, rest.awaited, rest.given
    return _cuts.setdefault((*map(tuple, parts), rest.is_body), Cut())


class Rest(Record):
    """What remains to be lowered."""

    nodes: list[Node]  # The next is last.
    outputs: Sequence[str]
    values: Sequence[Value] = ()
    constants: Mapping[str, Symbolic] = {}
    awaited: Sequence[str] = ()  # The values that the next node needs to know.
    given: Sequence[str] = ()  # Further values, whose shapes only a run tells.
    identity: Hashable = None
    is_body: bool = False  # Then its outputs need not be new arrays.
    counts: Mapping[str, Sequence[int]] = {}  # The awaited values that give sizes, once they are known.

    @property
    def waiting(self) -> Node:
        """The node that needs the awaited values. Others, which derive constants again, may come first."""
        return next(node for node in reversed(self.nodes) if self.awaited[0] in _valued_inputs(node))

    def words(self) -> list[int]:
        words = [word for value in self.values for word in (*value.shape, *(value.numbers or ()))]
        return words + [count for counts in self.counts.values() for count in counts]


class Stage:
    """A plan with its arguments and results. One that is made from sizes is a template for others."""

    def __init__(
        self, arguments: Mapping[str, Tensor], results: Sequence[tuple[str, Tensor]], rest: Rest | None
    ) -> None:
        self.arguments, self.rest = list(arguments), rest
        self.kept = [*(v.name for v in rest.values if v.numbers is None), *rest.given] if rest else []
        self.tasks: Sequence[Task] = ()
        self.is_body = False
        self.returned: Sequence[str] | None = None  # A last stage's outputs, unless they are its results.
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
        return self.plan.nbytes() + self.constant_bytes + 16 * len(self.rest.nodes if self.rest else ())


class _Handover:
    """Gives the names under which a run has values, once a stage's plan and its tasks are done."""

    def __init__(self, arguments: Mapping[str, Tensor]) -> None:
        self.names = {x: name for name, x in arguments.items()}
        self.results: dict[str, Tensor] = {}
        self.tasks: list[Task] = []

    def result(self, x: Tensor, name: str = "") -> str:
        """A new array."""
        self.results[name := name or fresh_name("result")] = x
        self.names.setdefault(x, name)
        return name

    def name_of(self, value: Symbolic) -> str:
        if isinstance(value, Tensor):
            return self.names.get(value) or self.result(value)
        if isinstance(value, TensorSequence):
            node = Node(
                "acl.Runs", [*map(self.name_of, value.runs)], [fresh_name("list")], {"dtype": value.dtype}
            )
            self.tasks.append(Task(node, node.inputs))
            return node.outputs[0]
        return value.name if isinstance(value, HeldSequence) else ""


class Builder:
    """Takes nodes from `rest` and lowers them, until one needs a value that only running can give."""

    def __init__(self, weights: Mapping[str, Tensor], weight_bytes: int, rest: Rest, tape: Tape) -> None:
        self.rest, self.weights, self.nodes, self.tape = rest, weights, rest.nodes, tape
        self.values: dict[str, Any] = {**weights, **rest.constants}
        self.arguments: dict[str, Tensor] = {}
        words = iter(tape.words)
        values = [value.with_words(words) for value in rest.values]
        counts = {name: [next(words) for _ in known] for name, known in rest.counts.items()}
        for name, shape, dtype, numbers in values:
            if (numbers := counts.get(name, numbers)) is not None:
                self.values[name] = Tensor.of_numbers(numbers, tuple(map(sizes.plain, shape)), dtype)
            elif dtype is HeldSequence or dtype is Absent:
                self.values[name] = ABSENT if dtype is Absent else HeldSequence(name)
            elif name not in rest.constants:
                self.values[name] = self.arguments[name] = memory.placeholder(TensorInfo(shape, dtype))
        self.budget = interpreter.Budget(weight_bytes)
        self.folded: dict[Hashable, list[Tensor]] = {}
        self.deriving: dict[str, Node] = {}  # The node behind each constant that depends on sizes.
        self.pinning: list[Node] = []
        self.tasks: list[Node] = []

    def build(self) -> Stage:
        awaited, given = self._lower_nodes()
        handover = _Handover(self.arguments)
        stage = self._cut(handover, awaited, given) if awaited or given else self._finish(handover)
        stage.tasks, stage.pinning, stage.constant_bytes = handover.tasks, self.pinning, self.budget.kept
        return stage

    def _awaited_by(self, node: Node) -> list[str]:
        names = _valued_inputs(node)
        return names and [name for name in dict.fromkeys(names) if not self.values[name].has_numbers]

    def _lower_nodes(self) -> tuple[list[str], list[str]]:
        """The values that the next node awaits, and those whose shapes a task must give first."""
        while self.nodes:
            if awaited := self._awaited_by(self.nodes[-1]):
                if not (finishing := self._lower_condition(self.nodes[-1])):
                    return awaited, []
                self.nodes[-1:] = reversed(finishing)
                continue
            node = self.nodes.pop()
            try:
                self.nodes += reversed(self._lower(node))
            except OnArrays:
                with lazy.importing:
                    from acl.graph.execution.arrays import GIVING_SEQUENCES
                self.tasks.append(node)
                if node.op not in GIVING_SEQUENCES:
                    return [], node.outputs
                self.values[node.outputs[0]] = HeldSequence(node.outputs[0])
        return [], []

    def _lower_condition(self, node: Node) -> list[Node]:
        """A script's `a and b` is an If. In a body it stays in the plan, since a cut would slow each trip."""
        if self.rest.is_body and node.op == "If" and _gives_only_flags(node):
            with contextlib.suppress(OnArrays):
                return self._repeat(node)
        return []

    def _lower_repeated(self, nodes: Sequence[Node]) -> None:
        """Within a repetition there can be no cut."""
        pending = list(reversed(nodes))
        while pending:
            if self._awaited_by(pending[-1]):
                raise OnArrays
            pending += reversed(self._lower(pending.pop()))

    def _lower(self, node: Node) -> list[Node]:
        """Returns any nodes that are to finish its work."""
        if node.op == "If" and self.values[node.inputs[0]].has_numbers:
            return interpreter.taken_branch(node, self.values[node.inputs[0]])
        if node.op in NESTING:
            return self._repeat(node)
        pins = self.tape.pins
        for name, value in zip(node.outputs, self._outputs_of(node), strict=False):
            self.values[name] = value
            # A later stage takes a cache's buffer and makes the view again, rather than take a copy.
            if (value.is_constant and value.varies) or node.op == "acl.Filled":
                self.deriving[name] = node
        if self.tape.pins > pins:
            self.pinning.append(node.but(attributes=None))
        let_other_threads_run()
        return []

    def _repeat(self, node: Node) -> list[Node]:
        token = current_label.set(Label.of(node.name, node.kind))
        try:
            if node.op == "If":
                return repetition.lower_if(node, self.values, self._lower_repeated)
            return repetition.lower_loop(Loop.of(node), self.values, self._lower_repeated)
        except ValueError:  # It is a fault only if a trip comes to it.
            raise OnArrays from None
        finally:
            current_label.reset(token)

    def _outputs_of(self, node: Node) -> list[Any]:
        """Every layer works out the same shapes, so what is constant is computed once."""
        operands = [self.values[name] if name else None for name in node.inputs]
        layer = node.layer if isinstance(node, PackedNode) else None
        is_constant = all(x.is_constant for x in operands if x) and not interpreter.is_random(node)
        if not is_constant and not (node.op == "Shape" and isinstance(operands[0], Tensor)):
            return interpreter.lower(node, self.values, layer)
        given = [x and sizes.identity(x.shape) for x in operands] if node.op == "Shape" else operands
        is_plain = all(isinstance(value, _PLAIN_ATTRIBUTE) for value in node.attributes.values())
        key = (
            (node.op, node.opset, repr(node.attributes), *map(bool, node.outputs), *given)
            if is_plain and not layer
            else node
        )
        if key not in self.folded:
            results = interpreter.lower(node, self.values, layer)
            if not isinstance(results[0], Tensor):
                return results
            numbers = shape_arithmetic.as_numbers(node, self.values, results[0])
            self.folded[key] = [numbers] if numbers else interpreter.fold(node, results, self.budget)
        return self.folded[key]

    def _stage(self, handover: _Handover, rest: Rest | None) -> Stage:
        token = current_label.set("results")
        try:
            results = memory.as_results([*handover.results.values()])
        finally:
            current_label.reset(token)
        return Stage(self.arguments, [*zip(handover.results, results, strict=True)], rest)

    def _hand_over_tasks(self, handover: _Handover) -> None:
        for node in self.tasks:
            operands = [self.values[name] if name else ABSENT for name in node.inputs]
            varying = [[*map(sizes.varies, x.shape)] for x in operands]
            handover.tasks.append(Task(node, [*map(handover.name_of, operands)], varying))

    def _finish(self, handover: _Handover) -> Stage:
        self._hand_over_tasks(handover)
        returned = [
            handover.result(x) if isinstance(x, Tensor) and not self.rest.is_body else handover.name_of(x)
            for x in map(self.values.__getitem__, self.rest.outputs)
        ]
        stage = self._stage(handover, None)
        stage.is_body = self.rest.is_body
        stage.returned = returned if handover.tasks or returned != stage.result_names else None
        return stage

    def _live(self, handover: _Handover, awaited: Sequence[str]) -> dict[str, Symbolic]:
        """What the remaining nodes read. Among them, sequences are put together again from their runs, and
        constants that depend on sizes are lowered again."""
        read = [name for node in self.nodes for name in node.inputs]
        pending = [*filter(self.values.__contains__, read), *self.rest.outputs]
        live: dict[str, Symbolic] = {}
        again, sequences = set(), {}
        for name in pending:
            value = self.values.get(name) if name else None
            if value is None or name in self.weights or name in live or name in sequences:
                continue
            if isinstance(value, TensorSequence):
                runs = [handover.names.get(run) or fresh_name("run") for run in value.runs]
                live.update(zip(runs, value.runs, strict=True))
                sequences[name] = Node("acl.Runs", runs, [name], {"dtype": value.dtype})
            elif name in awaited or name not in self.deriving or _are_sizes(value):
                live[name] = value
            elif (node := self.deriving[name]) not in again:
                again.add(node)
                pending += node.inputs
        self.nodes += reversed([node for node in dict.fromkeys(self.deriving.values()) if node in again])
        self.nodes += sequences.values()
        return live

    def _cut(self, handover: _Handover, awaited: list[str], given: list[str]) -> Stage:
        constants, values = {}, {}
        for name, x in self._live(handover, awaited).items():
            if not isinstance(x, Tensor) or x.is_known:
                constants[name] = x
                if isinstance(x, HeldSequence):
                    values[x.name] = Value(x.name, (), HeldSequence)
            elif _are_sizes(x) and name not in awaited:
                values[name] = Value(name, x.shape, x.dtype, memory.numbers(x))
            else:
                values[name] = Value(name, x.shape, x.dtype)
                if name not in self.arguments:
                    handover.result(x, name)
        self._hand_over_tasks(handover)
        rest = Rest(self.nodes, self.rest.outputs, [*values.values()], constants, awaited, given)
        rest = rest._replace(is_body=self.rest.is_body)
        return self._stage(handover, rest._replace(identity=_cut_of(rest)))
