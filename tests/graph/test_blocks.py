"""Models whose weights are quantized in blocks, against NumPy and onnxruntime."""

import numpy as np
import onnx
import pytest
from support import assert_close, assert_identical, sample
from support.blocks import Matrix, packed
from support.onnx_text import kernels, model

import acl
from acl.ops.layers.block_weights import BlockWeights

PRODUCT = "CpuBlockGemmKernel"


def blocked(inputs, body, outputs="y", **weights):
    narrow = {
        name: weights.pop(name) for name in list(weights) if isinstance(weights[name], onnx.TensorProto)
    }
    proto = model(f"({inputs}) => ({outputs}) {{ {body} }}", 21, **weights)
    proto.opset_import.add(domain="com.microsoft", version=1)
    for name, tensor in narrow.items():
        proto.graph.initializer.append(tensor)
        proto.graph.initializer[-1].name = name
    return proto


def stored(values, bits, is_signed):
    """Unsigned integers as a tensor of that width. Signed ones lie lower by the middle of the range."""
    kind = getattr(onnx.TensorProto, f"{'' if is_signed else 'U'}INT{bits}")
    data = packed((values ^ is_signed << bits - 1).reshape(-1), bits).tobytes()
    return onnx.helper.make_tensor("", kind, values.shape, data, raw=True)


def by_onnxruntime(proto, **feeds):
    ort = pytest.importorskip("onnxruntime")
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return ort.InferenceSession(proto.SerializeToString(), options).run(None, feeds)[0]


@pytest.fixture
def packings(monkeypatch):
    made, make = [], BlockWeights.__init__
    monkeypatch.setattr(
        BlockWeights, "__init__", lambda self, *given: made.append(self) or make(self, *given)
    )
    return made


@pytest.mark.parametrize("zero_points", [None, "whole", "float"])
@pytest.mark.parametrize(("bits", "block", "depth"), [(4, 32, 96), (4, 16, 41), (8, 128, 300), (2, 64, 130)])
def test_products_follow_the_formulas(bits, block, depth, zero_points):
    matrix, bias, x = (
        Matrix.random(37, depth, bits, block, zero_points),
        sample(37),
        sample((2, 9, depth), seed=1),
    )
    exact = x.astype(np.float64) @ matrix.dequantized.T + bias
    for accuracy in 0, 1, 4:
        body = f"y = {matrix.product(accuracy=accuracy, bias='c')}"
        net = acl.load(proto := blocked(f"float[b, n, {depth}] x", body, c=bias, **matrix.initializers()))
        for rows in 9, 1, 0:
            y = net(x[:, :rows])
            assert_close(y, exact[:, :rows], 2e-2 if accuracy == 4 else 1e-5)
            if accuracy == 4 and bits > 2:
                assert_identical(y[1], matrix.times_rounded(x[1, :rows]) + bias)
        if accuracy == 0 and (bits == 4 or zero_points != "float"):
            assert_close(net(x), by_onnxruntime(proto, x=x))


def test_rounded_rows_agree_with_onnxruntime():
    matrix, x = Matrix.random(48, 128), sample((5, 128))
    proto = blocked("float[5, 128] x", f"y = {matrix.product(accuracy=4)}", **matrix.initializers())
    assert_close(acl.load(proto)(x), by_onnxruntime(proto, x=x), 2e-3)


@pytest.mark.parametrize("accuracy", [0, 4])
def test_float16_and_the_flat_weights_of_older_files(accuracy):
    matrix, x = Matrix.random(20, 64, zero_points="float", scales=np.float16), sample(64, np.float16)
    weights = {k: v if k == "w_b" else v.astype(np.float16).ravel() for k, v in matrix.initializers().items()}
    y = acl.load(blocked("float16[64] x", f"y = {matrix.product(accuracy=accuracy)}", **weights))(x)
    assert y.dtype == np.float16
    assert_close(
        y, matrix.times_rounded(x[None])[0] if accuracy else matrix.dequantized @ x.astype(np.float64)
    )


def test_weights_that_are_inputs():
    matrix, x = Matrix.random(20, 70, zero_points="whole"), sample((3, 70))
    inputs = "float[3, 70] x, uint8[20, 3, 16] w_b, float[20, 3] w_s, uint8[20, 2] w_z"
    net = acl.load(blocked(inputs, f"y = {matrix.product(accuracy=4)}"))
    assert_identical(net.run({"x": x, **matrix.initializers()})["y"], matrix.times_rounded(x))


