"""Models whose value a pass or a shortcut could lose, each with the value that it defines."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
from support.onnx_text import after, assert_agrees, by_reference, check, floats, model  # noqa: E402

import acl  # noqa: E402
from acl.graph.passes import PASSES  # noqa: E402

LOWEST = np.finfo(np.float32).min
HEADS = "(float[l, d] q, float[d, s] k, float[s, e] v, bool[l, s] pad, float[l, s] m) => (y)"


def run(proto, *inputs):
    return acl.load(proto)(*inputs)


def attention_model(body, **weights):
    proto = model(f"{HEADS} {{ p = MatMul(q, k) {body} y = MatMul(w, v) }}", **weights)
    assert after(proto, *PASSES)[-1] == "acl.Attention"
    return proto


def attention_feeds(rng, queries, keys):
    feeds = {"q": floats(rng, queries, 3), "k": floats(rng, 3, keys), "v": floats(rng, keys, 5)}
    return feeds | {"pad": rng.random((queries, keys)) < 0.3, "m": floats(rng, queries, keys)}


@pytest.mark.parametrize("fill", [-np.inf, LOWEST, -1e4])
@pytest.mark.parametrize("key", [np.nan, np.inf, -np.inf, 3e38])
def test_a_hidden_key_does_not_count(fill, key):
    proto = attention_model("t = Where(pad, fill, p) w = Softmax(t)", fill=fill)
    y = run(proto, [[1]], [[0, 0, key]], [[2], [4], [100]], [[False, False, True]], [[0, 0, 0]])
    assert y.tolist() == [[3]]


MASKINGS = [
    "t = Where(pad, fill, p)",
    "f = Where(pad, fill, p) t = Add(f, m)",
    "f = Add(p, m) shown = Not(pad) t = Where(shown, f, fill)",
    "low = Less(m, limit) f = Where(low, limit, p) t = Where(pad, fill, f)",
]


@pytest.mark.parametrize("masking", MASKINGS)
@pytest.mark.parametrize(("queries", "keys"), [(1, 15), (2, 16), (7, 17), (9, 67), (5, 530)])
def test_masks_apply_in_order(rng, masking, queries, keys):
    proto = attention_model(f"{masking} w = Softmax(t)", fill=LOWEST, limit=-1.0)
    feeds = attention_feeds(rng, queries, keys)
    feeds["k"][0, 1], feeds["k"][1, -1], feeds["m"][-1, 1] = np.nan, np.inf, np.nan
    feeds["pad"][:, [1, -1]] = feeds["pad"][1:2] = True
    assert_agrees(acl.load(proto).run(feeds), by_reference(proto, feeds))


@pytest.mark.parametrize(
    "weights",
    [
        "w = Softmax(t)",
        "u = Softmax(t) n = IsNaN(u) w = Where(n, zero, u)",
        "u = Softmax(t) o = ReduceMax(m, last) n = Equal(o, fill) w = Where(n, zero, u)",
    ],
)
@pytest.mark.parametrize("keys", [17, 530])
def test_a_guard_zeroes_just_the_rows_that_it_names(rng, weights, keys):
    proto = attention_model(f"t = Add(p, m) {weights}", zero=0.0, fill=-np.inf, last=[-1])
    feeds = attention_feeds(rng, 6, keys)
    feeds["k"][0], feeds["v"][-1, 0], feeds["m"][:2] = 1, np.inf, -np.inf
    feeds["q"][1:5, 0] = np.nan, np.nan, np.inf, -np.inf
    assert_agrees(acl.load(proto).run(feeds), by_reference(proto, feeds))


@pytest.mark.parametrize("queries", [1, 7])
def test_attention_over_no_keys_is_zero(rng, queries):
    y = acl.load(attention_model("w = Softmax(p)")).run(attention_feeds(rng, queries, 0))["y"]
    np.testing.assert_array_equal(y, np.zeros((queries, 5), "f"), strict=True)


def test_a_scale_that_prevents_overflow_stays_before_the_product():
    text = HEADS + "{ a = Mul(q, tiny) p = MatMul(a, k) w = Softmax(p) y = MatMul(w, v) }"
    y = run(model(text, tiny=1e-30), [[1e30]], [[1e20, 0]], [[2], [4]], [[False] * 2], [[0, 0]])
    assert y.tolist() == [[2]]


def test_any_number_of_scales_may_precede_a_softmax(rng):
    scalings = " ".join(f"s{index + 1} = Mul(s{index}, one)" for index in range(1200))
    proto = model(f"{HEADS} {{ s0 = MatMul(q, k) {scalings} w = Softmax(s1200) y = MatMul(w, v) }}", one=1.0)
    feeds = attention_feeds(rng, 2, 3)
    powers = np.exp(feeds["q"] @ feeds["k"])
    assert_agrees(acl.load(proto).run(feeds), [powers / powers.sum(1, keepdims=True) @ feeds["v"]])


@pytest.mark.parametrize(("bias", "gain"), [("m", "g"), ("g", "m")])
def test_a_mean_over_other_axes_is_no_norm_even_as_its_bias(rng, bias, gain):
    text = f"""(float[4, 4] x) => (y) {{ m = ReduceMean<axes=[0]>(x) d = Sub(x, m) q = Mul(d, d)
        v = ReduceMean<axes=[1]>(q) e = Add(v, eps) s = Sqrt(e) r = Reciprocal(s) k = Mul(r, {gain})
        p = Mul(x, k) o = Mul(m, k) t = Sub({bias}, o) y = Add(p, t) }}"""
    check(rng, model(text, 13, g=floats(rng, 4), eps=0.01))


def test_a_spelled_out_group_norm_takes_an_infinite_weight():
    text = """(float[1, 1, 2] x) => (y) { r = Reshape(x, grouping) i = InstanceNormalization(r, one, zero)
        s = Shape(x) j = Reshape(i, s) p = Mul(j, g) y = Add(p, b) }"""
    tables = {"one": np.ones(1, "f"), "zero": np.zeros(1, "f"), "b": np.zeros((1, 1), "f")}
    proto = model(text, grouping=[0, 1, -1], g=np.float32([[np.inf]]), **tables)
    assert run(proto, [[[1, 3]]]).tolist() == [[[-np.inf, np.inf]]]


def test_a_power_near_two_is_no_square():
    text = """(float[2] x) => (y) { q = Pow(x, near) v = ReduceMean<axes=[0]>(q) e = Add(v, eps) s = Sqrt(e)
        y = Div(x, s) }"""
    assert np.isnan(run(model(text, 13, near=2.000001, eps=0.01), [1, -1])).all()


def test_a_term_near_one_does_not_cancel():
    text = (
        "(float[1] x) => (y) { a = Div(x, root) e = Erf(a) u = Add(e, near) p = Mul(x, u) y = Mul(p, half) }"
    )
    assert run(model(text, root=2**0.5, near=1 + 2**-21, half=0.5), [-(2**22)]).tolist() == [-1]


@pytest.mark.parametrize(("dtype", "magic"), [("float", 12582912), ("float", 192), ("float16", 1536)])
@pytest.mark.parametrize("undo", ["Sub(a, magic)", "Add(a, minus)"])
@pytest.mark.parametrize("rows", [1, 20])
def test_a_shift_and_its_inverse_round(rng, dtype, magic, undo, rows):
    real = np.float32 if dtype == "float" else np.float16
    step = np.spacing(real(magic))
    x, w = (rng.integers(-9, 9, (rows, 8)) / 8 * step).astype(real), rng.integers(-3, 3, (8, 5)).astype(real)
    text = f"({dtype}[{rows}, 8] x) => (y) {{ p = MatMul(x, w) a = Add(p, magic) y = {undo} }}"
    y = run(model(text, w=w, magic=real(magic), minus=np.full(5, -magic, real)), x)
    np.testing.assert_array_equal(y, np.rint(x @ w / step) * step)


@pytest.mark.parametrize(
    ("weight", "scale", "x", "expected"),
    [
        (1e10, 1e30, [0, 0], 0),
        (1e10, 1e30, [1e-20, 0], 1e20),
        (1.0, 1e30, [2.0**40, -(2.0**40)], 0),
        (1e-30, 1e-30, [1e30, 0], 1e-30),
        (1e-30, 1e-30, [np.inf, 0], np.inf),
        (1.0, 0.0, [np.inf, 0], np.nan),
    ],
)
@pytest.mark.parametrize("layer", ["MatMul", "Conv"])
def test_a_scale_folds_only_within_range(weight, scale, x, expected, layer):
    shape, filters = ([1, 2], [2, 1]) if layer == "MatMul" else ([1, 2, 1], [1, 2, 1])
    text = f"(float{shape} x) => (y) {{ p = {layer}(x, w) y = Mul(p, s) }}"
    y = run(model(text, w=np.full(filters, weight, "f"), s=scale), np.float32(x).reshape(shape))
    np.testing.assert_allclose(y.item(), expected, rtol=1e-6)


def test_a_quantized_product_of_any_depth_runs():
    text = """(uint8[1, d] a, uint8[d, 1] b) => (y) {
        f = DequantizeLinear(a, s) g = DequantizeLinear(b, s) y = MatMul(f, g) }"""
    a = np.full((1, 1 << 18), 128, np.uint8)
    assert run(model(text, s=0.5), a, a.T).item() == 1 << 30


def test_a_dequantized_value_may_overflow():
    text = "(int8[2] x) => (y) { f = DequantizeLinear(x, s, z) y = QuantizeLinear(f, s, z) }"
    assert run(model(text, s=2.0**126, z=np.int8(0)), [1, 100]).tolist() == [1, 127]


HALF = Fraction(1, 2)
POSITIONS = {
    "asymmetric": lambda i, old, new: Fraction(i * old, new),
    "half_pixel": lambda i, old, new: (i + HALF) * old / new - HALF,
    "half_pixel_symmetric": lambda i, old, new: (i + HALF) * old / new - HALF,
    "pytorch_half_pixel": lambda i, old, new: (i + HALF) * old / new - HALF if new > 1 else 0,
    "align_corners": lambda i, old, new: Fraction(i * (old - 1), max(1, new - 1)),
    "tf_crop_and_resize": lambda i, old, new: (old - 1) * (Fraction(i, new - 1) if new > 1 else HALF),
}
ROUNDINGS = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round_prefer_floor": lambda position: math.ceil(position - HALF),
    "round_prefer_ceil": lambda position: math.floor(position + HALF),
}


@pytest.mark.parametrize(("transformation", "rounding"), list(itertools.product(POSITIONS, ROUNDINGS)))
def test_nearest_resizing_to_a_size_is_exact(transformation, rounding):
    options = f'coordinate_transformation_mode="{transformation}", nearest_mode="{rounding}"'
    text = f'(float[n] x, int64[1] size) => (y) {{ y = Resize<{options}>(x, roi, "", size) }}'
    network = acl.load(model(text, roi=np.float32([0, 1])))
    for old, new in (14, 16), (14, 19), (14, 1), (26, 22), (6, 74), (45, 35), (23, 45), (1000, 1414):
        exact = [ROUNDINGS[rounding](POSITIONS[transformation](i, old, new)) for i in range(new)]
        assert network(np.arange(old, dtype="f"), [new]).tolist() == np.clip(exact, 0, old - 1).tolist()


@pytest.mark.parametrize(
    ("node", "attribute", "shape"),
    [
        ("Squeeze(x)", "axes", (3,)),
        ("Transpose(x)", "perm", (1, 3, 1)),
        ("ReduceSum(x)", "axes", (1, 1, 1)),
        ("MaxPool<kernel_shape=[1]>(x)", "strides", (1, 3, 1)),
        ("Conv(x, x)", "pads", (1, 1, 1)),
    ],
)
def test_an_empty_list_is_an_attribute_left_out(node, attribute, shape):
    proto = model(f"(float[1, 3, 1] x) => (y) {{ y = {node} }}", 11)
    proto.graph.node[0].attribute.add(name=attribute, type=onnx.AttributeProto.INTS)
    assert run(proto, np.ones((1, 3, 1), "f")).shape == shape


def test_an_empty_input_of_axes_squeezes_nothing():
    proto = model("(float[1, 3, 1] x) => (y) { y = Squeeze(x, axes) }", axes=np.zeros(0, np.int64))
    assert run(proto, np.ones((1, 3, 1), "f")).shape == (1, 3, 1)


def test_nothing_cannot_be_resized_to_something():
    network = acl.load(model('(float[n] x, int64[1] size) => (y) { y = Resize(x, "", "", size) }'))
    with pytest.raises(ValueError, match="empty shape"):
        network(np.zeros(0, "f"), [3])


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("Gather(s, s)", [3, 1, 2, 3]),
        ("GatherElements(s, s)", [3, 1, 2, 3]),
        ("Concat<axis=0>(s, s)", [2, 1, 3, 2] * 2),
    ],
)
def test_a_shape_may_be_both_operands(node, expected):
    proto = model(f"(float[a, b, c, d] x) => (y) {{ s = Shape(x) y = {node} }}")
    assert run(proto, np.ones((2, 1, 3, 2), "f")).tolist() == expected


@pytest.mark.parametrize("dtype", ["bool", "float"])
@pytest.mark.parametrize("past", [0, 3])
@pytest.mark.parametrize("opset", [23, 24])
def test_an_attention_mask_of_one_column(rng, opset, past, dtype):
    """PyTorch exports a mask of queries so. Opset 23 broadcasts it, and opset 24 pads it."""
    arrays = ", ".join(f"float[1, 2, {name}_length, 4] {name}" for name in ("q", "k", "v", "pk", "pv"))
    text = f"({arrays}, {dtype}[l, s] m) => (y, a, b) {{ y, a, b = Attention(q, k, v, m, pk, pv) }}"
    network = acl.load(model(text, opset))
    for queries, keys in (3, 5), (1, 19), (18, 70):
        q, k, v, pk, pv = (floats(rng, 1, 2, n, 4) for n in (queries, keys, keys, past, past))
        is_shown = np.arange(queries)[:, None] != 1
        mask = is_shown if dtype == "bool" else np.where(is_shown, floats(rng, queries, 1), -np.inf)
        mask, seen = mask.astype("?" if dtype == "bool" else "f"), slice(None if opset == 23 else 1)
        all_keys, values = (np.concatenate(pair, 2, dtype=float)[:, :, seen] for pair in ((pk, k), (pv, v)))
        weights = np.exp(q @ all_keys.swapaxes(2, 3) / 2)
        expected = is_shown * weights / weights.sum(-1, keepdims=True) @ values
        np.testing.assert_allclose(network(q, k, v, pk, pv, mask)[0], expected, atol=1e-5)


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
def test_an_old_softmax_needs_its_axis(op):
    with pytest.raises(acl.ModelError, match="axis 1"):
        run(model(f"(float[n] x) => (y) {{ y = {op}(x) }}", 11), [1, 2, 3])


@pytest.mark.parametrize(
    ("limit", "expected"), [(0.5, [-1, 0, 0, 0, 1, np.nan]), (-1.0, [-1, 0.5, 1, 1.5, 1, np.nan])]
)
def test_shrink_tests_the_lower_side_first(limit, expected):
    proto = model(f"(float[n] x) => (y) {{ y = Shrink<bias=1.0, lambd={limit}>(x) }}")
    np.testing.assert_array_equal(run(proto, [-2, -0.5, 0, 0.5, 2, np.nan]), expected)


@pytest.mark.parametrize("row", [list, np.array, lambda numbers: [*map(np.int64, numbers)]])
@pytest.mark.parametrize(
    ("dtype", "stray"), [("uint8", 256), ("uint8", -1), ("int32", 2**31), ("uint64", -1)]
)
def test_integers_in_a_list_never_wrap(dtype, stray, row):
    network = acl.load(model(f"({dtype}[1, 2] x) => (y) {{ y = Identity(x) }}"))
    assert network([row([1, 255])]).tolist() == [[1, 255]]
    with pytest.raises(ValueError, match=f"{stray} is out of bounds for {dtype}"):
        network([row([1, stray])])


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("Slice(x, last, largest, last, last)", []),
        ('MaxPool<kernel_shape=[2], strides=[3], auto_pad="VALID", ceil_mode=1>(x)', [1, 4]),
        ('AveragePool<kernel_shape=[1], strides=[4], auto_pad="SAME_UPPER">(x)', [0, 4]),
        ('MaxPool<kernel_shape=[2], dilations=[2], auto_pad="SAME_UPPER">(x)', [1, 2, 3, 4, 5, 6, 5]),
    ],
)
def test_the_standard_counts_where_onnxruntime_differs(node, expected):
    proto = model(f"(float[1, 1, n] x) => (y) {{ y = {node} }}", last=[-1], largest=[2**63 - 1])
    assert run(proto, [[[*range(7)]]]).tolist() == [[expected]]
