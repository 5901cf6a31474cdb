"""conv2d and ops.Conv2d, whichever algorithm they choose, against float64 NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    STRIDES,
    assert_close,
    assert_identical,
    assert_same_on_any_threads,
    bounds,
    guarded,
    sample,
    windows,
)

import acl


@given(
    windows.geometries(slack=12),
    st.tuples(st.integers(1, 3), st.sampled_from([1, 1, 2, 5, 17]), st.sampled_from([1, 1, 2, 9, 20])),
    st.sampled_from(["NHWC", "NCHW"]),
    st.sampled_from([np.float32, np.float32, np.float16]),
    st.sampled_from(list(STRIDES.values())),
    st.sampled_from([1, 2]),
)
def test_any_geometry(isa, geometry, channels, layout, dtype, restride, images):
    (size, kernel, options), (groups, depth, filters) = geometry, channels
    x, bias = sample((images, *size, groups * depth), dtype, 1), sample(groups * filters, dtype, 3)
    weights = sample((groups * filters, *kernel, depth), dtype, 2)
    exact = windows.conv2d(x, weights, bias, groups=groups, **options)
    if layout == "NCHW":
        x, weights, exact = map(windows.nchw, (x, weights, exact))
    x, weights, bias = map(restride, (x, weights, bias))
    options = {**options, "groups": groups, "layout": layout}
    assert_close(acl.conv2d(x, weights, bias, **options), exact)
    layer = acl.ops.Conv2d(weights, bias, **options)
    assert_close(layer(x, out=restride(np.ones(exact.shape, dtype))), exact)
    assert_close(layer(x[0]), exact[0])


@pytest.mark.parametrize(
    ("image", "filters", "options"),
    [
        ((1, 67, 61, 3), (33, 7, 7, 3), {"stride": 2, "padding": 3}),
        ((2, 29, 31, 64), (70, 3, 3, 64), {"padding": 1}),
        ((1, 57, 55, 35), (37, 3, 3, 35), {"padding": ((0, 2), (1, 0))}),
        ((3, 14, 13, 130), (67, 3, 3, 130), {}),
        ((1, 7, 7, 515), (260, 3, 3, 515), {"padding": 1}),
        ((1, 5, 6, 2100), (19, 3, 2, 2100), {"padding": 1}),
        ((1, 15, 15, 130), (250, 3, 3, 130), {"stride": 2, "padding": 1}),
        ((2, 9, 9, 1500), (300, 1, 1, 1500), {}),
        ((1, 14, 14, 256), (130, 1, 1, 256), {"stride": 2}),
        ((1, 1, 1, 960), (241, 1, 1, 960), {}),
        ((1, 20, 20, 96), (96, 3, 3, 48), {"groups": 2, "padding": 1}),
        ((1, 20, 20, 128), (128, 3, 3, 4), {"groups": 32, "padding": 2, "dilation": 2}),
        ((1, 33, 33, 20), (8, 11, 11, 20), {"padding": 5}),
        ((1, 48, 48, 3), (50, 16, 16, 3), {"stride": 16}),
        ((1, 1, 3000, 40), (24, 1, 5, 40), {"padding": (0, 2)}),
        ((2, 57, 59, 147), (147, 3, 3, 1), {"groups": 147, "padding": 1}),
        ((1, 29, 28, 243), (243, 5, 5, 1), {"groups": 243, "stride": 2, "padding": 2}),
        ((1, 14, 14, 384), (384, 7, 7, 1), {"groups": 384, "padding": 3}),
        ((1, 40, 40, 10), (30, 31, 31, 1), {"groups": 10, "padding": 15}),
    ],
    ids=str,
)
def test_layers_that_cross_the_blocks(isa, image, filters, options):
    x, weights, bias = guarded(sample(image, seed=1)), guarded(sample(filters, seed=2)), sample(filters[0])
    exact = np.maximum(windows.conv2d(x, weights, bias, **options), 0)
    layer = acl.ops.Conv2d(weights, bias, activation="relu", **options)
    assert_close(assert_same_on_any_threads(lambda: layer(x)), exact, bounds.CONVOLUTIONS)
    assert_close(acl.conv2d(x, weights, bias, activation="relu", **options), exact, bounds.CONVOLUTIONS)
    planar = acl.conv2d(*map(windows.nchw, (x, weights)), bias, activation="relu", layout="NCHW", **options)
    assert_close(planar, windows.nchw(exact), bounds.CONVOLUTIONS)


@pytest.mark.parametrize("groups", [1, 64])
@pytest.mark.parametrize("name", ["relu6", "hardswish", "gelu", "silu", "sigmoid", "leaky_relu", "mish"])
def test_a_fused_activation_is_the_function_and_keeps_nan(groups, name):
    x, weights = sample((1, 28, 28, 64), seed=1), sample((64, 3, 3, 64 // groups), seed=2) / 8
    x[0, 9, 9, 5] = np.nan
    plain, fused = (acl.ops.Conv2d(weights, groups=groups, activation=a)(x) for a in (None, name))
    assert_close(fused, getattr(acl, name)(plain))
    assert np.isnan(fused[np.isnan(windows.conv2d(x, weights, groups=groups))]).all()
    assert not np.isnan(fused[:, 16:]).any()


def test_padding_is_zero_whatever_lies_beside_the_image():
    canvas = np.full((1, 6, 6, 3), np.nan, np.float32)
    canvas[:, 1:5, 1:5] = 1
    result = acl.conv2d(canvas[:, 1:5, 1:5], np.ones((1, 3, 3, 3), np.float32), padding=1)
    assert result[0, :2, :, 0].tolist() == [[12, 18, 18, 12], [18, 27, 27, 18]]


@pytest.mark.parametrize(
    ("padding", "stride", "explicit"),
    [
        ("valid", 1, ((0, 0), (0, 0))),
        ("same", 1, ((1, 1), (1, 2))),
        ("same", 2, ((0, 1), (1, 2))),
        (2, 1, ((2, 2), (2, 2))),
        ((1, 2), 1, ((1, 1), (2, 2))),
    ],
)
def test_the_forms_of_padding(padding, stride, explicit):
    x, weights = sample((1, 6, 7, 2), seed=1), sample((3, 3, 4, 2), seed=2)
    exact = windows.conv2d(x, weights, stride=stride, padding=explicit)
    assert_close(acl.conv2d(x, weights, stride=stride, padding=padding), exact)


@pytest.mark.parametrize(("images", "depth", "filters"), [(0, 2, 3), (1, 0, 3), (1, 2, 0)])
def test_empty_operands(images, depth, filters):
    x, weights, bias = sample((images, 4, 4, depth)), sample((filters, 3, 3, depth)), sample(filters)
    for result in acl.conv2d(x, weights, bias, padding=1), acl.ops.Conv2d(weights, bias, padding=1)(x):
        assert_identical(result, np.broadcast_to(bias, (images, 4, 4, filters)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weights": sample((2, 3, 3, 3))}, r"\(1, 8, 8, 4\).*\(2, 3, 3, 3\)"),
        ({"weights": sample((2, 3, 4))}, r"\(O, H, W, I/groups\)"),
        ({"weights": sample((2, 9, 3, 4))}, "9x3 does not fit an image of 8x8"),
        ({"weights": sample((2, 0, 3, 4))}, "kernel size must be at least 1"),
        ({"x": sample((8, 4))}, r"NHWC or HWC.*\(8, 4\)"),
        ({"bias": sample(3)}, r"\(2,\), not \(3,\)"),
        ({"groups": 4}, "groups=4 must divide"),
        ({"groups": 0}, "groups must be at least 1"),
        ({"stride": 0}, "stride must be at least 1"),
        ({"stride": (1, 1, 1)}, "stride must be an integer or 2"),
        ({"dilation": 1.5}, "dilation must be an integer"),
        ({"padding": -1}, "padding must be at least 0"),
        ({"padding": (1, 1, 1, 1)}, r"\(\(top, bottom\), \(left, right\)\)"),
        ({"padding": "full"}, "'same', 'valid'"),
        ({"padding": 1 << 40}, "at most"),
        ({"layout": "nhwc"}, "'NHWC', 'NCHW'"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(ValueError, match=f"conv2d.*{message}"):
        acl.conv2d(**{"x": sample((1, 8, 8, 4)), "weights": sample((2, 3, 3, 4)), **changes})
