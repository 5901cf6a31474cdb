"""RNN, GRU and LSTM, unrolled over the sequence. The inputs of all steps take one GEMM."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from acl.core.dtypes import NEURAL, S64
from acl.graph import limits
from acl.graph.ir import Node
from acl.graph.operators import arithmetic
from acl.graph.operators.activations import activate
from acl.graph.operators.arithmetic import add, converted, multiply, number, subtract, where, widened
from acl.graph.operators.linear import DenseLayer
from acl.graph.schema import Flag, operator
from acl.kernels.activation import Activation
from acl.ops import memory, movement
from acl.runtime.tensor import Tensor

Direction: TypeAlias = Literal["forward", "reverse", "bidirectional"]
Names: TypeAlias = Sequence[str]
_Gate: TypeAlias = Callable[[Tensor], Tensor]
_Step: TypeAlias = Callable[[Tensor, list[Tensor]], list[Tensor]]
_ACTIVATIONS = ("relu", "sigmoid", "tanh")


class _Weights(NamedTuple):
    """Those of one direction."""

    direction: int
    recurrent: Tensor  # (hidden, gates * hidden)
    bias: Tensor | None
    gates: list[_Gate]


def _activation_fault(node: Node) -> str | None:
    unknown = [
        name for name in node.attributes.get("activations", ()) if str(name).lower() not in _ACTIVATIONS
    ]
    return f"the activations {unknown} are not supported" if unknown else None


def _gate(name: str, clip: float | None, x: Tensor) -> Tensor:
    return activate(
        x if clip is None else activate(x, Activation("hardtanh", min_val=-clip, max_val=clip)), name.lower()
    )


def _unrolled(
    cell: Callable[[_Weights], _Step],
    inputs: Sequence[Tensor | None],
    initial: Sequence[Tensor | None],
    activations: Names,
    clip: float | None,
    direction: str,
    hidden_size: int | None,
    layout: int,
) -> list[Tensor]:
    """Every step's first state, and then each last state."""
    given, weights, recurrent, biases, lengths = inputs
    assert given and weights and recurrent
    x, weights, recurrent = (
        widened(given.moveaxis(1, 0) if layout else given),
        widened(weights),
        widened(recurrent),
    )
    (count, batch, _), (directions, width, hidden) = x.shape, recurrent.shape
    if directions != 1 + (direction == "bidirectional") or hidden_size not in (None, hidden):
        raise ValueError("the weights do not match the direction and the hidden size")
    if not 0 < count <= limits.UNROLLED_STEPS:
        raise ValueError(f"a sequence must have from 1 to {limits.UNROLLED_STEPS} steps, the limit")
    zero, per_direction = number(0, x), len(activations) // directions
    outputs, finals = [], []
    for side in range(directions):
        bias = biases and widened(biases[side])
        projected = DenseLayer(weights[side].transpose(1, 0), bias and bias[:width]).lower(x)
        gates: list[_Gate] = [
            functools.partial(_gate, name, clip) for name in activations[side * per_direction :]
        ]
        step = cell(_Weights(side, recurrent[side].transpose(1, 0), bias and bias[width:], gates))
        states = [
            widened(s.along(layout, side)) if s else zero.broadcast_to((batch, hidden)) for s in initial
        ]
        history = {}
        for time in range(count)[:: -1 if side or direction == "reverse" else 1]:
            updated = step(projected[time], states)
            history[time] = updated[0]
            if lengths is not None:
                is_running = arithmetic.less(memory.scalar(time, S64), memory.cast(lengths, S64))[:, None]
                history[time] = where(is_running, updated[0], zero)
                updated = [where(is_running, new, old) for new, old in zip(updated, states, strict=True)]
            states = updated
        outputs.append(movement.stack([history[time] for time in range(count)]))
        finals.append(states)
    y = movement.stack(outputs, 1)
    last = [movement.stack(state, layout) for state in zip(*finals, strict=True)]
    return [converted(result, given) for result in (y.moveaxis(2, 0) if layout else y, *last)]


