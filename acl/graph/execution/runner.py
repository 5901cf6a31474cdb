"""Runs a graph, through a bounded cache of stages that share its weights."""

from __future__ import annotations

import copy
import struct
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from acl.core import lazy, registry
from acl.core.sizes import Tape
from acl.core.tensor_info import Shape
from acl.graph import limits
from acl.graph.containers import ABSENT
from acl.graph.execution.stages import Builder, Rest, Stage, Task, Value, is_counted
from acl.graph.interpreter import NodeError
from acl.graph.ir import Graph, Node
from acl.graph.loops import Loop
from acl.plan.tensor import Tensor
from acl.runtime._call import run_plan
from acl.runtime.cache import PlanCache, Recent
from acl.runtime.native_kernel import flushing_products, sharing_kernels
from acl.runtime.scheduling.planning import collector_paused

if TYPE_CHECKING:
    from acl.graph.execution import arrays as on_arrays
    from acl.graph.execution import trips
    from acl.graph.execution.arrays import Held
else:
    on_arrays = lazy.Module("acl.graph.execution.arrays")
    trips = lazy.Module("acl.graph.execution.trips")

_SMALL_CONSTANT = 16
# Of the stages that a run goes through, since a loop has any number.
_MOST_NOTED = 1000
# A binding is quick to make again, so only a few are kept. The templates matter.
_BINDINGS, _TEMPLATES = 32, 1024
# A loop in which a tensor grows takes one for each trip, and binding doubles the cost of a small trip.
_BINDINGS_WITH_LOOPS = 1024


def _weights_of(graph: Graph) -> dict[str, Tensor]:
    """Equal small constants, such as axes and indices, are one tensor."""
    weights: dict[str, Tensor] = {}
    distinct: dict[Hashable, Tensor] = {}
    for nested in graph.with_branches():
        for name, value in nested.constants.items():
            key = (value.dtype, value.shape, value.tobytes()) if value.size <= _SMALL_CONSTANT else name
            weights[name] = distinct.get(key) or distinct.setdefault(key, Tensor.constant(value))
    return weights


def _new_cache(bindings: int) -> PlanCache:
    return PlanCache(Recent(bindings, limits.CACHED_BYTES), Recent(_TEMPLATES, limits.CACHED_BYTES))


