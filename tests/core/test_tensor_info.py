"""TensorInfo, and the arithmetic on strides."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import STRIDES

from acl import TensorInfo
from acl.core import tensor_info


def test_strides_are_in_bytes_and_in_numpys_order():
    info = TensorInfo((8, 64, 32), np.float32)
    assert (info.shape, info.dtype, info.strides) == ((8, 64, 32), np.float32, (8192, 128, 4))
    assert (info.ndim, info.size, info.nbytes, info.is_contiguous) == (3, 16384, 65536, True)


def test_of_an_array(strided):
    x = strided(np.ones((3, 4), np.int16))
    info = TensorInfo.of(x)
    assert (info.shape, info.dtype, info.strides) == (x.shape, x.dtype, x.strides)
    assert info.is_contiguous == x.flags.c_contiguous


def test_it_is_a_value():
    info = TensorInfo((1, 3), "f4")
    assert {info, TensorInfo([1, 3], np.float32, (400, 4)), pickle.loads(pickle.dumps(info))} == {info}
    assert info not in (TensorInfo((1, 3), "i4"), TensorInfo((3,), "f4"), TensorInfo((1, 3), "f4", (24, 8)))
    with pytest.raises(AttributeError):
        info.shape = (4,)
    with pytest.raises(AttributeError):
        del info.shape


@pytest.mark.parametrize(
    ("shape", "strides", "message"),
    [
        ((2, -1), None, "negative"),
        ((2, 3), (4,), "needs 2 strides"),
        ((1 << 40, 1 << 40), None, "too large"),
        ((2,), (1 << 62,), "too large"),
        ((1 << 30,), (1 << 50,), "too large"),
        ((1,) * 65, None, "64 axes"),
    ],
)
def test_impossible_tensors(shape, strides, message):
    with pytest.raises(ValueError, match=message):
        TensorInfo(shape, np.float32, strides)


@st.composite
def views(draw):
    shape = draw(arrays.array_shapes(min_dims=0, max_dims=4, max_side=4))
    x = np.arange(np.prod(shape, dtype=int), dtype=np.int32).reshape(shape)
    return STRIDES[draw(st.sampled_from(sorted(STRIDES)))](x)


@given(views())
def test_a_reshaped_view_exists_exactly_when_numpy_finds_one(x):
    sizes = [size for size in range(1, x.size + 1) if x.size % size == 0]
    for a, b in itertools.product(sizes, repeat=2):
        if x.size % (a * b) == 0:
            shape = (a, b, x.size // (a * b))
            strides = tensor_info.reshaped_strides(TensorInfo.of(x), shape)
            assert (strides is not None) == np.shares_memory(x, x.reshape(shape))
            if strides is not None:
                assert (np.lib.stride_tricks.as_strided(x, shape, strides) == x.reshape(shape)).all()


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(-20, 20)), max_size=3))
def test_elements_that_share_a_byte_are_never_missed(axes):
    info = TensorInfo([size for size, _ in axes], np.int16, [stride for _, stride in axes])
    offsets = sorted(int(np.dot(index, info.strides)) for index in np.ndindex(info.shape))
    assert tensor_info.may_overlap_itself(info) or (np.diff(offsets) >= 2).all()


@given(views())
def test_ordinary_views_do_not_overlap_themselves(x):
    assert not tensor_info.may_overlap_itself(TensorInfo.of(x))
