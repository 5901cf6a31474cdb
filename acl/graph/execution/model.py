"""A model from its files to its results: what `Network` and the command line are built on."""

from __future__ import annotations

import copy
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from acl.core import lazy
from acl.core.dtypes import Array
from acl.core.tensor_info import Shape, TensorInfo
from acl.graph import formats, passes
from acl.graph.errors import ModelError
from acl.graph.execution import packing, seeding
from acl.graph.execution.runner import Runner
from acl.graph.execution.stages import Stage, Value
from acl.graph.files import ModelFiles
from acl.graph.spec import ContainerSpec, check_shape, checked_input, fixed_shape, input_array
from acl.runtime._call import Rerun
from acl.runtime.scheduling.built_in import SingleThreadScheduler
from acl.runtime.scheduling.current import get_scheduler, use_scheduler
from acl.runtime.scheduling.planning import collector_paused

if TYPE_CHECKING:
    from acl.graph.execution.carrying import Carrier, Decoding
    from acl.graph.execution.state import State

# On fewer, other threads save a load a millisecond or two, and if their cores are busy cost it tens.
_SHARED_WEIGHT_BYTES = 16 << 20


class Model:
    def __init__(
        self,
        files: ModelFiles,
        wanted: Sequence[str] | None = None,
        seed: int | None = None,
        signature: str | None = None,
        is_divisible: bool = False,
    ) -> None:
        """One that `is_divisible` offers `part_for`, and so keeps its nodes even if all shapes are fixed."""
        with files.loading(), collector_paused():
            contents = formats.read(files, wanted, signature)
            graph, inputs, outputs, self.metadata, self.header, self.variables = contents
            del contents
            is_small = graph.constant_bytes() < _SHARED_WEIGHT_BYTES
            with use_scheduler(SingleThreadScheduler() if is_small else get_scheduler()):
                passes.simplify(graph)
                seeding.add_generators(graph, seed)
                for phase in packing.PHASES:
                    phase(graph)
        self._last_stage: Stage | None = None
        self.all_inputs, self.all_outputs = tuple(inputs), tuple(outputs)
        self.inputs = self.all_inputs[: len(inputs) - len(self.variables)]
        self.outputs = self.all_outputs[: len(outputs) - len(self.variables)]
        self.input_names = [spec.name for spec in self.inputs]
        self.initial = {variable.input: variable.initial for variable in self.variables}
        self._all_names = [spec.name for spec in inputs]
        self._carriers: dict[Hashable, Carrier] = {}
        self.takes_containers = any(isinstance(spec, ContainerSpec) for spec in inputs)
        self.files, self.runner = files, Runner(graph)
        self.left_in_float = [node.but(attributes=None) for node in passes.left_in_float(graph)]
        del graph  # It would keep every form of the weights alive while the plan is made.
        self._whole = self.runner.graph_parts() if is_divisible and len(self.outputs) > 1 else None
        self._fixed: dict[tuple[Shape, ...], Stage] = {}
        shapes = tuple(shape for shape in map(fixed_shape, inputs) if shape is not None)
        self.only_stage: Stage | None = None  # The first stage, if no size is open.
        if len(shapes) == len(inputs):
            self.only_stage = self._fixed[shapes] = self.runner.only_stage(self._values(shapes))

    def part_for(self, names: Collection[str]) -> Model:
        """A model on the same weights that gives at least these outputs, and runs only what they need."""
        if self._whole is None:
            return self
        nodes, values = self._whole
        pairs = [pair for pair in zip(self.outputs, values, strict=False) if pair[0].name in names]
        needed, kept = {value for _, value in pairs}, []
        for node in reversed(nodes):
            if not needed.isdisjoint(node.outputs):
                needed.update(filter(None, node.inputs))
                kept.append(node)
        if len(kept) == len(nodes):
            return self
        part = copy.copy(self)
        part.outputs = part.all_outputs = tuple(spec for spec, _ in pairs)
        part.runner = self.runner.variant(kept[::-1], [value for _, value in pairs])
        part._whole, part._fixed, part._carriers, part.only_stage = None, {}, {}, None
        return part

    def _values(self, shapes: tuple[Shape, ...]) -> list[Value]:
        try:
            infos = [
                TensorInfo(shape, spec.dtype) for spec, shape in zip(self.all_inputs, shapes, strict=True)
            ]
        except ValueError as error:
            raise ModelError(f"an input cannot exist: {error}") from None
        return [
            Value(name, info.shape, info.dtype) for name, info in zip(self._all_names, infos, strict=True)
        ]

    def first_stage(self, shapes: tuple[Shape, ...]) -> Stage:
        """For the shapes of the inputs that users see."""
        return self._first_stage((*shapes, *[array.shape for array in self.initial.values()]))

    def _first_stage(self, shapes: tuple[Shape, ...]) -> Stage:
        if stage := self._fixed.get(shapes) or self.runner.cache.bound.get(shapes):
            return stage
        # A template holds the declared sizes as constants, so whatever it serves needs no check.
        stage = self.runner.known_stage(tuple(map(len, shapes)), [size for shape in shapes for size in shape])
        return self.runner.keep(shapes, stage or self._new_first_stage(shapes))

    def _new_first_stage(self, shapes: tuple[Shape, ...]) -> Stage:
        pairs = list(zip(self.all_inputs, shapes, strict=True))
        for spec, shape in pairs:
            check_shape(spec, shape)
        varying = [
            not isinstance(size, int) for spec, shape in pairs for size in spec.shape or [None] * len(shape)
        ]
        try:
            return self.runner.new_first_stage(self._values(shapes), varying)
        except ModelError as error:
            given = ", ".join(f"{spec.name!r} of shape {list(shape)} for {spec}" for spec, shape in pairs)
            raise ModelError(f"the model cannot run on the inputs {given}: {error}") from error

    def start(self, values: Sequence[Any]) -> tuple[Stage, dict[str, Any]]:
        """The first stage and what it runs on, for one value for each input, in order."""
        if self.takes_containers:
            with lazy.importing:
                from acl.graph.execution.arrays import from_caller
            pairs = zip(self.inputs, values, strict=True)
            held = {spec.name: from_caller(checked_input(spec, x), spec.dtype) for spec, x in pairs}
            return self.runner.stage_for(held), held
        arrays = [*map(input_array, self.inputs, values), *self.initial.values()]
        stage = self._first_stage(tuple([array.shape for array in arrays]))
        return stage, dict(zip(self._all_names, arrays, strict=True))

    def run(self, values: Sequence[Any], cap: int) -> tuple[list[Array], Rerun | None]:
        """The results, and a quick way to run on such arrays again, if one plan does it all."""
        stage, arrays = self.start(values)
        results = self.runner.run(stage, arrays)[: len(self.outputs)]
        # Making one would only be a cost where shapes keep changing.
        previous, self._last_stage = self._last_stage, stage
        if previous not in (None, stage):
            return results, None
        if stage.rest is not None or stage.returned is not None or self.variables or self.takes_containers:
            return results, None
        made = [(spec.name, y.shape, y.dtype) for spec, y in zip(self.outputs, results, strict=True)]
        return results, Rerun(stage.plan, arrays, stage.arguments, made, cap)

    def new_state(
        self,
        pairs: Mapping[str, str],
        initial: Mapping[str, Array],
        decoding: Decoding | None,
        keeps_on_empty: bool,
    ) -> State:
        if self.takes_containers:
            raise ValueError("a stream takes only tensors, and this model takes sequences or optionals")
        with lazy.importing:
            from acl.graph.execution.carrying import Carrier
            from acl.graph.execution.state import FixedState, State
        key = frozenset(pairs.items()), decoding
        carrier = self._carriers.get(key) or self._carriers.setdefault(key, Carrier(self, pairs, decoding))
        if not keeps_on_empty and (stage := carrier.whole_stage()):
            return FixedState(carrier, initial, stage)
        return State(carrier, initial, keeps_on_empty)
