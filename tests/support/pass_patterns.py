"""For each graph pass, models that it rewrites. Sizes with a name are also tried at zero."""

import ml_dtypes
import numpy as np

from support.onnx_text import floats, model

_rng = np.random.default_rng(0)
CONSTANTS = {"zero": 0.0, "half": 0.5, "one": 1.0, "two": 2.0, "three": 3.0, "six": 6.0, "root": 2**0.5}
CONSTANTS |= {"cubic": 0.044715, "slope": 0.7978845608, "quick": 1.702, "eps": 0.01, "hidden": -np.inf}
CONSTANTS |= {"lowest": np.finfo(np.float32).min, "yes": True, "last": [-1], "grouping": [0, 2, -1]}
CONSTANTS |= {"pads": [0, 0, 1, 0, 0, 0, 1, 2], "ones": np.ones(2, "f"), "zeros": np.zeros(2, "f")}
CONSTANTS |= {name: floats(_rng, 4) for name in ("g", "b", "mu")} | {"var": floats(_rng, 4) ** 2}
CONSTANTS |= {"w": floats(_rng, 4, 4), "w2": floats(_rng, 4, 4), "planes": floats(_rng, 4, 1, 1)}
CONSTANTS |= {"filters": floats(_rng, 4, 4, 3, 3), "depthwise": floats(_rng, 4, 1, 3, 3)}
# Sums in these units are exact in float32 too. One that is zero stays so, even if a scale of 0 divides it.
CONSTANTS |= {"sx": 5 / 256, "sw": 3 / 256, "sy": 0.05, "sws": np.float32([3, 5, 1, 4]) / 256}
CONSTANTS |= {"zx": np.uint8(120), "zy": np.uint8(131), "zw": np.int8(0), "zws": np.zeros(4, np.int8)}
CONSTANTS |= {"threes": np.float32([3]), "sixes": np.float32([[6]])}
CONSTANTS |= {"z16": np.int16(3), "qb": np.int32([900, -70, 0, 5000])}
CONSTANTS["qw"] = _rng.integers(-60, 60, (4, 4), np.int8)
CONSTANTS["qfilters"] = _rng.integers(-30, 30, (4, 4, 3, 3), np.int8)
CONSTANTS |= {"qw2": _rng.integers(-60, 60, (4, 4), np.int8), "zws2": np.int8([3, 0, -7, 1])}
CONSTANTS |= {"start": [0], "middle": [2], "end": [4], "third": [2], "repeats": [1, 2, 2, 1, 1]}
CONSTANTS |= {"parted": [-1, 2, 4, 4], "merged": [-1, 4, 4], "heads": [0, 4, -1, 4]}
CONSTANTS |= {"gate": floats(_rng, 1, 4, 4), "gates": floats(_rng, 1, 12, 4)}
CONSTANTS["nibbles"] = _rng.integers(-8, 8, (4, 4)).astype(ml_dtypes.int4)
CONSTANTS |= {
    "table": _rng.integers(-60, 60, (4, 4), np.int8),
    "blocks": floats(_rng, 4, 1),
    "block": floats(_rng, 1, 4),
}
CONSTANTS |= {"pi": np.pi, "real": 0, "imaginary": 1, "hop": 2, "frame": 3}
CONSTANTS["points"] = floats(_rng, 4, 4, 1, 1)
CONSTANTS["halves"] = np.diag(np.float16([1, 2, -4, 0.5]))

ROWS, IMAGE = "float[n, 4, 4] x", "float[n, 4, h, 4] x"
HEADS = "float[n, l, d] q, float[n, d, s] k, float[n, s, 3] v, float[n, 1, s] m, bool[l, s] c"
CONV = "Conv<pads=[1, 1, 1, 1]>"


def pattern(inputs, body, opset=21):
    words = set(body.replace("(", " ").replace(")", " ").replace(",", " ").split())
    proto = model(
        f"({inputs}) => (y) {{ {body} }}", opset, **{k: CONSTANTS[k] for k in CONSTANTS if k in words}
    )
    if "com.microsoft" in body:
        proto.opset_import.add(domain="com.microsoft", version=1)
    return proto


def quantized(inputs, body, zero_point="zx"):
    """`body` computes r from the dequantized input f."""
    start = f"i = QuantizeLinear(x, sx, {zero_point}) f = DequantizeLinear(i, sx, {zero_point})"
    return pattern(inputs, f"{start} {body} y = QuantizeLinear(r, sy, zy)")


