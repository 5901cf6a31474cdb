"""What a network adds to a recurrent layer: layouts, types, weights as inputs, and changing lengths."""

import numpy as np
import pytest
from support import assert_identical

pytest.importorskip("onnx")
from support.onnx_text import check, floats, kernels, model

import acl

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def layer(rng, op, options="", fed="", dtype=np.float32, lengths=False):
    """Bidirectional, of 5 units. The weights named in `fed` are inputs, as the state `h` always is."""
    width, kind = GATES[op] * 5, "float16" if dtype == np.float16 else "float"
    shapes = {"w": [2, width, 4], "r": [2, width, 5], "b": [2, 2 * width]}
    swapped = "layout" in options
    declared = [
        f"{kind}[n, t, 4] x, {kind}[n, 2, 5] h" if swapped else f"{kind}[t, n, 4] x, {kind}[2, n, 5] h"
    ]
    declared += [f"{kind}{shapes.pop(name)} {name}" for name in fed] + ["int32[n] lengths"] * lengths
    outputs, states = ("y, last, cell", "h, h") if op == "LSTM" else ("y, last", "h")
    inputs = f"x, w, r, b, {'lengths' * lengths}, {states}"
    node = f'{outputs} = {op}<hidden_size=5, direction="bidirectional"{options}>({inputs})'
    weights = {name: (floats(rng, *shape) / 2).astype(dtype) for name, shape in shapes.items()}
    return model(f"({', '.join(declared)}) => ({outputs}) {{ {node} }}", **weights)


def by_onnxruntime(proto, feeds):
    return pytest.importorskip("onnxruntime").InferenceSession(proto.SerializeToString()).run(None, feeds)


def given(rng, steps, batch):
    return {"x": floats(rng, steps, batch, 4), "h": floats(rng, 2, batch, 5)}


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("fed", ["w", "r", "b", "wrb"])
def test_weights_may_be_inputs(rng, op, fed):
    check(rng, layer(rng, op, fed=fed), by_onnxruntime, t=6, n=3)


@pytest.mark.parametrize(
    ("op", "names", "alphas", "betas"),
    [
        ("LSTM", "HardSigmoid Tanh Tanh HardSigmoid Tanh Tanh", [], []),
        ("LSTM", "HardSigmoid Tanh Softsign HardSigmoid Elu Tanh", [0.25, 0.125], [0.375]),
        ("LSTM", "Sigmoid LeakyRelu ScaledTanh Sigmoid Softplus Affine", [0.3, 1.5, 0.5], [0.75, 0.25]),
        ("LSTM", "", [0.5, 0.5], [0.1]),
        ("GRU", "HardSigmoid ThresholdedRelu Sigmoid LeakyRelu", [0.125, 0.5], []),
        ("GRU", "", [0.5], []),
        ("RNN", "Tanh LeakyRelu", [0.5, 0.25], [0.0, 0.0]),
        ("RNN", "Affine ScaledTanh", [0.5, 2.0], [0.125, 0.25]),
    ],
)
def test_activations_take_their_parameters_in_order(rng, op, names, alphas, betas):
    attributes = {"activations": names.split(), "activation_alpha": alphas, "activation_beta": betas}
    options = "".join(f", {key}={values}" for key, values in attributes.items() if values).replace("'", '"')
    check(rng, layer(rng, op, options), by_onnxruntime, 1e-4, t=4, n=3)


@pytest.mark.parametrize("op", GATES)
def test_the_batch_may_come_first(rng, op):
    plain, swapped = (acl.load(layer(np.random.default_rng(0), op, text)) for text in ("", ", layout=1"))
    feeds = given(rng, 6, 3)
    y, *states = plain.run(feeds).values()
    results = swapped.run({name: array.swapaxes(0, 1) for name, array in feeds.items()})
    expected = y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)
    for result, array in zip(results.values(), expected, strict=True):
        assert_identical(result, array)


@pytest.mark.parametrize("op", GATES)
def test_halves_are_rounded_once(rng, op):
    """They give float32's results for the same values."""
    half, single = (layer(np.random.default_rng(0), op, dtype=dtype) for dtype in (np.float16, np.float32))
    for weight in single.graph.initializer:
        weight.raw_data = np.frombuffer(weight.raw_data, "f4").astype("f2").astype("f4").tobytes()
    feeds = {name: array.astype("f2") for name, array in given(rng, 6, 3).items()}
    expected = acl.load(single).run({name: array.astype("f4") for name, array in feeds.items()})
    for name, result in acl.load(half).run(feeds).items():
        assert_identical(result, expected[name].astype("f2"))


@pytest.mark.parametrize("op", GATES)
def test_a_sequence_without_steps_ends_at_zero(rng, op):
    """As in onnxruntime, whatever the initial state."""
    network = acl.load(layer(rng, op))
    y, *states = network.run(given(rng, 0, 3)).values()
    assert y.shape == (0, 2, 3, 5)
    for state in states:
        assert_identical(state, np.zeros((2, 3, 5), np.float32))
    assert network.run(given(rng, 4, 0))["y"].shape == (4, 2, 0, 5)
    results = acl.load(layer(rng, op, lengths=True)).run(given(rng, 3, 2) | {"lengths": np.int32([3, 0])})
    for result in results.values():
        assert result[..., 0, :].all() and not result[..., 1, :].any()


@pytest.mark.parametrize("op", GATES)
def test_templates_serve_any_length_with_the_bits_of_a_fresh_plan(rng, op):
    network = acl.load(proto := layer(rng, op))
    for steps, batch in (5, 2), (8, 3), (9, 4), (40, 2), (3, 7), (30_000, 3), (2, 2):
        feeds = given(rng, steps, batch)
        expected = acl.load(proto).run(feeds)
        for name, result in network.run(feeds).items():
            assert_identical(result, expected[name])
    # The copy of y into ONNX's order has another form for long sequences.
    assert len(network._model.runner.cache.templates.items) <= 2
    assert kernels(network, given(rng, 500, 2)).count("CpuRecurrenceKernel") == 1


def test_a_million_steps():
    text = '(float[n, 1, 1] x) => (y) { y = RNN<hidden_size=1, activations=["Relu"]>(x, one, one) }'
    network = acl.load(model(text, one=np.ones((1, 1, 1), np.float32)))
    x = np.ones((1_000_000, 1, 1), np.float32)
    np.testing.assert_array_equal(network(x).ravel(), np.arange(len(x)) + 1)


@pytest.mark.parametrize("wrong", [{"w": (1, 8, 3)}, {"r": (1, 6, 3)}, {"r": (6, 2)}, {"b": (1, 6)}])
def test_weights_of_the_wrong_shape(wrong):
    shapes = {"w": (1, 6, 3), "r": (1, 6, 2), "b": (1, 12)} | wrong
    weights = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    with pytest.raises(acl.ModelError, match=r"GRU.*shape"):
        acl.load(model("(float[2, 1, 3] x) => (y) { y = GRU<hidden_size=2>(x, w, r, b) }", **weights))
