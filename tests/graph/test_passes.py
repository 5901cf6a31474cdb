"""Each pass alone leaves the expected operators, and the whole network still computes the same."""

import numpy as np
import pytest

pytest.importorskip("onnx")
from support.onnx_text import after, assert_agrees, by_reference, check, feeds_for, floats, kernels, model

import acl
from acl.graph.execution import packing
from acl.graph.ir import Graph
from acl.graph.passes import activations, attention, constants, counting, layers, normalization

IMAGE = "(float[2, 4, 6, 5] x) => (y)"


def conv_model(rng, body, head=IMAGE, **weights):
    return model(f"{head} {{ {body} }}", w=floats(rng, 4, 4, 3, 3), b=floats(rng, 4), **weights)


def test_dead_nodes_go(rng):
    proto = model(IMAGE + "{ a = Exp(x) b = Neg(a) y = Relu(x) }")
    assert after(proto, Graph.drop_unused) == ["Relu"]


def test_constants_fold(rng):
    proto = model(IMAGE + "{ a = Exp(c) b = Transpose(a) y = Add(x, b) }", c=floats(rng, 5, 6))
    assert after(proto, constants.fold_constants) == ["Add"]
    check(rng, proto)


def test_shape_arithmetic_and_reshapes_cost_nothing(rng):
    text = """(float[n, 4, 6] x) => (y) { s = Shape(x) n = Gather(s, zero) m = Mul(n, two)
        t = Concat<axis=0>(m, rest) r = Reshape(x, t) u = Unsqueeze(r, zero) y = Relu(u) }"""
    network = check(rng, model(text, zero=[0], two=[2], rest=[-1]), n=3)
    assert kernels(network, feeds_for(rng, network, n=5)) == ["CpuActivationKernel"]


def test_only_the_same_shape_arithmetic_is_shared(rng):
    text = """(float[n, 4] x) => (a, b, c, d, e, f) {
        s = Shape(x) r = Relu(x) t = Shape(r) u = Shape<start=1>(r)
        a = Gather(s, zero) b = Gather(t, also) c = Gather(t, one) d = Gather(u, zero)
        e = ConstantOfShape<value=float[1] {1}>(s) f = ConstantOfShape<value=float[1] {2}>(t) }"""
    check(rng, model(text, zero=[0], also=[0], one=[1]), n=3)


def test_identities_are_bypassed(rng):
    proto = model(IMAGE + "{ a = Identity(x) b = Cast<to=1>(a) c = Dropout(b) y = Relu(c) }")
    assert after(proto, constants.bypass_identities) == ["Relu"]
    check(rng, proto)


def test_batch_norm_folds(rng):
    tables = {"g": floats(rng, 4), "m": floats(rng, 4), "v": floats(rng, 4) ** 2}
    proto = conv_model(rng, "c = Conv(x, w, b) y = BatchNormalization<epsilon=0.1>(c, g, b, m, v)", **tables)
    assert after(proto, layers.find_layers, layers.fold_scales_and_shifts) == ["acl.Conv"]
    check(rng, proto)
    alone = conv_model(rng, "y = BatchNormalization(x, g, b, m, v)", **tables)
    assert after(alone, layers.precompute_batch_norms) == ["acl.Rescale"]
    check(rng, alone)


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div"])
@pytest.mark.parametrize(
    ("shape", "folds"),
    [((4, 1, 1), True), ((), True), ((3,), False), ((4, 1), False), ((1, 1, 4, 1, 1), False)],
)
def test_only_constants_by_channel_fold(rng, op, shape, folds):
    proto = conv_model(rng, f"c = Conv(x, w, b) y = {op}(c, k)", k=floats(rng, *shape))
    assert after(proto, layers.find_layers, layers.fold_scales_and_shifts) == [
        "acl.Conv",
        *[op] * (not folds),
    ]
    check(rng, proto)


@pytest.mark.parametrize(
    ("pads", "value", "folds"),
    [
        ([0, 0, 1, 2, 0, 0, 0, 1], 0.0, True),
        ([0, 0, 1, 1, 0, 0, 1, 1], 1.0, False),
        ([1, 0, 0, 0, 0, 0, 0, 0], 0.0, False),
    ],
)
def test_only_zeros_around_the_image_fold(rng, pads, value, folds):
    proto = conv_model(
        rng, "p = Pad(x, pads, value) y = Conv<pads=[1, 0, 0, 1]>(p, w)", pads=pads, value=value
    )
    assert after(proto, layers.find_layers, layers.fold_padding) == [*["Pad"] * (not folds), "acl.Conv"]
    check(rng, proto)


