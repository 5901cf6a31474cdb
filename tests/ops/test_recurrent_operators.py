"""`acl.ops.LSTM`, `GRU` and `RNN` beside PyTorch's modules."""

import pickle

import numpy as np
import pytest
from support import STRIDES, assert_close, assert_identical, sample
from support.varying import Counted

import acl

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections")

KINDS = [
    ("LSTM", {}),
    ("LSTM", {"proj_size": 6}),
    ("GRU", {}),
    ("RNN", {}),
    ("RNN", {"nonlinearity": "relu"}),
]
every_kind = pytest.mark.parametrize(("kind", "more"), KINDS)


def module_of(kind, more, **options):
    torch.manual_seed(0)
    return getattr(torch.nn, kind)(7, 19, **more, **options).requires_grad_(False)


def operator_of(module, weights=None, **options):
    options |= {"nonlinearity": module.nonlinearity} if type(module) is torch.nn.RNN else {}
    kind = getattr(acl.ops, type(module).__name__)
    return kind(weights or module.state_dict(), batch_first=module.batch_first, **options)


def flat(results):
    y, state = results
    return [y, *state] if isinstance(state, tuple) else [y, state]


def mapped(function, state):
    return tuple(map(function, state)) if isinstance(state, tuple) else function(state)


def assert_agree(ours, theirs, tolerance=None):
    assert type(ours) is tuple and isinstance(ours[1], tuple) == isinstance(theirs[1], tuple)
    for a, b in zip(flat(ours), flat(theirs), strict=True):
        assert a.flags.c_contiguous
        assert_close(a, b, tolerance)


@every_kind
@pytest.mark.parametrize(
    "options",
    [{}, {"num_layers": 3, "bidirectional": True, "batch_first": True}, {"num_layers": 2, "bias": False}],
)
def test_results_and_carried_states(kind, more, options):
    module = module_of(kind, more, **options)
    operator = operator_of(module)
    for shape in (5, 3, 7), (4, 7):
        x, ours, theirs = sample(shape), (None, None), (None, None)
        for _ in range(2):
            ours, theirs = operator(x, ours[1]), module(torch.from_numpy(x), theirs[1])
            assert_agree(ours, theirs)


@every_kind
def test_lengths_give_the_results_of_a_packed_sequence(kind, more):
    module, x, lengths = module_of(kind, more, num_layers=2, bidirectional=True), sample((5, 3, 7)), [2, 5, 1]
    _, state = module(torch.from_numpy(x))
    y, last = module(
        torch.nn.utils.rnn.pack_padded_sequence(torch.from_numpy(x), lengths, False, False), state
    )
    expected = torch.nn.utils.rnn.pad_packed_sequence(y)[0], last
    assert_agree(operator_of(module)(x, hx=state, lengths=lengths), expected)


def test_strides_halves_lists_and_empty_inputs():
    module, x = module_of("LSTM", {}, bidirectional=True), sample((5, 3, 7))
    operator, (_, state) = operator_of(module), module(torch.from_numpy(x))
    expected, state = module(torch.from_numpy(x), state), mapped(np.asarray, state)
    for restride in [*STRIDES.values(), np.ndarray.tolist]:
        assert_agree(operator(restride(x), mapped(restride, state)), expected)
    y, last = operator(x[:0], state)
    assert y.shape == (0, 3, 38)
    assert_identical(np.stack(last), np.stack(state))
    assert operator(x[:, :0])[0].shape == (5, 0, 38)
    halves = operator_of(module, {name: w.half() for name, w in module.state_dict().items()})
    results = halves(x.astype("f2"), mapped(np.float16, state))
    assert {y.dtype for y in flat(results)} == {np.dtype("f2")}
    assert_agree(results, expected, 3e-3)


def test_the_weights_of_a_cell_are_copied():
    torch.manual_seed(0)
    cell, x = torch.nn.GRUCell(7, 5), sample((3, 7))
    operator, expected = acl.ops.GRU(dict(cell.named_parameters())), cell(torch.from_numpy(x)).detach()
    cell.weight_hh.data.zero_(), cell.weight_ih.data.zero_()
    for each in operator, pickle.loads(pickle.dumps(operator)):
        assert_close(each(x[None])[0][0], expected)


def quantized_weights(module, **options):
    """The module is left with the values that they stand for."""
    weights = {name: w.numpy() for name, w in module.state_dict().items()}
    for name, w in weights.items():
        if w.ndim == 2:
            scale = np.abs(w).max(1) / 120 if "axis" in options else 0.002
            weights[name] = acl.quantize(w, scale, **options)
            w[...] = acl.dequantize(weights[name])
    return weights


