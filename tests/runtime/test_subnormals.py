"""Products in networks and operators take subnormals as zero. Nothing else does."""

import numpy as np
import pytest
from support import assert_identical
from support.onnx_text import model

import acl

TINY, HUGE = np.float32(2**-130), np.float32(2**100)


def full(value, *shape):
    return np.full(shape, value, np.float32)


@pytest.mark.parametrize(("x", "w"), [(TINY, HUGE), (HUGE, TINY)], ids=["input", "weights"])
@pytest.mark.parametrize(
    ("kernel", "groups"), [(1, 1), (3, 1), (3, 32)], ids=["gemm", "winograd", "depthwise"]
)
def test_convolutions(scheduler, x, w, kernel, groups):
    images, weights = full(x, 1, 40, 40, 32), full(w, 32, kernel, kernel, 32 // groups)
    with acl.use_scheduler(scheduler):
        flushed = acl.ops.Conv2d(weights, groups=groups)(images)
        exact = acl.conv2d(images, weights, groups=groups)
    assert not flushed.any()
    np.testing.assert_allclose(exact, 2.0**-30 * weights[0].size, rtol=1e-3)


def test_the_rest_of_a_network_is_exact(scheduler):
    text = """(float[N, 64] x) => (float[N, 64] p, float[N, 64] y) {
        p = MatMul(x, w) s = Add(x, p) y = Mul(s, two) }"""
    network = acl.load(model(text, w=full(HUGE, 64, 64), two=2.0).SerializeToString())
    for rows in 1, 2000, 3000:
        x = full(TINY, rows, 64)
        with acl.use_scheduler(scheduler):
            p, y = network(x)
        assert not p.any()
        assert_identical(y, full(2**-129, rows, 64))
        assert (x * HUGE == 2**-30).all()


def test_a_failed_run_leaves_the_mode_alone(scheduler):
    text = "(float[500, 64] x, int64[1] i) => (float[1, 64] y) { p = MatMul(x, w) y = Gather(p, i) }"
    network, x = acl.load(model(text, w=full(1, 64, 64)).SerializeToString()), full(TINY, 500, 64)
    with acl.use_scheduler(scheduler):
        with pytest.raises(ValueError, match="range"):
            network(x, np.array([500]))
        assert (acl.multiply(x, HUGE) == 2**-30).all()
    assert (x * HUGE == 2**-30).all()


def test_subnormal_halves_are_normal_floats():
    weights = np.full((8, 16), 2**-24, np.float16)
    y = acl.ops.Linear(weights)(np.full((5, 16), 2**10, np.float16))
    assert_identical(y, np.full((5, 8), 2**-10, np.float16))


def logistic(x):
    return 1 / (1 + np.exp(-x))


TAILS = {
    "exp": np.exp,
    "sigmoid": logistic,
    "silu": lambda x: x * logistic(x),
    "softplus": lambda x: np.log1p(np.exp(x)),
    "mish": lambda x: x * np.tanh(np.log1p(np.exp(x))),
}


@pytest.mark.parametrize("name", TAILS)
def test_functions_reach_the_subnormals(isa, name):
    x = np.linspace(-120, -70, 1001, dtype=np.float32)
    # Beyond the end of exp, its product with x is lost too.
    step = 2.0**-149 * (120 if name in ("silu", "mish") else 1)
    np.testing.assert_allclose(getattr(acl, name)(x), TAILS[name](x.astype(float)), rtol=1e-6, atol=step)


@pytest.mark.parametrize("axis", [0, 1])
def test_softmax_reaches_the_subnormals(isa, axis):
    row = np.float32([0, 0, 0, -np.inf, *np.linspace(-120, -50, 199)])
    y = acl.softmax(np.ascontiguousarray(np.moveaxis(np.tile(row, (21, 1)), 1, axis)), axis=axis)
    expected = np.tile(np.exp(row.astype(float)) / 3, (21, 1))
    np.testing.assert_allclose(np.moveaxis(y, axis, 1), expected, rtol=2e-5, atol=2.0**-149)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_confident_class_keeps_its_tiny_logarithm(isa, axis):
    rows = np.full((19, 70), -40, np.float32)
    rows[range(19), range(0, 57, 3)] = rows[0, -1] = 0
    y = np.moveaxis(acl.log_softmax(np.ascontiguousarray(np.moveaxis(rows, 1, axis)), axis=axis), axis, 1)
    np.testing.assert_allclose(y.max(1), [-np.log(2), *[-69 * np.exp(-40)] * 18], rtol=1e-5)
