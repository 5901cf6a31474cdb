"""What onnxruntime's optimizer and quantizer write, and odd forms of standard operators that it accepts."""

import re

import numpy as np
import pytest

pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")
from support import varying  # noqa: E402
from support.onnx_text import assert_agrees, floats, kernels, model  # noqa: E402

import acl  # noqa: E402

_rng = np.random.default_rng(0)
SHAPES = {"w": (8, 8), "g": (8,), "b": (8,), "c": (8,), "w3": (8, 24), "b3": (24,), "table": (30, 8)}
SHAPES |= {"filters": (8, 4, 3, 3), "gates": (2, 16)}
WEIGHTS = {name: floats(_rng, *shape) / 2 for name, shape in SHAPES.items()}
WEIGHTS |= {"qw": _rng.integers(-60, 60, (8, 8), np.int8), "zw": np.int8(3), "s": 0.02, "t": 0.05}
WEIGHTS |= {"sws": np.linspace(0.01, 0.03, 8, dtype="f"), "zws": np.arange(8, dtype=np.int8)}
WEIGHTS |= {"z": np.uint8(120), "z16": np.int16(-5), "cubes": _rng.integers(0, 99, (4, 2, 2, 3, 2), np.uint8)}
WEIGHTS |= {"some_zero": np.float32([0.5, 0] * 4), "zero": 0.0, "triple": 0.15}
WEIGHTS |= {"qw3": _rng.integers(-60, 60, (8, 24), np.int8), "qg": _rng.integers(0, 256, 8, np.uint8)}
WEIGHTS |= {"qt": _rng.integers(0, 256, (30, 8), np.uint8)}
X, IMAGE, QKV = (
    "float[n, l, 8] x",
    "float[n, 8, l, 5] x",
    "float[n, l, 8] x, float[n, m, 8] k, float[n, m, 8] v",
)
IDS, PAST = "int32[n, l] i, int32[n, l] j", "float[n, 2, m, 4] pk, float[n, 2, m, 4] pv"
DYNAMIC = "q, qs, qz = DynamicQuantizeLinear(x) "
# An @ stands for the domain. The outputs are the values whose names begin with y.
CASES = [
    (f"{X}, int32[n] ends", DYNAMIC + "y = @QAttention<num_heads=2>(q, qw3, b3, qs, s, ends, qz, zw)"),
    (
        IDS,
        "y, y1 = @QEmbedLayerNormalization<epsilon=0.1>"
        "(i, j, qt, qt, qt, qg, qg, j, s, t, triple, s, t, z, z, z, z, z)",
    ),
    (X, "y = @Gelu(x) y1 = @BiasGelu(x, b) y2 = @FastGelu(x) y3 = @FastGelu(x, b)"),
    (X, "y = @QuickGelu(x) y1 = @QuickGelu<alpha=0.7>(x)"),
    (X, "y = @FusedMatMul<transB=1, alpha=0.3>(x, w) y1 = @FusedMatMul<transA=1>(x, x)"),
    (X, "y = @FusedMatMul<transBatchA=1, transBatchB=1, transB=1>(x, x)"),
    (X, "y = @FusedMatMul<transBatchA=1, transBatchB=1, transA=1>(x, x)"),
    ("float[n, 8] x", 'y = @FusedGemm<activation="Relu", transB=1, alpha=0.5, beta=2.0>(x, w, b)'),
    ("float[n, 8] x", 'y = @FusedGemm<activation="LeakyRelu", activation_alpha=0.2>(x, w)'),
    ("float[n, 8] x", 'y = @FusedGemm<activation="Selu", activation_alpha=1.2, activation_gamma=0.7>(x, w)'),
    (IMAGE, 'y = @FusedConv<activation="Relu", group=2, pads=[1, 1, 1, 1]>(x, filters, b, x)'),
    (IMAGE, 'y = @FusedConv<activation="Clip", activation_params=[-0.5, 2.0], group=2>(x, filters)'),
    (IMAGE, 'y = @FusedConv<activation="HardSigmoid", activation_params=[0.3, 0.4], group=2>(x, filters, b)'),
    (X, "y = SimplifiedLayerNormalization<axis=-1, epsilon=0.1>(x, g)"),
    (X, 'r = Relu(x) y, "", "", y1 = @SkipLayerNormalization<epsilon=0.1>(x, r, g, b, c)'),
    (X, "r = Relu(x) y = @SkipLayerNormalization<epsilon=0.1>(x, r, g)"),
    (X, 'r = Relu(x) y, "", "", y1 = @SkipSimplifiedLayerNormalization<epsilon=0.1>(x, r, g, c)'),
    (IDS, "y, y1, y2 = @EmbedLayerNormalization<epsilon=0.1>(i, j, table, table, w, g, b, j)"),
    (IDS, 'y, y1 = @EmbedLayerNormalization<epsilon=0.1>(i, "", table, w, "", g, b, "", j)'),
    (X, "y = @Attention<num_heads=2, qkv_hidden_sizes=[4, 4, 16], scale=0.3>(x, w3, b3)"),
    (f"{X}, int32[n] ends", "y = @Attention<num_heads=2>(x, w3, b3, ends)"),
    (
        f"{X}, int32[n] ends, int32[n] i",
        "e = Concat<axis=0>(ends, i) y = @Attention<num_heads=2>(x, w3, b3, e)",
    ),
    (f"{X}, int32[n, l, l] i", "y = @Attention<num_heads=2, mask_filter_value=-2.0>(x, w3, b3, i)"),
    (
        f"{X}, int32[n, l] mask, float[1, 2, l, l] a",
        'y = @Attention<num_heads=2, unidirectional=1>(x, w3, b3, mask, "", a)',
    ),
    (f"{X}, float[2, n, 2, m, 4] p", 'y, y1 = @Attention<num_heads=2, unidirectional=1>(x, w3, b3, "", p)'),
    (
        f"{QKV}, int32[n, m] mask, float[n, 1, l, m] a",
        "y = @MultiHeadAttention<num_heads=2>(x, k, v, b3, mask, a)",
    ),
    (f"{X}, {PAST}", "y = @MultiHeadAttention<num_heads=2>(x, pk, pv, b3)"),
    (
        f"{X}, {PAST}",
        'y, y1, y2 = @MultiHeadAttention<num_heads=2, unidirectional=1>(x, x, x, b3, "", "", pk, pv)',
    ),
    (
        X,
        "y = @QuantizeLinear(x, s, z16) y1 = @DequantizeLinear(y, s, z16)"
        " y2 = @DequantizeLinear<axis=0>(qw, sws, zws)",
    ),
    ("bool[n, 1] i, uint8[n, l] x, uint8[l] v", "y = @QLinearWhere(i, x, triple, z, v, t, z, t, z)"),
    ("uint8[n, 8] x", 'y = @QGemm(x, s, z, qw, s, zw, "", t, z) y1 = @QGemm(x, s, z, qw, sws, zws)'),
    (X, "y = @DynamicQuantizeMatMul(x, qw, sws, zws, b) y1 = @DynamicQuantizeMatMul(x, qw, s)"),
    (
        X,
        DYNAMIC
        + "y = @MatMulIntegerToFloat(q, qw, qs, sws, qz, zws, b) y1 = @MatMulIntegerToFloat(q, qw, t, s)",
    ),
    (
        "uint8[n, 4, l, 5, 4] x",
        "y = ConvInteger<group=2, pads=[1, 0, 1, 2, 1, 0], strides=[2, 1, 1]>(x, cubes, z, z)",
    ),
    (
        "uint8[n, 2, l, 5, 4] x",
        'y = ConvInteger<auto_pad="SAME_LOWER">(x, cubes, z) y1 = ConvInteger(x, cubes)',
    ),
    (X, "d = DequantizeLinear(qw, some_zero) y = Gemm(w, d) y1 = DequantizeLinear(qw, zero) y2 = Mul(x, b)"),
    (X, "y = Softsign(x) y1 = ThresholdedRelu<alpha=0.3>(x)"),
    (
        IMAGE,
        'y = Conv<auto_pad="", group=2, pads=[1, 0, 1, 0]>(x, filters)'
        ' y1 = ConvTranspose<auto_pad="">(x, filters)',
    ),
    (IMAGE, 'y = MaxPool<auto_pad="SAME_UPPER", kernel_shape=[3, 3], pads=[1, 1, 1, 1]>(x)'),
    (IMAGE, 'y = AveragePool<auto_pad="VALID", kernel_shape=[3, 3], pads=[1, 0, 1, 2]>(x)'),
]


