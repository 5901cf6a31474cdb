"""Random operators: their distributions, and when their values are fresh and when they repeat."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

pytest.importorskip("onnx")
from support import assert_identical, varying
from support.onnx_text import model
from support.processes import run_python

import acl

COUNT = 40_000
# Each gives "y", of 64 elements or more, from constants alone or from "x".
NODES = {
    "normal": "y = RandomNormal<shape=[64] SEED>()",
    "uniform": "y = RandomUniform<shape=[2, 32] SEED>()",
    "normal_like": "y = RandomNormalLike<scale=2.0 SEED>(x)",
    "like_a_constant": "y = RandomUniformLike<high=2.0 SEED>(halves)",
    "like_a_shape": "s = Shape(x)  c = ConstantOfShape(s)  r = RandomNormalLike<SEED>(c)  y = Neg(r)",
    "bernoulli": "y = Bernoulli<dtype=9 SEED>(halves)",
    "multinomial": "y = Multinomial<sample_size=64 SEED>(halves)",
    "dropout": "y, mask = Dropout<SEED>(halves, half, yes)",
    "branch": """s = ReduceMax<keepdims=0>(x)  c = Less(s, half)
        y = If(c) <then_branch = a () => (float[] p) { p = RandomNormal<shape=[64] SEED>() },
                   else_branch = b () => (float[] q) { q = Neg(x) }>""",
}
X = np.zeros(64, np.float32)


def with_node(name, seed=None):
    value = seed if name == "dropout" else f"{seed}.0"
    text = NODES[name].replace("<SEED>", "" if seed is None else f"<seed={value}>")
    text = text.replace(" SEED", "" if seed is None else f", seed={value}")
    halves = np.full((1, 64), 0.5, np.float32)
    return model(f"(float[n] x) => (y) {{ {text} }}", halves=halves, half=0.5, yes=True)


def series(network, runs=3):
    return [network(X).tobytes() for _ in range(runs)]


@pytest.mark.parametrize("name", NODES)
def test_fresh_unless_seeded(name):
    proto = with_node(name)
    loads = acl.load(proto), acl.load(proto), acl.load(proto, seed=0), acl.load(proto, seed=2**70)
    results = [series(network) for network in loads]
    assert len({y for runs in results for y in runs}) == 12
    assert (
        series(acl.load(proto, seed=np.int8(0))) == series(pickle.loads(pickle.dumps(loads[2]))) == results[2]
    )
    assert series(pickle.loads(pickle.dumps(loads[0]))) != results[0]
    own = series(acl.load(with_node(name, 0)))
    assert len({*own, *series(acl.load(with_node(name, 1)))}) == 6
    assert series(acl.load(with_node(name, 0), seed=9)) == own


def test_equal_nodes_differ_and_keep_their_values_among_other_outputs():
    proto = model("() => (a, b) { a = RandomUniform<shape=[9]>()  b = RandomUniform<shape=[9]>() }")
    assert_identical(acl.load(proto, seed=1)()[1], acl.load(proto, seed=1, outputs=["b"])())
    for node in proto.graph.node:
        node.name = "namesake"
    a, b = acl.load(proto, seed=1)()
    assert not (a == b).any()


def test_a_series_goes_on_through_other_shapes_with_one_template():
    proto = with_node("like_a_shape")
    changing, steady = acl.load(proto, seed=3), acl.load(proto, seed=3)
    with varying.noting_stages() as stages:
        results = [changing(np.zeros(count, np.float32)) for count in range(64, 900, 77)]
    assert len(stages) <= 2
    assert [y[:64].tobytes() for y in results] == series(steady, len(results))


def test_threads_share_out_one_series():
    shared, alone = (acl.load(with_node("normal"), seed=4) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        results = [y for runs in pool.map(series, [shared] * 4, [50] * 4) for y in runs]
    assert sorted(results) == sorted(set(series(alone, 200)))


def test_the_same_on_any_number_of_threads():
    proto, results = model("() => (y) { y = RandomNormal<shape=[300, 1001]>() }"), set()
    for threads in 1, 2, 5:
        with acl.use_scheduler(acl.OpenMPScheduler(threads)):
            results.add(acl.load(proto, seed=0)().tobytes())
    assert len(results) == 1


def test_forked_children_differ_unless_seeded():
    code = f"""
        import os, acl
        model = {model("() => (y) { y = RandomUniform<shape=[4]>() }").SerializeToString()!r}
        nets = acl.load(model), acl.load(model, seed=1)
        [net() for net in nets]
        for _ in range(3):
            if not (child := os.fork()):
                print(*(net().tobytes().hex() for net in nets), flush=True)
                os._exit(0)
            os.waitpid(child, 0)
        print(*(net().tobytes().hex() for net in nets))
    """
    fresh, seeded = zip(*map(str.split, run_python(code).splitlines()), strict=True)
    assert (len(set(fresh)), len(set(seeded))) == (4, 1)


def drawn(node, **constants):
    return acl.load(model(f"() => (y) {{ {node} }}", **constants), seed=0)()


def assert_distributed(y, distribution):
    """Kolmogorov's test at the level of 0.1%, and no correlation at the lags where blocks could show."""
    y = y.astype(float)
    assert abs(distribution(np.sort(y)) - (np.arange(y.size) + 0.5) / y.size).max() < 1.95 / y.size**0.5
    for lag in 1, 64, 128:
        assert abs(np.corrcoef(y[lag:], y[:-lag])[0, 1]) < 4 / y.size**0.5


