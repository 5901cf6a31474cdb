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
WEIGHTS |= {
    "odd": 0.0317,
    "never": np.inf,
    "minus": -0.03,
    "qf": _rng.integers(-60, 60, (8, 4, 3, 3), np.int8),
}
WEIGHTS |= {"qb": _rng.integers(-999, 999, 8, np.int32), "qb4": np.int32([900, -70, 0, 5000]), "unit": 30.0}
WEIGHTS |= {"axis": np.int32(-2), "begin": [1], "end": [-1], "second": [1], "huge": 1e19, "zw0": np.int8(0)}
WEIGHTS |= {"nibbles": _rng.integers(0, 256, 20, np.uint8), "peaks": np.float32([0.5, 2, 1])}
WEIGHTS |= {"places": [[1], [0]], "widths": [0, 1, 0, 0, 0, 2], "spread": floats(_rng, 2, 4) ** 2}
WEIGHTS |= {"z8": np.uint8([[120]] * 8).T, "sw8": WEIGHTS["sws"][None], "qu": WEIGHTS["qt"][:8]}
WEIGHTS["margins"] = [1, 0, 0, 2]
WEIGHTS |= {"taps": floats(_rng, 8, 1, 3), "tap": floats(_rng, 8, 1, 1), "half": floats(_rng, 4)}
WEIGHTS |= {"crop": np.int32([3, 4]), "strip": np.int32([1, 2]), "owners": np.int32([0, 0, 0])}
WEIGHTS["corners"] = np.float32([[0, 0, 1, 1], [0.83, -0.3, 0.11, 0.7], [0.21, 0.37, 1.4, 0.9]])
WEIGHTS["angles"] = floats(_rng, 30, 8)
BYTES_LAST = "uint8[n, l, 5, 8] x"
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
    ("float[n, 8, l] x", "y, y1 = @CausalConvWithState(x, taps) y2, y3 = @CausalConvWithState(x, tap, b)"),
    (
        "float[n, 8, l] x, float[n, 8, 4] p",
        'y, y1 = @CausalConvWithState<activation="silu", dilation=2>(x, taps, b, p)',
    ),
    (
        "float[n, l, 2, 4] x, float[n, 2, 2, 4] p",
        "y, y1 = @CausalConvWithState<channels_last=1>(x, taps, b, p)",
    ),
    (
        f"{X}, float[n, l, 8] u",
        'y = @GatedRMSNorm(x, half, u) y1 = @GatedRMSNorm<activation="sigmoid", epsilon=0.1>(x, g, u)',
    ),
    (f"{X}, float[n, l, 8] u, float[n, l, 1] v", "y = @GatedAdd(x, u, v)"),
    (X, "y = @ScaledSiLU<alpha=0.7>(x) y1 = @ScaledSiLU<alpha=0.7>(x, unit)"),
    (f"{X}, float[n, l, 8] u", "y, y1 = @LinearAttentionGate(x, b, g, u) y2 = @LinearAttentionGate(x, b, g)"),
    (
        IMAGE,
        "y = @CropAndResize<extrapolation_value=2.0>(x, corners, owners, crop) "
        'y1 = @CropAndResize<mode="nearest">(x, corners, owners, crop) '
        "y2 = @CropAndResize(x, corners, owners, strip)",
    ),
    (
        "float[n, l, 32] x, int64[3, n, l] at",
        "y = @MRotaryEmbedding<mrope_section=[3, 4, 1], num_heads=2>(x, at, table, angles) "
        "y1 = @MRotaryEmbedding<mrope_section=[5, 2, 1], mrope_layout=1, interleaved=1, num_heads=1, "
        "rotary_embedding_dim=16>(x, at, table, angles)",
    ),
    ("float[n, l, 2, 2] x", "y = @Inverse(x)"),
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
    (X, "y, y1, y2 = @SkipLayerNormalization<epsilon=0.1>(x, x, g, b, c)"),
    (X, "y, y1, y2 = @SkipSimplifiedLayerNormalization<epsilon=0.1>(x, x, g)"),
    (X, "y, y1 = SimplifiedLayerNormalization<axis=-1, epsilon=0.1, stash_type=1>(x, g)"),
    (
        f"{X}, double[8] d",
        "e = Cast<to=11>(x) y = SimplifiedLayerNormalization<axis=-1, epsilon=0.1>(e, d)",
    ),
    (
        f"{QKV}, float[n, 1, l, m] a",
        'y, y1, y2, scores = @MultiHeadAttention<num_heads=2>(x, k, v, b3, "", a) y3 = Tanh(scores)',
    ),
    (
        f"{X}, {PAST}",
        'y, y1, y2, scores = @MultiHeadAttention<num_heads=2, unidirectional=1>(x, x, x, "", "", "", pk, pv)'
        " y3 = Tanh(scores)",
    ),
    *(
        ("float[n, 8] x", f'y = @FusedGemm<activation="{name}", activation_alpha=0.6{more}>(x, w)')
        for name, more in [
            ("Celu", ""),
            ("ScaledTanh", ", activation_beta=2.0"),
            ("ParametricSoftplus", ", activation_beta=2.0"),
        ]
    ),
    (X, "y = @TransposeMatMul<transB=1, alpha=0.3>(x, w) y1 = @ExpandDims(x, axis) y2 = @Trilu<upper=0>(x)"),
    (X, "y = @UnfoldTensor<size=3, step=2>(x) y1 = @UnfoldTensor<size=2, dim=1>(x)"),
    (f"{IMAGE}, float[n, m, 3, 2] at", 'y = @GridSample<mode="bicubic", padding_mode="border">(x, at)'),
    (IMAGE, "y = @ConvTransposeWithDynamicPads<strides=[2, 2], group=2>(x, filters, margins, b)"),
    (X, 'y = @Pad<mode="edge">(x, widths) t1 = Transpose(x) y1 = @GatherND(t1, places)'),
    ("float[n, 8] x", 'y = @CDist<metric="sqeuclidean">(x, w) y1 = @CDist<metric="euclidean">(x, table)'),
    ("uint8[n, 8] x", "e = Cast<to=5>(x) f = Cast<to=5>(qw) y = @MatMulInteger16(e, f)"),
    (X, "y = @MatMulBnb4<K=8, N=5, block_size=16, quant_type=0>(x, nibbles, peaks)"),
    (X, "y = @MatMulBnb4<K=8, N=5, block_size=16, quant_type=1>(x, nibbles, peaks)"),
    (BYTES_LAST, "y = @QLinearConv<channels_last=1, group=2>(x, s, z, qf, sws, zw0, unit, z, qb)"),
    (BYTES_LAST, "y = @NhwcMaxPool<kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1>(x)"),
    (BYTES_LAST, "y = @QLinearAveragePool<channels_last=1, kernel_shape=[3, 3]>(x, t, z, t, z)"),
    (BYTES_LAST, "y = @QLinearGlobalAveragePool<channels_last=1>(x, t, z, odd, z)"),
    (
        "uint8[n, 2, l, 5, 4] x",
        "y = QLinearConv<pads=[1, 0, 1, 2, 1, 0]>(x, s, z, cubes, t, z, unit, z, qb4)",
    ),
    ("uint8[n, 8, l, 5] x", "y = QLinearConv<group=2>(x, minus, z, qf, some_zero, zw0, unit, z, qb)"),
    (
        "uint8[n, l, 8] x",
        "y = QLinearMatMul(x, s, z, qu, minus, z, t, z) y1 = QLinearMatMul(x, s, z, qu, sw8, z8, t, z)",
    ),
    (
        X,
        "y = QuantizeLinear(x, never, z) y1 = QuantizeLinear(x, minus, z)"
        " y2 = DequantizeLinear(y1, minus, z)",
    ),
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
    if "scores" in words:  # onnxruntime infers no type for them.
        proto.graph.value_info.add(name="scores").type.tensor_type.elem_type = 1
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
    ("inputs", "body"),
    [
        (
            X,
            "y = Affine<alpha=0.5, beta=2.0>(x) y1 = Scale<scale=3.0>(x)"
            " y2 = DynamicSlice(x, begin, end, second)",
        ),
        (X, "y = ScaledTanh<alpha=0.5, beta=2.0>(x) y1 = ParametricSoftplus<alpha=0.5, beta=2.0>(x)"),
        ("float[n, 2, l, 5] x", "y = ImageScaler<bias=[1.0, -2.0], scale=0.5>(x)"),
        (IMAGE, "y = Crop<border=[1, 0, 2, 1]>(x) y1 = Crop<border=[2, 1, 0, 0], scale=[2, 3]>(x)"),
        ("float[n, 2, 4] x, float[2, 4] v", "y = BatchNormalization<spatial=0>(x, v, spread, v, spread)"),
        ("float[n, 2, 4] x", "y = BatchNormalization<spatial=0>(x, spread, spread, spread, spread)"),
        (IMAGE, "y = MeanVarianceNormalization(x) y1 = MeanVarianceNormalization<across_channels=1>(x)"),
        (IMAGE, "y = MeanVarianceNormalization<normalize_variance=0>(x)"),
    ],
)
def test_what_old_exporters_wrote(rng, inputs, body):
    proto = built(inputs, body, 8)
    network, session = acl.load(proto), by_onnxruntime(proto)
    for n, length in (2, 5), (1, 3):
        feeds = feeds_of(rng, network, n=n, l=length)
        assert_agrees(network.run(feeds), session.run(None, feeds))