@pytest.mark.parametrize("shape", [[2, 4, 4, 3], [4, 1, 1], [3, 2, 4, 4, 3]])
def test_residuals_and_activations_fuse_however_they_broadcast(rng, shape):
    head = f"(float[2, 4, 6, 5] x, float{shape} r) => (y)"
    proto = conv_model(
        rng, "c = Conv(x, w, b) s = Add(r, c) y = Clip(s, low, high)", head, low=-1.0, high=2.0
    )
    assert after(proto, layers.find_layers, layers.fuse_residuals) == ["acl.Conv", "Clip"]
    assert after(proto, layers.find_layers, layers.fuse_residuals, layers.fuse_activations) == ["acl.Conv"]
    check(rng, proto)


@pytest.mark.parametrize(
    ("x", "r"), [([2, 3, 4], [2, 3, 5]), ([4], [5]), ([3, 4], [2, 1, 5]), ([0, 4], [0, 5])]
)
def test_dense_layers_fuse(rng, x, r):
    text = f"(float{x} x, float{r} r) => (y) {{ p = MatMul(x, w) q = Add(b, p) s = Add(q, r) y = Tanh(s) }}"
    proto = model(text, w=floats(rng, 4, 5), b=floats(rng, 5))
    fusions = layers.fold_scales_and_shifts, layers.fuse_residuals, layers.fuse_activations
    assert after(proto, layers.find_layers, *fusions, packing.pack_weights) == ["acl.Dense"]
    check(rng, proto)


def test_a_result_with_two_uses_is_not_absorbed(rng):
    proto = conv_model(rng, "c = Conv(x, w) y = Relu(c)", "(float[2, 4, 6, 5] x) => (y, c)")
    assert after(proto, layers.find_layers, layers.fuse_activations) == ["acl.Conv", "Relu"]
    check(rng, proto)


NUMBERS = {"half": 0.5, "one": 1.0, "two": 2.0, "three": 3.0, "six": 6.0, "zero": 0.0, "root": 2**0.5}
NUMBERS |= {"inverse": 0.5**0.5, "cubic": 0.044715, "slope": 0.7978845608, "quick": 1.702, "eps": 0.01}
TANH_TAIL = "t = Tanh(i) u = Add(t, one) h = Mul(half, x) y = Mul(h, u)"


@pytest.mark.parametrize(
    ("body", "op"),
    [
        ("a = Div(x, root) e = Erf(a) u = Add(e, one) p = Mul(x, u) y = Mul(p, half)", "Gelu"),
        ("a = Mul(inverse, x) e = Erf(a) u = Add(one, e) p = Mul(half, u) y = Mul(x, p)", "Gelu"),
        ("c = Pow(x, three) d = Mul(c, cubic) s = Add(x, d) i = Mul(slope, s) " + TANH_TAIL, "Gelu"),
        (
            "a = Mul(x, cubic) c = Mul(a, x) s = Add(c, one) d = Mul(x, slope) "
            + "i = Mul(d, s) "
            + TANH_TAIL,
            "Gelu",
        ),
        ("s = Sigmoid(x) y = Mul(s, x)", "Swish"),
        ("a = Mul(quick, x) s = Sigmoid(a) y = Mul(x, s)", "Swish"),
        ("s = Softplus(x) t = Tanh(s) y = Mul(x, t)", "Mish"),
        ("s = HardSigmoid<alpha=0.16666667>(x) y = Mul(x, s)", "HardSwish"),
        ("a = Add(x, three) c = Clip(a, zero, six) p = Mul(x, c) y = Div(p, six)", "HardSwish"),
        ("s = HardSigmoid(x) y = Mul(x, s)", None),
        ("a = Add(x, three) c = Clip(a, zero, three) p = Mul(x, c) y = Div(p, six)", None),
        ("a = Div(x, two) e = Erf(a) u = Add(e, one) p = Mul(x, u) y = Mul(p, half)", None),
    ],
)
def test_activations_are_recognised(rng, body, op):
    proto = model(f"{IMAGE} {{ {body} }}", **NUMBERS)
    assert after(proto, activations.recognise_activations) == ([op] if op else after(proto))
    check(rng, proto)


