"""A network runs as a sequence of plans, cut wherever a shape or a branch depends on data."""

from __future__ import annotations

import os
import threading
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from acl.core import registry
from acl.core.dtypes import Array
from acl.core.tensor_info import TensorInfo
from acl.graph import interpreter, limits
from acl.graph.execution.packing import PackedNode
from acl.graph.ir import Graph, Node
from acl.ops.image import bands
from acl.ops.movement import memory
from acl.plan.builder import build_plan
from acl.plan.tensor import Tensor, current_label
from acl.runtime._call import run_plan

# Roughly what a step's configured kernel and tables take, from the growth of a transformer's cache.
_BYTES_PER_STEP = 4096
# In elements: as many as a shape usually has.
_SMALL_CONSTANT = 8

# Stages are built one at a time, since layers may derive weights on first use. A fork waits its turn.
_building = threading.RLock()
os.register_at_fork(
    before=_building.acquire, after_in_parent=_building.release, after_in_child=_building.release
)


class Rest(NamedTuple):
    """What is left to do at a cut."""

    nodes: list[Node]  # The last is the next.
    constants: dict[str, Tensor]
    infos: dict[str, TensorInfo]  # Of the arrays that are handed on.
    awaited: list[str]  # Those among them whose values decide the next plan.


class Stage:
    """A plan that reads some named arrays and makes others. The last stage makes the network's outputs."""

    __slots__ = ("arguments", "nbytes", "plan", "rest", "results")

    def __init__(
        self, arguments: Mapping[str, Tensor], results: Sequence[tuple[str, Tensor]], rest: Rest | None
    ) -> None:
        self.arguments, self.rest = list(arguments), rest
        self.results = [(name, tensor.shape, tensor.dtype) for name, tensor in results]
        tensors = [*arguments.values(), *(tensor for _, tensor in results)]
        self.plan = build_plan(tensors, bands.chain_bands)
        needed = self.plan.arena_bytes + self.plan.scratch_bytes + sum(t.info.nbytes for _, t in results)
        limits.check_bytes("a plan's intermediates and results", needed, limits.PLAN_BYTES)
        self.nbytes = _BYTES_PER_STEP * (1 + len(self.plan.steps))


class _Builder:
    """Takes nodes from `rest` and lowers them, until one needs a value that only running can give."""

    def __init__(
        self, outputs: list[str], weights: Mapping[str, Tensor], rest: Rest, known: Sequence[Array]
    ) -> None:
        self.outputs, self.weights, self.nodes = outputs, weights, rest.nodes
        constants = {name: Tensor.constant(a.copy()) for name, a in zip(rest.awaited, known, strict=True)}
        self.arguments = {n: memory.placeholder(info) for n, info in rest.infos.items() if n not in constants}
        self.values = {**weights, **rest.constants, **constants, **self.arguments}
        self.budget = interpreter.Budget(sum(tensor.info.nbytes for tensor in weights.values()))
        self.folded: dict[Hashable, list[Tensor]] = {}

    def build(self) -> Stage:
        awaited = self._lower_nodes()
        stage = self._cut(awaited) if awaited else self._finish()
        stage.nbytes += self.budget.spent
        return stage

    def _lower_nodes(self) -> list[str]:
        values = self.values
        while self.nodes:
            needed = interpreter.operator_of(self.nodes[-1]).valued_inputs(self.nodes[-1])
            if awaited := [name for name in dict.fromkeys(needed) if not values[name].is_constant]:
                return awaited
            node = self.nodes.pop()
            if node.op == "If":
                self.nodes += reversed(
                    interpreter.taken_branch(node, memory.evaluate(values[node.inputs[0]]))
                )
                continue
            values.update(zip(node.outputs, self._outputs_of(node), strict=False))
        return []

    def _outputs_of(self, node: Node) -> list[Tensor]:
        """Every layer works out the same shapes, so what is constant is computed once."""
        operands = [self.values[name] if name else None for name in node.inputs]
        layer = node.layer if isinstance(node, PackedNode) else None
        if node.op != "Shape" and not all(x.is_constant for x in operands if x):
            return interpreter.lower(node, self.values, layer)
        given = [x and x.shape for x in operands] if node.op == "Shape" else operands
        is_plain = all(isinstance(value, int | float | str | list) for value in node.attributes.values())
        key = (
            (node.op, node.opset, repr(node.attributes), *map(bool, node.outputs), *given)
            if is_plain and not layer
            else node
        )
        if key not in self.folded:
            self.folded[key] = interpreter.fold(
                node, interpreter.lower(node, self.values, layer), self.budget
            )
        return self.folded[key]

    def _results(self, names: Sequence[str]) -> list[tuple[str, Tensor]]:
        token = current_label.set("results")
        try:
            return list(zip(names, memory.as_results([self.values[name] for name in names]), strict=True))
        finally:
            current_label.reset(token)

    def _finish(self) -> Stage:
        return Stage(self.arguments, self._results(self.outputs), None)

    def _cut(self, awaited: list[str]) -> Stage:
        read = dict.fromkeys([*(name for node in self.nodes for name in node.inputs), *self.outputs])
        live = {name: self.values[name] for name in read if name in self.values and name not in self.weights}
        constants = {name: tensor for name, tensor in live.items() if tensor.is_constant}
        infos = {name: TensorInfo(t.shape, t.dtype) for name, t in live.items() if name not in constants}
        results = self._results([name for name in infos if name not in self.arguments])
        return Stage(self.arguments, results, Rest(self.nodes, constants, infos, awaited))