def built(inputs, body, opset=15, **weights):
    words = list(dict.fromkeys(re.findall(r"\w+", body)))
    outputs = ", ".join(word for word in words if re.fullmatch(r"y\d?", word))
    weights = {name: WEIGHTS[name] for name in words if name in WEIGHTS} | weights
    proto = model(f"({inputs}) => ({outputs}) {{ {body.replace('@', 'com.microsoft.')} }}", opset, **weights)
    proto.opset_import.add(domain="com.microsoft", version=1)
    return proto


def by_onnxruntime(proto):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return ort.InferenceSession(proto.SerializeToString(), options)


def feeds_of(rng, network, **sizes):
    feeds = {}
    for spec in network.inputs:
        shape = [sizes.get(size, size) for size in spec.shape]
        low, high = (2, sizes["l"] + 1) if spec.name == "ends" else (0, 256 if spec.dtype == np.uint8 else 2)
        values = floats(rng, *shape) if spec.dtype.kind == "f" else rng.integers(low, high, shape)
        if spec.name == "mask":  # A row that is all hidden is mostly rounding error.
            values[:, 0] = 1
        feeds[spec.name] = values.astype(spec.dtype)
    return feeds


@pytest.mark.parametrize(("inputs", "body"), CASES)
def test_against_onnxruntime_at_many_sizes(rng, inputs, body):
    proto = built(inputs, body)
    network, session = acl.load(proto), by_onnxruntime(proto)
    with varying.noting_stages() as stages:
        for n, length, keys in (2, 5, 7), (3, 9, 4), (1, 3, 6), (4, 6, 11):
            feeds = feeds_of(rng, network, n=n, l=length, m=keys)
            assert_agrees(network.run(feeds), session.run(None, feeds))
    assert not [node for stage in stages for node in stage.pinning]


