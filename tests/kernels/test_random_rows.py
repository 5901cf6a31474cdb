"""The rows for random numbers, beside the same definitions in NumPy."""

import numpy as np
import pytest
from support import Shredder, assert_identical, covers, dtype_of
from support.bounds import NORMAL_EPSILONS

import acl
from acl.functions.function import ArrayLike, function
from acl.ops import random

COUNTS = (1, 63, 65, 128, 391)


def threefry(key, counters):
    """The low and the high words."""
    keys = [key & 0xFFFFFFFF, key >> 32]
    keys = np.uint32([*keys, keys[0] ^ keys[1] ^ 0x1BD11BDA])
    x, y = (np.uint64(counters).reshape(-1, 1).view(np.uint32) + keys[:2]).T
    for group in range(1, 6):
        for bits in (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24):
            x = x + y
            y = (y << bits | y >> 32 - bits) ^ x
        x, y = x + keys[group % 3], y + keys[(group + 1) % 3] + group
    return x, y


def words(key, counters):
    low, high = threefry(key, counters)
    return high.astype(np.uint64) << 32 | low


def test_the_oracle_gives_the_published_answers():
    assert words(0, [0]) == 0x99BA4EFE_6B200159
    assert words(2**64 - 1, [2**64 - 1]) == 0xBB002BE7_1CB996FC
    assert words(0x03707344_13198A2E, [0x85A308D3_243F6A88]) == 0x483DF7A0_C4923A9C


def draws(lower):
    """A function that draws from a new generator, and the keys that it will use."""
    generator = random.Generator(5)

    def body(x: "ArrayLike"):
        return lower(generator, x)

    return function(body), words(int(generator.state[0]), range(9)).tolist()


def units(key, count):
    return (words(key, range(count)) >> 11) / 2**53


def in_blocks(lows, highs, count):
    return np.stack([lows.reshape(-1, 64), highs.reshape(-1, 64)], 1).reshape(-1)[:count]


def exact_uniform(key, count, dtype):
    return units(key, count) if dtype == "f8" else (in_blocks(*threefry(key, range(256)), count) >> 8) / 2**24


def exact_normal(key, count, dtype):
    if dtype == "f8":
        first, second = units(key, 512).reshape(-1, 2).T
        return (np.sqrt(-2 * np.log(1 - first)) * np.exp(2j * np.pi * second)).view(float)[:count]
    low, high = threefry(key, range(256))
    u = (np.float32(low % 2**31) + np.float32(0.5)).astype(float) / 2**31
    points = np.sqrt(-2 * np.log(u)) * np.exp(2j * np.pi * high / 2**32)
    return in_blocks(points.real, points.imag, count)


@covers("random_key", "random_uniform")
def test_uniform(row):
    dtype = dtype_of(row) if row.op == "random_uniform" else np.dtype(float)
    draw, keys = draws(lambda generator, x: random.uniform(generator, x.shape, dtype, -1, 1))
    for count, key in zip(COUNTS, keys, strict=False):
        assert_identical(draw(np.zeros(count)), (2 * exact_uniform(key, count, dtype) - 1).astype(dtype))


@covers("random_normal")
def test_normal(row):
    dtype = dtype_of(row)
    draw, keys = draws(lambda generator, x: random.normal(generator, x.shape, dtype, 3, 2))
    for count, key in zip(COUNTS, keys, strict=False):
        expected = 3 + 2 * exact_normal(key, count, dtype)
        np.testing.assert_allclose(
            draw(np.zeros(count)), expected, rtol=0, atol=NORMAL_EPSILONS * np.finfo(dtype).eps
        )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_any_split_gives_the_same(dtype):
    first, second = (draws(lambda g, x: random.normal(g, x.shape, x.dtype))[0] for _ in range(2))
    whole = first(np.zeros(30_001, dtype))
    with acl.use_scheduler(Shredder()):
        assert_identical(second(np.zeros(30_001, dtype)), whole)


@covers("random_choice")
def test_choice(row, rng):
    draw, keys = draws(lambda generator, x: random.choice(generator, x, 50))
    for classes, key in zip(COUNTS, keys, strict=False):
        weights = rng.integers(0, 3, (3, classes)).astype(np.float32)
        weights[:, classes // 2] = 1
        marks = units(key, 150).reshape(3, 50) * weights.sum(1, keepdims=True)
        expected = [np.searchsorted(w.cumsum(), m, "right") for w, m in zip(weights, marks, strict=True)]
        assert_identical(draw(weights), np.array(expected))
    for fault in 0, np.nan, np.inf:
        with pytest.raises(ValueError, match="cannot sample"):
            draw(np.float32([[1, 1], [0, fault]]))
