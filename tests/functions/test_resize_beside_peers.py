"""`resize` agrees with OpenCV without antialiasing, and with Pillow with it."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import assert_close, assert_identical, sample

import acl

cv2 = pytest.importorskip("cv2")
Image = pytest.importorskip("PIL.Image")
pytest.importorskip("PIL", "13", "earlier versions always filter along the rows first")

sides = st.integers(1, 12) | st.integers(1, 300)
sizes = st.tuples(sides, sides)
methods = st.sampled_from(["bilinear", "bicubic"])
channel_counts = st.sampled_from([1, 3, 4])


def images(size, channels):
    """Noise, and black and white noise, which overshoots the most."""
    x = sample((*size, channels), np.uint8)
    return x, (x > 127) * np.uint8(255)


def on_opencv(x, size, flag):
    return cv2.resize(x, size[::-1], interpolation=flag).reshape(*size, -1)


def on_pillow(x, size, method):
    """A plane at a time, since Pillow takes a fourth channel for opacity."""
    planes = [Image.fromarray(x[..., c]) for c in range(x.shape[2])]
    return np.stack([plane.resize(size[::-1], Image.Resampling[method.upper()]) for plane in planes], -1)


def assert_within_a_level(actual, expected):
    assert actual.dtype == np.uint8
    np.testing.assert_allclose(actual.astype(int), expected.astype(int), rtol=0, atol=1)


@given(sizes, sizes, channel_counts, methods)
@example((1080, 1920), (224, 224), 3, "bilinear")
def test_filters_agree_with_opencv(source, target, channels, method):
    flag = cv2.INTER_LINEAR if method == "bilinear" else cv2.INTER_CUBIC
    for x in images(source, channels):
        assert_within_a_level(acl.resize(x, target, method=method), on_opencv(x, target, flag))
    x = x.astype(np.float32) + 50
    assert_close(acl.resize(x, target, method=method), on_opencv(x, target, flag), 3e-4)


@given(sizes, sizes, channel_counts, methods)
@example((1080, 1920), (224, 224), 3, "bilinear")
@example((3000, 2000), (3, 2), 1, "bicubic")
def test_antialiased_filters_agree_with_pillow(source, target, channels, method):
    for x in images(source, channels):
        assert_within_a_level(
            acl.resize(x, target, method=method, antialias=True), on_pillow(x, target, method)
        )
    x = x.astype(np.float32) + 50
    assert_close(acl.resize(x, target, method=method, antialias=True), on_pillow(x, target, method))


@given(sizes, sizes, channel_counts)
def test_shrinking_by_area_agrees_with_opencv(first, second, channels):
    source, target = tuple(map(max, first, second)), tuple(map(min, first, second))
    for x in images(source, channels):
        assert_within_a_level(acl.resize(x, target, method="area"), on_opencv(x, target, cv2.INTER_AREA))


@given(sizes, sizes)
def test_nearest_agrees_with_both(source, target):
    x = sample((*source, 3), np.uint8)
    assert_identical(acl.resize(x, target, method="nearest"), on_pillow(x, target, "nearest"))
    y = acl.resize(x, target, method="nearest", sampling="top_left")
    assert_identical(y, on_opencv(x, target, cv2.INTER_NEAREST))
