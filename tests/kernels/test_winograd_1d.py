import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import EMULATED, assert_close, assert_same_on_any_threads, covers, guarded, sample

import acl

pytestmark = pytest.mark.usefixtures("along_the_channels")

# Taps, dilation, padding, the input's shape, and filters. Every kind of last group and lead is here.
CASES = [
    (3, 1, (1, 1), (1, 1, 33, 16), 5),
    (5, 3, (0, 9), (2, 1, 38, 17), 19),
    (11, 2, (13, 7), (1, 2, 35, 16), 3),
    (4, 7, (0, 0), (1, 1, 61, 19), 70),
    (6, 1, (40, 0), (3, 2, 1, 16), 16),
    (7, 12, (36, 36), (1, 1, 901, 32), 32),
    (9, 5, (20, 20), (9, 3, 47, 16), 1),
    (32, 9, (140, 139), (2, 1, 500, 21), 130),
]


def convolve(x, weights, dilation, padding):
    padded = np.pad(x.astype(float), ((0, 0), (0, 0), padding, (0, 0)))
    windows = sliding_window_view(padded, (weights.shape[2] - 1) * dilation + 1, axis=2)[..., ::dilation]
    return np.tensordot(windows, weights[:, 0].astype(float), ((4, 3), (1, 2)))


@covers("winograd1d_*")
@pytest.mark.parametrize("case", CASES[:3] if EMULATED else CASES, ids=lambda case: f"{case[0]}_taps")
def test_every_edge_and_tail(row, case):
    taps, dilation, padding, shape, outputs = case
    x, weights = guarded(sample(shape)), sample((outputs, 1, taps, shape[3]), seed=1)
    bias = sample(outputs, seed=2)
    exact, options = convolve(x, weights, dilation, padding), {"padding": ((0, 0), padding)}
    out = guarded(np.full(exact.shape, np.nan, np.float32))
    assert_close(acl.ops.Conv2d(weights, dilation=dilation, **options)(x, out=out), exact)
    for activation, function in ("relu", lambda y: y.clip(0)), ("abs", abs):
        layer = acl.ops.Conv2d(weights, bias, dilation=dilation, activation=activation, **options)
        assert_close(layer(x), function(exact + bias))


@covers("winograd1d_*")
def test_any_division_gives_the_same_bits_and_nan_stays(row):
    x, weights = (
        sample((2, 1, 45, 16)),
        np.tile(sample((1, 1, 7, 16), seed=1), (20 if EMULATED else 65, 1, 1, 1)),
    )
    x[0, 0, 20, 1] = np.nan
    layer = acl.ops.Conv2d(weights, padding=(0, 6), dilation=2, activation="relu")
    y = layer(x)
    assert np.isnan(y[0, 0, 14:27:2]).all() and not np.isnan(y[0, 0, 1::2]).any()
    assert (y[1] == y[1, ..., :1]).all()
    assert_same_on_any_threads(lambda: layer(x))
