"""Recurrent layers. Their states are variables, which last from one run of a stream to the next."""

import math

import numpy as np

from acl.core.dtypes import FP32
from acl.core.records import Record
from acl.graph.errors import Unsupported
from acl.graph.tflite import tensors
from acl.graph.tflite.operators import control
from acl.graph.tflite.operators.layers import bias_of, weights_of
from acl.graph.tflite.translation import RELU, TANH, Site, translates

_ACTIVATIONS = {RELU: "Relu", TANH: "Tanh"}
INPUT, FORGET, CANDIDATE, OUTPUT = range(4)
_ONNX_ORDER = INPUT, OUTPUT, FORGET, CANDIDATE
_LAYER_NORM_EPSILON = 1e-8


class _Cell(Record):
    """An LSTM's weights by gate, as floats. An empty name is one that is left out."""

    weights: list[str]
    recurrent: list[str]
    peepholes: list[str]
    biases: list[str]
    projection: list[str]
    gains: list[str]
    activation: int
    cell_clip: float
    projection_clip: float


def _table(site: Site, position: int) -> str:
    if not site.has(position) or 0 in site.tensor(position).shape:
        return ""
    table, tensor = weights_of(site, position), site.tensor(position)
    return site.emit("Mul", table, tensor.scale) if tensor.type == "int32" else table


def _cell(site: Site, first: int, gains: int | None, activation: int, *clips: float) -> _Cell:
    tables = [_table(site, first + offset) for offset in range(17)]
    peepholes = [*tables[8:10], "", tables[10]]
    norms = ["" if gains is None else _table(site, gains + gate) for gate in range(4)]
    return _Cell(tables[:4], tables[4:8], peepholes, tables[11:15], tables[15:], norms, activation, *clips)


def _step(site: Site, cell: _Cell, x: str, hidden: str, kept: str) -> tuple[str, str]:
    def total(gate: int, seen: str) -> str:
        y = site.emit("Gemm", x, cell.weights[gate], "" if cell.gains[gate] else cell.biases[gate], transB=1)
        y = site.emit("Add", y, site.emit("Gemm", hidden, cell.recurrent[gate], transB=1))
        if cell.peepholes[gate]:
            y = site.emit("Add", y, site.emit("Mul", seen, cell.peepholes[gate]))
        if cell.gains[gate]:
            y = site.emit(
                "LayerNormalization", y, cell.gains[gate], cell.biases[gate], epsilon=_LAYER_NORM_EPSILON
            )
        return site.activated(y, cell.activation) if gate == CANDIDATE else site.emit("Sigmoid", y)

    def within(y: str, bound: float) -> str:
        return site.clipped(y, -bound, bound) if bound > 0 else y

    retained = total(FORGET, kept)
    admitted = total(INPUT, kept) if cell.weights[INPUT] else site.emit("Sub", np.ones((), FP32), retained)
    terms = site.emit("Mul", retained, kept), site.emit("Mul", admitted, total(CANDIDATE, kept))
    new = within(site.emit("Add", *terms), cell.cell_clip)
    y = site.emit("Mul", total(OUTPUT, new), site.activated(new, cell.activation))
    if cell.projection[0]:
        y = within(site.emit("Gemm", y, *cell.projection, transB=1), cell.projection_clip)
    return y, new


def _fused(site: Site, cell: _Cell, x: str, states: list[str], direction: str) -> list[str]:
    def joined(tables: list[str], gates: tuple[int, ...] = _ONNX_ORDER) -> str:
        # An input gate that is coupled is the forget gate of the opposite sum.
        parts = [tables[gate] or site.emit("Neg", tables[FORGET]) for gate in gates]
        return site.emit("Unsqueeze", site.emit("Concat", *parts, axis=0), [0])

    bias = site.emit(
        "Concat", joined(cell.biases), site.emit("Mul", joined(cell.biases), np.zeros((), FP32)), axis=1
    )
    peepholes = cell.peepholes[FORGET] and joined(cell.peepholes, _ONNX_ORDER[:3])
    y, *last = site.emit_all(
        3,
        "acl.LSTM",
        *(x, joined(cell.weights), joined(cell.recurrent), bias, peepholes, ""),
        *(site.emit("Unsqueeze", state, [0]) for state in states),
        kind="LSTM",
        activations=["Sigmoid", *[_ACTIVATIONS[cell.activation]] * 2],
        direction=direction,
        cell_clip=cell.cell_clip if cell.cell_clip > 0 else math.inf,
    )
    return [site.emit("Squeeze", y, [1]), *(site.emit("Squeeze", state, [0]) for state in last)]


def _swapped(site: Site, x: str, time_major: bool) -> str:
    return x if time_major else site.emit("Transpose", x, perm=[1, 0, 2])