def _weights_of(graph: Graph) -> dict[str, Tensor]:
    """Equal small constants, such as axes and indices, are one tensor."""
    weights: dict[str, Tensor] = {}
    distinct: dict[Hashable, Tensor] = {}
    for nested in graph.with_branches():
        for name, array in nested.constants.items():
            key = (array.dtype, array.shape, array.tobytes()) if array.size <= _SMALL_CONSTANT else name
            weights[name] = distinct.setdefault(key, Tensor.constant(array))
    return weights


class Runner:
    """Runs a graph, through a bounded cache of stages that share its weights."""

    def __init__(self, graph: Graph) -> None:
        self._nodes, self._outputs = graph.nodes[::-1], graph.outputs
        self._isa = registry.current_isa.get()
        self._weights = _weights_of(graph)
        self.cache: dict[Hashable, Stage] = {}
        self._cached_bytes = 0

    def first_stage(self, key: Hashable, inputs: dict[str, TensorInfo]) -> Stage:
        return self._build(key, Rest(list(self._nodes), {}, inputs, []), [])

    def only_stage(self, inputs: dict[str, TensorInfo]) -> Stage:
        """The first stage, for inputs of fixed shapes. Each node goes once it is lowered, and with it
        any form of its weights that the plan does not use."""
        with _building:
            return _Builder(self._outputs, self._weights, Rest(self._nodes, {}, inputs, []), []).build()

    def _build(self, key: Hashable, rest: Rest, known: Sequence[Array]) -> Stage:
        with _building, registry.restricted_to(self._isa):
            if key not in self.cache:
                stage = _Builder(self._outputs, self._weights, rest, known).build()
                self._cached_bytes += stage.nbytes
                while self.cache and self._cached_bytes > limits.CACHED_BYTES + stage.nbytes:
                    self._cached_bytes -= self.cache.pop(next(iter(self.cache))).nbytes
                self.cache[key] = stage
            return self.cache[key]

    def run(self, stage: Stage, values: dict[str, Array]) -> list[Array]:
        """`values` holds the inputs, contiguous and aligned."""
        while True:
            results = [np.empty(shape, dtype) for _, shape, dtype in stage.results]
            run_plan(stage.plan, [values[name] for name in stage.arguments] + results)
            if stage.rest is None:
                return results
            values.update(zip((name for name, _, _ in stage.results), results, strict=True))
            values = {name: values[name] for name in stage.rest.infos}
            known = [values[name] for name in stage.rest.awaited]
            key = stage, *(array.tobytes() for array in known)
            following = self.cache.get(key)
            stage = following or self._build(key, stage.rest._replace(nodes=list(stage.rest.nodes)), known)