class Runner:
    def __init__(self, graph: Graph) -> None:
        self._nodes, self._outputs = graph.nodes[::-1], list(graph.outputs)
        self._isa = registry.current_isa.get()
        self._weights = _weights_of(graph)
        self._weight_bytes = sum(tensor.info.nbytes for tensor in self._weights.values())
        has_loops = any(nested.nodes_of(["acl.Loop"]) for nested in graph.with_branches())
        self._bindings = _BINDINGS_WITH_LOOPS if has_loops else _BINDINGS
        self.cache = _new_cache(self._bindings)

    def graph_parts(self) -> tuple[list[Node], list[str]]:
        """The nodes in order, and the outputs."""
        return self._nodes[::-1], list(self._outputs)

    def weight_shape(self, name: str) -> Shape | None:
        return self._weights[name].shape if name in self._weights else None

    def variant(self, nodes: Sequence[Node], outputs: Sequence[str]) -> Runner:
        """A runner of other nodes on the same weights."""
        other = copy.copy(self)
        other._nodes, other._outputs = list(nodes)[::-1], list(outputs)
        other.cache = _new_cache(self._bindings)
        return other

    def _lower(self, rest: Rest, tape: Tape) -> Stage:
        with registry.restricted_to(self._isa), sharing_kernels(), flushing_products(), collector_paused():
            return Builder(self._weights, self._weight_bytes, rest, tape).build()

    def only_stage(self, inputs: Sequence[Value]) -> Stage:
        """The first stage, for inputs of fixed shapes. Each node goes once it is lowered, and with it
        any form of its weights that the plan does not use."""
        rest = Rest(self._nodes, self._outputs, inputs)
        with Tape(rest.words(), [-1] * len(rest.words())) as tape:
            return self._lower(rest, tape)

    def new_first_stage(self, inputs: Sequence[Value], varying: Sequence[bool]) -> Stage:
        rest = Rest(self._nodes, self._outputs, inputs)
        return self._trace(tuple([len(value.shape) for value in inputs]), rest, varying)

    def _trace(self, family: Hashable, rest: Rest, varying: Sequence[bool]) -> Stage:
        rest = rest._replace(nodes=list(rest.nodes))
        return self.cache.trace(family, rest.words(), varying, lambda tape: self._lower(rest, tape))

    def known_stage(self, family: Hashable, words: Sequence[int]) -> Stage | None:
        stage: Stage | None = self.cache.bind(family, struct.pack(f"{len(words)}q", *words))
        return stage

    def keep(self, key: Hashable, stage: Stage) -> Stage:
        self.cache.bound.put(key, stage, stage.plan._native_size())
        return stage

    def stage_for(self, inputs: dict[str, Held]) -> Stage:
        """The first stage, for inputs among which are sequences or optionals."""
        return self._given(
            Rest(self._nodes, self._outputs, given=[*inputs]), [*inputs.values()], [], [], False
        )

    def _given(
        self, rest: Rest, given: Sequence[Held], words: list[int], varying: list[bool], expected: bool = True
    ) -> Stage:
        """For values of any kind, type and shape. `varying` is about the words and then their sizes, and
        where it ends, `expected` is. What else varies is learnt."""
        key = rest.identity, *[(x.shape, x.dtype) for x in given], *words
        stage: Stage | None = self.cache.bound.get(key)
        if stage is not None:
            return stage
        family = rest.identity, *[(len(x.shape), x.dtype) for x in given]
        sizes = [size for x in given for size in x.shape]
        stage = self.known_stage(family, words + sizes)
        if stage is None:
            plain = iter(words)
            values = [value.with_words(plain) for value in rest.values]
            values += [Value(name, x.shape, x.dtype) for name, x in zip(rest.given, given, strict=True)]
            varying = (varying + [expected] * len(sizes))[: len(words) + len(sizes)]
            stage = self._trace(family, rest._replace(values=values), varying)
        return self.keep(key, stage)

    def _following(self, stage: Stage, rest: Rest, arrays: dict[str, Any]) -> Stage:
        if rest.given:
            return self._given(rest, [arrays[name] for name in rest.given], stage.words, stage.varying)
        known = {name: arrays[name] for name in rest.awaited}
        counts = {name: a.reshape(-1).tolist() for name, a in known.items() if is_counted(a.dtype, a.size)}
        family = (
            rest.identity,
            *(a.shape if name in counts else (a.shape, a.tobytes()) for name, a in known.items()),
        )
        words = stage.words + [number for numbers in counts.values() for number in numbers]
        key = family, *words
        following: Stage | None = self.cache.bound.get(key)
        if following is not None:
            return following
        following = self.known_stage(family, words)
        if following is None:
            plain = iter(stage.words)
            values = [value.with_words(plain) for value in rest.values]
            constants = {name: Tensor.constant(a.copy()) for name, a in known.items() if name not in counts}
            rest = rest._replace(values=values, constants={**rest.constants, **constants}, counts=counts)
            varying = stage.varying + [True] * (len(words) - len(stage.words))
            following = self._trace(family, rest, varying)
        return self.keep(key, following)

    def _perform(self, task: Task, arrays: dict[str, Any], later: list[Stage] | None) -> None:
        node, operands = task.node, [arrays[name] if name else ABSENT for name in task.operands]

        def run_body(body: Rest, given: Sequence[Held]) -> list[Held]:
            stage = self._given(body, given, [], varying)
            if later is not None and len(later) < _MOST_NOTED:
                later.append(stage)
            return self.run(stage, dict(zip(body.given, given)), later)  # noqa: B905

        if node.op == "acl.Loop":
            varying = [varies for operand in task.varying[2:] for varies in operand]
            arrays.update(zip(node.outputs, trips.run_loop(Loop.of(node), operands, run_body), strict=True))
            return
        try:
            arrays[node.outputs[0]] = on_arrays.OPERATORS[node.op](*operands, **node.attributes)
        except (ValueError, TypeError, IndexError) as error:
            raise NodeError(f"{node}: {error}") from error

    def run(self, stage: Stage, arrays: dict[str, Any], later: list[Stage] | None = None) -> list[Any]:
        """`arrays` holds the inputs, contiguous and aligned. `later` gains the stages that follow."""
        while True:
            results = [*map(np.empty, stage.shapes, stage.dtypes)]
            if stage.plan.step_count:
                run_plan(stage.plan, [arrays[name] for name in stage.arguments] + results)
            rest = stage.rest
            if rest is None and stage.returned is None:
                return results
            arrays.update(zip(stage.result_names, results))  # noqa: B905 (a keyword slows every trip)
            for task in stage.tasks:
                self._perform(task, arrays, later)
            if rest is None:
                outputs = [arrays[name] if name else ABSENT for name in stage.returned or ()]
                return outputs if stage.is_body else [*map(on_arrays.for_caller, outputs)]
            arrays = {name: arrays[name] for name in stage.kept}
            stage = self._following(stage, rest, arrays)
            if later is not None and len(later) < _MOST_NOTED:
                later.append(stage)