def _sequence(site: Site, cell: _Cell, state: int, time_major: bool, is_reversed: bool = False) -> str:
    """Runs over the first input, and updates the two states that begin at the input `state`."""
    x, positions = _swapped(site, site.real(0), time_major), (state, state + 1)
    is_plain = not (cell.projection[0] or any(cell.gains) or tensors.is_quantized(site.tensor(state)))
    has_weights = all(
        site.is_fixed(table) for table in (*cell.weights, *cell.recurrent, *cell.peepholes, *cell.biases)
    )
    if is_plain and has_weights and cell.activation in _ACTIVATIONS:
        y, *last = _fused(site, cell, x, [*map(site.raw, positions)], "reverse" if is_reversed else "forward")
    else:

        def step(inner: Site, row: str, states: list[str]) -> list[str]:
            stored = [*map(site.tensor, positions)]
            new = _step(inner, cell, row, *map(inner.dequantized, states, stored))
            return [*map(inner.quantized, new, stored)]

        y, *last = control.scan(site, step, x, [*map(site.raw, positions)], is_reversed)
        y = site.dequantized(y, site.tensor(state))
    for position, value in zip(positions, last, strict=True):
        site.assign(position, value)
    return _swapped(site, y, time_major)


@translates("UNIDIRECTIONAL_SEQUENCE_LSTM")
def sequence_lstm(
    site: Site,
    *,
    fused_activation_function: int = 0,
    cell_clip: float = 0.0,
    proj_clip: float = 0.0,
    time_major: bool = False,
) -> None:
    site.give(
        _sequence(site, _cell(site, 1, 20, fused_activation_function, cell_clip, proj_clip), 18, time_major)
    )


@translates("BIDIRECTIONAL_SEQUENCE_LSTM")
def bidirectional_lstm(
    site: Site,
    *,
    fused_activation_function: int = 0,
    cell_clip: float = 0.0,
    proj_clip: float = 0.0,
    merge_outputs: bool = False,
    time_major: bool = True,
) -> None:
    if any(map(site.has, range(39, 48))):
        raise Unsupported("an auxiliary input is not supported")
    cells = [_cell(site, first, None, fused_activation_function, cell_clip, proj_clip) for first in (1, 18)]
    both = [_sequence(site, cell, 35 + 2 * side, time_major, side == 1) for side, cell in enumerate(cells)]
    for position, y in enumerate([site.emit("Concat", *both, axis=2)] if merge_outputs else both):
        site.give(y, position)


@translates("LSTM")
def lstm(
    site: Site, *, fused_activation_function: int = 0, cell_clip: float = 0.0, proj_clip: float = 0.0
) -> None:
    cell = _cell(site, 1, 20, fused_activation_function, cell_clip, proj_clip)
    states = _step(site, cell, site.real(0), site.real(18), site.real(19))
    for position, state in enumerate(states, 18):
        site.assign(position, site.quantized(state, site.tensor(position)))
    site.give(states[0])


@translates("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN")
def rnn(site: Site, *, fused_activation_function: int = 0, time_major: bool = False) -> None:
    weights, recurrent, bias = (_table(site, position) for position in (1, 2, 3))

    def step(inner: Site, x: str, states: list[str]) -> list[str]:
        terms = (
            inner.emit("Gemm", x, weights, bias, transB=1),
            inner.emit("Gemm", states[0], recurrent, transB=1),
        )
        return [inner.activated(inner.emit("Add", *terms), fused_activation_function)]

    if site.kind == "RNN":
        y = last = step(site, site.real(0), [site.raw(4)])[0]
    else:
        y, last = control.scan(site, step, _swapped(site, site.real(0), time_major), [site.raw(4)], False)
        y = _swapped(site, y, time_major)
    site.assign(4, last)
    site.give(y)


@translates("SVDF")
def factored_filter(site: Site, *, rank: int = 0, fused_activation_function: int = 0) -> None:
    """Each feature is filtered over its latest values, and a unit sums `rank` of those."""
    features, memory = site.tensor(2).shape
    newest = site.emit("Gemm", site.real(0), weights_of(site, 1), transB=1)
    newest = site.emit("Unsqueeze", site.quantized(newest, site.tensor(4)), [2])
    older = site.emit("Slice", site.emit("Reshape", site.raw(4), [-1, features, memory]), [1], [memory], [2])
    state = site.emit("Concat", older, newest, axis=2)
    terms = site.emit("Mul", site.dequantized(state, site.tensor(4)), weights_of(site, 2))
    y = site.emit(
        "ReduceSum", site.emit("Reshape", terms, [-1, features // rank, rank * memory]), [2], keepdims=0
    )
    site.assign(4, site.emit("Reshape", state, [-1, features * memory]))
    site.give(
        site.emit("Add", y, bias_of(site, 3, 4, 2)) if site.has(3) else y,
        activation=fused_activation_function,
    )