NORMS = {
    "torch": "m = MEAN(x) d = Sub(x, m) q = Pow(d, two) v = MEAN(q) e = Add(v, eps) s = Sqrt(e) n = Div(d, s)"
    " p = Mul(n, g) y = Add(p, b)",
    "tensorflow": "m = MEAN(x) d = Sub(x, m) q = Mul(d, d) v = MEAN(q) e = Add(v, eps) s = Sqrt(e)"
    " r = Reciprocal(s) k = Mul(r, g) p = Mul(x, k) o = Mul(m, k) t = Sub(b, o) y = Add(p, t)",
    "rms": "q = Pow(x, two) v = MEAN(q) e = Add(v, eps) s = Sqrt(e) "
    "r = Div(one, s) n = Mul(x, r) y = Mul(g, n)",
}
NORM_PASSES = normalization.recognise_normalizations, normalization.fuse_weights_and_biases


@pytest.mark.parametrize("spelling", NORMS)
@pytest.mark.parametrize(
    ("axes", "shape"), [([-1], [5]), ([1], [4, 1, 1]), ([2, 3], [4, 1, 1]), ([3], [3, 1, 1, 1, 5])]
)
def test_normalisations_are_recognised(rng, spelling, axes, shape):
    body = NORMS[spelling].replace("MEAN", f"ReduceMean<axes={axes}>")
    proto = model(f"{IMAGE} {{ {body} }}", 13, g=floats(rng, *shape), b=floats(rng, *shape), **NUMBERS)
    assert after(proto, *NORM_PASSES) == ["acl.Normalize"]
    check(rng, proto)


def test_means_over_different_axes_are_no_layer_norm(rng):
    body = NORMS["torch"].replace("MEAN", "ReduceMean<axes=[1]>", 1).replace("MEAN", "ReduceMean<axes=[2]>")
    check(rng, model(f"{IMAGE} {{ {body} }}", 13, g=floats(rng, 5), b=floats(rng, 5), **NUMBERS))


@pytest.mark.parametrize(
    ("groups", "gain", "shape", "table"),
    [
        (2, 1, [2, 4, 6, 5], [4, 1, 1]),
        (2, 1, [2, 4, 5, 6], [4, 1, 1]),
        (2, 1, [2, 4, 6, 5], [5]),
        (3, 1, [2, 4, 6, 5], [4, 1, 1]),
        (2, 3, [2, 4, 6, 5], [4, 1, 1]),
    ],
)
def test_group_norm_is_recognised(rng, groups, gain, shape, table):
    body = """r = Reshape(x, grouping) n = InstanceNormalization<epsilon=0.1>(r, gains, zeros)
        s = Reshape(n, shape) p = Mul(s, g) y = Add(p, b)"""
    tables = {"gains": np.full(groups, gain, "f"), "zeros": np.zeros(groups, "f")}
    tables |= {"g": floats(rng, *table), "b": floats(rng, *table)}
    proto = model(f"{IMAGE} {{ {body} }}", grouping=[0, groups, -1], shape=shape, **tables)
    assert (after(proto, normalization.recognise_group_norm) == ["acl.GroupNorm"]) == (gain == 1)
    check(rng, proto)


def test_softmax_is_recognised(rng):
    body = "m = ReduceMax(x, axes) d = Sub(x, m) e = Exp(d) s = ReduceSum(e, axes) y = Div(e, s)"
    proto = model(f"{IMAGE} {{ {body} }}", axes=[1])
    assert after(proto, normalization.recognise_softmax) == ["Softmax"]
    check(rng, proto)


HEADS = "(float[2, 3, 5, 4] q, float[2, 3, 4, 5] k, float[2, 3, 5, 6] v, float[2, 1, 1, 5] mask) => (y)"
ATTENTIONS = [
    "s = MatMul(q, k) w = Softmax(s)",
    "p = MatMul(q, k) d = Div(p, two) s = Add(mask, d) w = Softmax<axis=3>(s)",
    "a = Mul(q, half) c = Mul(half, k) p = MatMul(a, c) s = Add(p, mask) u = Softmax(s) n = IsNaN(u)"
    " w = Where(n, zero, u)",
    "p = MatMul(q, k) c = Less(mask, zero) f = Where(c, lowest, p) s = Add(f, mask) w = Softmax(s)",
    "p = MatMul(q, k) a = Add(p, mask) c = Less(ranks, two) s = Where(c, a, lowest) w = Softmax(s)",
    "s = MatMul(q, k) w = Softmax<axis=2>(s)",
    "p = MatMul(q, k) m = Unsqueeze(mask, second) s = Add(p, m) w = Softmax(s)",
]


