"""Only what the outputs depend on must be supported, and odd files read as they do in onnxruntime."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
from support.onnx_text import floats, model  # noqa: E402

import acl  # noqa: E402

X = np.float32([[[1, -2, 4, 3]]])
WORDS = np.array(["a"], object)


def with_body(body, opset=20):
    text = f"(float[1, 1, 4] x, bool c) => (float[1, 1, 4] y) {{ {body} }}"
    return model(text, opset, words=WORDS, one=1, two=2, w=np.float32([1]))


def branching(condition, then, otherwise="r = Neg(x)"):
    branches = f"then_branch = a () => (r) {{ {then} }}, else_branch = b () => (r) {{ {otherwise} }}"
    return f"y = If({condition}) <{branches}>"


@pytest.mark.parametrize(
    "body",
    [
        "y = Neg(x)",
        "a = local.Magic(x) b = Relu(a) y = Neg(x)",
        "a = Identity(words) y = Neg(x)",
        "p, i = MaxPool<kernel_shape=[1]>(x) j = Neg(i) y = Neg(p)",
        "k = Equal(one, two) " + branching("k", "r = local.Magic(x, words)"),
        "k = Equal(one, two) m = local.Magic(x) " + branching("k", "r = Abs(m)"),
        "k = Equal(one, two) " + branching("k", "r = Reshape(w, two)"),
        branching("c", "m = local.Magic(words) r = Neg(x)"),
    ],
)
def test_what_no_output_needs_is_ignored(body):
    np.testing.assert_array_equal(acl.load(with_body(body))(X, np.array(True)), -X)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a = local.Idle(x) y = local.Magic(w)", "Magic"),
        ("y = Cast<to=1>(words)", "weight 'words'"),
        ("a, y = Relu(x)", "only 1 outputs"),
        (branching("c", "r = local.Magic(x)"), "Magic"),
        (branching("c", "r = Cast<to=1>(words)"), "weight 'words'"),
        ("k = Less(one, two) " + branching("k", "r = local.Magic(x)", "r = local.Idle(x)"), "Magic"),
        ("k = Reshape(w, two) " + branching("c", "r = local.Magic(k)"), "Magic"),
    ],
)
def test_what_an_output_needs_is_refused(body, cause):
    with pytest.raises(acl.ModelError, match=cause) as caught:
        acl.load(with_body(body))
    assert "Idle" not in str(caught.value)


def test_unread_statistics_still_mean_training():
    with pytest.raises(acl.ModelError, match="BatchNormalization"):
        acl.load(with_body("y, a, b, d, e = BatchNormalization(x, w, w, w, w)", 9))


def assert_as_onnxruntime(source):
    session = pytest.importorskip("onnxruntime").InferenceSession(source)
    np.testing.assert_array_equal(acl.load(source)(X), session.run(None, {"x": X})[0])


def test_a_duplicate_initializer():
    proto = model("(float[1, 1, 4] x) => (y) { y = Add(x, w) }", w=1.0)
    proto.graph.initializer.append(onnx.numpy_helper.from_array(np.array(5, np.float32), "w"))
    assert_as_onnxruntime(proto.SerializeToString())


@pytest.mark.parametrize("size", [0, 2])
def test_external_data_of_length_zero(size, tmp_path):
    pytest.importorskip("onnxruntime", minversion="1.32")  # 1.26 refuses the empty weight.
    proto = model("(float[1, 1, 4] x) => (y) { y = Concat<axis=2>(x, w) }", w=X[..., :size])
    onnx.external_data_helper.set_external_data(proto.graph.initializer[0], "w", offset=4, length=0)
    proto.graph.initializer[0].ClearField("raw_data")
    X.tofile(tmp_path / "w")
    (tmp_path / "m.onnx").write_bytes(proto.SerializeToString())
    assert_as_onnxruntime(str(tmp_path / "m.onnx"))


def test_a_graph_in_two_fields(rng):
    first = model("(float[1, 1, 4] x) => (y) { a = Add(x, b) y = Add(a, w) }", b=2.0)
    second = onnx.ModelProto()
    second.graph.initializer.append(onnx.numpy_helper.from_array(floats(rng, 500, 4), "w"))
    assert_as_onnxruntime(first.SerializeToString() + second.SerializeToString())
