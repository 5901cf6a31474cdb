"""Runs a graph, through a bounded cache of stages that share its weights."""

from __future__ import annotations

import array
import copy
from collections.abc import Hashable, Sequence

import numpy as np

from acl.core import registry
from acl.core.dtypes import Array
from acl.core.sizes import Tape
from acl.graph import limits
from acl.graph.execution.stages import Builder, Rest, Stage, Value, is_counted
from acl.graph.ir import Graph, Node
from acl.plan.tensor import Tensor
from acl.runtime._call import run_plan
from acl.runtime.cache import PlanCache, Recent
from acl.runtime.native_kernel import sharing_kernels
from acl.runtime.scheduling.planning import collector_paused

_SMALL_CONSTANT = 16
# A binding is quick to make again, so only a few are kept. The templates matter.
_BINDINGS, _TEMPLATES = 32, 1024


def _weights_of(graph: Graph) -> dict[str, Tensor]:
    """Equal small constants, such as axes and indices, are one tensor."""
    weights: dict[str, Tensor] = {}
    distinct: dict[Hashable, Tensor] = {}
    for nested in graph.with_branches():
        for name, value in nested.constants.items():
            key = (value.dtype, value.shape, value.tobytes()) if value.size <= _SMALL_CONSTANT else name
            weights[name] = distinct.setdefault(key, Tensor.constant(value))
    return weights


def _new_cache() -> PlanCache:
    return PlanCache(Recent(_BINDINGS, limits.CACHED_BYTES), Recent(_TEMPLATES, limits.CACHED_BYTES))


class Runner:
    def __init__(self, graph: Graph) -> None:
        self._nodes, self._outputs = graph.nodes[::-1], list(graph.outputs)
        self._isa = registry.current_isa.get()
        self._weights = _weights_of(graph)
        self.cache = _new_cache()

    def graph_parts(self) -> tuple[list[Node], list[str]]:
        """The nodes in order, and the outputs."""
        return self._nodes[::-1], list(self._outputs)

    def variant(self, nodes: Sequence[Node], outputs: Sequence[str]) -> Runner:
        """A runner of other nodes on the same weights."""
        other = copy.copy(self)
        other._nodes, other._outputs, other.cache = list(nodes)[::-1], list(outputs), _new_cache()
        return other

    def _lower(self, rest: Rest, tape: Tape) -> Stage:
        with registry.restricted_to(self._isa), sharing_kernels(), collector_paused():
            return Builder(self._outputs, self._weights, rest, tape).build()

    def only_stage(self, inputs: Sequence[Value]) -> Stage:
        """The first stage, for inputs of fixed shapes. Each node goes once it is lowered, and with it
        any form of its weights that the plan does not use."""
        rest = Rest(self._nodes, inputs, {}, ())
        with Tape(rest.words(), [-1] * len(rest.words())) as tape:
            return self._lower(rest, tape)

    def new_first_stage(self, inputs: Sequence[Value], varying: Sequence[bool]) -> Stage:
        rest = Rest(self._nodes, inputs, {}, ())
        return self._trace(tuple([len(value.shape) for value in inputs]), rest, varying)

    def _trace(self, family: Hashable, rest: Rest, varying: Sequence[bool]) -> Stage:
        rest = rest._replace(nodes=list(rest.nodes))
        return self.cache.trace(family, rest.words(), varying, lambda tape: self._lower(rest, tape))

    def known_stage(self, family: Hashable, words: Sequence[int]) -> Stage | None:
        stage: Stage | None = self.cache.bind(family, array.array("q", words).tobytes())
        return stage

    def keep(self, key: Hashable, stage: Stage) -> Stage:
        self.cache.bound.put(key, stage, stage.plan._native_size())
        return stage

    def _following(self, stage: Stage, rest: Rest, arrays: dict[str, Array]) -> Stage:
        known = {name: arrays[name] for name in rest.awaited}
        counts = {name: a.reshape(-1).tolist() for name, a in known.items() if is_counted(a.dtype, a.size)}
        family = (
            rest.serial_number,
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

    def run(self, stage: Stage, arrays: dict[str, Array], later: list[Stage] | None = None) -> list[Array]:
        """`arrays` holds the inputs, contiguous and aligned. `later` gains the stages that follow."""
        while True:
            results = [*map(np.empty, stage.shapes, stage.dtypes)]
            if stage.plan.step_count:
                run_plan(stage.plan, [arrays[name] for name in stage.arguments] + results)
            if stage.rest is None:
                return results
            arrays.update(zip(stage.result_names, results, strict=True))
            arrays = {value.name: arrays[value.name] for value in stage.rest.values if value.numbers is None}
            stage = self._following(stage, stage.rest, arrays)
            if later is not None:
                later.append(stage)