@pytest.mark.parametrize("body", ATTENTIONS)
@pytest.mark.parametrize("padding", [None, np.finfo(np.float32).min, -np.inf])
def test_attention_is_recognised(rng, body, padding):
    proto = model(
        f"{HEADS} {{ {body} y = MatMul(w, v) }}",
        lowest=np.finfo(np.float32).min,
        second=[1],
        ranks=np.float32(range(5)),
        **NUMBERS,
    )
    left = after(proto, attention.recognise_attention)
    assert left[-1] == "acl.Attention" and not {"MatMul", "Softmax"} & set(left)
    network = acl.load(proto)
    feeds = feeds_for(rng, network)
    if padding is not None:
        feeds["mask"][0], feeds["mask"][1, ..., 3:] = padding, padding
    assert_agrees(network.run(feeds), by_reference(proto, feeds))


SHOWN_WEIGHTS = [
    "s = MatMul(q, k) w = Softmax(s) y = MatMul(w, v)",
    "p = MatMul(q, k) d = Div(p, two) s = Add(mask, d) w = Softmax(s) y = MatMul(w, v)",
    "s = MatMul(q, k) u = Softmax(s) w = Reshape(u, parted) m = Reshape(w, joined) y = MatMul(m, v)",
    "p = MatMul(q, k) r = Reshape(p, parted) a = Add(r, mask) s = Reshape(a, joined) w = Softmax(s)"
    " y = MatMul(w, v)",
    "s = MatMul(q, k) u = Softmax(s) w = Reshape(u, joined) y = MatMul(w, v)",
]


@pytest.mark.parametrize("body", SHOWN_WEIGHTS)
@pytest.mark.parametrize(("queries", "keys"), [(3, 5), (13, 21), (10, 600)])
def test_attention_gives_out_its_weights(rng, body, queries, keys):
    inputs = f"float[6, {queries}, 4] q, float[6, 4, {keys}] k, float[6, {keys}, 7] v"
    proto = model(
        f"({inputs}, float[{queries}, {keys}] mask) => (y, w) {{ {body} }}",
        parted=[2, 3, queries, keys],
        joined=[6, queries, keys],
        **NUMBERS,
    )
    assert after(proto, attention.recognise_attention) == ["acl.Attention"]
    network = acl.load(proto)
    feeds = feeds_for(rng, network)
    feeds["mask"][1], feeds["mask"][2, 3:] = -np.inf, -np.inf
    with acl.profile() as profile:
        assert_agrees(network.run(feeds), by_reference(proto, feeds))
    assert ("Softmax" in str(profile)) == (queries == 3)


def test_projections_of_one_input_join(rng):
    text = (
        "(float[2, 3, 4] x) => (q, k, v) { p = MatMul(x, a) q = Add(p, d) k = MatMul(x, b) v = MatMul(x, c) }"
    )
    proto = model(text, a=floats(rng, 4, 5), b=floats(rng, 4, 2), c=floats(rng, 4, 7), d=floats(rng, 5))
    steps = layers.find_layers, layers.fold_scales_and_shifts, attention.join_projections
    assert after(proto, *steps) == ["acl.JoinedDense", "Split"]
    check(rng, proto)


def test_layers_write_straight_into_a_concatenation(rng):
    body = "a = Conv(x, w) c = Conv(x, w, b) d = Conv<strides=[1, 1]>(x, w) y = Concat<axis=1>(a, c, d, d)"
    proto = conv_model(rng, body)
    assert (
        after(proto, layers.find_layers, packing.pack_weights, layers.concatenate_in_place)[-1]
        == "acl.Concat"
    )
    check(rng, proto)


def test_sizes_that_depend_on_data_are_counted_first():
    proto = model(IMAGE + "{ y = NonZero(x) }")
    assert after(proto, counting.count_before_selecting) == ["Cast", "acl.CountNonzero", "acl.Coordinates"]


def test_images_stay_channels_last(rng):
    body = """a = Conv<kernel_shape=[1, 1]>(x, p) e = Exp(a) m = Mul(e, scale) s = Pad<mode="edge">(m, pads)
        r = Resize(s, "", scales) c = Conv<kernel_shape=[1, 1]>(r, p) y = GlobalAveragePool(c)"""
    weights = {
        "p": floats(rng, 4, 4, 1, 1),
        "scale": floats(rng, 4, 1, 1),
        "scales": np.float32([1, 1, 2, 2]),
    }
    network = check(rng, conv_model(rng, body, pads=[0, 0, 1, 1, 0, 0, 1, 1], **weights))
    assert "CpuCopyKernel" not in kernels(network, feeds_for(rng, network))[1:]
