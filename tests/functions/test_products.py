"""matmul, gemm and linear, against float64 NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import (
    STRIDES,
    assert_close,
    assert_identical,
    assert_same_on_any_threads,
    bounds,
    guarded,
    sample,
)

import acl

strides = st.sampled_from(list(STRIDES.values()))


@given(
    arrays.mutually_broadcastable_shapes(signature=np.matmul.signature, min_side=0, max_side=6, max_dims=3),
    st.tuples(*[st.sampled_from(["f2", "f4", "f4", "f8", "i1", "u1", "i4", "i8", "?"])] * 2),
    st.tuples(strides, strides, strides),
)
def test_matmul_is_numpys(isa, shapes, types, restride):
    a, b = (restride[i](sample(shapes.input_shapes[i], types[i], i)) for i in range(2))
    dtype = np.result_type(a, b)
    result = acl.matmul(a, b, out=restride[2](np.ones(shapes.result_shape, dtype)))
    assert acl.matmul(a, b).dtype == dtype
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            assert_close(result, np.asarray(a.astype(np.float64) @ b.astype(np.float64)).astype(dtype))
    else:
        assert_identical(result, np.asarray(a @ b))


# Deep, wide and tall enough to cross every block, with remainders; and the shapes of vectors.
@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [
        (13, 5003, 37),
        (7, 130, 4099),
        (1031, 67, 21),
        (131, 1283, 389),
        (1, 3001, 1003),
        (2, 777, 515),
        (3, 1025, 130),
        (1003, 3001, 1),
        (1, 70001, 1),
        (300, 1, 300),
    ],
)
def test_large_products(isa, rows, depth, columns):
    a, b = guarded(sample((rows, depth), seed=1)), guarded(sample((depth, columns), seed=2))
    c, bias = sample((rows, columns), seed=3), sample(columns, seed=4)
    weights, exact = guarded(b.T), a.astype(np.float64) @ b
    layer = acl.ops.Linear(weights, bias, activation="relu")
    for compute, expected in [
        (lambda: acl.matmul(a, b), exact),
        (lambda: acl.matmul(np.asfortranarray(a), weights.T), exact),
        (lambda: acl.gemm(a, b, c, alpha=-0.5, beta=3, activation="abs"), np.abs(3 * c - 0.5 * exact)),
        (lambda: acl.linear(a, weights, bias, activation="relu"), np.maximum(exact + bias, 0)),
        (lambda: layer(a), np.maximum(exact + bias, 0)),
    ]:
        assert_close(assert_same_on_any_threads(compute), expected, bounds.PRODUCTS)


@pytest.mark.parametrize("dtype", ["f8", "i4", "u1", "?"])
def test_other_types_cross_the_blocks_too(dtype):
    a, b = sample((5, 9001), dtype, 1), sample((9001, 70), dtype, 2)
    if dtype == "?":
        a &= np.arange(9001) % 3000 == 1  # Or every result would be true.
    (assert_close if dtype == "f8" else assert_identical)(acl.matmul(a, b), a @ b)


def test_half_precision_sums_in_single():
    ones = np.ones(5000, np.float16)
    assert acl.matmul(ones, ones) == 5000  # A float16 sum stops at 2048.


@pytest.mark.parametrize("shape", [(), (9,), (5, 1), (1, 9), (5, 9), (2, 1, 9), (2, 5, 9)])
@pytest.mark.parametrize("b_batch", [(), (2,)])
def test_c_broadcasts(shape, b_batch):
    a, b, c = sample((2, 5, 7), seed=1), sample((*b_batch, 7, 9), seed=2), sample(shape, seed=3)
    assert_close(acl.gemm(a, b, c, beta=2), a.astype(np.float64) @ b + 2 * c)


def test_alpha_and_beta_are_not_ignored():
    result = acl.gemm([[1, 2], [3, 4]], [[5, 6], [7, 8]], [[10, 20], [30, 40]], alpha=2, beta=0.5)
    assert_identical(result, np.float32([[43, 54], [101, 120]]))


def test_c_is_not_read_when_beta_is_zero():
    assert acl.gemm([[2]], [[3]], [[np.nan]], beta=0).tolist() == [[6]]


def test_c_may_be_the_output():
    a, b, c = sample((20, 3000), seed=1), sample((3000, 40), seed=2), sample((20, 40), seed=3)
    expected = acl.gemm(a, b, c)
    assert_identical(acl.gemm(a, b, c, out=c), expected)


def test_no_depth_leaves_the_bias():
    x, weights, bias = np.ones((3, 0), np.float32), np.ones((2, 0), np.float32), np.float32([-1, 2])
    assert acl.linear(x, weights, bias, activation="relu").tolist() == [[0, 2]] * 3
    assert acl.ops.Linear(weights, bias)(x).tolist() == [[-1, 2]] * 3


@pytest.mark.parametrize("batch", [(), (0,), (1,), (2, 3), (2, 1, 3)])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_linear_takes_any_batch(strided, batch, dtype):
    x, weights, bias = (strided(sample(shape, dtype)) for shape in [(*batch, 7), (19, 7), (19,)])
    exact = x.astype(np.float64) @ weights.T + bias
    for result in acl.linear(x, weights, bias), acl.ops.Linear(weights, bias)(x):
        assert result.dtype == dtype
        assert_close(result, exact)


@pytest.mark.parametrize(
    ("function", "shapes", "message"),
    [
        (acl.matmul, [(2, 3), (4, 5)], r"matmul.*\(2, 3\) and \(4, 5\)"),
        (acl.matmul, [(), (3,)], r"matmul.*\(\) and \(3,\)"),
        (acl.matmul, [(2, 1, 3), (4, 3, 1)], r"matmul.*\(2, 1, 3\) and \(4, 3, 1\)"),
        (acl.gemm, [(3,), (3, 2)], "gemm.*matmul takes vectors"),
        (acl.gemm, [(2, 3), (3, 4), (3, 4)], r"gemm.*\(3, 4\).*\(2, 4\)"),
        (acl.gemm, [(2, 3), (3, 4), (5, 2, 4)], r"gemm.*\(5, 2, 4\).*\(2, 4\)"),
        (acl.linear, [(2, 3), (3, 4)], r"linear.*\(3, 4\).*\(2, 3\)"),
        (acl.linear, [(2, 3), (4, 3), (3,)], r"linear.*\(4,\), not \(3,\)"),
        (acl.linear, [(2, 3), (3,)], r"linear.*\(out, in\)"),
    ],
)
def test_bad_shapes_are_named(function, shapes, message):
    with pytest.raises(ValueError, match=message):
        function(*map(sample, shapes))


@pytest.mark.parametrize("dtype", ["f8", "f2", "i4"])
def test_a_layer_needs_one_float_type(dtype):
    with pytest.raises(TypeError, match=r"linear.*float32.*astype"):
        acl.linear(sample((2, 3)), sample((4, 3), dtype))


@pytest.mark.parametrize("size", [2, 70])
def test_functions_read_their_weights_on_every_call(size):
    a, b = sample((size, size)), sample((size, size), seed=1)
    for product in acl.matmul, acl.gemm, acl.linear, lambda a, b: acl.conv2d(a[None], b[:, None, None])[0]:
        b[...] = 2
        product(a, b)
        b[...] = np.eye(size)
        np.testing.assert_array_equal(product(a, b), a)
