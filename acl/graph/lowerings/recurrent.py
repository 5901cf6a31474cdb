"""RNN, GRU and LSTM."""

import functools
import math
from typing import Any, Literal

from acl.core.dtypes import FP32, NEURAL
from acl.core.quantization import BYTES
from acl.graph.ir import Node
from acl.graph.lowerings.arithmetic import converted, greater, number, where
from acl.graph.schema import Flag, Floats, Names, Packing, operator
from acl.kernels.product import recurrence
from acl.kernels.product._loops import GATE_ACTIVATIONS
from acl.ops.layers.recurrent import Recurrent
from acl.plan.tensor import Tensor

# The activations that take an alpha or a beta, with the defaults of the operators of their names.
_ALPHAS = {
    "affine": 1.0,
    "elu": 1.0,
    "hardsigmoid": 0.2,
    "leakyrelu": 0.01,
    "scaledtanh": 1.0,
    "thresholdedrelu": 1.0,
}
_BETAS = {"affine": 0.0, "hardsigmoid": 0.5, "scaledtanh": 1.0}


def _dealt(values: Floats, names: tuple[str, ...], defaults: dict[str, float]) -> tuple[float, ...]:
    """A value for each activation. Those that take one consume them in order."""
    remaining = iter(values)
    return tuple(next(remaining, defaults[name]) if name in defaults else 0.0 for name in names)


def _activation_fault(node: Node) -> str | None:
    unknown = [
        name for name in node.attributes.get("activations", ()) if str(name).lower() not in GATE_ACTIVATIONS
    ]
    return f"the activations {unknown} are not supported" if unknown else None


def _layer(
    weights: Tensor,
    recurrent: Tensor,
    bias: Tensor | None = None,
    peepholes: Tensor | None = None,
    *,
    kind: str,
    linear_before_reset: int = 0,
) -> Recurrent:
    gru = recurrence.GRU if linear_before_reset else recurrence.GRU_RESET_FIRST
    cell = {"RNN": recurrence.RNN, "GRU": gru, "LSTM": recurrence.LSTM}[kind]
    return Recurrent(cell, weights, recurrent, bias, peepholes)


def _run(
    layer: Recurrent,
    x: Tensor,
    lengths: Tensor | None,
    initial: list[Tensor | None],
    input_forget: int = 0,
    cell_clip: float = math.inf,
    *,
    activations: Names | None = None,
    activation_alpha: Floats = (),
    activation_beta: Floats = (),
    clip: float = math.inf,
    direction: Literal["forward", "reverse", "bidirectional"] = "forward",
    hidden_size: int | None = None,
    layout: Flag = 0,
) -> list[Tensor]:
    """Every step's first state, and then each last state."""
    if layer.sides != 1 + (direction == "bidirectional") or hidden_size not in (None, layer.hidden):
        raise ValueError("the weights do not match the direction and the hidden size")
    each = len(layer.cell.activations)
    names = tuple(name.lower() for name in activations or layer.cell.activations * 2)
    if len(names) not in (layer.sides * each, 2 * each):
        raise ValueError(f"each direction needs {each} activations")
    if not clip >= 0:
        raise ValueError(f"clip must not be negative, and is {clip}")
    alphas, betas = _dealt(activation_alpha, names, _ALPHAS), _dealt(activation_beta, names, _BETAS)
    directions = []
    for side in range(layer.sides):
        own, is_reversed = slice(side * each, (side + 1) * each), side > 0 or direction == "reverse"
        directions.append(
            recurrence.Direction(
                is_reversed, names[own], clip, input_forget > 0, alphas[own], betas[own], cell_clip
            )
        )

    def swapped(tensor: Tensor) -> Tensor:
        return tensor.moveaxis(1, 0) if layout else tensor

    y, *last = layer.lower(swapped(x), [state and swapped(state) for state in initial], directions, lengths)
    # The standard is silent on a sequence without steps. In onnxruntime its last states are zero.
    if y.shape[0] == 0:
        last = [number(0, state).broadcast_to(state.shape) for state in last]
    elif lengths:
        has_steps = greater(lengths, number(0, lengths))[:, None]
        last = [where(has_steps, state, number(0, state)) for state in last]
    y = converted(y, x)
    return [y.moveaxis(1, 0 if layout else 2), *(converted(swapped(state), x) for state in last)]


_recurrent = functools.partial(operator, types=NEURAL, check=_activation_fault, forwards_to=_run)


def _byte_layer(
    recurrent: Tensor, scales: Tensor, zero_points: Tensor, bias: Tensor | None, peepholes: Tensor | None
) -> Recurrent:
    """An LSTM whose input has met its weights and their bias already."""
    if recurrent.dtype not in BYTES or (scales.dtype, zero_points.dtype) != (FP32, recurrent.dtype):
        raise TypeError("the recurrent weights must be bytes, with such zero points and float32 scales")
    shape = recurrent.shape[:2]
    quantization = scales.broadcast_to(shape), zero_points.broadcast_to(shape)
    return Recurrent(recurrence.LSTM, None, recurrent, bias, peepholes, quantization=quantization)


@_recurrent("acl.LSTMOfBytes", packing=Packing(_byte_layer, slice(1, 6)))
@_recurrent("acl.RNN", "acl.GRU", "acl.LSTM", packing=Packing(_layer, slice(1, 5)))
def packed(
    x: Tensor,
    lengths: Tensor | None = None,
    initial_hidden: Tensor | None = None,
    initial_cell: Tensor | None = None,
    *,
    layer: Recurrent,
    input_forget: Flag = 0,
    cell_clip: float = math.inf,
    **options: Any,
) -> list[Tensor]:
    initial = [initial_hidden, initial_cell][: layer.cell.states]
    return _run(layer, x, lengths, initial, input_forget, cell_clip, **options)


@_recurrent("RNN", result=(0, 0))
def rnn(
    x: Tensor,
    weights: Tensor,
    recurrent: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    initial: Tensor | None = None,
    **options: Any,
) -> list[Tensor]:
    return _run(_layer(weights, recurrent, bias, kind="RNN"), x, lengths, [initial], **options)


@_recurrent("GRU", result=(0, 0))
def gru(
    x: Tensor,
    weights: Tensor,
    recurrent: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    initial: Tensor | None = None,
    *,
    linear_before_reset: Flag = 0,
    **options: Any,
) -> list[Tensor]:
    layer = _layer(weights, recurrent, bias, kind="GRU", linear_before_reset=linear_before_reset)
    return _run(layer, x, lengths, [initial], **options)


@_recurrent("LSTM", result=(0, 0, 0))
def lstm(
    x: Tensor,
    weights: Tensor,
    recurrent: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    initial_hidden: Tensor | None = None,
    initial_cell: Tensor | None = None,
    peepholes: Tensor | None = None,
    *,
    input_forget: Flag = 0,
    **options: Any,
) -> list[Tensor]:
    layer = _layer(weights, recurrent, bias, peepholes, kind="LSTM")
    return _run(layer, x, lengths, [initial_hidden, initial_cell], input_forget, **options)