@every_kind
@pytest.mark.parametrize("options", [{"axis": 0}, {"zero_point": 130, "dtype": np.uint8}])
def test_quantized_operands(kind, more, options):
    module = module_of(kind, more, num_layers=2, bidirectional=True, batch_first=True)
    weights, x = quantized_weights(module, **options), acl.quantize(sample((3, 5, 7)), 0.03, 5)
    operator, floats = operator_of(module, weights), acl.dequantize(x)
    state = mapped(lambda s: acl.quantize(s, 2.0**-11, dtype=np.int16), operator(floats)[1])
    expected = module(torch.from_numpy(floats), mapped(lambda s: torch.from_numpy(acl.dequantize(s)), state))
    with acl.profile() as profile:
        results = operator(x, state)
    assert any("qs8_gemm" in m.name for m in profile.measurements)
    assert_agree(results, expected)
    for other in floats, acl.QTensor(x.values, [0.03] * 3, 5, axis=0):
        assert_agree(operator(other, state), expected)
    y, _ = pickle.loads(pickle.dumps(operator_of(module, weights, requantize=acl.QuantInfo(2**-7))))(x, state)
    assert_identical(y.values, acl.quantize(results[0], 2**-7).values)


@every_kind
def test_pickles_and_templates_give_the_same_bits(kind, more):
    operator = operator_of(module_of(kind, more, num_layers=2, batch_first=True))
    copy, counted = pickle.loads(pickle.dumps(operator)), Counted(operator)
    assert repr(copy) == repr(operator)
    for batch, steps in (2, 5), (3, 9), (4, 6), (9, 30), (5, 12), (2, 41), (6, 3):
        x = sample((batch, steps, 7))
        for ours, theirs in zip(flat(counted(x)), flat(Counted(copy)(x)), strict=True):
            assert_identical(ours, theirs)
    assert counted.traces <= 4 and not counted.pins


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"weight_hh_l1": None}, ValueError, "no weight_hh_l1"),
        ({"weight_ih_l0": None}, ValueError, "no weight_ih_l0"),
        ({"bias_ih_l0": None}, ValueError, "bias_ih_l1 would be unused"),
        ({"weight_hr_l0": sample((3, 19))}, ValueError, "weight_hr_l0 would be unused"),
        ({"rnn.bias_ih_l0": sample(57)}, ValueError, "not one of PyTorch's names"),
        ({"bias_ih": sample(57)}, ValueError, "given twice"),
        ({"weight_hh_l0": sample((57, 18))}, ValueError, r"weight_hh_l0 must have shape \(57, 19\)"),
        ({"weight_ih_l0": sample((76, 7))}, ValueError, r"3 \* hidden"),
        ({"bias_hh_l0": sample(57, np.int32)}, TypeError, "include its scale"),
        ({"bias_hh_l0": sample(57, np.float64)}, TypeError, "float32"),
    ],
)
def test_faulty_weights(changes, error, message):
    weights = dict(module_of("GRU", {}, num_layers=2).state_dict()) | changes
    with pytest.raises(error, match=f"GRU.*{message}"):
        acl.ops.GRU({name: w for name, w in weights.items() if w is not None})


def test_faulty_calls():
    module, x, h = module_of("LSTM", {}), sample((5, 3, 7)), sample((1, 3, 19))
    lstm = operator_of(module)
    for call, error, message in [
        (lambda: lstm(x[..., :6]), ValueError, r"x must be \(steps, batch, 7\)"),
        (lambda: lstm(x.astype("f2")), TypeError, "one type"),
        (lambda: lstm(x, h), TypeError, "list or tuple"),
        (lambda: lstm(x, (h,)), ValueError, "the pair"),
        (lambda: lstm(x, (h, h[:, :2])), ValueError, "state c must have shape"),
        (lambda: lstm(x, lengths=[1, 2]), ValueError, "lengths must have shape"),
        (lambda: lstm(x, lengths=[1, 2, len(x) + 1]), ValueError, "for lengths.*out of range"),
        (lambda: lstm(x, lengths=[1, -1, 2]), ValueError, "for lengths.*out of range"),
        (lambda: lstm(x, lengths=[1.0, 2, 3]), TypeError, "integers"),
        (lambda: acl.ops.LSTM(module), TypeError, "state_dict"),
        (lambda: acl.ops.RNN({}, nonlinearity="elu"), ValueError, "nonlinearity"),
    ]:
        with pytest.raises(error, match=message):
            call()
