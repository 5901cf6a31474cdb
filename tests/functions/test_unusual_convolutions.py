"""Geometries that have an algorithm of their own, beside PyTorch."""

import numpy as np
import pytest
from support import assert_close, assert_same_on_any_threads, sample

import acl

torch = pytest.importorskip("torch")


def by_torch(function, *arrays, **options):
    return function(*(torch.from_numpy(array).double() for array in arrays), **options).relu().numpy()


def kernels_of(layer, x):
    with acl.profile() as profile:
        layer(x)
    return str(profile)


@pytest.mark.parametrize(("kernel", "dilation", "padding"), [(3, 12, 12), (5, 3, 6), (2, 6, 9), (3, 4, 7)])
def test_a_dilated_window_that_is_mostly_padding(isa, kernel, dilation, padding):
    weights, bias = sample((40, 5, kernel, kernel), seed=1), sample(40)
    options = {"dilation": dilation, "padding": padding, "groups": 2}
    layer = acl.ops.Conv2d(weights, bias, layout="NCHW", activation="relu", **options)
    for height in 1, 5, 9, 14, 33, 60:
        x = sample((1 + height % 2, 10, height, 7))
        expected = by_torch(torch.conv2d, x, weights, bias, **options)
        assert_close(assert_same_on_any_threads(lambda x=x: layer(x)), expected)
        assert_close(acl.conv2d(x, weights, bias, layout="NCHW", activation="relu", **options), expected)


@pytest.mark.parametrize(
    "options",
    [{}, {"stride": 2, "padding": 1, "output_padding": 1}, {"dilation": 2, "groups": 2}, {"stride": 8}],
)
def test_a_transposed_window_that_is_larger_than_the_image(isa, options):
    weights, bias = sample((96, 3, 7, 6), seed=1), sample(3 * options.get("groups", 1))
    layer = acl.ops.ConvTranspose2d(weights, bias, layout="NCHW", activation="relu", **options)
    for shape in (1, 96, 1, 1), (2, 96, 3, 2), (2, 96, 2, 4), (1, 96, 30, 40):
        x = sample(shape)
        expected = by_torch(torch.conv_transpose2d, x, weights, bias, **options)
        assert_close(layer(x), expected)
        assert_close(
            acl.conv_transpose2d(x, weights, bias, layout="NCHW", activation="relu", **options), expected
        )
        assert "Col2Im" in kernels_of(layer, x) or shape[2] == 30


def test_one_depthwise_layer_takes_planes_and_pixels(isa):
    weights, x = sample((40, 1, 3, 3), seed=1), sample((2, 20, 30, 31))
    layer = acl.ops.Conv2d(weights, groups=20, layout="NCHW", activation="relu")
    expected = by_torch(torch.conv2d, x, weights, groups=20)
    assert_close(layer(x), expected)
    assert_close(layer(np.moveaxis(np.ascontiguousarray(np.moveaxis(x, 1, 3)), 3, 1)), expected)
