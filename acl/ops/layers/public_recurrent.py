"""`acl.ops.LSTM`, `GRU` and `RNN`: stacks of recurrent layers, with PyTorch's names and shapes."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_args

import numpy as np

from acl.core import arguments, dtypes, registry
from acl.core.dtypes import FP32, Array, DType
from acl.core.options import Nonlinearity
from acl.core.quantization import BYTES, QTensor, QuantInfo, Quantization, requested
from acl.kernels.product import recurrence
from acl.kernels.product.recurrence import Cell, Direction
from acl.ops.layers.dense import Dense
from acl.ops.layers.public import OperatorCall, given_array
from acl.ops.layers.recurrent import Recurrent
from acl.ops.movement import arrangement, indexing, memory
from acl.ops.promotion import Literal, neural_type
from acl.ops.quantized import conversion
from acl.ops.quantized.tensor import Quantized, values_of
from acl.ops.tracing import Nested
from acl.plan.tensor import Tensor
from acl.runtime._call import Role

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_NAME = re.compile(r"(weight_ih|weight_hh|weight_hr|bias_ih|bias_hh)(?:_l(0|[1-9]\d*)(_reverse)?)?")
# Where PyTorch has each of the kernel's gates, by their number.
_GATE_ORDERS = {1: [0], 3: [1, 0, 2], 4: [0, 3, 1, 2]}


def _copies(op: str, weights: Mapping[str, Any]) -> tuple[dict[str, Array | QTensor], DType]:
    """The weights under their full names, and the type of the floats."""
    if not isinstance(weights, Mapping):
        raise TypeError(
            f"{op}: weights must map PyTorch's names to arrays, as a state_dict() does; "
            f"not {type(weights).__name__}"
        )
    copies: dict[str, Array | QTensor] = {}
    floats: dict[str, Tensor] = {}
    for key, value in weights.items():
        if not (match := _NAME.fullmatch(str(key))):
            raise ValueError(f"{op}: {key!r} is not one of PyTorch's names, such as 'weight_ih_l0'")
        name = match[0] if match[2] else f"{key}_l0"
        if name in copies:
            raise ValueError(f"{op}: {name} is given twice")
        if isinstance(value, QTensor):
            copies[name] = value._quantization.attach([value.values.copy()])
            continue
        copies[name] = array = np.array(given_array(value))
        floats[name] = Literal(array) if isinstance(value, list | tuple) else Tensor.constant(array)
        if array.dtype.kind in "iu" and not isinstance(floats[name], Literal):
            raise TypeError(
                f"{op}: {name} is {array.dtype}; pass a QTensor, or floats that include its scale"
            )
    dtype = neural_type(op, *floats.values())
    return {
        name: x if isinstance(x, QTensor) else x.astype(dtype, copy=False) for name, x in copies.items()
    }, dtype


def _in_floats(weights: Array | QTensor) -> Array:
    if not isinstance(weights, QTensor):
        return weights
    quantized = Quantized(Tensor.constant(weights.values), weights._quantization)
    return memory.evaluate(conversion.dequantize(quantized))


def _by_gates(rows: Sequence[Array], gates: int) -> Array:
    """Stacks the directions, with the gates of each in the kernel's order."""
    return np.stack([np.concatenate([np.split(x, gates)[i] for i in _GATE_ORDERS[gates]]) for x in rows])


