"""A bool may be any byte. Pillow's 1-bit images hold 255."""

import numpy as np
import pytest

import acl
from acl.core import dtypes

BYTES = np.random.default_rng(0).choice(np.uint8([0, 0, 0, 1, 2, 16, 128, 255]), (2, 40, 40))
ODD, PLAIN = BYTES.view(bool), BYTES != 0
BINARY = """add multiply divide floor_divide remainder pow minimum maximum equal not_equal less less_equal
greater greater_equal logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor bitwise_left_shift
matmul"""
UNARY = """logical_not bitwise_invert abs square sqrt
sum prod mean min max any all argmin argmax cumulative_sum"""


def assert_same(ours, theirs):
    np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("name", BINARY.split())
def test_two_operands(name):
    for other, plain in (ODD[1], PLAIN[1]), (BYTES[1] % 3,) * 2, (BYTES[1].astype("i4") % 3,) * 2:
        with np.errstate(all="ignore"):
            assert_same(getattr(acl, name)(ODD[0], other), getattr(np, name)(PLAIN[0], plain))


@pytest.mark.parametrize("name", UNARY.split())
def test_one_operand(name):
    options = {"axis": 0} if name in UNARY.split()[5:] else {}
    assert_same(getattr(acl, name)(ODD, **options), getattr(np, name)(PLAIN, **options))


@pytest.mark.parametrize("dtype", dtypes.NUMBERS)
def test_casts(dtype):
    assert_same(acl.cast(ODD, dtype), PLAIN.astype(dtype))
    assert_same(acl.cast(BYTES.astype(dtype), bool).view(np.uint8), PLAIN.view(np.uint8))


def test_the_rest():
    assert_same(acl.clip(*ODD, ODD[0].T), np.clip(*PLAIN, PLAIN[0].T))
    assert_same(acl.where(ODD, 1, 0), np.where(PLAIN, 1, 0))
    assert_same(acl.top_k(ODD, 3)[1], np.argsort(~PLAIN, kind="stable")[..., :3])
    assert_same(
        acl.scatter(ODD[0, 0], np.arange(40), ODD[1, 0], reduction="multiply"), PLAIN[0, 0] & PLAIN[1, 0]
    )
