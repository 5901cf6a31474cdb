"""Softmax and the normalisations, row by row."""

import numpy as np
import pytest
from support import (
    EMULATED,
    LENGTHS,
    assert_close,
    assert_same_on_any_threads,
    assert_ulp,
    covers,
    dtype_of,
    guarded,
    neural,
    sample,
)

import acl

TRIED_LENGTHS = (3, 16, 131) if EMULATED else LENGTHS


def in_layout(row, function, x, *arguments, **options):
    """Runs on NHWC values in the layout of the row, between guard pages."""
    if row.layout != "nchw":
        return function(guarded(x), *arguments, **options)
    return np.moveaxis(function(guarded(np.moveaxis(x, -1, 1)), *arguments, layout="NCHW", **options), 1, -1)


@covers("softmax", "log_softmax")
def test_softmax(row):
    function, oracle = getattr(acl, row.op), getattr(neural, row.op)
    for length in TRIED_LENGTHS:
        x = sample((11, length), dtype_of(row)) * 3
        for axis, edge in (0, "start"), (1, "end"):
            assert_close(function(guarded(x, edge), axis), oracle(x, axis))
    x = sample((3, 5, 70), dtype_of(row))
    for axis in 1, 2:
        assert_same_on_any_threads(lambda axis=axis: function(x, axis))


@covers("softmax", "log_softmax")
def test_softmax_of_special_values(row):
    inf, largest = np.inf, np.finfo(dtype_of(row)).max
    cases = [
        [0, -inf],
        [-inf, -inf],
        [inf, 1],
        [1, np.nan],
        [-largest, largest],
        [-95, 0],
        [-200, 0],
        [6e4, 6e4],
    ]
    function, oracle = getattr(acl, row.op), getattr(neural, row.op)
    for length in 2, 17, 67:
        x = np.array([[*[first] * (length - 1), last] for first, last in cases], dtype_of(row))
        for values in x, x[:, ::-1].copy():
            for y in function(values), function(values.T.copy(), 0).T:
                exact = oracle(values)
                assert_ulp(y, np.where(np.abs(exact) < 1e-6, y, exact) if row.op != "softmax" else exact, 8)


@covers("layer_norm")
def test_layer_norm(row):
    for length in *TRIED_LENGTHS, 2100:
        x, (weight, bias) = guarded(sample((9, length), dtype_of(row))), sample((2, length), dtype_of(row), 1)
        exact = neural.standardized(x)
        assert_close(acl.layer_norm(x), exact)
        assert_close(acl.layer_norm(x, guarded(weight)), exact * weight)
        assert_close(acl.layer_norm(x, guarded(weight), guarded(bias)), exact * weight + bias)
    assert_same_on_any_threads(lambda: acl.layer_norm(x))


@covers("layer_norm")
def test_layer_norm_of_hard_rows(row):
    x = sample((7, 67)).astype(np.float64) + np.array([[0], [3], [1e3], [6e4], [0], [0], [0]])
    x[4], x[5, -1], x[6, 0] = 1234.567, np.nan, np.inf
    x = x.astype(dtype_of(row))
    assert_close(acl.layer_norm(x), neural.standardized(x))


@covers("rms_norm")
def test_rms_norm(row):
    for length in TRIED_LENGTHS:
        x, weight = guarded(sample((9, length), dtype_of(row)) * 300), guarded(sample(length, dtype_of(row)))
        exact = x / np.sqrt(np.square(x, dtype=np.float64).mean(1, keepdims=True) + 50)
        assert_close(acl.rms_norm(x, eps=50), exact)
        assert_close(acl.rms_norm(x, weight, eps=50), exact * weight)


@covers("l2_normalize")
def test_l2_normalize(row):
    for shape in *((3, length) for length in TRIED_LENGTHS), (2, 600), (300, 5):
        x = guarded(sample(shape, dtype_of(row)))
        x[0], x[:, 0] = 0, 0
        for axis in 0, 1:
            norm = np.linalg.norm(x.astype(np.float64), axis=axis, keepdims=True)
            assert_close(acl.l2_normalize(x, axis), x / np.maximum(norm, 1e-12))


@covers("rescale_planes", "rescale_pixels")
def test_batch_norm(row):
    for shape in (2, 3, 5, 1 + (row.layout == "nhwc")), (1, 9, 15, 3), (2, 2, 3, 17), (1, 1, 3, 131):
        x, (mean, root, weight, bias) = sample(shape, dtype_of(row)), sample((4, shape[-1]), dtype_of(row), 1)
        variance = root * root
        exact = (x - mean.astype(np.float64)) / np.sqrt(variance.astype(np.float64) + 0.1) * weight + bias
        tables = [guarded(table) for table in (mean, variance, weight, bias)]
        y = assert_same_on_any_threads(lambda x=x, t=tables: in_layout(row, acl.batch_norm, x, *t, eps=0.1))
        assert_close(y, exact)


@covers("group_norm", "moments", "group_coefficients")
def test_group_norm(row):
    for shape, groups in ((2, 3, 5, 6), 2), ((1, 90, 70, 3), 3), ((2, 2, 3, 17), 1), ((1, 12, 11, 130), 5):
        x = sample(shape, dtype_of(row)) + np.arange(shape[-1]).astype(dtype_of(row)) / 8 + 1000
        weight, bias = map(guarded, sample((2, shape[-1]), dtype_of(row), 1))
        y = assert_same_on_any_threads(lambda x=x, g=groups: in_layout(row, acl.group_norm, x, g))
        assert_close(y, neural.group_norm(x, groups))
        y = in_layout(row, acl.group_norm, x, groups, weight, bias)
        assert_close(y, neural.group_norm(x, groups) * weight + bias)


@covers("local_response_*")
def test_local_response_norm(row):
    for shape, size, beta in ((2, 3, 5, 17), 5, 0.75), ((1, 20, 15, 3), 2, 0.6), ((1, 1, 2, 4), 31, 0):
        x, options = sample(shape), {"size": size, "alpha": 0.7, "beta": beta, "k": 1.5}
        y = assert_same_on_any_threads(lambda x=x, o=options: in_layout(row, acl.local_response_norm, x, **o))
        assert_close(y, neural.local_response_norm(x, **options))


@pytest.mark.filterwarnings("ignore:normalize. pixels are scaled")
@covers("rescale_bytes", "rescale_bytes_to_planes")
def test_normalize(row):
    for shape in (2, 3, 5, 3), (1, 2, 531, 3), (1, 2, 67, 4), (2, 1, 33, 2), (1, 2, 9, 1), (1, 2, 9, 7):
        x, mean, std = guarded(sample(shape, np.uint8)), sample(shape[-1]), 3 + sample(shape[-1], seed=1)
        exact = (x / 255 - mean) / std
        options = {"layout": row.layout.upper(), "dtype": dtype_of(row)}
        y = assert_same_on_any_threads(lambda a=(x, mean, std), o=options: acl.normalize(*a, **o))
        assert_close(y, exact if row.layout == "nhwc" else np.moveaxis(exact, -1, 1))