@pytest.mark.parametrize(("number", "dtype"), [(1, "f4"), (10, "f2"), (11, "f8")])
def test_distributions(number, dtype):
    y = drawn(f"y = RandomUniform<shape=[{COUNT}], low=-1.0, high=3.0, dtype={number}>()")
    assert y.dtype == dtype and y.min() >= -1 and y.max() < 3
    assert_distributed(y, lambda x: (x + 1) / 4)
    y = drawn(f"y = RandomNormalLike<mean=1.0, scale=3.0, dtype={number}>(c)", c=np.zeros(COUNT, np.int8))
    assert y.dtype == dtype
    assert_distributed(y, np.vectorize(lambda x: math.erfc((1 - x) / 18**0.5) / 2))
    chances = np.array([0, 0.25, 1], dtype)
    y = drawn("y = Bernoulli(c)", c=np.tile(chances, (COUNT, 1)))
    assert y.dtype == dtype
    np.testing.assert_allclose(y.mean(0, float), chances, rtol=0.04)
    logits = np.array([[-np.inf, 500, 501, 502, -np.inf], [0, -np.inf, -1, -2, -np.inf]], dtype)
    y = drawn(f"y = Multinomial<sample_size={COUNT}>(c)", c=logits)
    weights = np.exp(logits.astype(float))
    shares = [np.bincount(row, minlength=5) / COUNT for row in y]
    assert y.dtype == np.int32
    np.testing.assert_allclose(shares, weights / weights.sum(1, keepdims=True), rtol=0.07)


def test_shapes_and_bounds_at_their_limits():
    assert drawn("y = RandomNormal<shape: ints = []>()").shape == ()
    assert drawn("y = RandomNormal<shape=[2, 0]>()").shape == (2, 0)
    assert (drawn("y = RandomUniform<shape=[99], low=2.0, high=2.0>()") == 2).all()
    assert (drawn("y = RandomUniform<shape=[99], low=16777216.0, high=16777218.0>()") == 2**24).all()
    y = drawn("y = RandomUniform<shape=[99], low=-3e38, high=3e38>()")
    assert -3e38 <= y.min() < -2e38 and 2e38 < y.max() < 3e38


@pytest.mark.parametrize("ratio", ["", "ratio"])
def test_dropout_trains_when_told(ratio, rng):
    text = f"(float[n] x, bool t) => (y, mask) {{ y, mask = Dropout(x, {ratio}, t) }}"
    network, x = acl.load(model(text, ratio=0.75), seed=0), rng.standard_normal(COUNT, np.float32)
    (y, mask), kept = network(x, True), 0.25 if ratio else 0.5
    assert abs(mask.mean() - kept) < 0.01
    assert_identical(y, x * mask / np.float32(kept))
    assert_identical(network(x, False)[0], x)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("y = RandomNormal<shape=[-1]>()", "-1"),
        ("y = RandomNormal<shape=[2], dtype=6>()", "dtype"),
        ("y = RandomNormal<shape=[2], generator=1>()", "'generator' is not supported"),
        ("y = RandomNormal<shape=[100000, 100000]>()", "limit"),
        ("y = RandomUniform<shape=[2], high=1e9, dtype=10>()", "finite"),
        ("y = RandomUniformLike(yes)", "bool"),
        ("y = Multinomial<sample_size=0>(none)", "at least one"),
        ("y = Multinomial(none)", "no possible class"),
        ("y = Dropout(none, one, yes)", "below 1"),
    ],
)
def test_faults(node, message):
    with pytest.raises(ValueError, match=message):
        drawn(node, none=np.float32([[-np.inf]]), one=1.0, yes=True)


def test_a_seed_must_be_an_integer():
    with pytest.raises(ValueError, match="seed must be an integer"):
        acl.load(with_node("normal"), seed=1.5)
