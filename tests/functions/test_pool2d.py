"""The pooling functions."""

import numpy as np
import pytest
from support import assert_close, assert_identical, assert_same_on_any_threads, guarded, sample, windows

import acl


@pytest.mark.parametrize("kind", ["max", "avg", "l2"])
@pytest.mark.parametrize("shape", [(2, 37, 41, 131), (1, 200, 301, 1), (3, 64, 64, 3)], ids=str)
@pytest.mark.parametrize(("size", "stride", "padding"), [(2, 2, 0), (3, 2, 1), (5, 1, 2)])
def test_large_images_in_both_layouts(kind, shape, size, stride, padding):
    x, pool, options = (
        guarded(sample(shape)),
        getattr(acl, f"{kind}_pool2d"),
        {"stride": stride, "padding": padding},
    )
    exact = windows.pool2d(kind, x, size, **options)
    assert_close(assert_same_on_any_threads(lambda: pool(x, size, **options)), exact)
    assert_close(pool(guarded(windows.nchw(x)), size, layout="NCHW", **options), windows.nchw(exact))


@pytest.mark.parametrize(("kind", "reduce"), [("avg", np.mean), ("max", np.max)])
@pytest.mark.parametrize("shape", [(2, 7, 7, 515), (1, 1, 1, 3), (113, 111, 19)], ids=str)
def test_global_pooling(isa, kind, reduce, shape):
    x, pool = sample(shape) + 1, getattr(acl, f"global_{kind}_pool2d")
    exact = reduce(x.astype(np.float64), (-3, -2), keepdims=True)
    assert_close(assert_same_on_any_threads(lambda: pool(x)), exact)
    assert_close(pool(windows.nchw(x), layout="NCHW"), windows.nchw(exact))


def test_the_mean_of_millions_of_pixels_does_not_drift():
    x = np.full((1, 2000, 2000, 2), 0.1, np.float32)
    assert_close(acl.global_avg_pool2d(x), x[:, :1, :1])


@pytest.mark.parametrize(("count_include_pad", "expected"), [(True, [1, 3, 2]), (False, [1.5, 3, 4])])
def test_the_divisor_in_ceil_mode(count_include_pad, expected):
    x, options = np.float32([1, 2, 3, 4]).reshape(1, 4, 1), {"count_include_pad": count_include_pad}
    result = acl.avg_pool2d(x, (1, 3), stride=2, padding=(0, 1), ceil_mode=True, **options)
    assert_close(result.ravel(), expected, 1e-7)


def test_the_stride_defaults_to_the_kernel_size():
    assert_identical(acl.max_pool2d([[[1], [5], [3], [4], [9]]], (1, 2)), np.float32([[[5], [4]]]))


@pytest.mark.parametrize(
    ("shape", "arguments", "message"),
    [
        ((4, 4, 1), {"kernel_size": 5}, "5x5 does not fit an image of 4x4"),
        ((4, 4, 1), {"kernel_size": 0}, "at least 1"),
        ((4, 4, 1), {"kernel_size": 2, "padding": 2}, "use less padding"),
        ((0, 4, 1), {"kernel_size": 2, "padding": 1}, "no pixel"),
        ((4, 4), {"kernel_size": 2}, r"\(4, 4\)"),
    ],
)
def test_bad_arguments_are_named(shape, arguments, message):
    with pytest.raises(ValueError, match=f"max_pool2d.*{message}"):
        acl.max_pool2d(sample(shape), **arguments)
