"""bfloat16, and integers of 4 and 2 bits."""

import pickle
import sys

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
import ml_dtypes  # noqa: E402
from support.onnx_text import after, by_reference, check, floats, kernels, model  # noqa: E402

import acl  # noqa: E402
from acl.graph import passes  # noqa: E402
from acl.graph.lowerings import gguf  # noqa: E402
from acl.graph.passes import constants  # noqa: E402

NARROW = {"uint4": 21, "int4": 22, "uint2": 25, "int2": 26}
BF16 = ml_dtypes.bfloat16
narrow_types = pytest.mark.parametrize("name", NARROW)


def narrow(rng, name, *shape):
    limits = ml_dtypes.iinfo(name)
    return np.asarray(rng.integers(limits.min, limits.max + 1, shape)).astype(name)


def blocked(rng, name):
    text = "(float[n, 70] x) => (y) { w = DequantizeLinear<axis=0, block_size=16>(q, s, z) y = MatMul(x, w) }"
    return model(text, 25, q=narrow(rng, name, 70, 131), s=floats(rng, 5, 131), z=narrow(rng, name, 5, 131))


@narrow_types
@pytest.mark.parametrize("shape", [(), (0, 3), (1,), (3, 5), (67, 131)])
@pytest.mark.parametrize("is_raw", [True, False])
def test_weights_are_unpacked(rng, name, shape, is_raw):
    weights = narrow(rng, name, *shape)
    proto = model("() => (y, w) { y = Cast<to=6>(w) }", 25, w=weights)
    if not is_raw:
        [tensor] = proto.graph.initializer
        tensor.int32_data.extend(tensor.raw_data)
        tensor.ClearField("raw_data")
    y, w = acl.load(proto)()
    np.testing.assert_array_equal(y, weights.astype(np.int32), strict=True)
    assert (w.dtype, w.shape, w.tobytes()) == (weights.dtype, shape, weights.tobytes())


@narrow_types
def test_blocked_weights_from_a_file_and_without_ml_dtypes(rng, name, tmp_path, monkeypatch):
    proto, x = blocked(rng, name), floats(rng, 3, 70)
    expected = check(rng, proto, tolerance=2e-2, n=3)(x)
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(acl.load(tmp_path / "m.onnx")))(x), expected)


def test_blocked_weights_stay_packed_for_the_fusions(rng):
    earlier = passes.PASSES[: passes.PASSES.index(constants.bypass_identities)]
    assert after(blocked(rng, "int4"), *earlier, constants.unpack_weights).count("acl.Unpack") == 2


def test_a_short_weight_is_refused(rng):
    proto = model("() => (y) { y = Cast<to=6>(w) }", 21, w=narrow(rng, "int4", 5))
    proto.graph.initializer[0].raw_data = bytes(2)
    with pytest.raises(acl.ModelError, match="'w' does not fill its shape"):
        acl.load(proto)


def test_both_branches_read_one_weight(rng):
    text = """(bool c) => (y) { y = If(c) <then_branch = a () => (p) { p = DequantizeLinear(w, s) },
        else_branch = b () => (q) { q = Cast<to=1>(w) }> }"""
    weights = narrow(rng, "int4", 3, 3)
    network = acl.load(model(text, 21, w=weights, s=0.5))
    for condition, scale in (True, 0.5), (False, 1):
        np.testing.assert_array_equal(network(np.array(condition)), weights.astype("f") * scale)


@narrow_types
def test_quantizing_saturates_and_results_can_move(rng, name):
    text = """(float[n, 67] x) => (t, y) {
        q = QuantizeLinear<block_size=8>(x, s, z) t = Transpose(q)
        y = DequantizeLinear<block_size=8>(q, s, z) }"""
    proto = model(text, 25, s=abs(floats(rng, 3, 9)) / 4, z=narrow(rng, name, 3, 9))
    feeds = {"x": floats(rng, 3, 67)}
    for ours, theirs in zip(acl.load(proto).run(feeds).values(), by_reference(proto, feeds), strict=True):
        assert (ours.dtype, ours.tobytes()) == (theirs.dtype, theirs.tobytes())


