"""Pooling of planes, row by row."""

import itertools

import numpy as np
from support import assert_close, assert_same_on_any_threads, covers, guarded, sample, windows

import acl

# The image, the window, and the other arguments: each kind of stride, rows of several spans, and bands.
CASES = [
    ((4, 19), (2, 3), {"stride": 1, "padding": ((0, 1), (2, 1))}),
    ((5, 37), (3, 3), {"stride": 2, "padding": 1}),
    ((2, 32), (2, 2), {"stride": 2}),
    ((6, 70), (5, 2), {"stride": (1, 2), "padding": (0, 1)}),
    ((1, 1100), (1, 4), {"stride": (1, 2), "padding": (0, 2)}),
    ((90, 14), (3, 3), {"stride": 1, "padding": 1}),
    ((50, 41), (3, 4), {"stride": 3, "padding": (1, 2)}),
    ((7, 13), (2, 5), {"stride": (1, 7), "padding": (0, 2)}),
    ((2, 2100), (1, 13), {"stride": (1, 13), "padding": (0, 6)}),
]


def assert_pooled(kind, y, x, window, options):
    assert_close(y, windows.nchw(windows.pool2d(kind, x, window, **options)), 0 if kind == "max" else None)


@covers("planar_*_pool")
def test_planar_pooling(row):
    kind = row.op.split("_")[1]
    extra = {"max": {"dilation": (1, 2)}, "avg": {"count_include_pad": False}, "l2": {}}[kind]
    for index, (size, window, geometry) in enumerate(CASES):
        x = sample((1, *size, 2))
        x[0, 0, 5, 0], x[0, -1, -1, 1] = np.nan, -np.inf
        planes = guarded(windows.nchw(x), "end" if index % 2 else "start")
        for options in geometry, geometry | extra:
            y = getattr(acl, f"{kind}_pool2d")(planes, window, layout="NCHW", **options)
            assert_pooled(kind, y, x, window, options)
    small = sample((2, 5, 13, 19))  # Planes that go abreast.
    y = getattr(acl, f"{kind}_pool2d")(windows.nchw(small), 3, stride=2, padding=1, layout="NCHW")
    assert_close(y, windows.nchw(windows.pool2d(kind, small, (3, 3), stride=2, padding=1)))
    planes = sample((2, 2, 6, 30))
    assert_same_on_any_threads(lambda: getattr(acl, f"{kind}_pool2d")(planes, 2, layout="NCHW"))


@covers("planar_*_pool")
def test_squares_at_a_stride_of_two(row):
    kind = row.op.split("_")[1]
    width = max(row.vector_bytes // 2, 32)  # Two vectors, and enough for planes to be pooled in place.
    for size, before, after, extra in itertools.product((2, 3), (0, 1), (0, 1), (0, 1, 2, 7)):
        x = sample((1, 5, width + extra, 1))
        x[0, 2, 0, 0], x[0, 0, -1, 0] = np.nan, -np.inf
        options = {"stride": 2, "padding": ((before, after),) * 2}
        options |= {"count_include_pad": extra < 2} if kind == "avg" else {}
        planes = guarded(windows.nchw(x), "start" if extra == 7 else "end")
        y = getattr(acl, f"{kind}_pool2d")(planes, size, layout="NCHW", **options)
        assert_pooled(kind, y, x, size, options)