class _Stack:
    """Every layer of one operator."""

    def __init__(
        self, op: str, cell: Cell, weights: dict[str, Array | QTensor], activations: tuple[str, ...]
    ) -> None:
        self.op, self._weights, self._activations = op, weights, activations
        self._endings = ["", "_reverse"] if any(name.endswith("_reverse") for name in weights) else [""]
        self.cell = (
            recurrence.PROJECTED_LSTM if cell == recurrence.LSTM and "weight_hr_l0" in weights else cell
        )
        count = self._checked_count()
        self.features: int = weights["weight_ih_l0"].shape[1]
        self.layers = [self._layer(index) for index in range(count)]
        self._integer_product = self._first_product()

    def _named(self, kind: str, layer: int) -> list[str]:
        return [f"{kind}_l{layer}{ending}" for ending in self._endings]

    def _checked_count(self) -> int:
        op, weights, gates = self.op, self._weights, self.cell.gates
        for name in "weight_ih_l0", "weight_hh_l0":
            if name not in weights:
                raise ValueError(f"{op}: the weights have no {name}")
            if len(shape := weights[name].shape) != 2 or shape[0] % gates or 0 in shape:
                raise ValueError(f"{op}: {name} must be ({gates} * hidden, features), not shape {shape}")
        rows, features = weights["weight_ih_l0"].shape
        hidden = rows // gates
        outputs = weights["weight_hh_l0"].shape[1] if self.cell.projects else hidden
        if outputs > hidden:
            raise ValueError(f"{op}: a projection cannot widen {hidden} units to {outputs}")
        count = sum(name.startswith("weight_ih") and not name.endswith("_reverse") for name in weights)
        expected: dict[str, tuple[int, ...]] = {}
        for layer in range(count):
            depth = len(self._endings) * outputs if layer else features
            shapes = {"weight_ih": (rows, depth), "weight_hh": (rows, outputs)}
            shapes |= {"weight_hr": (outputs, hidden)} if self.cell.projects else {}
            biases = {kind: (rows,) for kind in ("bias_ih", "bias_hh") if f"{kind}_l0" in weights}
            expected |= {
                name: s for kind, s in (shapes | biases).items() for name in self._named(kind, layer)
            }
        if missing := sorted(expected.keys() - weights.keys()):
            raise ValueError(f"{op}: the weights have no {', '.join(missing)}")
        if extra := sorted(weights.keys() - expected.keys()):
            raise ValueError(f"{op}: {', '.join(extra)} would be unused beside the other weights")
        for name, shape in expected.items():
            if weights[name].shape != shape:
                raise ValueError(f"{op}: {name} must have shape {shape}, not {weights[name].shape}")
        return count

    def _floats(self, kind: str, layer: int) -> Array:
        absent = np.zeros(self._weights["weight_ih_l0"].shape[0], FP32)
        arrays = [_in_floats(self._weights.get(name, absent)) for name in self._named(kind, layer)]
        return _by_gates(arrays, 1 if kind == "weight_hr" else self.cell.gates)

    def _layer(self, index: int) -> Recurrent:
        floats = functools.partial(self._floats, layer=index)
        bias = np.concatenate([floats("bias_ih"), floats("bias_hh")], 1)
        operands = map(Tensor.constant, (floats("weight_ih"), floats("weight_hh"), bias))
        projection = Tensor.constant(floats("weight_hr")) if self.cell.projects else None
        return Recurrent(self.cell, next(operands), next(operands), next(operands), projection=projection)

    def _first_product(self) -> Dense | None:
        """For a quantized input, if the integer kernels take the weights that meet it."""
        given = [self._weights[name] for name in self._named("weight_ih", 0)]
        sides = [x for x in given if isinstance(x, QTensor) and x._quantization.axis in (None, 0)]
        if len(sides) < len(given) or {x.values.dtype for x in sides} not in ({BYTES[0]}, {BYTES[1]}):
            return None

        def joined(arrays: list[Any]) -> Array:
            return np.concatenate(list(_by_gates(arrays, self.cell.gates)))

        values, rows = joined([x.values for x in sides]), sides[0].shape[0]
        scales = joined([np.broadcast_to(x.scale, rows) for x in sides])
        zero_points = joined([np.broadcast_to(x.zero_point, rows) for x in sides])
        quantization = Quantization(self.op, values.dtype, scales, zero_points, 0, values.shape)
        bias = memory.cast(Tensor.constant(self._floats("bias_ih", 0).ravel()), FP32)
        return Dense(Quantized(Tensor.constant(values), quantization), memory.frozen(bias))

    def lower(
        self,
        x: Tensor | Quantized,
        initial: Sequence[Tensor | None],
        lengths: Tensor | None,
    ) -> list[Tensor]:
        """From (steps, batch, features) to the last layer's outputs, and then each of the last states."""
        sides, ends = len(self._endings), []
        directions = [Direction(side > 0, self._activations) for side in range(sides)]
        for index, layer in enumerate(self.layers):
            rest = [s and s[index * sides : (index + 1) * sides] for s in initial], directions, lengths
            if not isinstance(x, Quantized):
                y, *last = layer.lower(x, *rest)
            elif self._integer_product and conversion.is_simple(x.quantization):
                y, *last = layer.from_sums(values_of(self._integer_product.lower(x)), *rest)
            else:
                y, *last = layer.lower(conversion.dequantize(x), *rest)
            x = y = y.view(*y.shape[:2], sides * layer.outputs)
            ends.append(last)
        return [y, *(arrangement.concat(states) for states in zip(*ends, strict=True))]


