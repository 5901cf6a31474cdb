from unittest import mock

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_close, assert_same_on_any_threads, covers, guarded, sample

import acl
from acl.kernels.product.winograd import SIDES


def convolve(x, weights, bias, padding):
    padded = np.pad(x.astype(np.float64), ((0, 0), *padding, (0, 0)))
    windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
    return np.tensordot(windows, weights.astype(np.float64), ((4, 5, 3), (1, 2, 3))) + bias


def by_winograd(side):
    return mock.patch("acl.ops.product.winograd.best_side", return_value=side)


@covers("winograd_*")
@pytest.mark.parametrize("side", SIDES)
def test_every_edge_and_tail(row, side):
    for shape, outputs, padding in [
        ((1, 4, 4, 8), 16, ((1, 1), (1, 1))),
        ((2, 7, 9, 5), 19, ((0, 2), (3, 0))),
        ((1, 3, 3, 17), 3, ((0, 0), (0, 0))),
    ]:
        x, weights = guarded(sample(shape)), sample((outputs, 3, 3, shape[3]), seed=1)
        bias = guarded(sample(outputs, seed=2))
        exact = convolve(x, weights, bias, padding)
        with by_winograd(side):
            out = guarded(np.full(exact.shape, np.nan, np.float32))
            assert_close(acl.conv2d(x, weights, bias, padding=padding, out=out), exact)
            layer = acl.ops.Conv2d(weights, bias, padding=padding, activation="relu6")
            assert_close(layer(x), exact.clip(0, 6), 1e-5 * np.abs(exact).max())
            layer = acl.ops.Conv2d(weights, bias, padding=padding, activation="abs")
            assert_close(layer(x), np.abs(exact))


@covers("winograd_*")
@pytest.mark.parametrize("side", SIDES)
def test_equal_filters_give_equal_channels(row, side):
    x, weights = sample((1, 6, 6, 9)), np.tile(sample((1, 3, 3, 9), seed=1), (65, 1, 1, 1))
    with by_winograd(side):
        y = acl.conv2d(x, weights)
    assert (y == y[..., :1]).all()


@covers("winograd_*")
@pytest.mark.parametrize("side", SIDES)
def test_any_division_gives_the_same_bits_and_nan_stays(row, side):
    x, weights = sample((1, 13, 14, 4)), sample((20, 3, 3, 4), seed=1)
    x[0, 6, 6, 1] = np.nan
    with by_winograd(side):
        layer = acl.ops.Conv2d(weights, padding=1, activation="relu")
        assert np.isnan(layer(x)[0, 5:8, 5:8]).all()
        assert not np.isnan(layer(x)[0, 12]).any()
        assert_same_on_any_threads(lambda: layer(x))
