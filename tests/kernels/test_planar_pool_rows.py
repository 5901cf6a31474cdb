"""Pooling of planes, row by row."""

import numpy as np
from support import assert_close, assert_same_on_any_threads, covers, guarded, sample, windows

import acl

# The image, the window, and the other arguments: each kind of stride, and a row of several spans.
CASES = [
    ((4, 19), (2, 3), {"stride": 1, "padding": ((0, 1), (2, 1))}),
    ((5, 37), (3, 3), {"stride": 2, "padding": 1}),
    ((2, 32), (2, 2), {"stride": 2}),
    ((6, 70), (5, 2), {"stride": (1, 2), "padding": (0, 1)}),
    ((1, 1100), (1, 4), {"stride": (1, 2), "padding": (0, 2)}),
]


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
            assert_close(y, windows.nchw(windows.pool2d(kind, x, window, **options)))
    planes = sample((2, 2, 6, 30))
    assert_same_on_any_threads(lambda: getattr(acl, f"{kind}_pool2d")(planes, 2, layout="NCHW"))
