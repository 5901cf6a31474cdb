"""The rules that every function keeps, whatever it computes. Other tests check the values."""

import pickle

import numpy as np
import pytest
from support import STRIDES, Shredder, assert_close, assert_identical, guarded
from support.calls import FUNCTIONS, LARGE, SMALL, calls_of, home_of

import acl
from acl.core import registry

# These take or return a QTensor, and have tests of their own.
NAMES = sorted(set(FUNCTIONS) - {"quantize", "dequantize"})
every_function = pytest.mark.parametrize("name", NAMES)
every_function_with_out = pytest.mark.parametrize(
    "name", [name for name in NAMES if "out" in calls_of(name)[0].signature.parameters]
)


def assert_agree(results, expected):
    """Other strides may choose another order of summation."""
    for result, reference in zip(results, expected, strict=True):
        assert type(result) is np.ndarray and result.dtype == reference.dtype
        (assert_close if reference.dtype.kind in "fc" else assert_identical)(result, reference)


def read_only(array):
    return np.broadcast_to(guarded(array), array.shape)


@every_function
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_results_are_new_contiguous_arrays_and_inputs_stay(name, dtype):
    for call in calls_of(name, dtype=dtype):
        frozen = call.with_arrays(read_only)
        first, second = frozen(), frozen()
        for result in first:
            assert result.flags.c_contiguous and result.flags.writeable and result.flags.aligned
            assert not any(np.may_share_memory(result, other) for other in [*frozen.arrays, *second])
        for after, before in zip(frozen.arrays + first, call.arrays + second, strict=True):
            assert_identical(after, before)


@every_function
def test_any_strides(name):
    for call in calls_of(name):
        expected = call()
        for restride in STRIDES.values():
            assert_agree(call.with_arrays(restride)(), expected)
        for axis in 0, -1:
            repeated = call.with_arrays(
                lambda x, axis=axis: np.broadcast_to(x.take([0], axis), x.shape) if x.ndim else x
            )
            assert_agree(repeated(), repeated.with_arrays(np.array)())


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@every_function
def test_buffers_dlpack_other_byte_orders_and_lists(name):
    for call in calls_of(name):
        expected = call()
        for convert in memoryview, OnlyDLPack, lambda x: x.astype(x.dtype.newbyteorder()):
            assert_agree(call.with_arrays(convert)(), expected)
        if all(array.dtype == np.float32 for array in call.arrays):
            # A list is float64 where NumPy has the function.
            for result, reference in zip(call.with_arrays(np.ndarray.tolist)(), expected, strict=True):
                assert_close(result.astype("c8" if name == "stft" else "f4"), reference)


@every_function
def test_an_empty_batch(name):
    for call, full in zip(calls_of(name, (0, *SMALL[1:])), calls_of(name), strict=True):
        if name.removeprefix("arg") in ("min", "max") and "axis" not in call.arguments:
            with pytest.raises(ValueError, match=name):
                call()
        else:
            assert [(y.ndim, y.dtype) for y in call()] == [(y.ndim, y.dtype) for y in full()]


@pytest.mark.parametrize(
    "name", [n for n in NAMES if home_of(FUNCTIONS[n]).endswith(("nary", "activations"))]
)
def test_elementwise_functions_take_zero_dimensions(name):
    call = calls_of(name)[0]
    [result], [whole] = call.with_arrays(lambda x: np.array(x.flat[0]))(), call()
    assert type(result) is np.ndarray
    assert_identical(result, np.array(whole.flat[0]))


@every_function
def test_an_unsupported_type_is_a_type_error(name):
    for call in calls_of(name):
        for dtype in (
            (np.clongdouble if name == "stft" else np.complex64, object, "U3", "m8[s]") if call.arrays else ()
        ):
            with pytest.raises(TypeError, match=f"{name}.*float32"):
                call.with_arrays(lambda x, dtype=dtype: np.zeros(x.shape, dtype))()


