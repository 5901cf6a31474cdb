"""What models that speak are made of."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
from support import assert_close, assert_identical, varying  # noqa: E402
from support.onnx_text import assert_agrees, by_reference, floats, kernels, model  # noqa: E402
from support.pass_patterns import CONSTANTS, PHASE  # noqa: E402

import acl  # noqa: E402

# Instance norm with a voice's gains and shifts, Snake, and a dilated convolution with a residual.
BLOCK = """(float[n, 16, t] x, float[k, 16, 1] gain, float[j, 16, 1] shift) => (y) {
    c = Conv<pads=[1, 1]>(x, first)  m = ReduceMean(c, last)  d = Sub(c, m)  q = Mul(d, d)
    v = ReduceMean(q, last)  e = Add(v, eps)  s = Sqrt(e)  u = Div(d, s)  g = Mul(gain, u)  h = Add(g, shift)
    a = Mul(alpha, h)  w = Sin(a)  p = Pow(w, two)  b = Mul(beta, p)  z = Add(h, b)
    r = Conv<pads=[9, 9], dilations=[3]>(z, second)  y = Add(r, c) }"""


@pytest.fixture
def block(rng):
    weights = {"first": floats(rng, 16, 16, 3), "second": floats(rng, 16, 16, 7)}
    tables = {name: floats(rng, 1, 16, 1) for name in ("alpha", "beta")}
    return model(BLOCK, last=[2], eps=1e-5, two=2.0, **weights, **tables)


def feeds_of(rng, length, batch=1, gains=1, shifts=1):
    shapes = {"x": (batch, 16, length), "gain": (gains, 16, 1), "shift": (shifts, 16, 1)}
    return {name: floats(rng, *shape) for name, shape in shapes.items()}


def test_a_block_takes_few_kernels_and_templates(rng, block):
    network = acl.load(block)
    with varying.noting_stages() as stages:
        for length in 150, 171, 97, 260, 133:
            feeds = feeds_of(rng, length)
            assert_agrees(network.run(feeds), by_reference(block, feeds))
    assert len(stages) <= 2
    norm, snake = ["CpuChannelKernel"] * 3, "CpuElementwiseKernel"
    assert kernels(network, feeds)[1:-1] == ["CpuWinograd1dKernel", *norm, snake, "CpuWinograd1dKernel"]


@pytest.mark.parametrize(("gains", "shifts"), [(1, 1), (2, 1), (1, 2), (2, 2)])
def test_a_voice_for_each_of_a_batch(rng, block, gains, shifts):
    feeds = feeds_of(rng, 40, 2, gains, shifts)
    assert_agrees(acl.load(block).run(feeds), by_reference(block, feeds))


def test_an_infinite_gain_keeps_the_signs(rng, block):
    feeds = feeds_of(rng, 40)
    feeds["gain"][0, 3] = np.inf
    block.graph.output[0].name = "h"
    assert_agrees(acl.load(block).run(feeds), by_reference(block, feeds))


def test_a_steady_signal_has_phases():
    text = """(float[n, t] x) => (y) { s = STFT(x, step, window)
        re = Gather<axis=3>(s, real)  im = Gather<axis=3>(s, imaginary)  q = Div(im, re)  y = Atan(q) }"""
    window = np.float32(np.hanning(21)[:-1]) + np.float32(2**-24) * (np.arange(20) == 7)
    network = acl.load(model(text, step=5, window=window, real=0, imaginary=1))
    levels = np.linspace(0.01, 0.1, 200, dtype=np.float32)
    assert np.isfinite(network(np.tile(levels[:, None], 20))).all()


@pytest.mark.parametrize(("length", "phase"), [(20, np.pi), (400, np.pi), (16, -np.pi)])
def test_a_negative_mean_has_the_phase_that_onnxruntime_gives(rng, length, phase):
    constants = {name: CONSTANTS[name] for name in ("real", "imaginary", "zero", "pi")}
    text = f"(float[n, t, 1] x) => (y) {{ s = STFT(x, step, window) {PHASE} }}"
    proto = model(text, step=5, window=np.float32(np.hanning(length)), **constants)
    x = floats(rng, 1, 900, 1) / 100 - 1
    np.testing.assert_allclose(acl.load(proto)(x)[..., 0], phase, 1e-6)


@pytest.mark.parametrize(
    ("text", "width", "lengths"),
    [
        ("p = Softmax(x)  y = Neg(p)", 10, (29, 59, 13)),
        ("y = ReduceSum(x, last)", 11, (29, 59, 20)),
        ("t = Transpose(x)  p = MatMul(x, t)  y = MatMul(p, x)", 48, (511, 195, 783)),
    ],
)
def test_a_length_that_decides_nothing_takes_no_template(rng, text, width, lengths):
    proto = model(f"(float[n, {width}] x) => (y) {{ {text} }}", last=[1])
    network = acl.load(proto)
    with varying.noting_stages() as stages:
        for length in lengths:
            feeds = {"x": floats(rng, length, width)}
            assert_agrees(network.run(feeds), by_reference(proto, feeds))
    assert len(stages) == 1


def test_templates_of_a_stage_share_those_that_follow(rng):
    text = """(float[n, 8] x) => (y) { p = Softmax(x)  high = Greater(p, limit)  a = NonZero(high)
        b = NonZero(high)  y = Add(a, b) }"""
    proto = model(text, limit=0.15)
    network = acl.load(proto)
    with varying.noting_stages() as stages:
        for rows in 5, 700, 6, 900:
            x = floats(rng, rows, 8)
            assert_identical(network(x), by_reference(proto, {"x": x})[0])
    waiting = [stage.rest.identity for stage in stages if stage.rest]
    assert len(waiting) > 1 and len(set(waiting)) == 1


def test_stages_that_leave_other_constants_share_nothing():
    """A size of 0 or 1 is a constant of its template, and so is what follows from it."""
    text = """(float[n, 3] x, float[3] v) => (y) { s = Shape<end=1>(x)  f = Cast<to=1>(s)  found = NonZero(v)
        g = Cast<to=1>(found)  y = Add(g, f) }"""
    network = acl.load(model(text))
    for rows in 1, 0, 4, 1, 5, 0:
        assert network(np.zeros((rows, 3), np.float32), [0, 1, 1]).tolist() == [[1 + rows, 2 + rows]]


def test_kokoro_beside_onnxruntime(rng):
    """Phases of faint bins are noise, so the decoder is given the magnitudes in their place."""
    download = pytest.importorskip("huggingface_hub").hf_hub_download
    proto = onnx.load(download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"))
    [join] = (node for node in proto.graph.node if node.name.endswith("/generator/Concat_3"))
    proto.graph.output.add(name=join.input[1])
    join.input[1] = join.input[0]
    feeds = {"input_ids": np.array([[0, 50, 83, 54, 156, 57, 135, 0]]), "speed": np.float32([2])}
    feeds["style"], data = floats(rng, 1, 256) / 10, proto.SerializeToString()
    waveform, phases = acl.load(data)(**feeds)
    [expected] = pytest.importorskip("onnxruntime").InferenceSession(data).run(["waveform"], feeds)
    assert_close(waveform, expected, 0.01)
    assert set(phases[0, 0]) == {0, np.float32(np.pi)}
