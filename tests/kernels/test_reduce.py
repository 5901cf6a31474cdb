"""Reductions, cumulative sums and top-k: every row, on each way through the loop."""

from functools import partial

import numpy as np
import pytest
from support import (
    assert_close,
    assert_identical,
    assert_same_on_any_threads,
    covers,
    dtype_of,
    guarded,
    sample,
    special_values,
)

import acl

# Along a run with tails and with two chunks; across rows with tails, two chunks, and joined rows.
WALKS = [
    ((1,), 0),
    ((3, 17), 1),
    ((2, 131), 1),
    ((4200,), 0),
    ((5, 67), 0),
    ((131, 35), 0),
    ((71, 3), 0),
    ((9, 3), 1),
    ((300, 3), 0),
    # Repeats of a block: with a few columns, with a tail, with many, in two chunks, and along runs.
    ((5, 7, 2), 1),
    ((3, 6, 21), 1),
    ((2, 3, 70), 1),
    ((2, 130, 33), 1),
]
TOTALS = {
    "reduce_sum": (acl.sum, np.sum),
    "reduce_prod": (acl.prod, np.prod),
    "reduce_sum_of_squares": (acl.sum_of_squares, lambda x, axis: np.sum(x * x, axis)),
}


@covers(*TOTALS)
def test_totals(row):
    ours, theirs = TOTALS[row.op]
    for shape, axis in WALKS:
        x = sample(shape, dtype_of(row))
        if x.dtype.kind == "f":
            x = guarded(1 + x / 64)
            assert_close(ours(x, axis), theirs(x.astype(np.longdouble), axis))
        else:
            assert_identical(ours(guarded(x | 1), axis), theirs(x | 1, axis))


@covers("reduce_min", "reduce_max", "argmin", "argmax")
def test_extremes(row):
    name, rng = row.op.removeprefix("reduce_"), np.random.default_rng(0)
    for shape, axis in WALKS:
        x = guarded(sample(shape, dtype_of(row)))
        for _ in range(3):  # Each round adds ties, infinities and NaN.
            np.testing.assert_array_equal(
                getattr(acl, name)(x, axis), getattr(np, name)(x, axis), strict=True
            )
            x.flat[rng.integers(0, x.size, 12)] = rng.choice(special_values(x.dtype), 12)


@pytest.mark.parametrize("name", ["sum", "max", "argmin"])
def test_repeats_of_views_are_the_same_on_any_threads(isa, name):
    whole = sample((4, 9, 6, 270))
    for x, axis in (whole[:, :5, :, :3], 2), (whole[:, ::-2, 1:], 3), (whole[::-1], 1):
        assert_close(getattr(acl, name)(x, axis), getattr(np, name)(x.astype(np.float64), axis))
        assert_same_on_any_threads(partial(getattr(acl, name), x, axis))


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_the_first_winner_of_several_chunks_and_pieces(isa, dtype):
    x = np.zeros(34_000, dtype)
    for position in 33_999, 32_768, 32_767, 2175, 2048, 130, 127:
        x[position] = 1
        assert acl.argmax(x) == acl.argmin(-x) == position


@pytest.mark.parametrize("length", [32, 64, 65, 150, 600])
@pytest.mark.parametrize("others", [0, -np.inf, -3e38])
def test_the_first_of_tied_winners_at_every_position(isa, length, others):
    x = np.where(np.arange(length) % 7 == np.arange(length)[:, None] % 7, np.inf, others)
    x = guarded(np.where(np.tri(length, k=-1), others, x).astype(np.float32))
    assert_identical(acl.argmax(x, 1), np.arange(length))
    assert_identical(acl.argmin(-x, 1), np.arange(length))
    assert acl.argmax(np.full(length, others, np.float32)) == 0


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "argmin", "argmax"])
def test_nan_is_found_at_every_position(isa, name):
    x = np.where(np.eye(75), np.nan, 1).astype(np.float32)
    for view, axis in (x, 0), (x, 1), (x.reshape(75, 25, 3), 1):
        assert_identical(getattr(acl, name)(view, axis), getattr(np, name)(view, axis))


@covers("cumulative_sum")
def test_cumulative_sum(row):
    for shape, axis in [((1,), 0), ((3, 19), 1), ((2, 5, 7), 1), ((9, 531), 0)]:
        x = guarded(sample(shape, dtype_of(row)))
        exact = np.cumsum(x, axis, np.float64 if x.dtype.kind == "f" else None).astype(x.dtype)
        assert_identical(acl.cumulative_sum(x, axis), exact)
        assert_identical(acl.cumulative_sum(x, axis, include_initial=True), np.insert(exact, 0, 0, axis))


@covers("top_k")
def test_top_k(row):
    x = sample((3, 2300), dtype_of(row))
    x[1], x[2] = np.sort(x[0]), np.random.default_rng(0).choice(special_values(x.dtype), 2300)
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)  # NaN is last, and the zeros are equal.
    for k in 2, 9, 20, 40, 2300:
        for largest in True, False:
            order = np.argsort(-ranks if largest else ranks, kind="stable")[:, :k]
            values, positions = acl.top_k(guarded(x), k, largest=largest)
            assert_identical(positions, order)
            assert_identical(values, np.take_along_axis(x, order, 1))
