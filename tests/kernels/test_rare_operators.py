"""Cumulative products and log-sum-exps, determinants, distinct rows, col2im and the indices of maxima."""

import itertools
import math

import numpy as np
import pytest
from support import assert_close, assert_identical, covers, dtype_of, guarded, sample, special_values
from support.lowered import lowered

import acl
from acl.graph.lowerings import reductions, selection, transposed


@covers("cumulative_prod")
def test_products(row):
    x = sample((3, 19, 5), dtype_of(row))
    for axis in range(3):
        expected = np.cumprod(x, axis)
        assert_identical(lowered(reductions.cumulative_product, x, axis=axis), expected)
        y = lowered(reductions.cumulative_product, np.flip(x, axis), axis=axis, exclusive=1, reverse=1)
        assert_identical(np.flip(y, axis), np.delete(np.insert(expected, 0, 1, axis), -1, axis))


@covers("cumulative_log_sum_exp")
def test_log_sums(row):
    x = sample((6, 9), np.float64) * 500
    x[1, :3], x[2, 4:6], x[3, 5] = -np.inf, np.inf, np.nan
    for axis in range(2):
        with np.errstate(invalid="ignore"):
            expected = np.logaddexp.accumulate(x, axis)
        assert_close(lowered(reductions.cumulative_log_sum_exp, x, axis=axis), expected)


@covers("determinant")
def test_determinants(row):
    dtype = dtype_of(row)
    for side in 0, 1, 2, 3, 4, 5, 9, 22:
        x = sample((2, 3, side, side), dtype, side)
        y = lowered(reductions.determinant, x)
        np.testing.assert_allclose(y, np.linalg.det(x.astype(float)), 1e-7 if row.dtype == "fp32" else 1e-11)
    special = np.array([[[0, 1], [1, 0]], [[1, 2], [2, 4]], [[0, np.nan], [0, 1]]], dtype)
    assert_identical(lowered(reductions.determinant, special), np.array([-1, 0, np.nan], dtype))
    extremes = np.diag(np.array([2.0**100] * 12 + [2.0**-100] * 12, dtype))
    assert lowered(reductions.determinant, extremes) == 1


def distinct(x, **options):
    groups = lowered(lambda x: selection.groups_of_equals(x, **options)[:1], x)

    def outputs(x):
        return selection.distinct(
            selection.groups_of_equals(x, **options), int(groups[0]), x, axis=options["axis"]
        )

    return [lowered(lambda x, index=index: outputs(x)[index], x) for index in range(4)]


@covers("distinct")
def test_distinct(row, rng):
    dtype = dtype_of(row)
    pool = np.concatenate([special_values(dtype), sample(3000, dtype)])
    rows = rng.choice(pool[:3], (4, 70))
    for x, axis in (rng.choice(pool, 5000), None), (np.tile(pool[:20], 2), None), (rows, 1), (pool[:0], None):
        expected = np.unique(x, True, True, True, axis)
        for ours, theirs in zip(distinct(x, axis=axis), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs.reshape(ours.shape), strict=True)
    _, firsts, inverse, sizes = distinct(np.array([7, 2, 7, 0, 2, 7], dtype), axis=None, sorted=0)
    assert [firsts.tolist(), inverse.tolist(), sizes.tolist()] == [[0, 1, 3], [0, 1, 0, 2, 1, 0], [3, 2, 1]]


@covers("col2im")
@pytest.mark.parametrize(
    "axes",
    [
        [(9, 3, 2, 1, 1, 0)],
        [(5, 2, 1, 2, 0, 1), (37, 3, 1, 1, 1, 1)],
        [(4, 2, 2, 1, 1, 1), (3, 3, 1, 2, 4, 0), (7, 2, 3, 1, 0, 2)],
    ],
)
def test_col2im(row, axes):
    image, block, strides, dilations, before, after = map(list, zip(*axes, strict=True))
    counts = [(n + a + b - (k - 1) * d - 1) // s + 1 for n, k, s, d, a, b in axes]
    x = sample((2, 3, *block, *counts), dtype_of(row))
    canvas = np.zeros((2, 3, *np.sum([image, before, after], 0)), x.dtype)
    for tap in np.ndindex(*block):
        places = (
            t * d + s * np.arange(n) for t, d, s, n in zip(tap, dilations, strides, counts, strict=True)
        )
        canvas[:, :, *np.ix_(*places)] += x[:, :, *tap]
    options = {"strides": strides, "dilations": dilations, "pads": before + after}
    columns = x.reshape(2, -1, math.prod(counts))
    y = lowered(transposed.col2im, columns, image_shape=image, block_shape=block, **options)
    assert_identical(y, canvas[:, :, *(slice(a, a + n) for a, n in zip(before, image, strict=True))])


@covers("argmax_pool")
@pytest.mark.parametrize("channels", [1, 16, 67])
def test_indices_of_maxima(row, rng, channels):
    x = rng.choice(np.float32([-np.inf, -1, 0, 2, 2]), (2, 5, 6, channels))
    x[0, 2, 3] = np.nan
    values, indices = acl.max_pool2d(
        guarded(x), (3, 2), stride=2, padding=1, dilation=(1, 2), return_indices=True
    )
    assert values.shape == (2, 3, 3, channels)
    for y, column in itertools.product(range(3), repeat=2):
        rows, columns = range(max(0, 2 * y - 1), min(5, 2 * y + 2)), (2 * column - 1, 2 * column + 1)
        places = np.array([6 * i + j for i in rows for j in columns if j >= 0])
        window = x.reshape(2, 30, channels)[:, places]
        assert_identical(indices[:, y, column], places[window.argmax(1)])
        assert_identical(values[:, y, column], window.max(1))


@covers("suppression")
def test_suppression_by_class(row, rng):
    boxes = rng.uniform(0, 9, (200, 2, 2)).cumsum(1).reshape(-1, 4).astype(np.float32)
    scores, classes = rng.permutation(200).astype(np.float32), rng.integers(3, size=200) + 2**40
    members = [np.flatnonzero(classes == label) for label in np.unique(classes)]
    kept = np.concatenate([at[acl.non_max_suppression(boxes[at], scores[at], 0.3)] for at in members])
    expected = kept[np.argsort(-scores[kept])]
    assert len(acl.non_max_suppression(boxes, scores, 0.3)) < len(expected) < 200
    assert_identical(acl.non_max_suppression(boxes, scores, 0.3, classes=classes), expected)
    assert_identical(acl.non_max_suppression(boxes, scores, 0.3, classes=classes, max_boxes=9), expected[:9])
