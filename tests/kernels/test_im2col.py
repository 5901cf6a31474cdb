"""im2col."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import STRIDES, assert_identical, assert_same_on_any_threads, sample, windows

import acl


@given(
    windows.geometries(),
    st.sampled_from([1, 3, 19]),
    st.sampled_from(["u1", "f2", "f4", "i8"]),
    st.sampled_from(sorted(STRIDES)),
)
def test_both_layouts(isa, geometry, channels, dtype, strides):
    (size, kernel, options), restride = geometry, STRIDES[strides]
    x = restride(sample((2, *size, channels), dtype))
    taps = windows.patches(x, kernel, **options)
    shape = (2, taps.shape[1] * taps.shape[2], -1)
    assert_identical(
        assert_same_on_any_threads(lambda: acl.im2col(x, kernel, **options)), taps.reshape(shape)
    )
    planar = np.moveaxis(taps, -1, 3).reshape(shape)
    out = restride(np.ones_like(planar))
    assert_identical(acl.im2col(restride(windows.nchw(x)), kernel, layout="NCHW", out=out, **options), planar)


def test_without_a_batch_axis():
    x = np.arange(6).reshape(2, 3, 1)
    assert acl.im2col(x, 2).tolist() == [[0, 1, 3, 4], [1, 2, 4, 5]]


def test_no_channels_or_no_images():
    assert acl.im2col(np.ones((1, 3, 3, 0)), 2).shape == (1, 4, 0)
    assert acl.im2col(np.ones((0, 3, 3, 2)), 2).shape == (0, 4, 8)
