"""Recurrent layers, beside the formulas of ONNX's specification in float64."""

import numpy as np
import pytest
from support import assert_close, assert_identical, assert_same_on_any_threads, covers, guarded

import acl
from acl.core.tensor_info import TensorInfo
from acl.kernels.product import recurrence
from acl.ops.layers.recurrent import Recurrent
from acl.ops.movement import memory
from acl.plan.builder import build_plan
from acl.plan.tensor import Tensor
from acl.runtime._call import run_plan

CELLS = {
    op: cell
    for cell in (
        recurrence.RNN,
        recurrence.GRU,
        recurrence.GRU_RESET_FIRST,
        recurrence.LSTM,
        recurrence.PROJECTED_LSTM,
    )
    for op in cell.phases
}
FUNCTIONS = {
    "sigmoid": lambda x, a, b: 1 / (1 + np.exp(-x)),
    "tanh": lambda x, a, b: np.tanh(x),
    "relu": lambda x, a, b: np.maximum(x, 0),
    "affine": lambda x, a, b: a * x + b,
    "leakyrelu": lambda x, a, b: np.where(x < 0, a * x, x),
    "thresholdedrelu": lambda x, a, b: np.where(x < a, 0, x),
    "scaledtanh": lambda x, a, b: a * np.tanh(b * x),
    "hardsigmoid": lambda x, a, b: np.clip(a * x + b, 0, 1),
    "elu": lambda x, a, b: np.where(x < 0, a * np.expm1(x), x),
    "softsign": lambda x, a, b: x / (1 + abs(x)),
    "softplus": lambda x, a, b: np.log1p(np.exp(x)),
}


def one_step(cell, direction, x, h, c, w, r, b, p):
    def activate(index, x):
        alpha, beta = ((values or [0] * 3)[index] for values in (direction.alphas, direction.betas))
        return FUNCTIONS[direction.activations[index]](x, alpha, beta)

    def gate(index, total):
        return activate(index, np.clip(total, -direction.clip, direction.clip))

    wb, rb = b.reshape(2, -1)
    xs, hs = np.split(x @ w.T + wb, cell.gates, 1), np.split(h @ r.T + rb, cell.gates, 1)
    if cell == recurrence.RNN:
        return gate(0, xs[0] + hs[0]), c
    if cell.states == 2:
        pi, po, pf = p.reshape(3, -1)
        i = gate(0, xs[0] + hs[0] + pi * c)
        f = 1 - i if direction.couples_gates else gate(0, xs[2] + hs[2] + pf * c)
        c = f * c + i * gate(1, xs[3] + hs[3])
        return gate(0, xs[1] + hs[1] + po * c) * activate(2, c), c
    z, reset = gate(0, xs[0] + hs[0]), gate(0, xs[1] + hs[1])
    seen = reset * hs[2] if cell == recurrence.GRU else np.split((reset * h) @ r.T + rb, 3, 1)[2]
    return (1 - z) * gate(1, xs[2] + seen) + z * h, c


class Case:
    def __init__(self, cell, steps, batch, hidden, sides=2, is_rare=False):
        rng, self.cell = np.random.default_rng(hidden), cell

        def draw(*shape, scale=1.0):
            return guarded(rng.standard_normal(shape, np.float32) * np.float32(scale))

        columns, outputs = cell.gates * hidden, hidden * 2 // 3 if cell.projects else hidden
        self.x, self.initial = draw(steps, batch, 3), [draw(sides, batch, n) for n in (outputs, hidden)]
        self.weights = [draw(sides, columns, 3), draw(sides, columns, outputs, scale=0.5 / hidden**0.5)]
        self.weights.append(draw(sides, 2 * columns))
        if is_rare and cell.states == 2:
            self.weights.append(draw(sides, 3 * hidden, scale=0.3))
        self.projection = draw(sides, outputs, hidden, scale=hidden**-0.5) if cell.projects else None
        self.lengths = rng.integers(0, steps + 1, batch) if is_rare else None
        self.directions = [recurrence.Direction(side > 0, cell.activations) for side in range(sides)]
        if is_rare:
            unusual = ("sigmoid", "relu", "sigmoid")[-len(cell.activations) :]
            self.directions[0] = recurrence.Direction(True, unusual, 0.8, True)

    def computed(self):
        """Every result, end to end."""
        projection, x = (
            Tensor.constant(self.projection) if self.cell.projects else None,
            TensorInfo.of(self.x),
        )
        layer = Recurrent(self.cell, *map(Tensor.constant, self.weights), projection=projection)
        initial = [Tensor.constant(state) for state in self.initial[: self.cell.states]]
        x, lengths = memory.placeholder(x), None if self.lengths is None else Tensor.constant(self.lengths)
        results = memory.as_results(layer.lower(x, initial, self.directions, lengths))
        arrays = [guarded(np.full(result.shape, np.nan, np.float32)) for result in results]
        run_plan(build_plan([x, *results]), [self.x, *arrays])
        return np.concatenate([array.ravel() for array in arrays])

    def expected(self):
        steps, (sides, batch, hidden) = len(self.x), self.initial[1].shape
        h, c = map(np.float64, self.initial)
        y = np.zeros((steps, batch, sides, h.shape[2]))
        for side, direction in enumerate(self.directions):
            weights = [*(np.float64(array[side]) for array in self.weights), np.zeros(3 * hidden)][:4]
            for time in range(steps)[:: -1 if direction.is_reversed else 1]:
                live = slice(None) if self.lengths is None else time < self.lengths
                new_h, new_c = one_step(self.cell, direction, self.x[time], h[side], c[side], *weights)
                new_h = new_h @ self.projection[side].T if self.cell.projects else new_h
                h[side, live], c[side, live], y[time, live, side] = new_h[live], new_c[live], new_h[live]
        return np.concatenate([array.ravel() for array in (y, h, c)[: 1 + self.cell.states]])


