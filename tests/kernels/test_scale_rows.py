"""Resizing, row by row."""

import itertools
import zlib

import numpy as np
from support import (
    EMULATED,
    assert_close,
    assert_identical,
    assert_same_on_any_threads,
    covers,
    dtype_of,
    guarded,
    neural,
    sample,
)
from support.bounds import RESIZE_LEVELS

import acl

FILTERS = [
    {"method": "bilinear"},
    {"method": "bicubic", "sampling": "align_corners"},
    {"method": "area"},
    {"method": "bicubic", "antialias": True},
]
# (height, width, channels) and the new size: every size of group, both orders, and a single pixel.
CASES = [
    ((1, 1, 1), (2, 3)),
    ((5, 23, 1), (7, 50)),
    ((9, 70, 1), (2, 9)),
    ((3, 90, 1), (3, 4)),
    ((4, 9, 2), (3, 19)),
    ((3, 11, 3), (7, 23)),
    ((13, 61, 3), (3, 11)),
    ((6, 20, 4), (4, 13)),
    ((3, 7, 15), (2, 3)),
    ((3, 7, 19), (4, 5)),
    ((4, 70, 1), (2, 35)),
    ((4, 36, 2), (2, 18)),
    ((2, 18, 4), (1, 9)),
    ((23, 13, 3), (3, 15)),
    ((300, 2, 1), (1, 2)),
]


def rotating(index):
    return FILTERS[index % len(FILTERS)]


def is_filter(row):
    return row.dtype != "x8"


@covers("scale", where=is_filter)
def test_filters(row):
    for index, (shape, size) in enumerate(CASES):
        x = guarded(sample(shape, dtype_of(row)), "end" if index % 4 else "start")
        for options in [rotating(index)] if EMULATED else FILTERS:
            out, exact = guarded(np.zeros((*size, shape[2]), x.dtype)), neural.resize(x, size, **options)
            acl.resize(x, size, out=out, **options)
            if x.dtype == np.uint8:
                assert np.abs(out - exact).max() < RESIZE_LEVELS, (shape, options)
            else:
                assert_close(out, exact)
    x = sample((2, 9, 7, 3), dtype_of(row))
    assert_same_on_any_threads(lambda: acl.resize(x, (11, 5), method="bicubic"))


@covers("scale", dtypes=["fp32"])
def test_halving_floats(row):
    for channels, width in itertools.product(range(1, 6), (1, 2, 7)):
        x = guarded(sample((4, 2 * width, channels), np.float32))
        out = guarded(np.zeros((2, width, channels), np.float32))
        assert_close(acl.resize(x, (2, width), out=out), x.reshape(2, 2, width, 2, -1).mean((1, 3), float))
        assert (acl.resize(np.full_like(x, 2.0**127), (2, width), method="area") == 2.0**127).all()


@covers("scale", dtypes=["fp16", "fp32"])
def test_an_infinity_does_not_reach_outputs_beyond_the_last_pixel(row):
    for channels, size in itertools.product((1, 3, 4, 9), ((8, 12), (16, 24))):
        x = np.ones((4, 6, channels), dtype_of(row))
        x[-2, 2] = x[1, -2] = np.inf
        y = acl.resize(x, size)
        assert (y[-1] == 1).all()
        assert (y[:, -1] == 1).all()
        assert np.isinf(y).any()


@covers("scale", dtypes=["u8"])
def test_bytes_are_the_same_on_every_instruction_set(row):
    """The checksum pins the rounding on both architectures; `test_filters` shows that it is right."""
    checksum = 0
    for index, (shape, size) in enumerate(CASES):
        x = (np.arange(np.prod(shape)) ** 3 % 251).astype(np.uint8).reshape(shape)
        checksum = zlib.crc32(acl.resize(x, size, **rotating(index + 1)), checksum)
    assert checksum == 1642539345


@covers("scale", dtypes=["x8"])
def test_nearest(row):
    for dtype, channels in (
        (np.uint8, 1),
        (np.uint8, 3),
        (np.float16, 3),
        (np.float32, 3),
        (np.int64, 5),
        (bool, 4),
    ):
        x = guarded(sample((2, 4, 16, channels), dtype))
        y = assert_same_on_any_threads(lambda x=x: acl.resize(x, (16, 4), method="nearest"))
        assert_identical(y, x.repeat(4, 1)[:, :, 2::4])