@pytest.mark.parametrize("accuracy", [0, 4])
def test_a_bias_a_residual_and_an_activation_join_the_product(accuracy):
    matrix, bias = Matrix.random(64, 64), sample(64, seed=1)
    body = f"p = {matrix.product(accuracy=accuracy)} q = Add(p, c) r = Add(x, q) s = Sigmoid(r) y = Mul(r, s)"
    net = acl.load(blocked("float[n, 64] x", body, c=bias, **matrix.initializers()))
    for x in sample((1, 64)), sample((21, 64)):
        r = (matrix.times_rounded(x) if accuracy else x @ matrix.dequantized.T) + bias + x.astype(np.float64)
        assert_close(net(x), r / (1 + np.exp(-r)))
        assert kernels(net, {"x": x}) == [PRODUCT]


def test_products_of_one_input_become_one_if_their_formats_agree(packings):
    parts = {
        "q": Matrix.random(21, 40),
        "k": Matrix.random(5, 40, seed=1),
        "v": Matrix.random(50, 40, seed=2),
    }
    parts["u"], x, bias = Matrix.random(8, 40, bits=8), sample((3, 40)), sample(5)
    body = " ".join(f"{n} = {m.product(name=n, accuracy=4, bias='c' * (n == 'k'))}" for n, m in parts.items())
    weights = {key: value for n, m in parts.items() for key, value in m.initializers(n).items()}
    results = acl.load(blocked("float[3, 40] x", body, "q, k, v, u", c=bias, **weights)).run({"x": x})
    for name, matrix in parts.items():
        assert_identical(results[name], matrix.times_rounded(x) + (bias if name == "k" else 0))
    assert [packing.shape for packing in packings] == [(40, 76), (40, 8)]


@pytest.mark.parametrize("zero_points", [None, "whole"])
def test_tied_embeddings_are_packed_once(packings, zero_points):
    matrix, ids, bias = (
        Matrix.random(700, 96, zero_points=zero_points),
        np.array([[3, 699, -1, 0]]),
        sample(700),
    )
    gather = f"com.microsoft.GatherBlockQuantized<block_size=32>(t, ids, w_s{', w_z' * bool(zero_points)})"
    body = f"t = Reshape(w_b, flat) x = {gather} p = {matrix.product(accuracy=4)} y = Add(p, c)"
    proto = blocked("int64[1, n] ids", body, "x, y", flat=[700, 48], c=bias, **matrix.initializers())
    results = acl.load(proto).run({"ids": ids})
    assert_identical(results["x"], matrix.dequantized[ids])
    assert_identical(results["y"][0], matrix.times_rounded(results["x"][0]) + bias)
    assert len(packings) == 1


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("is_turned", [False, True])
def test_tied_embeddings_of_floats_are_held_once(is_turned, dtype):
    table, ids = sample((4099, 64), dtype), np.array([[3, 4098, -1, 0, -4099, 77]])
    rows, columns = ("t", "w") if is_turned else ("w", "t")
    body = f"t = Transpose(w) x = Gather({rows}, ids) p = MatMul(x, {columns}) y = Relu(p)"
    proto = blocked("int64[1, n] ids", body, "x, y", w=table.T.copy() if is_turned else table)
    network = acl.load(proto)
    x, y = network(ids)
    assert_identical(x, table[ids])
    assert_close(y, np.maximum(np.float64(table[ids]) @ table.T, 0).astype(dtype), 1e-3)
    nodes = network._model.runner.graph_parts()[0]
    assert [node.layer for node in nodes] == [nodes[0].layer] * 2
    with pytest.raises(ValueError, match="out of range for an axis of size 4099"):
        network([[4099]])


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("shape", [(12,), (4, 3)])
@pytest.mark.parametrize("zero_points", [None, "whole"])
def test_gathers_from_bytes_give_zeros_out_of_range(bits, shape, zero_points):
    matrix, ids = Matrix.random(12, 48, bits, 16, zero_points), np.int32([[1, -2], [50, -13]])
    weights = {name: array.reshape(*shape, -1) for name, array in matrix.initializers().items()}
    gather = f"com.microsoft.GatherBlockQuantized<block_size=16, bits={bits}, quantize_axis=-1>"
    proto = blocked("int32[n, 2] ids", f"y = {gather}(w_b, ids, w_s{', w_z' * bool(zero_points)})", **weights)
    y = acl.load(proto)(ids)
    assert_identical(y[0], matrix.dequantized.reshape(*shape, -1)[ids[0]])
    assert_identical(y[:1], by_onnxruntime(proto, ids=ids[:1]))
    assert not y[1].any()