def attention(scores, weights="a = Softmax(t)", opset=20):
    return pattern(HEADS, f"{scores} {weights} y = MatMul(a, v)", opset)


_CENTERED = "m = ReduceMean(x, last) d = Sub(x, m) "
_SPREAD = "u = ReduceMean(q, last) e = Add(u, eps) s = Sqrt(e) "
_LAYER_NORM = _CENTERED + "q = Pow(d, two) " + _SPREAD
_RECTIFIED = "p = Relu(x) o = Neg(x) r = Relu(o) "
_WEIGHED = _LAYER_NORM + "r = Reciprocal(s) k = Mul(r, g) "
_SHIFTED = "m = ReduceMax(x, last) d = Sub(x, m) e = Exp(d) s = ReduceSum(e, last) "
_DYNAMIC = "i, s, z = DynamicQuantizeLinear(x) u = Mul(s, sw) "
_HALVES = "l = Slice(x, start, middle, last) u = Slice(x, middle, end, last) m = Neg(u) "
_REPEATED = "{0}1 = Unsqueeze({0}, third) {0}2 = Expand({0}1, repeats) {0}3 = Reshape({0}2, heads) "
_MERGED = "float[n, 4, d] q, float[n, d, 4] k, float[n, 4, 3] v, float[1, 2, 4, 4] m"
_BY_BLOCKS = "k = DequantizeLinear<axis=1, block_size=16>(table, blocks)"

# The spectrum s has this phase, as PyTorch's exporters write it.
PHASE = """re = Gather<axis=3>(s, real) im = Gather<axis=3>(s, imaginary) q = Div(im, re) a = Atan(q)
    up = Greater(im, zero) u = Add(a, pi) d = Sub(a, pi) l = Where(up, u, d) left = Less(re, zero)
    y = Where(left, l, a)"""