def _defaults(names: Names | None, default: list[str], direction: str) -> Names:
    return names or default * (1 + (direction == "bidirectional"))


@operator("RNN", types=NEURAL, result=(0, 0), check=_activation_fault)
def rnn(
    x: Tensor,
    weights: Tensor,
    recurrent: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    initial: Tensor | None = None,
    *,
    activations: Names | None = None,
    clip: float | None = None,
    direction: Direction = "forward",
    hidden_size: int | None = None,
    layout: Flag = 0,
) -> list[Tensor]:
    def cell(own: _Weights) -> _Step:
        layer = DenseLayer(own.recurrent, own.bias)
        return lambda projected, states: [own.gates[0](layer.lower(states[0], projected))]

    names = _defaults(activations, ["Tanh"], direction)
    return _unrolled(
        cell, (x, weights, recurrent, bias, lengths), [initial], names, clip, direction, hidden_size, layout
    )


@operator("GRU", types=NEURAL, result=(0, 0), check=_activation_fault)
def gru(
    x: Tensor,
    weights: Tensor,
    recurrent: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    initial: Tensor | None = None,
    *,
    activations: Names | None = None,
    clip: float | None = None,
    direction: Direction = "forward",
    hidden_size: int | None = None,
    layout: Flag = 0,
    linear_before_reset: Flag = 0,
) -> list[Tensor]:
    def cell(own: _Weights) -> _Step:
        cut = 2 * own.recurrent.shape[0]
        gating = DenseLayer(own.recurrent[:, :cut], own.bias and own.bias[:cut])
        proposing = DenseLayer(own.recurrent[:, cut:], own.bias and own.bias[cut:])

        def step(projected: Tensor, states: list[Tensor]) -> list[Tensor]:
            [state] = states
            update, reset = movement.split(own.gates[0](gating.lower(state, projected[:, :cut])), 2, 1)
            if linear_before_reset:
                proposal = add(multiply(reset, proposing.lower(state)), projected[:, cut:])
            else:
                proposal = proposing.lower(multiply(reset, state), projected[:, cut:])
            proposal = own.gates[1](proposal)
            return [add(proposal, multiply(update, subtract(state, proposal)))]

        return step

    names = _defaults(activations, ["Sigmoid", "Tanh"], direction)
    return _unrolled(
        cell, (x, weights, recurrent, bias, lengths), [initial], names, clip, direction, hidden_size, layout
    )


@operator("LSTM", types=NEURAL, result=(0, 0, 0), check=_activation_fault)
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
    activations: Names | None = None,
    clip: float | None = None,
    direction: Direction = "forward",
    hidden_size: int | None = None,
    input_forget: Flag = 0,
    layout: Flag = 0,
) -> list[Tensor]:
    def cell(own: _Weights) -> _Step:
        layer, names_here = DenseLayer(own.recurrent, own.bias), names[3 * own.direction :]
        looks = peepholes and movement.split(widened(peepholes[own.direction]), 3)

        def gate(index: int, terms: Sequence[Tensor], stored: Tensor) -> Tensor:
            return own.gates[0](add(terms[index], multiply(looks[index], stored)) if looks else terms[index])

        def step(projected: Tensor, states: list[Tensor]) -> list[Tensor]:
            hidden, stored = states
            terms = movement.split(layer.lower(hidden, projected), 4, 1)
            admitted = gate(0, terms, stored)
            retained = subtract(number(1, admitted), admitted) if input_forget else gate(2, terms, stored)
            stored = add(multiply(retained, stored), multiply(admitted, own.gates[1](terms[3])))
            return [multiply(gate(1, terms, stored), _gate(names_here[2], None, stored)), stored]

        return step

    names, initial = (
        _defaults(activations, ["Sigmoid", "Tanh", "Tanh"], direction),
        [initial_hidden, initial_cell],
    )
    return _unrolled(
        cell, (x, weights, recurrent, bias, lengths), initial, names, clip, direction, hidden_size, layout
    )
