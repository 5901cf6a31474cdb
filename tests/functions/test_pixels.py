"""Images with few channels, and views of them, take paths of their own."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_close, assert_identical, sample

import acl


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_resizing_reversed_channels(layout):
    view = np.flip(sample((2, 3, 30, 3), np.uint8), layout.index("C"))
    difference = acl.resize(view, (7, 9), layout=layout).astype(int) - acl.resize(
        view.copy(), (7, 9), layout=layout
    )
    assert not difference.any()


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.uint16])
def test_resizing_other_integers_rounds_and_saturates(dtype):
    x, limits = sample((8, 10), dtype), np.iinfo(dtype)
    means = x.reshape(4, 2, 5, 2).mean((1, 3))
    assert_identical(acl.resize(x, (4, 5)), np.rint(means).astype(dtype))
    edge = np.repeat(np.array([[limits.min, limits.max]], dtype), 4, 1)
    assert (np.diff(acl.resize(edge, (1, 50), method="bicubic").astype(int)) >= 0).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.float16, np.float32])
@pytest.mark.parametrize("channels", [1, 3])
def test_max_pooling(dtype, channels):
    x = sample((9, 40, channels), dtype)
    windows = sliding_window_view(np.pad(x, ((1, 1), (1, 1), (0, 0)), "edge"), (3, 3), (0, 1))
    assert_identical(acl.max_pool2d(x, 3, stride=1, padding=1), windows.max((3, 4)))


@pytest.mark.parametrize("shape", [(3,), (3, 3), (3, 1), (3, 4)])
def test_mixing_channels(shape):
    x, weights = sample((5, 70, 3)), sample(shape)
    assert_close(acl.matmul(x, weights), x.astype(float) @ weights)
