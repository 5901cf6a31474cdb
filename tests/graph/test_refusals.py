"""A model that cannot run is refused with one error that names every cause."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
from support.onnx_text import floats, model  # noqa: E402

import acl  # noqa: E402
from acl.graph import limits  # noqa: E402

LAYER = "(float[1, 64] x) => (y) { y = MatMul(x, w) }"


def refusal(source):
    with pytest.raises(acl.ModelError) as caught:
        acl.load(source)
    return str(caught.value)


def test_every_cause_is_listed_with_its_node():
    text = """(float[n, 2, 2] x, double[n, 1, 4, 4] d, string[1] s) => (a, b, c, e, f, g) {
        a = TfIdfVectorizer(x)  b = Relu<leak=1>(x)  c = Pad<mode="mirror">(x, pads)  e = Conv(d, d)
        f = local.Magic(x)  g = Cast<to=17>(x) }"""
    lines = refusal(model(text, pads=[0] * 6)).splitlines()
    causes = {
        "TfIdfVectorizer": "'a'",
        "'leak'": "'b'",
        "'mirror'": "'c'",
        "float64": "'e'",
        "Magic": "'f'",
        "float8e4m3fn": "'g'",
    }
    for cause, place in (causes | {"string": "input 's'"}).items():
        assert any(cause in line and place in line for line in lines), (cause, lines)


@pytest.mark.parametrize(
    ("body", "opset", "message"),
    [
        ("h = Add(x, y) y = Relu(h)", 20, "cycle"),
        ("y = Add(x, ghost)", 20, "'ghost', which nothing in the model defines"),
        ("y = Relu(x) y = Neg(x)", 20, "defined twice"),
        ("y = Add(x, x)", 6, "opset 6 is older than 7"),
        ("y = Add(x, x)", 999, "opset 999"),
        ("y = Add(x)", 20, "'b' is missing"),
        ("y = Softmax<axis=0.5>(x)", 20, "'axis' cannot be of type float"),
        ("y = Softmax<axis=3>(x)", 20, "Softmax node 'y', given float32[2]"),
        ("y = BlackmanWindow<periodic=2>(x)", 20, "periodic=2 is not supported"),
        ("y, a, b, c = Attention<softcap=-1.0>(x, x, x)", 23, "softcap=-1.0 is not supported"),
        ("y = Attention<scale=inf>(x, x, x)", 23, "scale=inf is not supported"),
        ("y = acl.Packed(x)", 20, "the operator acl.Packed is not supported"),
    ],
)
def test_a_malformed_graph(body, opset, message):
    assert message in refusal(model(f"(float[2] x) => (y) {{ {body} }}", opset))


def test_every_truncation_is_refused(rng):
    data = model(LAYER, w=floats(rng, 64, 64)).SerializeToString()
    for length in [*range(1, 60), *range(60, len(data) - 20, 997)]:
        assert "truncated" in refusal(data[:length])


@pytest.mark.parametrize(
    "data", [b"", b"hello, world\n", b"PK\x03\x04" + bytes(50), b"\x89PNG\r\n", b'{"a": 1}']
)
def test_a_file_that_is_not_onnx(data, tmp_path):
    (tmp_path / "m.onnx").write_bytes(data)
    assert "not an ONNX file" in refusal(tmp_path / "m.onnx")


def test_a_weight_whose_data_is_short(rng):
    proto = model(LAYER, w=floats(rng, 64, 64))
    proto.graph.initializer[0].raw_data = bytes(8000)
    assert "'w' does not fill its shape" in refusal(proto)


@pytest.fixture
def external(rng, tmp_path):
    """Saves a model in a folder of its own, with its weights said to be at some location."""
    (tmp_path / "model").mkdir()
    path = tmp_path / "model" / "m.onnx"
    onnx.save(model(LAYER, w=floats(rng, 64, 64)), path, save_as_external_data=True, location="weights")

    def relocated(location):
        proto = onnx.load(path, load_external_data=False)
        proto.graph.initializer[0].external_data[0].value = location
        path.write_bytes(proto.SerializeToString())
        return path

    return relocated


def test_missing_and_short_weight_files(external):
    assert "'gone' is missing" in refusal(external("gone"))
    path = external("weights")
    assert "load the model by its path" in refusal(path.read_bytes())
    (path.parent / "weights").write_bytes(bytes(100))
    assert "'weights' is truncated" in refusal(path)


def test_weights_outside_the_folder(external, tmp_path):
    (tmp_path / "model" / "weights").rename(tmp_path / "weights")
    (tmp_path / "model" / "link").symlink_to(tmp_path / "weights")
    for location in "../weights", str(tmp_path / "weights"), "link", "a/../../weights":
        assert "outside the model's folder" in refusal(external(location))


def test_a_download_cache_of_links_loads(external, tmp_path):
    path = external("weights")
    (tmp_path / "snapshot").mkdir()
    for name in "m.onnx", "weights":
        (tmp_path / "snapshot" / name).symlink_to(path.parent / name)
    x = np.ones((1, 64), np.float32)
    np.testing.assert_array_equal(acl.load(tmp_path / "snapshot" / "m.onnx")(x), acl.load(path)(x))


def function(name, body):
    return f'<domain: "local", opset_import: ["": 20, "local": 1]> {name} (a) => (b) {{ {body} }}'


def test_limits_on_functions():
    text = "(float[1] x) => (y) { y = local.F0(x) }"
    assert "call themselves" in refusal(model(text, functions=function("F0", "b = local.F0(a)")))
    doubling = [function(f"F{n}", f"h = local.F{n + 1}(a) b = local.F{n + 1}(h)") for n in range(22)]
    assert "1,000,000 nodes" in refusal(
        model(text, functions=" ".join([*doubling, function("F22", "b = Neg(a)")]))
    )


def test_the_limit_on_nesting():
    body = "y = Neg(x)"
    for _ in range(limits.NESTING + 1):
        body = (
            f"y = If(c) <then_branch = a () => (y) {{ {body} }}, else_branch = b () => (y) {{ y = Abs(x) }}>"
        )
    assert "nested" in refusal(model(f"(float[1] x, bool c) => (y) {{ {body} }}"))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("z = ConstantOfShape(shape) y = Exp(z)", "constant folding would take"),
        ("z = Tile(x, huge) y = Exp(z)", "a result of shape"),
        ("z = Expand(x, shape) e = Exp(z) f = Add(e, z) y = Add(e, f)", "a plan's intermediates and results"),
    ],
)
def test_limits_on_memory(body, message):
    assert message in refusal(
        model(f"(float[1, 1] x) => (y) {{ {body} }}", shape=[50_000] * 2, huge=[10**6] * 2)
    )


def test_a_well_known_kind_of_file_is_named(tmp_path):
    torch, weights = (
        pytest.importorskip("torch"),
        b'{"w": {"dtype": "F32", "shape": [], "data_offsets": [0, 4]}}',
    )
    torch.save({"w": torch.ones(3)}, tmp_path / "new.pt")
    torch.save({"w": torch.ones(3)}, tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    for source, kind, advice in [
        (tmp_path / "new.pt", "a PyTorch file", "torch.onnx.export"),
        (tmp_path / "old.pt", "an old PyTorch checkpoint", "torch.onnx.export"),
        (len(weights).to_bytes(8, "little") + weights + bytes(4), "a safetensors file", "torch.onnx.export"),
        (b"GGUF\3\0\0\0" + bytes(16), "a GGUF file", "llama.cpp"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "a Git LFS pointer", "git lfs pull"),
        (b"\x89HDF\r\n\x1a\n" + bytes(16), "a Keras or HDF5 file", "TFLiteConverter"),
        (b"\0\0PK\x03\x04" + bytes(26) + b"hand_detector.tflite", ".task files", "unpack it"),
        (b"<!DOCTYPE html>\n<html>", "a web page", "the raw file"),
    ]:
        assert kind in refusal(source) and advice in refusal(source)