@pytest.mark.parametrize(
    ("inputs", "body", "message"),
    [
        (X, "y = @Attention<num_heads=2, do_rotary=1>(x, w3, b3)", "do_rotary=1"),
        (X, 'y = @Attention<num_heads=2>(x, w3, b3, "", "", "", x)', "'past_sequence_length'"),
        (X, "y, y1, y2, y3 = @MultiHeadAttention<num_heads=2>(x, x, x)", "'qk'"),
        (X, "y = @MultiHeadAttention<num_heads=2>(x)", "'key' is missing"),
        (X, "y, y1 = @SkipLayerNormalization(x, x, g)", "'mean'"),
        (X, 'y = @FusedGemm<activation="ScaledTanh">(x, w)', "'ScaledTanh'"),
        (X, 'y = @FusedGemm<activation="Relu", activation_alpha=0.5>(x, w)', "takes the parameters"),
        (IMAGE, 'y = @FusedConv<activation="Clip">(x, filters)', "takes the parameters"),
        (IDS, 'y = @EmbedLayerNormalization(i, j, table, table, "", g, b)', "segments"),
        ("uint8[n, 8] x", 'y = @QGemm(x, s, z, qw, "", zw)', "needs 6 inputs"),
    ],
)
def test_what_is_left_out_is_refused_by_name(inputs, body, message):
    with pytest.raises(acl.ModelError, match=message):
        acl.load(built(inputs, body))


@pytest.mark.parametrize(
    "body", ["p = MatMul(x, w) y = @BiasGelu(p, b)", "y = @FusedMatMul<transB=1, alpha=0.3>(x, w)"]
)
def test_our_own_fusions_apply(rng, body):
    assert len(kernels(acl.load(built(X, body)), {"x": floats(rng, 2, 20, 8)})) == 1


@pytest.mark.parametrize("shape", [(2,), (2, 8)])
def test_dynamic_lstm(rng, shape):
    """Exactly the float LSTM of its weights, and onnxruntime's but for the rounding of inputs to 8 bits."""
    qx, qh = (rng.integers(-60, 60, (2, depth, 8), np.int8) for depth in (8, 2))
    scales = rng.uniform(0.002, 0.006, shape).astype("f")
    zeros = np.full(shape, 3 * (len(shape) == 1), np.int8)
    options = '<hidden_size=2, direction="bidirectional">'
    body = f'y, y1, y2 = @DynamicQuantizeLSTM{options}(x, qx, qh, gates, "", "", "", "", ss, zs, ss, zs)'
    proto, feeds = built(X, body, qx=qx, qh=qh, ss=scales, zs=zeros), {"x": floats(rng, 5, 3, 8)}
    fx, fh = ((q.mT - zeros.reshape(2, -1, 1)) * scales.reshape(2, -1, 1) for q in (qx, qh))
    plain = built(X, f"y, y1, y2 = LSTM{options}(x, fx, fh, gates)", fx=fx, fh=fh)
    ours = acl.load(proto).run(feeds)
    assert_agrees(ours, by_onnxruntime(plain).run(None, feeds))
    assert_agrees(ours, by_onnxruntime(proto).run(None, feeds), 0.03)


@pytest.mark.parametrize("is_constant", [False, True])
def test_a_very_deep_integer_product(rng, is_constant):
    x, deep = rng.integers(0, 256, (2, 100352), np.uint8), rng.integers(-128, 128, (100352, 3), np.int8)
    inputs, body = "uint8[2, 100352] x", "y = MatMulInteger(x, deep, z, zw)"
    if is_constant:
        y = acl.load(built(inputs, body, deep=deep))(x)
    else:
        y = acl.load(built(f"{inputs}, int8[100352, 3] deep", body))(x, deep)
    np.testing.assert_array_equal(y, (x.astype(int) - 120) @ (deep.astype(int) - 3))


def test_linear_resize_of_int8():
    network = acl.load(built("int8[n] x", 'y = Resize<mode="linear">(x, "", twice)', twice=np.float32([2])))
    assert network([-40, 40]).tolist() == [-40, -20, 20, 40]
    assert network([-128, -128, 124]).tolist() == [-128, -128, -128, -65, 61, 124]


@pytest.mark.parametrize("size", [[1, 3, 4, 5], [2, 1, 1, 3], [1, 2, 3, 2, 4]])
@pytest.mark.parametrize("aligns", [0, 1])
def test_affine_grid(rng, size, aligns):
    proto = built("float[n, r, k] x", f"y = AffineGrid<align_corners={aligns}>(x, size)", 20, size=size)
    feeds = {"x": floats(rng, size[0], len(size) - 2, len(size) - 1)}
    assert_agrees(acl.load(proto).run(feeds), by_onnxruntime(proto).run(None, feeds))