@covers("*_cell")
@pytest.mark.parametrize("is_rare", [False, True])
def test_cells(row, is_rare):
    # Less than a vector, whole blocks, several spans with a rest, and more rows than the scratch holds.
    for steps, batch, hidden in (4, 3, 5), (3, 1, 64), (2, 7, 37), (3, 1, 275), (2, 53, 9), (0, 2, 3):
        case = Case(CELLS[row.op], steps, batch, hidden, is_rare=is_rare)
        assert_close(case.computed(), case.expected())


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize(("batch", "hidden"), [(3, 5), (1, 64), (7, 37), (2, 275), (71, 9)])
def test_weights_of_bytes(isa, rng, dtype, batch, hidden):
    """Each step starts from the state that we reached, since a tie in its rounding may go either way."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    weights = rng.integers(low, high + 1, (2, hidden, hidden), dtype)
    zero_points = rng.integers(low + 100, high - 100, (2, hidden), dtype)
    scales = rng.uniform(0.001, 0.002, (2, hidden)).astype(np.float32)
    sums, initial = (rng.standard_normal(s, np.float32) for s in [(3, batch, 2 * hidden), (2, batch, hidden)])
    initial[0, 0] = 0
    quantization = Tensor.constant(scales), Tensor.constant(zero_points)
    layer = Recurrent(recurrence.RNN, None, Tensor.constant(weights), quantization=quantization)
    directions = [recurrence.Direction(False, ("tanh",))] * 2
    y = memory.evaluate(layer.lower(Tensor.constant(sums), [Tensor.constant(initial)], directions)[0])
    states = np.float64([initial, *y[:-1].swapaxes(1, 2)])
    steps = np.abs(states).max(-1, keepdims=True).clip(1e-30) / 127
    matrix = (weights - np.float64(zero_points[..., None])) * scales[..., None]
    products = (np.rint(states / steps) * steps @ matrix.swapaxes(1, 2)).swapaxes(1, 2)
    is_clear = (np.abs(states / steps % 1 - 0.5) > 1e-4).all(-1).swapaxes(1, 2)
    assert is_clear.mean() > 0.7
    np.testing.assert_allclose(y[is_clear], np.tanh(sums.reshape(y.shape) + products)[is_clear], 0, 1e-5)


@covers("gru_cell", "lstm_cell")
def test_every_activation_in_every_place(row):
    case = Case(CELLS[row.op], 2, 2, 19)
    case.x = case.x.copy()
    case.x[1, 0, 0] = np.nan
    names, each = list(FUNCTIONS) * 2, len(case.cell.activations)
    for first in range(len(FUNCTIONS)):
        chosen = tuple(names[first : first + each])
        case.directions[1] = recurrence.Direction(True, chosen, alphas=(0.3, 0.7, 0.4), betas=(0.6, 0.2, 0.9))
        assert_close(case.computed(), case.expected())


@pytest.mark.parametrize("op", ["gru_cell", "gru_reset_cell", "lstm_cell", "projection_cell"])
@pytest.mark.parametrize(("batch", "hidden", "sides"), [(13, 20, 2), (1, 200, 1), (8, 150, 1), (1, 330, 2)])
def test_any_division_of_the_work_gives_the_same_bits(op, batch, hidden, sides):
    case = Case(CELLS[op], 3, batch, hidden, sides)
    assert_close(assert_same_on_any_threads(case.computed), case.expected())


@pytest.mark.parametrize("op", ["gru_reset_cell", "lstm_cell"])
def test_the_length_of_a_round_changes_no_bit(op, monkeypatch):
    case = Case(CELLS[op], 11, 2, 20, is_rare=True)
    expected = case.computed()
    for cycles in 1, 2000, 5000:
        monkeypatch.setattr(recurrence, "_ROUND_CYCLES", cycles)
        assert_identical(case.computed(), expected)


@pytest.mark.parametrize("op", ["rnn_cell", "gru_cell", "gru_reset_cell", "lstm_cell"])
@pytest.mark.parametrize("is_rare", [False, True])
def test_nan_stays_in_its_sequence(op, is_rare):
    case = Case(CELLS[op], 3, 2, 19, is_rare=is_rare)
    case.x, case.lengths = case.x.copy(), None
    case.x[1, 0, 0] = np.nan
    assert_close(case.computed(), case.expected())


@pytest.mark.parametrize("number", [-1, 1 << 62])
def test_a_round_that_does_not_exist_is_refused(number):
    class Meddler(acl.Scheduler):
        def num_threads(self):
            return 1

        def run_workloads(self, workloads):
            raise NotImplementedError

        def schedule_op(self, kernel, hints, window, pack):
            if isinstance(kernel, recurrence.CpuRecurrenceKernel):
                pack = acl.TensorPack({**pack, acl.Slot.SRC_3: np.array(number)})
            kernel.run_op(pack, window, acl.ThreadInfo())

    with acl.use_scheduler(Meddler()), pytest.raises(ValueError, match="out of range"):
        Case(recurrence.RNN, 2, 1, 3).computed()