def _returned(target: Quantization | None, arrays: list[Array]) -> tuple[Any, Any]:
    y, *states = arrays
    return target.attach([y]) if target else y, tuple(states) if len(states) > 1 else states[0]


States = TypeVar("States")


class RecurrentCall(OperatorCall, Generic[States]):
    def __init__(
        self,
        op: str,
        cell: Cell,
        weights: Mapping[str, Any],
        batch_first: bool,
        requantize: QuantInfo | None,
        nonlinearity: str | None = None,
    ) -> None:
        self._weights, dtype = _copies(op, weights)
        self._options = ({"nonlinearity": nonlinearity} if nonlinearity else {}) | {
            "batch_first": batch_first
        }
        if requantize is not None:
            requested(op, requantize, dtypes.S8)
            self._options["requantize"] = requantize
        stack, isa = (
            _Stack(op, cell, self._weights, (nonlinearity,) if nonlinearity else cell.activations),
            registry.current_isa.get(),
        )

        def lower(x: Tensor | Quantized, hx: Any = None, *, lengths: Tensor | None = None) -> Nested:
            with registry.restricted_to(isa):
                target = requested(op, requantize, x.values.dtype if isinstance(x, Quantized) else dtypes.S8)
                y, *states = _lower(stack, dtype, x, hx, lengths, batch_first)
                y = conversion.quantize(y, target).values if target else memory.cast(y, dtype)
                tensors = [y, *(memory.cast(state, dtype) for state in states)]
            return Nested(tensors, functools.partial(_returned, target))

        roles = {"x": Role.TENSOR, "hx": Role.TENSORS if cell.states > 1 else Role.TENSOR}
        super().__init__(op, lower, roles | {"lengths": Role.TENSOR}, 2, {"hx", "lengths"})

    if TYPE_CHECKING:

        def __call__(
            self, x: ArrayLike | QTensor, hx: Any = None, *, lengths: ArrayLike | None = None
        ) -> tuple[Any, States]: ...

    def _definition(self) -> dict[str, Any]:
        return {"weights": self._weights, **self._options}


def _lower(
    stack: _Stack,
    dtype: DType,
    x: Tensor | Quantized,
    hx: Any,
    lengths: Tensor | Quantized | None,
    batch_first: bool,
) -> list[Tensor]:
    """Checks a call's operands, and gives them and the results the shapes that PyTorch has."""
    op, first = stack.op, stack.layers[0]
    given = [] if hx is None else hx if isinstance(hx, list) else [hx]
    if hx is not None and len(given) != stack.cell.states:
        raise ValueError(f"{op}: hx must be the pair (h, c), not {len(given)} arrays")
    neural_type(op, *(t for t in (x, *given) if isinstance(t, Tensor)), default=dtype)
    values = values_of(x)
    if values.ndim not in (2, 3) or values.shape[-1] != stack.features:
        axes = "batch, steps" if batch_first else "steps, batch"
        raise ValueError(
            f"{op}: x must be ({axes}, {stack.features}) or (steps, {stack.features}), not {values.shape}"
        )
    is_batched = values.ndim == 3
    if isinstance(x, Quantized) and x.quantization.axis is not None:
        x = values = conversion.dequantize(x)
    values = values[:, None] if not is_batched else values.moveaxis(0, 1) if batch_first else values
    batch = values.shape[1:2] if is_batched else ()
    states = [conversion.dequantize(s) if isinstance(s, Quantized) else s for s in given]
    for name, state, width in zip("hc", states, (first.outputs, first.hidden), strict=False):
        if state.shape != (shape := (len(stack.layers) * first.sides, *batch, width)):
            raise ValueError(f"{op}: the state {name} must have shape {shape}, not {state.shape}")
    if isinstance(lengths, Quantized) or (lengths and lengths.size and lengths.dtype.kind not in "iu"):
        raise TypeError(f"{op}: lengths must be integers")
    if lengths and lengths.shape != batch:
        raise ValueError(f"{op}: lengths must have shape {batch}, not {lengths.shape}")
    if lengths and lengths.size:
        allowed, name = memory.sequence(0, 1, values.shape[0] + 1, dtypes.S64), f"{op} (for lengths)"
        lengths = indexing.take(allowed, lengths, 0, name, wraps=False)
    y, *last = stack.lower(
        Quantized(values, x.quantization) if isinstance(x, Quantized) else values,
        [state if is_batched else state[:, None] for state in states] or [None] * stack.cell.states,
        lengths and (lengths if is_batched else lengths[None]),
    )
    if not is_batched:
        return [result[:, 0] for result in (y, *last)]
    return [y.moveaxis(1, 0) if batch_first else y, *last]


