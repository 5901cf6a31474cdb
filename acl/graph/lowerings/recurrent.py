"""RNN, GRU and LSTM, unrolled over the sequence. The inputs of all steps take one GEMM."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from acl.core.dtypes import NEURAL, S64
from acl.graph import limits
from acl.graph.ir import Node
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.activations import activate
from acl.graph.lowerings.arithmetic import add, converted, multiply, number, subtract, where, widened
from acl.graph.lowerings.linear import dense, dense_layer
from acl.graph.schema import Flag, Names, operator
from acl.kernels.elementwise.activation import Activation
from acl.ops.movement import arrangement, memory
from acl.plan.tensor import Tensor, repeated

# From one step's projected input and the states before it, to the states after it.
_Step: TypeAlias = Callable[[Tensor, list[Tensor]], list[Tensor]]
_ACTIVATIONS = ("relu", "sigmoid", "tanh")


class _Side(NamedTuple):
    """What a cell needs to know of one direction."""

    number: int
    recurrent: Tensor  # (hidden, gates * hidden)
    bias: Tensor | None
    activations: list[str]
    clip: float | None

    def gate(self, index: int, x: Tensor) -> Tensor:
        if self.clip is not None:
            x = activate(x, Activation("hardtanh", min_val=-self.clip, max_val=self.clip))
        return activate(x, self.activations[index])


def _dense(weights: Tensor, bias: Tensor | None) -> Callable[..., Tensor]:
    return functools.partial(dense, layer=dense_layer(weights, bias))


def _activation_fault(node: Node) -> str | None:
    unknown = [
        name for name in node.attributes.get("activations", ()) if str(name).lower() not in _ACTIVATIONS
    ]
    return f"the activations {unknown} are not supported" if unknown else None


def _scan(
    step: _Step, projected: Tensor, initial: Sequence[Tensor], is_running: Tensor | None
) -> list[Tensor]:
    """Each state's values: the initial one, and then one after each step."""
    count = projected.shape[0]
    histories = [Tensor.empty((count + 1, *state.shape), state.dtype) for state in initial]
    for state, history in zip(initial, histories, strict=True):
        memory.copy(state, history[0])

    with repeated(count, [*histories, projected, *filter(None, [is_running])]):
        states = [history[0] for history in histories]
        for new, history in zip(step(projected[0], states), histories, strict=True):
            memory.copy(where(is_running[0], new, history[0]) if is_running else new, history[1])
    return histories


def _is_running(lengths: Tensor, count: int, batch: int) -> Tensor:
    """As (steps, batch, 1)."""
    if lengths.shape != (batch,):
        raise ValueError(f"each of the {batch} sequences needs one length")
    times = memory.sequence(0, 1, count, S64)
    return arithmetic.less(times[:, None], memory.cast(lengths, S64))[..., None]