@narrow_types
def test_narrow_inputs(rng, name):
    proto = model("(int8[n, 5] x) => (y, x) { y = Cast<to=1>(x) }", 25)
    for value in proto.graph.input[0], proto.graph.output[1]:
        value.type.tensor_type.elem_type = NARROW[name]
    network, x = acl.load(proto), narrow(rng, name, 5, 7).T
    y, same = network(x)
    assert network.inputs[0].dtype == network.outputs[1].dtype == same.dtype == x.dtype
    np.testing.assert_array_equal([y, same.astype("f")], [x.astype("f")] * 2)
    with pytest.raises(TypeError, match=f"must be {name}"):
        network(x.astype(np.int8))


def test_casts_to_narrow_integers():
    body = "{ a = Cast<to=22>(x) y = Cast<to=6>(a) }"
    x = np.float32([-9, -8.4, -2.5, -0.4, 0.5, 2.7, 7.4, 7.5, np.nan, np.inf])
    assert acl.load(model(f"(float[n] x) => (y) {body}", 21))(x).tolist() == [0, -8, -3, 0, 1, 3, 7, 0, 0, 0]
    assert acl.load(model(f"(int64[n] x) => (y) {body}", 21))([-20, -9, 9, 17]).tolist() == [-4, 7, -7, 1]


def test_narrow_weights_take_the_integer_path(rng):
    text = """(float[2, 16] x) => (y) { i = QuantizeLinear(x, s, z) f = DequantizeLinear(i, s, z)
        k = DequantizeLinear(w, s) y = MatMul(f, k) }"""
    network = check(rng, model(text, 21, s=0.02, z=np.uint8(128), w=narrow(rng, "int4", 16, 8)))
    assert any("Quantized" in k and "Gemm" in k for k in kernels(network, {"x": floats(rng, 2, 16)}))


@pytest.mark.parametrize("name", gguf._FORMATS)
def test_gguf_blocks(rng, name):
    if not onnx.defs.has("DequantizePacked"):
        pytest.skip("this onnx has no reference for them")
    elements, nbytes, _ = gguf._FORMATS[name]
    node = f'DequantizePacked<format="{name}", shape=[50, {2 * elements}]>(x)'
    proto, x = (
        model(f"(uint8[n] x) => (y) {{ y = {node} }}", 29),
        rng.integers(0, 256, 100 * nbytes, np.uint8),
    )
    network = acl.load(proto)
    np.testing.assert_array_equal(network(x), by_reference(proto, {"x": x})[0], strict=True)
    with pytest.raises(acl.ModelError, match=f"needs one axis of {x.size} bytes"):
        network(x[1:])


def test_quantizing_in_half_precision():
    text = "(float[n] x) => (y) { y = QuantizeLinear<precision=10, output_dtype=5>(x, s) }"
    assert acl.load(model(text, 23, s=1.0))([2049, 4099, 1.5]).tolist() == [2048, 4100, 2]


def test_each_node_rounds_to_bfloat16(rng):
    text = """(bfloat16[n, 8] x) => (y, size) { p = MatMul(x, w) a = Add(p, b) t = Transpose(a)
        r = Relu(t) d = Cast<to=11>(r) y = CastLike(d, x) size = Size(y) }"""
    x, w, b = (rng.integers(-99, 99, shape).astype(BF16) for shape in ((3, 8), (8, 67), (67,)))
    y, size = acl.load(model(text, 22, w=w, b=b))(x)
    expected = np.maximum((x.astype("f") @ w.astype("f")).astype(BF16) + b, 0).astype(BF16).T
    assert (y.dtype, size) == (BF16, 201)
    np.testing.assert_array_equal(y.astype("f"), expected.astype("f"))


def test_bfloat16_in_attributes():
    text = """(float[2, 2] x) => (y) { s = Shape(x) c = ConstantOfShape<value=bfloat16[1] {16320}>(s)
        e = EyeLike<dtype=16>(x) y = Add(c, e) }"""
    y = acl.load(model(text, 22))(np.zeros((2, 2), "f"))
    assert (y.dtype, y.astype("f").tolist()) == (BF16, [[2.5, 1.5], [1.5, 2.5]])


def test_bfloat16_names_its_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(acl.ModelError, match="bfloat16 needs the ml_dtypes package"):
        acl.load(model("(float[2] x) => (y) { y = Cast<to=16>(x) }"))
