"""A model from its files to its results: what `Network` and the command line are built on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from acl.core.dtypes import Array
from acl.core.tensor_info import Shape, TensorInfo
from acl.graph import passes
from acl.graph.errors import ModelError
from acl.graph.execution import packing, seeding
from acl.graph.execution.runner import Runner
from acl.graph.execution.stages import Stage, Value
from acl.graph.files import ModelFiles
from acl.graph.onnx import reader
from acl.graph.passes.qdq import left_in_float
from acl.graph.spec import check_shape, fixed_shape, input_array
from acl.runtime.scheduling.planning import collector_paused


class Model:
    def __init__(
        self, files: ModelFiles, wanted: Sequence[str] | None = None, seed: int | None = None
    ) -> None:
        with files.loading(), collector_paused():
            graph, inputs, outputs, self.metadata, self.header = reader.read(files, wanted)
            passes.simplify(graph)
            seeding.add_generators(graph, seed)
            for phase in packing.PHASES:
                phase(graph)
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self.input_names = [spec.name for spec in inputs]
        self.files, self.runner = files, Runner(graph)
        self.left_in_float = [node.but(attributes=None) for node in left_in_float(graph)]
        del graph  # It would keep every form of the weights alive while the plan is made.
        self._fixed: dict[tuple[Shape, ...], Stage] = {}
        shapes = tuple(shape for shape in map(fixed_shape, inputs) if shape is not None)
        if len(shapes) == len(inputs):
            self._fixed[shapes] = self.runner.only_stage(self._values(shapes))

    def _values(self, shapes: tuple[Shape, ...]) -> list[Value]:
        try:
            infos = [TensorInfo(shape, spec.dtype) for spec, shape in zip(self.inputs, shapes, strict=True)]
        except ValueError as error:
            raise ModelError(f"an input cannot exist: {error}") from None
        return [
            Value(name, info.shape, info.dtype) for name, info in zip(self.input_names, infos, strict=True)
        ]

    def first_stage(self, shapes: tuple[Shape, ...]) -> Stage:
        if stage := self._fixed.get(shapes) or self.runner.cache.bound.get(shapes):
            return stage
        # A template holds the declared sizes as constants, so whatever it serves needs no check.
        stage = self.runner.known_stage(tuple(map(len, shapes)), [size for shape in shapes for size in shape])
        return self.runner.keep(shapes, stage or self._new_first_stage(shapes))

    def _new_first_stage(self, shapes: tuple[Shape, ...]) -> Stage:
        pairs = list(zip(self.inputs, shapes, strict=True))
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

    def run(self, values: Sequence[Any]) -> list[Array]:
        """On one value for each input, in order."""
        arrays = list(map(input_array, self.inputs, values))
        stage = self.first_stage(tuple([array.shape for array in arrays]))
        return self.runner.run(stage, dict(zip(self.input_names, arrays, strict=True)))