@every_function_with_out
def test_out_with_any_strides(name):
    for call in calls_of(name):
        [expected] = call()
        for restride in STRIDES.values():
            out = restride(np.full_like(expected, 1))
            assert call.returned(out=out) is out
            assert_agree([out], [expected])
        canvas = np.ones((*expected.shape, 2), expected.dtype)
        call(out=canvas[..., 0])
        assert (canvas[..., 1] == 1).all()


@every_function_with_out
def test_a_refused_out_stays_as_it_was(name):
    call = calls_of(name)[0]
    [expected] = call()
    ones = np.ones_like(expected)
    call(out=ones.copy())  # So that a plan for this layout is cached.
    retyped = np.ones(ones.shape, np.int8)
    repeating = np.lib.stride_tricks.as_strided(ones, ones.shape, [0] * ones.ndim)
    for out in ones[None], retyped, read_only(ones), *([repeating] if ones.size > 1 else []):
        with pytest.raises(ValueError, match=f"{name}.*out"):
            call(out=out)
        assert (out == 1).all()
    with pytest.raises(TypeError, match=f"{name}.*out"):
        call(out=[0])


@every_function_with_out
def test_overlap_gives_the_result_of_no_overlap(name):
    for call in calls_of(name):
        [expected] = call()
        for array in call.arrays:
            for shift, order in (0, "C"), (8, "C"), (-8, "C"), (0, "F"):
                memory = np.zeros(array.nbytes + expected.nbytes + 16, np.uint8)
                shared = np.ndarray(array.shape, array.dtype, memory, 8)
                shared[...] = array
                out = np.ndarray(expected.shape, expected.dtype, memory, 8 + shift, order=order)
                overlapping = call.with_arrays(lambda x, old=array, new=shared: new if x is old else x)
                assert_agree(overlapping(out=out), [expected])


@every_function
def test_any_threads_give_the_same_bits(name):
    for call in calls_of(name, LARGE):
        with acl.use_scheduler(acl.SingleThreadScheduler()):
            expected = call()
        for scheduler in acl.OpenMPScheduler(2), acl.OpenMPScheduler(5), Shredder(3):
            with acl.use_scheduler(scheduler):
                assert [y.tobytes() for y in call()] == [y.tobytes() for y in expected]


@every_function
def test_all_work_goes_through_the_scheduler_and_instruction_sets_agree(name):
    for call in calls_of(name):
        expected = call()
        for isa in registry.instruction_sets():
            with acl.use_isa(isa), acl.profile() as profile:
                assert_agree(call(), expected)
            used = {m.name.partition("/")[2].partition("_")[0] for m in profile.measurements}
            assert used and used <= {isa, "generic"}


# These pick elements, and so may leave a NaN behind.
_SELECTING = "grid_sample scatter split strided_slice take take_along_axis tril triu where"


@pytest.mark.parametrize("name", [name for name in NAMES if name not in _SELECTING.split()])
def test_nan_never_vanishes(name):
    for call in calls_of(name):
        if call.arrays and call.arrays[0].dtype.kind == call()[0].dtype.kind == "f":
            for position in 0, call.arrays[0].size // 2:
                spoiled = call.with_arrays(np.array)
                spoiled.arrays[0].flat[position] = np.nan
                assert np.isnan(spoiled()[0]).any()


@every_function
def test_a_function_pickles_by_name(name):
    assert pickle.loads(pickle.dumps(FUNCTIONS[name])) is FUNCTIONS[name]


def test_a_masked_array_is_refused():
    with pytest.raises(TypeError, match="mask"):
        acl.floor(np.ma.masked_array([1.5], [True]))
    with pytest.raises(TypeError, match="mask"):
        acl.QTensor(np.ma.masked_array(np.int8([1]), [True]), 0.5)


def test_a_list_that_does_not_fit_its_integer_type_is_refused():
    x = np.zeros(3, np.uint8)
    assert acl.scatter(x, [0, 2], [255, 1]).tolist() == [255, 0, 1]
    with pytest.raises(ValueError, match="scatter: 300 in a list does not fit uint8"):
        acl.scatter(x, [0, 2], [300, 1])
    with pytest.raises(ValueError, match="convert_color: -1 in a list does not fit uint8"):
        acl.convert_color([[16, 16], [16, -1], [128, 128]], "nv12")