def test_a_model_laid_out_for_one_cpu_is_refused_with_advice():
    proto = built(IMAGE, "y = @nchwc.ReorderInput(x)")
    proto.opset_import.add(domain="com.microsoft.nchwc", version=1)
    with pytest.raises(acl.ModelError, match="ORT_ENABLE_EXTENDED"):
        acl.load(proto)


def test_range_without_a_step():
    assert acl.load(built("int32 i, int32 j", "y = @Range(i, j)"))(2, 5).tolist() == [2, 3, 4]


def test_scales_that_overflow_together():
    body = "y = QLinearMatMul(x, huge, zw0, column, huge, zw0, t, zw0)"
    network = acl.load(built("int8[2, 2] x", body, column=np.int8([[9], [-8]])))
    assert network([[1, 0], [0, 1]]).tolist() == [[127], [-128]]


@pytest.mark.parametrize(
    ("inputs", "body", "message"),
    [
        (X, "y = @Attention<num_heads=2, do_rotary=1>(x, w3, b3)", "do_rotary=1"),
        (X, 'y = @Attention<num_heads=2>(x, w3, b3, "", "", "", x)', "'past_sequence_length'"),
        (X, "y = @MultiHeadAttention<num_heads=2>(x)", "'key' is missing"),
        (X, 'y = @FusedGemm<activation="Affine">(x, w)', "'Affine'"),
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
    """With weights that are fed, exactly their float LSTM. Constant ones meet values rounded to 8 bits."""
    qx, qh = (rng.integers(-60, 60, (2, depth, 8), np.int8) for depth in (8, 2))
    scales = rng.uniform(0.002, 0.006, shape).astype("f")
    zeros = np.full(shape, 3 * (len(shape) == 1), np.int8)
    options = '<hidden_size=2, direction="bidirectional">'
    body = f'y, y1, y2 = @DynamicQuantizeLSTM{options}(x, qx, qh, gates, "", "", "", "", ss, zs, ss, zs)'
    proto, feeds = built(X, body, qx=qx, qh=qh, ss=scales, zs=zeros), {"x": floats(rng, 5, 3, 8)}
    fx, fh = ((q.mT - zeros.reshape(2, -1, 1)) * scales.reshape(2, -1, 1) for q in (qx, qh))
    plain = built(X, f"y, y1, y2 = LSTM{options}(x, fx, fh, gates)", fx=fx, fh=fh)
    fed = built(f"{X}, int8[2, 8, 8] qx, int8[2, 2, 8] qh", body, ss=scales, zs=zeros)
    exact, ours = by_onnxruntime(plain).run(None, feeds), acl.load(proto).run(feeds)
    assert_agrees(acl.load(fed).run(feeds | {"qx": qx, "qh": qh}), exact)
    assert_agrees(ours, exact, 0.03)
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


@pytest.mark.parametrize("side", [1, 3, 12])
def test_an_inverse_needs_no_element_on_the_diagonal(rng, side):
    x = np.roll(np.triu(floats(rng, 2, side, side), 1) / 4 + np.eye(side, dtype="f"), 1, axis=1)
    np.testing.assert_allclose(
        acl.load(built("float[n, l, l] x", "y = @Inverse(x)"))(x), np.linalg.inv(x), atol=1e-6
    )


def test_unique_keeps_the_order_of_first_sight():
    proto, feeds = built("float[n] x", "y, y1, y2 = @Unique(x)"), {"x": np.float32([2, 1, 1, 3, 4, 3])}
    assert_agrees(acl.load(proto).run(feeds), by_onnxruntime(proto).run(None, feeds))


def test_a_causal_convolution_in_a_stream_equals_one_over_the_whole_text(rng):
    network = acl.load(
        built("float[n, 8, l] x, float[n, 8, 2] p", "y, y1 = @CausalConvWithState(x, taps, b, p)")
    )
    x, stream = floats(rng, 2, 8, 7), network.stream({"p": "y1"})
    pieces = [stream(piece) for piece in np.split(x, [4, 5, 5, 6], 2)]
    np.testing.assert_allclose(np.concatenate(pieces, 2), network(x, np.zeros((2, 8, 2), "f"))[0], atol=1e-5)


@pytest.mark.parametrize(
    ("attributes", "operands"),
    [
        ("q_num_heads=2, kv_num_heads=2, state_window=0", "x, k, v, p, decay, beta"),
        ('q_num_heads=2, kv_num_heads=2, update_rule="gated", scale=0.3', "x, k, v, p, k"),
        ('q_num_heads=4, kv_num_heads=2, update_rule="linear"', "wide, k, v"),
        ("q_num_heads=1, kv_num_heads=2", "thin, thin, v, p, decay, beta"),
        ("q_num_heads=1, kv_num_heads=2", "thin, k, v, p, decay, beta"),
        ("q_num_heads=2, kv_num_heads=2", "x, thin, v, p, decay, beta"),
    ],
)
def test_linear_attention(rng, attributes, operands):
    shapes = {"x": 8, "wide": 16, "thin": 4, "k": 8, "v": 6, "decay": 2, "beta": 2}
    inputs = ", ".join(f"float[n, l, {width}] {name}" for name, width in shapes.items())
    proto = built(f"{inputs}, float[n, 2, 4, 3] p", f"y, y1 = @LinearAttention<{attributes}>({operands})")
    network, session = acl.load(proto), by_onnxruntime(proto)
    for n, length in (2, 4), (1, 1):
        feeds = {name: x / 2 for name, x in feeds_of(rng, network, n=n, l=length).items()}
        assert_agrees(network.run(feeds), session.run(None, feeds))
