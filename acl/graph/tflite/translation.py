"""An operator's translation is one function that adds nodes to the graph; its keywords are its options.

TFLite's images are NHWC, and the graph's layers take NCHW views of the same memory, here called planes. A
value stays in the form that its operator gave, so no Transpose comes between nodes that passes can fuse.
A quantized operator is its float form between conversions, which passes then turn into integer kernels.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from acl.core.dtypes import FP32, S64, Array, DType
from acl.core.records import Record
from acl.graph.errors import Unsupported
from acl.graph.tflite import tensors
from acl.graph.tflite.tables import OperatorEntry, TensorEntry

if TYPE_CHECKING:
    from acl.graph.tflite.scope import Scope

Operand: TypeAlias = str | Array | Sequence[int]
Translate = TypeVar("Translate", bound=Callable[..., None])

TO_PLANES, FROM_PLANES = [0, 3, 1, 2], [0, 2, 3, 1]
NO_ACTIVATION, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)
# These repeat what the tensors say, or choose among LiteRT's ways to round.
_IDLE_OPTIONS = {
    *("asymmetric_quantize_inputs", "pot_scale_int16", "quantized_bias_type", "validate_indices"),
    *("in_data_type", "out_data_type", "out_type", "output_type", "num", "num_splits", "values_count"),
    "idx_out_type",
}


class Translation(Record):
    translate: Callable[..., None]
    options: frozenset[str]

    def apply(self, site: Site, options: dict[str, Any]) -> None:
        if unknown := options.keys() - self.options - _IDLE_OPTIONS:
            raise Unsupported(*(f"the option {key} is not supported" for key in sorted(unknown)))
        self.translate(site, **{key: value for key, value in options.items() if key in self.options})


BUILT_IN: dict[str, Translation] = {}
CUSTOM: dict[str, Translation] = {}


def translation_of(function: Callable[..., None]) -> Translation:
    parameters = inspect.signature(function).parameters.values()
    return Translation(function, frozenset(p.name for p in parameters if p.kind == p.KEYWORD_ONLY))


def translates(*kinds: str, is_custom: bool = False) -> Callable[[Translate], Translate]:
    """Register a translation. Its keywords' defaults must be those of TFLite's schema."""

    def register(function: Translate) -> Translate:
        (CUSTOM if is_custom else BUILT_IN).update(dict.fromkeys(kinds, translation_of(function)))
        return function

    return register


class Site:
    """One operator, where it stands. Inputs and outputs go by their positions in it."""

    def __init__(self, scope: Scope, entry: OperatorEntry, name: str) -> None:
        self.scope, self.entry, self.kind, self.name = scope, entry, entry.kind, name
        self.inputs, self.outputs = range(len(entry.inputs)), range(len(entry.outputs))

    def nested(self) -> Site:
        """The same operator, as it adds nodes to the body of a loop."""
        return Site(self.scope.nested(), self.entry, self.name)

    def has(self, position: int) -> bool:
        return position in self.inputs and self.entry.inputs[position] >= 0

    def index(self, position: int) -> int:
        if not self.has(position):
            raise ValueError(f"its input {position} is missing")
        return self.entry.inputs[position]

    def producer(self, position: int, *kinds: str) -> Site | None:
        """The operator that gives an input, if it is of one of these kinds."""
        entry = self.scope.producers.get(self.index(position))
        return Site(self.scope, entry, self.name) if entry and entry.kind in kinds else None

    def tensor(self, position: int) -> TensorEntry:
        return self.scope.tensors[self.index(position)]

    def result(self, position: int = 0) -> TensorEntry:
        return self.scope.tensors[self.entry.outputs[position]]

    def rank(self, position: int) -> int:
        return len(self.tensor(position).shape)

    def constant(self, position: int) -> Array | None:
        return self.scope.constant(self.index(position))

    def numbers(self, position: int) -> list[Any]:
        if (array := self.constant(position)) is None:
            raise Unsupported(f"the input {position} must be a constant")
        return list(array.reshape(-1).tolist())

    def is_fixed(self, name: str) -> bool:
        return not name or name in self.scope.shared.fixed

    def is_planes(self, position: int) -> bool:
        return self.scope.value(self.index(position)).is_planes

    def emit_all(self, count: int, op: str, *inputs: Operand, **attributes: Any) -> list[str]:
        """Arrays become constants, and so do lists, as int64."""
        names = [
            x
            if isinstance(x, str)
            else self.scope.add_constant(x if isinstance(x, np.ndarray) else np.array(x, S64))
            for x in inputs
        ]
        return self.scope.emit(op, names, count, attributes, self.name, self.entry.kind)

    def emit(self, op: str, *inputs: Operand, **attributes: Any) -> str:
        return self.emit_all(1, op, *inputs, **attributes)[0]

    def dtype(self, name: str) -> DType:
        return self.scope.dtypes.get(name, FP32)

    def number(self, value: float, like: str) -> Array:
        return np.array(value, self.dtype(like))

    def raw(self, position: int, planes: bool = False) -> str:
        """An input as it is stored."""
        return self.scope.name_of(self.index(position), planes)

    def real(self, position: int, planes: bool = False) -> str:
        """An input as the numbers that it stands for."""
        return self.dequantized(self.raw(position, planes), self.tensor(position), planes)

    def _conversion(self, op: str, x: str, tensor: TensorEntry, planes: bool) -> str:
        if not tensors.is_quantized(tensor):
            return x
        scale, zero_point = tensor.scale, tensors.zero_point_of(tensor)
        if scale.size == 1:
            return self.emit(op, x, scale.reshape(()), zero_point.reshape(()))
        axis = tensor.axis if len(tensor.shape) > 1 else 0
        return self.emit(
            op, x, scale, zero_point, axis=FROM_PLANES[axis + 4 - len(tensor.shape)] if planes else axis
        )

    def dequantized(self, x: str, tensor: TensorEntry, planes: bool = False) -> str:
        return self._conversion("DequantizeLinear", x, tensor, planes)

    def quantized(self, x: str, tensor: TensorEntry, planes: bool = False) -> str:
        return self._conversion("QuantizeLinear", x, tensor, planes)

    def clipped(self, x: str, low: float, high: float) -> str:
        return self.emit("Clip", x, self.number(low, x), self.number(high, x))

    def activated(self, x: str, activation: int) -> str:
        if activation in (RELU_N1_TO_1, RELU6):
            return self.clipped(x, -1, 1) if activation == RELU_N1_TO_1 else self.clipped(x, 0, 6)
        if activation not in (NO_ACTIVATION, RELU, TANH):
            raise Unsupported(f"the fused activation number {activation} is not supported")
        return self.emit("Relu" if activation == RELU else "Tanh", x) if activation else x

    def give_raw(self, x: str, position: int = 0, planes: bool = False) -> None:
        self.scope.define(self.entry.outputs[position], x, planes)

    def give(self, x: str, position: int = 0, planes: bool = False, activation: int = NO_ACTIVATION) -> None:
        """Define an output by the numbers that it stands for."""
        y = self.quantized(self.activated(x, activation), self.result(position), planes)
        self.give_raw(y, position, planes)

    def assign(self, position: int, x: str) -> None:
        """Update an input that is a variable."""
        if not self.tensor(position).is_variable:
            raise ValueError(f"its input {position} must be a variable")
        self.scope.variables[self.scope.number, self.index(position)] = x

    def give_cast(self, x: str, position: int = 0, planes: bool = False) -> None:
        self.give_raw(self.emit("Cast", x, to=tensors.dtype_of(self.result(position))), position, planes)
