"""Geometries that have an algorithm of their own, beside PyTorch."""

import itertools
from functools import partial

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
    for height, width in (1, 7), (5, 2), (9, 7), (14, 3), (33, 30), (60, 7):
        x = sample((1 + height % 2, 10, height, width))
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


@pytest.mark.parametrize("size", [(1, 90), (11, 12), (4, 5, 6)])
@pytest.mark.parametrize(
    "options", [{"stride": 2, "padding": 1, "output_padding": 1}, {"stride": 4, "groups": 2}, {"dilation": 2}]
)
def test_planes_of_many_channels_are_folded_into_few(isa, size, options):
    rank = len(size)
    ours, theirs = (getattr(library, f"conv_transpose{rank}d") for library in (acl, torch))
    weights, bias = sample((96, 2, *(3, 2, 3)[:rank]), seed=1), sample(2 * options.get("groups", 1))
    layer = partial(
        ours,
        weights=weights,
        bias=bias,
        layout="NCDHW" if rank == 3 else "NCHW",
        activation="relu",
        **options,
    )
    x = sample((2, 96, *size))
    assert "Col2Im" in kernels_of(layer, x)
    assert_close(assert_same_on_any_threads(lambda: layer(x)), by_torch(theirs, x, weights, bias, **options))


@pytest.mark.parametrize(("groups", "filters"), [(1, 20), (1, 2), (6, 6)])
@pytest.mark.parametrize(("kernel", "stride", "dilation"), [(3, 2, 2), (2, 4, 6), (1, 3, 1), (3, 1, 5)])
def test_pixels_that_every_window_steps_over(groups, filters, kernel, stride, dilation):
    weights = sample((filters, 6 // groups, kernel, kernel), seed=1)
    for padding, size in itertools.product((0, 1, 4), [(11, 40), (30, 11), (3, 1)]):
        options = {"stride": stride, "dilation": dilation, "padding": padding, "groups": groups}
        if min(size) + 2 * padding > (kernel - 1) * dilation:
            x = sample((2, 6, *size))
            y = acl.conv2d(x, weights, layout="NCHW", activation="relu", **options)
            assert_close(y, by_torch(torch.conv2d, x, weights, **options))


@pytest.mark.parametrize("stride", [1, (2, 1, 3)])
@pytest.mark.parametrize("channels", [1, 5, 150])
def test_a_pointwise_convolution_of_a_volume(isa, stride, channels):
    x, weights, bias = sample((2, channels, 5, 8, 17)), sample((35, channels, 1, 1, 1), seed=1), sample(35)
    y = acl.conv3d(x, weights, bias, stride=stride, layout="NCDHW", activation="relu")
    assert_close(y, by_torch(torch.conv3d, x, weights, bias, stride=stride))
