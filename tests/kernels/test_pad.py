"""Padding, against np.pad."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import STRIDES, assert_identical, assert_same_on_any_threads, sample

import acl

MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]


@pytest.mark.parametrize("mode", MODES)
@given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=4),
    st.sampled_from(["u1", "f2", "f4", "i8", "?"]),
    st.sampled_from(sorted(STRIDES)),
)
def test_any_widths(isa, mode, axes, dtype, strides):
    x, widths = STRIDES[strides](sample([axis[0] for axis in axes], dtype)), [axis[1:] for axis in axes]
    expected = np.pad(x, widths, mode)
    assert_identical(assert_same_on_any_threads(lambda: acl.pad(x, widths, mode)), expected)
    assert_identical(acl.pad(x, widths, mode, out=STRIDES[strides](np.ones_like(expected))), expected)


@pytest.mark.parametrize("mode", MODES)
def test_long_rows_and_unpadded_axes(isa, mode):
    x = sample((2, 3, 67, 3))
    for padded_axes in [0], [1, 2], [3], [0, 3], []:
        widths = [(2, 35) if axis in padded_axes else (0, 0) for axis in range(4)]
        assert_identical(acl.pad(x, widths, mode), np.pad(x, widths, mode))


@pytest.mark.parametrize("values", [7, -0.0, np.nan, (1, 2), ((1, 2), (3, 4), (5, 6))])
def test_the_last_axis_fills_the_corners(values):
    x = sample((2, 3, 4))
    for widths in 1, (1, 2), ((1, 2), (0, 0), (2, 1)), ((1,), (2,), (0,)):
        assert_identical(
            acl.pad(x, widths, constant_values=values), np.pad(x, widths, constant_values=values)
        )


def test_empty_and_zero_dimensional_arrays():
    for x in np.ones((0, 3), np.float32), np.ones((2, 0), np.int8), np.array(5.0):
        assert_identical(acl.pad(x, 2, constant_values=3), np.pad(x, 2, constant_values=3))
    assert acl.pad(np.ones((0, 3)), ((0, 0), (1, 1)), "reflect").shape == (0, 5)


def test_a_constant_keeps_all_64_bits():
    assert acl.pad(np.zeros(1, np.uint64), 1, constant_values=2**64 - 1).tolist() == [2**64 - 1, 0, 2**64 - 1]


@pytest.mark.parametrize(
    ("shape", "arguments", "message"),
    [
        ((3,), {"pad_width": -1}, "at least 0"),
        ((3,), {"pad_width": 1.5}, "integer"),
        ((3, 3), {"pad_width": [(1, 1)] * 3}, "2 such pairs"),
        ((3,), {"pad_width": 1, "mode": "mean"}, "'reflect'"),
        ((3,), {"pad_width": 1, "mode": "edge", "constant_values": 1}, "needs mode 'constant'"),
        ((3,), {"pad_width": 1, "constant_values": 256}, "does not fit uint8"),
        ((3,), {"pad_width": 1, "constant_values": np.int64(256)}, "does not fit uint8"),
        ((3,), {"pad_width": 1, "constant_values": np.nan}, "does not fit uint8"),
        ((3,), {"pad_width": 1, "constant_values": "1"}, "does not fit uint8"),
        ((0,), {"pad_width": 1, "mode": "edge"}, "empty axis"),
        ((3,), {"pad_width": 2**60}, "too large"),
    ],
)
def test_bad_arguments(shape, arguments, message):
    with pytest.raises(ValueError, match=message):
        acl.pad(np.zeros(shape, np.uint8), **arguments)