def _unrolled(
    cell: Callable[[_Side], _Step],
    usual_activations: Names,
    inputs: tuple[Tensor, Tensor, Tensor, Tensor | None, Tensor | None],
    initial: Sequence[Tensor | None],
    *,
    activations: Names | None = None,
    clip: float | None = None,
    direction: Literal["forward", "reverse", "bidirectional"] = "forward",
    hidden_size: int | None = None,
    layout: Flag = 0,
) -> list[Tensor]:
    """Every step's first state, and then each last state."""
    given, weights, recurrent, biases, lengths = inputs
    x = widened(given.moveaxis(1, 0) if layout else given)
    (count, batch, _), (directions, width, hidden) = x.shape, recurrent.shape
    if directions != 1 + (direction == "bidirectional") or hidden_size not in (None, hidden):
        raise ValueError("the weights do not match the direction and the hidden size")
    if not 0 < count <= limits.UNROLLED_STEPS:
        raise ValueError(f"a sequence must have from 1 to {limits.UNROLLED_STEPS:,} steps, the limit")
    names, each = [name.lower() for name in activations or [*usual_activations] * 2], len(usual_activations)
    if len(names) not in (directions * each, 2 * each):
        raise ValueError(f"each direction needs {each} activations")
    if any(state and state.along(layout, 0).shape != (batch, hidden) for state in initial):
        raise ValueError(f"an initial state must be ({batch}, {hidden}) for each direction")
    is_running, zero = lengths and _is_running(lengths, count, batch), number(0, x)
    outputs, finals = [], []
    for side in range(directions):
        bias, order = biases and widened(biases[side]), -1 if side or direction == "reverse" else 1
        projected = dense_layer(widened(weights[side]).transpose(1, 0), bias and bias[:width]).lower(x)
        matrix = widened(recurrent[side]).transpose(1, 0)
        histories = _scan(
            cell(_Side(side, matrix, bias and bias[width:], names[side * each :], clip)),
            projected[::order],
            [widened(s.along(layout, side)) if s else zero.broadcast_to((batch, hidden)) for s in initial],
            is_running and is_running[::order],
        )
        outputs.append(histories[0][1:][::order])
        finals.append([history[-1] for history in histories])
    y = arrangement.stack(outputs, 1)
    y = where(is_running[:, None], y, zero) if is_running else y
    last = [arrangement.stack(state, layout) for state in zip(*finals, strict=True)]
    return [converted(result, given) for result in (y.moveaxis(2, 0) if layout else y, *last)]


_recurrent = functools.partial(operator, types=NEURAL, check=_activation_fault, forwards_to=_unrolled)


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
    def cell(side: _Side) -> _Step:
        layer = _dense(side.recurrent, side.bias)
        return lambda projected, states: [side.gate(0, layer(states[0], projected))]

    return _unrolled(cell, ["Tanh"], (x, weights, recurrent, bias, lengths), [initial], **options)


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
    def cell(side: _Side) -> _Step:
        cut = 2 * side.recurrent.shape[0]
        gating = _dense(side.recurrent[:, :cut], side.bias and side.bias[:cut])
        proposing = _dense(side.recurrent[:, cut:], side.bias and side.bias[cut:])

        def step(projected: Tensor, states: list[Tensor]) -> list[Tensor]:
            [state] = states
            update, reset = arrangement.split(side.gate(0, gating(state, projected[:, :cut])), 2, 1)
            if linear_before_reset:
                proposal = add(multiply(reset, proposing(state)), projected[:, cut:])
            else:
                proposal = proposing(multiply(reset, state), projected[:, cut:])
            proposal = side.gate(1, proposal)
            return [add(proposal, multiply(update, subtract(state, proposal)))]

        return step

    return _unrolled(cell, ["Sigmoid", "Tanh"], (x, weights, recurrent, bias, lengths), [initial], **options)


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
    def cell(side: _Side) -> _Step:
        layer, cut = _dense(side.recurrent, side.bias), 3 * side.recurrent.shape[0]
        looks = peepholes and arrangement.split(widened(peepholes[side.number]), 3)

        def step(projected: Tensor, states: list[Tensor]) -> list[Tensor]:
            hidden, stored = states
            sums = layer(hidden, projected)
            # Without peepholes, one kernel computes the input, output and forget gates.
            terms = arrangement.split(sums[:, :cut] if looks else side.gate(0, sums[:, :cut]), 3, 1)

            def gate(index: int, seen: Tensor) -> Tensor:
                return (
                    side.gate(0, add(terms[index], multiply(looks[index], seen))) if looks else terms[index]
                )

            admitted = gate(0, stored)
            retained = subtract(number(1, admitted), admitted) if input_forget else gate(2, stored)
            stored = add(multiply(retained, stored), multiply(admitted, side.gate(1, sums[:, cut:])))
            return [multiply(gate(1, stored), activate(stored, side.activations[2])), stored]

        return step

    inputs, initial = (x, weights, recurrent, bias, lengths), [initial_hidden, initial_cell]
    return _unrolled(cell, ["Sigmoid", "Tanh", "Tanh"], inputs, initial, **options)