def integer_weights(matrix, is_signed, is_turned):
    """For DequantizeLinear, and the floats that they stand for, as (columns, depth)."""
    turn = np.transpose if is_turned else np.asarray
    values = matrix.values.reshape(len(matrix.values), -1)[:, : matrix.depth]
    weights = {"v": stored(turn(values), matrix.bits, is_signed), "s": turn(matrix.scales)}
    if matrix.zero_points is not None:
        weights["z"] = stored(turn(matrix.zero_points), matrix.bits, is_signed)
    elif not is_signed:
        matrix = matrix._replace(zero_points=np.zeros_like(matrix.scales))
    return weights, matrix.dequantized


@pytest.mark.parametrize("zero_points", [None, "whole"])
@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize(("bits", "block", "depth"), [(4, 32, 64), (4, 48, 101), (8, 16, 40)])
def test_dequantized_weights_stay_small(bits, block, depth, is_signed, zero_points):
    matrix, x, ids = (
        Matrix.random(9, depth, bits, block, zero_points),
        sample((3, depth)),
        np.array([8, -9, 2]),
    )
    for body in (
        "y = MatMul(x, w)",
        "y = Gemm<transB=1>(x, w)",
        "t = Transpose(w) y = MatMul(x, t)",
        "y = Gather(w, i)",
    ):
        weights, exact = integer_weights(matrix, is_signed, is_turned := body == "y = MatMul(x, w)")
        start = f"w = DequantizeLinear<axis={int(not is_turned)}, block_size={block}>({', '.join(weights)})"
        net = acl.load(blocked(f"float[n, {depth}] x, int64[3] i", f"{start} {body}", **weights))
        feeds, gathers = {"x": x, "i": ids}, "Gather" in body
        assert_close(net.run(feeds)["y"], exact[ids] if gathers else x.astype(np.float64) @ exact.T)
        assert kernels(net, feeds)[-1] == ("CpuBlockGatherKernel" if gathers else PRODUCT)
    with pytest.raises(ValueError, match="out of range for an axis of size 9"):
        net.run({"x": x, "i": ids + 1})


@pytest.mark.parametrize("zero_points", [None, "whole"])
@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize("axis", [0, 1])
def test_gathers_from_tensors_of_four_bits(axis, is_signed, zero_points):
    weights, exact = integer_weights(Matrix.random(7, 32, 4, 16, zero_points), is_signed, False)
    gather = f"com.microsoft.GatherBlockQuantized<block_size=16, gather_axis={axis}>"
    proto = blocked("int64[3] i", f"y = {gather}(v, i, s{', z' * bool(zero_points)})", **weights)
    y = acl.load(proto)(ids := np.array([6, -1, 2]))
    assert_close(y, exact.take(ids, axis), 0)
    assert_close(y, by_onnxruntime(proto, i=ids), 0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("K=64", "K=65", r"B must have shape \(8, 3, 16\)"),
        ("N=8", "N=0", "must be positive"),
        ("bits=4", "bits=3", "bits=3 is not supported"),
        ("block_size=32", "block_size=24", "power of two"),
        ("bits=4", "weight_prepacked=1", "weight_prepacked=1 is not supported"),
        ("w_z)", "w_z, w_z)", "'g_idx' is not supported"),
        ("w_z)", "w_b)", "the zero points must have shape"),
        ("w_z)", 'w_z, "", w_s)', "need a bias of"),
        ("w_s,", "w_b,", "the scales floats"),
        ("(x,", "(w_s,", "need x of"),
    ],
)
def test_refusals(old, new, message):
    matrix = Matrix.random(8, 64, zero_points="whole")
    proto = blocked("float[1, 64] x", f"y = {matrix.product()}".replace(old, new), **matrix.initializers())
    with pytest.raises(acl.ModelError, match=message):
        acl.load(proto)