PATTERNS = {
    "drop_unused": [pattern(ROWS, "a = Exp(x) y = Neg(x)")],
    "spell_out_fused_operators": [
        pattern(ROWS, "p = com.microsoft.FusedMatMul<transA=1, alpha=0.5>(x, x) y = com.microsoft.Gelu(p)"),
    ],
    "spell_out_microsoft_operators": [
        pattern("uint8[n, 4] x", "y = com.microsoft.QLinearAdd(x, sx, zx, x, sw, zy, sy, zy)"),
        pattern("uint8[n, 4] x", "y = com.microsoft.QGemm(x, sx, zx, qw, sws, zws, qb, sy, zy)"),
    ],
    "drop_unused_indices": [pattern(IMAGE, "y, at = MaxPool<kernel_shape=[1, 2]>(x)")],
    "count_before_selecting": [
        pattern(ROWS, "r = Relu(x) y = NonZero(r)"),
        pattern(ROWS, "r = Floor(x) y = Unique(r)"),
        pattern(ROWS, "r = Relu(x) a = NonZero(r) c = NonZero(r) y = Add(a, c)"),
    ],
    "fold_constants": [
        pattern(ROWS, "a = Exp(g) c = Div(a, b) y = Mul(x, c)"),
        pattern(
            ROWS,
            "y = If<then_branch=t () => (p) { p = Neg(x) }, else_branch=e () => (q) { q = Abs(x) }>(yes)",
        ),
    ],
    "capture_unchanged_values": [
        pattern(
            ROWS,
            """a, k, c = Loop<body=trip (int64 i, bool go, float[n, 4, 4] p, float[4, 4] q, float[n, 4, 4] r)
                => (go, m, same, r) { t = MatMul(p, q) m = Add(t, r) same = Identity(q) }>(hop, yes, x, w, x)
                d = MatMul(a, k) y = Add(d, c)""",
        )
    ],
    "drop_unused_branch_results": [
        pattern(
            ROWS + ", bool c",
            """a, y = If<then_branch=t () => (p, q) { p = Neg(x) q = Exp(p) },
                else_branch=e () => (r, s) { r = Abs(x) s = Relu(x) }>(c)""",
        )
    ],
    "bypass_identities": [pattern(ROWS, "a = Identity(x) c = Cast<to=1>(a) d = Dropout(c) y = Sub(d, g)")],
    "unpack_weights": [quantized(ROWS, "k = DequantizeLinear(nibbles, sws) r = MatMul(f, k)")],
    "find_block_layers": [
        pattern(ROWS, "k = DequantizeLinear<axis=0, block_size=16>(table, block) y = MatMul(x, k)"),
        pattern("float[n, 4] x", f"{_BY_BLOCKS} y = Gemm<transB=1>(x, k, b)"),
    ],
    "find_block_gathers": [pattern(ROWS, f"{_BY_BLOCKS} i = ArgMax<axis=1>(x) y = Gather(k, i)")],
    "tie_gathers": [
        pattern(ROWS, "i = ArgMax<axis=1>(x) e = Gather(w, i) t = Transpose(w) y = MatMul(e, t)"),
        pattern(
            ROWS, f"{_BY_BLOCKS} i = ArgMax<axis=1>(x) e = Gather(k, i) t = Transpose(k) y = MatMul(e, t)"
        ),
    ],
    "spell_out_products": [
        pattern("uint8[n, d, 4] x", "y = QLinearMatMul(x, sx, zx, qw, sw, zw, sy, zy)"),
        pattern("uint8[n, 4, 3, 4] x", "y = QLinearConv(x, sx, zx, qfilters, sws, zws, sy, zy, qb)"),
    ],
    "dequantize_later": [
        quantized(IMAGE, "p = Pad(f, pads, zero) r = Transpose<perm=[0, 2, 3, 1]>(p)"),
        quantized(IMAGE, "r = MaxPool<kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]>(f)"),
    ],
    "quantize_before_joining": [quantized(ROWS, "r = Concat<axis=1>(f, x)")],
    "fuse_static_layers": [
        quantized(ROWS, "k = DequantizeLinear(qw, sws, zws) p = MatMul(f, k) a = Add(p, b) r = Relu(a)"),
        quantized(IMAGE, f"k = DequantizeLinear<axis=0>(qfilters, sws, zws) r = {CONV}(f, k, b)"),
        quantized("float[n, d, d] x", "r = MatMul(f, f)"),
    ],
    "fuse_averages": [
        quantized(IMAGE, "r = GlobalAveragePool(f)"),
        quantized("float[n, d] x", "r = ReduceMean(f, last)", "z16"),
        quantized(IMAGE, "r = AveragePool<kernel_shape=[2, 2], pads=[1, 1, 0, 0]>(f)"),
    ],
    "fuse_elementwise": [
        quantized(ROWS, "a = Mul(f, f) r = Clip(a, zero, two)"),
        quantized(ROWS, "r = Sigmoid(f)", "z16"),
        quantized("float[n, d] x", "r = Softmax<axis=-1>(f)"),
    ],
    "tabulate_chains": [
        quantized(
            ROWS, "s = Sigmoid(f) j = QuantizeLinear(s, sw, zw) t = DequantizeLinear(j, sw, zw) r = Mul(f, t)"
        ),
        quantized(ROWS, "c = DequantizeLinear(zy, sw, zx) r = Sub(c, f)"),
    ],
    "fold_remaining_constants": [pattern(ROWS, "k = DequantizeLinear(qw, sw, zw) y = MatMul(x, k)")],
    "drop_idle_axes": [
        pattern(
            IMAGE,
            f"""t = {CONV}(x, filters) a = Add(t, threes) c = Clip(a, zero, six)
            p = Mul(t, c) y = Div(p, sixes)""",
        )
    ],
    "join_scale_and_shift": [pattern(ROWS, "p = Mul(quick, x) y = Add(p, eps)")],
    "recognise_activations": [
        pattern(ROWS, "a = Div(x, root) e = Erf(a) u = Add(e, one) p = Mul(x, u) y = Mul(p, half)"),
        pattern(
            ROWS,
            """c = Pow(x, three) d = Mul(c, cubic) s = Add(x, d) i = Mul(slope, s) t = Tanh(i)
            u = Add(t, one) p = Mul(half, x) y = Mul(p, u)""",
        ),
        pattern(ROWS, "a = Mul(quick, x) s = Sigmoid(a) y = Mul(x, s)"),
        pattern(ROWS, "s = Softplus(x) t = Tanh(s) y = Mul(x, t)"),
        pattern(ROWS, "a = Add(x, three) c = Clip(a, zero, six) p = Mul(x, c) y = Div(p, six)"),
    ],
    "recognise_prelu": [
        pattern(ROWS, _RECTIFIED + "m = Mul(g, r) y = Add(p, m)"),
        pattern("float[n, 1] x", _RECTIFIED + "m = Mul(r, planes) y = Add(m, p)"),
    ],
    "recognise_snake": [
        pattern(ROWS, "a = Mul(g, x) s = Sin(a) q = Pow(s, two) p = Mul(b, q) y = Add(x, p)"),
        pattern(
            ROWS + ", float[4, 1] f", "a = Mul(x, f) s = Sin(a) q = Mul(s, s) p = Mul(q, half) y = Add(p, x)"
        ),
    ],
    # No real bin of this signal is negative. test_vocoders.py has those, whose value the pass does change.
    "settle_phases_of_real_bins": [
        pattern("float[n, 9, 1] x", 'e = Abs(x) s = STFT(e, hop, "", frame) ' + PHASE),
    ],
    "recognise_normalizations": [
        pattern("float[n, 4, d] x", _LAYER_NORM + "y = Div(d, s)"),
        pattern("float[n, 4, d] x", "q = Mul(x, x) " + _SPREAD + "r = Div(one, s) y = Mul(x, r)"),
        pattern(ROWS, _WEIGHED + "p = Mul(x, k) o = Mul(m, k) t = Sub(b, o) y = Add(p, t)"),
        pattern(ROWS, _WEIGHED + "p = Mul(x, k) i = Neg(m) o = Mul(i, k) t = Add(o, b) y = Add(p, t)"),
        pattern(ROWS, _WEIGHED + "y = Mul(d, k)"),
    ],
    "fuse_weights_and_biases": [
        pattern(ROWS, _LAYER_NORM + "r = Div(d, s) p = Mul(r, g) y = Add(p, b)"),
        pattern(ROWS + ", float[4] k, float[4] o", _LAYER_NORM + "r = Div(d, s) p = Mul(k, r) y = Add(p, o)"),
        pattern(
            "float[n, 4, 4] i, float[1, 4, 1] k, float[4, 1] o",
            f"x = Transpose<perm=[0, 2, 1]>(i) {_LAYER_NORM} r = Div(d, s) p = Mul(k, r) y = Add(p, o)",
        ),
    ],
    "recognise_group_norm": [
        pattern(
            IMAGE,
            """r = Reshape(x, grouping) i = InstanceNormalization(r, ones, zeros) s = Shape(x)
            j = Reshape(i, s) p = Mul(j, planes) y = Add(p, planes)""",
        )
    ],
    "recognise_softmax": [
        pattern("float[n, 4, d] x", _SHIFTED + "y = Div(e, s)"),
        pattern("float[n, 4, d] x", _SHIFTED + "l = Log(s) y = Sub(d, l)"),
    ],
    "recognise_attention": [
        attention("p = MatMul(q, k) t = Div(p, two)", "a = Softmax<axis=2>(t)", opset=12),
        attention("p = MatMul(q, k) t = Where(c, hidden, p)"),
        attention("p = MatMul(q, k) f = Where(c, p, lowest) t = Add(f, m)"),
        attention("p = MatMul(q, k) f = Add(m, p) t = Where(c, f, hidden)"),
        attention("p = MatMul(q, k) f = Add(p, m) t = Add(f, m)"),
        attention("p = MatMul(q, k) f = Where(c, p, two) e = Less(m, zero) t = Where(e, lowest, f)"),
        attention(
            "i = Mul(q, half) j = Mul(half, k) p = MatMul(i, j) t = Add(p, m)",
            "u = Softmax(t) e = IsNaN(u) a = Where(e, zero, u)",
        ),
        attention(
            "p = MatMul(q, k) f = Where(c, m, hidden) t = Add(p, f)",
            "u = Softmax(t) o = ReduceMax(f, last) e = Equal(o, hidden) a = Where(e, zero, u)",
        ),
        pattern(
            _MERGED,
            """p = MatMul(q, k) r = Reshape(p, parted) f = Add(r, m) t = Reshape(f, merged) a = Softmax(t)
            y = MatMul(a, v)""",
        ),
        pattern(
            _MERGED,
            """p = MatMul(q, k) a = Softmax(p) r = Reshape(a, parted) t = Reshape(r, merged)
            y = MatMul(t, v)""",
        ),
        pattern(
            "float[n, 4, l, 4] q, float[n, 2, s, 4] k, float[n, 2, s, 4] v",
            _REPEATED.format("k")
            + _REPEATED.format("v")
            + """t = Transpose<perm=[0, 1, 3, 2]>(k3) j = Mul(t, half) p = MatMul(q, j) a = Softmax(p)
            y = MatMul(a, v3)""",
        ),
    ],
    "recognise_rotary": [
        pattern(
            "float[n, l, 4] x, float[l, 4] c, float[n, 1, 4] s",
            _HALVES + "t = Concat<axis=-1>(m, l) p = Mul(x, c) r = Mul(t, s) y = Add(p, r)",
        )
    ],
    "join_dynamic_projections": [
        pattern(
            ROWS,
            _DYNAMIC
            + """p = MatMulInteger(i, qw, z, zw) c = Cast<to=1>(p) m = Mul(c, u) a = Add(m, b)
            v = Mul(sws, s) q = MatMulInteger(i, qw2, z, zws2) d = Cast<to=1>(q) e = Mul(d, v)
            y = Sub(a, e)""",
        )
    ],
    "fuse_dynamic_layers": [
        pattern(
            ROWS,
            _DYNAMIC
            + """p = MatMulInteger(i, qw, z, zw) c = Cast<to=1>(p) m = Mul(c, u) a = Add(m, b)
            r = Add(a, x) y = Relu(r)""",
        ),
        pattern(
            "float[n, 4, 3, 4] x",
            _DYNAMIC
            + "p = ConvInteger(i, qfilters, z, zw) c = Cast<to=1>(p) m = Mul(c, u) y = Add(m, planes)",
        ),
    ],
    "find_layers": [
        pattern("float[n, 4] x", "y = Gemm<transB=1, alpha=1.0, beta=1.0>(x, w, b)"),
        pattern(IMAGE, f"y = {CONV}(x, filters, b)"),
    ],
    "find_recurrent_layers": [
        pattern("float[3, n, 4] x", "y = RNN<hidden_size=4>(x, gate, gate)"),
        pattern("float[3, n, 4] x", "y = GRU<hidden_size=4>(x, gates, gates)"),
    ],
    "fold_padding": [
        pattern(IMAGE, f"p = Pad(x, pads, zero) y = {CONV}(p, filters)"),
        pattern(IMAGE, "p = Pad(x, pads) y = Conv<group=4>(p, depthwise)"),
        pattern(
            IMAGE,
            """i = QuantizeLinear(x, sx, zx) p = Pad(i, pads, zx) f = DequantizeLinear(p, sx, zx)
            k = DequantizeLinear(qfilters, sw, zw) y = Conv(f, k)""",
        ),
    ],
    "fold_scales_and_shifts": [
        pattern(IMAGE, f"c = {CONV}(x, filters, b) y = BatchNormalization(c, g, b, mu, var)"),
        pattern(ROWS, "p = MatMul(x, w) a = Add(p, b) m = Mul(g, a) s = Sub(m, half) y = Div(s, two)"),
    ],
    "precompute_batch_norms": [pattern(IMAGE, "y = BatchNormalization<epsilon=0.1>(x, g, b, mu, var)")],
    "fuse_residuals": [
        pattern(IMAGE, f"c = {CONV}(x, filters, b) y = Add(c, x)"),
        pattern(ROWS, "p = MatMul(x, w) r = MatMul(x, w2) y = Sum(p, r)"),
    ],
    "fuse_activations": [
        pattern(IMAGE, f"c = {CONV}(x, filters) y = Clip(c, zero, six)"),
        pattern(ROWS, "p = MatMul(x, w) a = Add(p, x) y = LeakyRelu<alpha=0.5>(a)"),
    ],
    "join_projections": [pattern(ROWS, "p = MatMul(x, w) a = Add(p, b) r = MatMul(x, w2) y = Mul(a, r)")],
    "pack_weights": [pattern(ROWS, "p = MatMul(x, w) r = Relu(p) y = MatMul(r, w)")],
    "sample_before_convolving": [
        pattern(IMAGE, "at = Concat<axis=1>(x, x) y = DeformConv<offset_group=4>(x, points, at, b, x)")
    ],
    "find_transposed_layers": [pattern(IMAGE, "y = ConvTranspose<strides=[2, 2]>(x, filters, b)")],
    "concatenate_in_place": [
        pattern(IMAGE, f"c = {CONV}(x, filters) y = Concat<axis=1>(c, x)"),
        pattern(ROWS, "p = MatMul(x, w) y = Concat<axis=2>(x, p)"),
    ],
    "mark_last_convolutions": [pattern(IMAGE, f"y = {CONV}(x, filters, b)")],
    "widen_layers": [pattern("float16[n, 4, 4] x", "p = MatMul(x, halves) y = Relu(p)")],
    "own_constants": [pattern(ROWS, "y = Add(x, w)")],
}
