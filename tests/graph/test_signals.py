"""DFT, STFT, the windows and the mel matrix."""

import numpy as np
import pytest

pytest.importorskip("onnx")
from support.onnx_text import assert_agrees, by_reference, check, floats, kernels, model
from support.processes import run_python
from support.varying import noting_stages

import acl


def by_onnxruntime(proto, feeds):
    return pytest.importorskip("onnxruntime").InferenceSession(proto.SerializeToString()).run(None, feeds)


@pytest.mark.parametrize("opset", [17, 20])
@pytest.mark.parametrize(
    ("parts", "inverse", "onesided"), [(1, 0, 0), (2, 0, 0), (1, 0, 1), (1, 1, 0), (2, 1, 0), (2, 1, 1)]
)
def test_dft(rng, opset, parts, inverse, onesided):
    for axis, length in (1, ""), (-2, "n"), (0, "n"):
        options = f"inverse={inverse}, onesided={onesided}"
        call = f"<{options}>(x, {length}, axis)" if opset == 20 else f"<{options}, axis={axis}>(x, {length})"
        text = f"(float[3, 40, 9, {parts}] x) => (y) {{ y = DFT{call.replace(', )', ')')} }}"
        network, x = acl.load(model(text, opset, n=7, axis=axis)), floats(rng, 3, 40, 9, parts)
        signal = x[..., 0] + 1j * x[..., 1] if parts == 2 else x[..., 0]
        function = getattr(np.fft, "i" * inverse + "r" * onesided + "fft")
        y = function(signal, 7 if length else None, axis + (axis < 0))
        y = y[..., None] if inverse and onesided else np.stack([y.real, y.imag], -1)
        assert_agrees(network.run({"x": x}), [y], 2e-6)


@pytest.mark.parametrize(("kind", "tolerance"), [("float16", 1e-3), ("double", 1e-14)])
def test_other_types_and_parts_that_lie_apart(rng, kind, tolerance):
    text = f"({kind}[2, 3, 50] x) => (y) {{ z = Transpose<perm=[1, 2, 0]>(x)  y = DFT(z) }}"
    check(rng, model(text), tolerance=tolerance)


@pytest.mark.parametrize("inputs", ["window, n", "window", ", n"])
@pytest.mark.parametrize(("parts", "onesided"), [(1, 1), (1, 0), (2, 0)])
def test_stft(rng, inputs, parts, onesided):
    text = f"(float[2, 333, {parts}] x) => (y) {{ y = STFT<onesided={onesided}>(x, hop, {inputs}) }}"
    check(rng, model(text, hop=7, n=50, window=floats(rng, 50)))


def test_stft_of_a_signal_without_the_axis_of_parts(rng):
    text = "(float[2, 333] x) => (float[a, b, c, d] y) { y = STFT(x, hop, window, n) }"
    check(rng, model(text, hop=5, n=20, window=floats(rng, 20)), by_onnxruntime)


@pytest.mark.parametrize("call", ["STFT(x, hop, window)", "DFT(x)", "DFT<onesided=1>(x)"])
def test_one_step_and_a_few_templates_serve_every_length(rng, call):
    proto = model(f"(float[1, n, 1] x) => (y) {{ y = {call} }}", hop=5, window=floats(rng, 80))
    network = acl.load(proto)
    with noting_stages() as stages:
        for length in 100, 257, 128, 90, 1000, 331, 402, 177:
            feeds = {"x": floats(rng, 1, length, 1)}
            assert_agrees(network.run(feeds), by_reference(proto, feeds))
    assert len(stages) <= 2
    assert not any(stage.pinning for stage in stages)
    assert kernels(network, feeds) == ["CpuFftKernel"]


@pytest.mark.parametrize("name", ["Hann", "Hamming", "Blackman"])
@pytest.mark.parametrize("periodic", [0, 1])
def test_windows(rng, name, periodic):
    check(rng, model(f"() => (y) {{ y = {name}Window<periodic={periodic}>(n) }}", 17, n=400))


@pytest.mark.parametrize(
    "settings",
    [(80, 400, 16000, 0.0, 8000.0), (128, 2048, 44100, 20.0, 9000.0), (40, 33, 8000, 300.0, 3400.0)],
)
@pytest.mark.parametrize("kind", [1, 11])
def test_mel_matrix(rng, settings, kind):
    text = f"() => (y) {{ y = MelWeightMatrix<output_datatype={kind}>(a, b, c, d, e) }}"
    check(rng, model(text, **dict(zip("abcde", settings, strict=True))), tolerance=1e-7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("DFT(x, zero)", "at least one point"),
        ("DFT(x, , two)", "cannot be transformed"),
        ("DFT<onesided=1>(x)", "only a real signal"),
        ("STFT(x, zero, , two)", "step between frames"),
        ("STFT(x, two, , many)", "longer than the signal"),
        ("STFT(x, two, window, two)", "window must have"),
        ("MelWeightMatrix(two, many, many, high, high)", "half the sample rate"),
    ],
)
def test_faults(rng, call, message):
    constants = {"zero": 0, "two": 2, "many": 99, "high": 60.0, "window": floats(rng, 3)}
    with pytest.raises(ValueError, match=message):
        check(rng, model(f"(float[1, 9, 2] x) => (y) {{ y = {call} }}", **constants))


def test_sizes_over_the_limits_are_refused_without_memory():
    code = """
        import resource, acl, numpy as np
        from support.onnx_text import model
        x, over = np.ones((1, 9, 1), np.float32), 2**24 + 1
        def run(call):
            text = f"(float[1, n, 1] x) => (y) {{ y = {call} }}"
            acl.load(model(text, over=over, far=2**40, some=400, zero=0.0))(x)
        run("DFT(x, some)"), acl.fft.fft(x), acl.stft(x[..., 0], 4)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (64 << 20),) * 2)
        for attempt in [
            lambda: run("DFT(x, over)"),
            lambda: run("DFT(x, far)"),
            lambda: run("STFT(x, some, , over)"),
            lambda: run("MelWeightMatrix(some, far, some, zero, zero)"),
            lambda: run("MelWeightMatrix(far, some, some, zero, zero)"),
            lambda: run("HannWindow(far)"),
            lambda: acl.fft.irfft(x, over),
            lambda: acl.fft.fft2(x, (over, 2**24)),
            lambda: acl.stft(x, over),
        ]:
            try:
                attempt()
            except ValueError as error:
                print("limit" in str(error) or error)
    """
    assert run_python(code).split("\n") == ["True"] * 9
