"""Gathers, scatters and sequences: every row."""

import numpy as np
import pytest
from support import LENGTHS, assert_identical, covers, dtype_of, guarded, sample, special_values

import acl

COMBINE = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}


@covers("gather")
def test_gather(row):
    rng = np.random.default_rng(0)
    for width in 1, 3, 37:
        x = guarded(sample((5, width), dtype_of(row)))
        picks, each = guarded([4, -5, -1, 0, 2, 2]), guarded(rng.integers(-5, 5, (7, width)))
        assert_identical(acl.take(x, picks, 0), np.take(x, picks, 0))
        assert_identical(acl.take(x.T, picks, 1), np.take(x.T, picks, 1))
        assert_identical(acl.take_along_axis(x, each, 0), np.take_along_axis(x, each, 0))


@covers("scatter*")
def test_scatter(row):
    rng, reduction = np.random.default_rng(0), row.op.partition("_")[2] or None
    for width, index_width in (1, 1), (3, 1), (37, 1), (5, 5):
        x, updates = (guarded(sample((n, width), dtype_of(row), n)) for n in (4, 9))
        updates[0] = rng.choice(special_values(x.dtype), width)
        indices, expected = guarded(rng.integers(-4, 4, (9, index_width))), x.copy()
        for places, values in zip(indices, updates, strict=True):
            at = places, np.arange(width)
            with np.errstate(all="ignore"):
                expected[at] = COMBINE[reduction](expected[at], values) if reduction else values
        assert_identical(acl.scatter(x, indices, updates, 0, reduction=reduction), expected)


@covers("check_indices")
def test_a_bad_index_anywhere_is_refused_before_any_write(row):
    x = guarded(sample(5))
    for length in 1, 4, 19:
        for position in {0, length // 2, length - 1}:
            for bad in 5, -6, 2**63 - 1, -(2**63), 2**32:
                indices, out = guarded(np.full(length, 4)), np.zeros(length, np.float32)
                indices[position] = bad
                with pytest.raises(IndexError, match=r"take: .* from -5 to 4"):
                    acl.take(x, indices, out=out)
                assert not out.any()


@covers("arange")
def test_arange(row):
    dtype = dtype_of(row)
    for length in LENGTHS:
        out = guarded(np.zeros(length, dtype))
        acl.arange(400, 400 - 3 * length, -3, dtype, out=out)
        assert_identical(out, np.arange(400, 400 - 3 * length, -3).astype(dtype))