class LSTM(RecurrentCall[tuple[Array, Array]]):
    """`torch.nn.LSTM`, from its `state_dict()`: `output, (h_n, c_n) = lstm(x, hx=None, lengths=None)`.

    The names of the weights give the layers, directions, biases and projections. Any weight, `x` and
    each state may be a QTensor, and `requantize` makes `output` one. Past its entry in `lengths`, a
    sequence keeps its state, and its output is zero.

    Examples:
        >>> weights = {"weight_ih_l0": np.ones((4 * 16, 8), "f4")}
        >>> weights["weight_hh_l0"] = np.ones((4 * 16, 16), "f4")
        >>> output, (h, c) = acl.ops.LSTM(weights, batch_first=True)(np.ones((2, 50, 8), "f4"))
        >>> output.shape, h.shape
        ((2, 50, 16), (1, 2, 16))
    """

    __module__ = "acl.ops"

    def __init__(
        self,
        weights: Mapping[str, ArrayLike | QTensor],
        *,
        batch_first: bool = False,
        requantize: QuantInfo | None = None,
    ) -> None:
        super().__init__("LSTM", recurrence.LSTM, weights, batch_first, requantize)


class GRU(RecurrentCall[Array]):
    """`torch.nn.GRU`, from its `state_dict()`: `output, h_n = gru(x, hx=None, lengths=None)`. See `LSTM`.

    Examples:
        >>> weights = {"weight_ih_l0": np.ones((3 * 16, 8), "f4")}
        >>> weights["weight_hh_l0"] = np.ones((3 * 16, 16), "f4")
        >>> output, h = acl.ops.GRU(weights)(np.ones((50, 2, 8), "f4"), lengths=[50, 20])
        >>> output.shape, h.shape
        ((50, 2, 16), (1, 2, 16))
    """

    __module__ = "acl.ops"

    def __init__(
        self,
        weights: Mapping[str, ArrayLike | QTensor],
        *,
        batch_first: bool = False,
        requantize: QuantInfo | None = None,
    ) -> None:
        super().__init__("GRU", recurrence.GRU, weights, batch_first, requantize)


class RNN(RecurrentCall[Array]):
    """`torch.nn.RNN`, from its `state_dict()`: `output, h_n = rnn(x, hx=None, lengths=None)`. See `LSTM`.

    Examples:
        >>> weights = {"weight_ih_l0": np.float32([[1]]), "weight_hh_l0": np.float32([[1]])}
        >>> output, h = acl.ops.RNN(weights, nonlinearity="relu")(np.float32([[1], [2], [3]]))
        >>> output.ravel()
        array([1., 3., 6.], dtype=float32)
    """

    __module__ = "acl.ops"

    def __init__(
        self,
        weights: Mapping[str, ArrayLike | QTensor],
        *,
        nonlinearity: Nonlinearity = "tanh",
        batch_first: bool = False,
        requantize: QuantInfo | None = None,
    ) -> None:
        arguments.choice("RNN", "nonlinearity", nonlinearity, get_args(Nonlinearity))
        super().__init__("RNN", recurrence.RNN, weights, batch_first, requantize, nonlinearity)
