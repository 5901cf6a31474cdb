"""What a call does never depends on the calls before it."""

import collections
import decimal
import warnings

import numpy as np
import pytest
from support import assert_identical
from support.calls import FUNCTIONS, calls_of

import acl
from acl.functions.function import Function
from acl.runtime._call import Role

PIXELS = np.full((2, 2, 3), 51, np.uint8)


def fresh(function):
    return Function(function.__wrapped__, function._quantized)


def spellings_with_one_key(value):
    if isinstance(value, tuple):
        return [value, list(value), collections.namedtuple("Sizes", list("abcd"[: len(value)]))(*value)]
    array = np.array(value)
    return [array[()], array, np.ma.array(array)]


@pytest.mark.parametrize("name", [name for name, f in FUNCTIONS.items() if isinstance(f, Function)])
def test_each_spelling_of_an_option_works_on_a_first_call(monkeypatch, name):
    function, call = FUNCTIONS[name], calls_of(name)[0]
    if name == "dequantize":
        call.arguments["q"] = acl.quantize(call.arguments["q"], 0.1)

    def outcome(**options):
        monkeypatch.setitem(FUNCTIONS, name, fresh(function))
        return [result.values if isinstance(result, acl.QTensor) else result for result in call(**options)]

    expected = outcome()
    for option, parameter in call.signature.parameters.items():
        value = call.arguments.get(option, parameter.default)
        if function._roles[option] is Role.OPTION and isinstance(value, int | float | str | tuple):
            for spelling in spellings_with_one_key(value):
                for ours, theirs in zip(outcome(**{option: spelling}), expected, strict=True):
                    assert_identical(ours, theirs)


def test_a_zero_dimensional_slope():
    assert fresh(acl.leaky_relu)(np.float32([-2, 2]), np.array(0.5)).tolist() == [-1, 2]


def padding(value):
    return acl.pad([1.0], (1, 0), constant_values=value)[0]


@pytest.mark.parametrize("kind", [decimal.Decimal, type("Real", (float,), {})])
def test_equal_zeros_keep_their_signs(kind):
    assert [np.signbit(padding(kind(zero))) for zero in ("0", "-0")] == [False, True]


def test_equal_activations_keep_the_signs_of_their_zeros():
    slopes = [acl.Activation("leaky_relu", negative_slope=zero) for zero in (0.0, -0.0)]
    assert [np.signbit(acl.activate(np.float32(-1), slope)) for slope in slopes] == [True, False]


def test_an_object_that_changes_is_read_again():
    class Size:
        def __index__(self):
            return self.value

    size = Size()
    for size.value in 2, 3:
        assert acl.tile([1], size).shape == (size.value,)
        assert acl.tile([1], np.array([size], object)).shape == (size.value,)


def test_values_under_a_mask_are_not_mistaken_for_the_fill():
    for value in 2.0, 3.0:
        assert padding(np.ma.array([value], mask=True)) == value


@pytest.mark.parametrize(
    "form", [float, lambda v: [1, v, 1], np.float16, lambda v: np.int64([1, 9, 1, 9, v])[::2]]
)
@pytest.mark.parametrize(("name", "good", "bad"), [("mean", 1, 124), ("std", 1, 0)])
def test_normalize_warns_each_time_at_the_callers_line(form, name, good, bad):
    normalize = fresh(acl.normalize)
    for value in good, bad, bad, good, bad:
        given = {"mean": np.float32([0] * 3), "std": np.float32([1] * 3), name: form(value)}
        overlapping = np.zeros(PIXELS.shape, np.float32)
        inside = overlapping.view(np.uint8)[..., :3]
        inside[...] = PIXELS
        with warnings.catch_warnings(record=True, action="always") as caught:
            results = [normalize(PIXELS, *given.values()) for _ in range(2)]
            results.append(normalize(inside, **given, out=overlapping))
        assert [(w.category, w.filename) for w in caught] == [(RuntimeWarning, __file__)] * 3 * (value == bad)
        assert all(f"normalize: {'a std' if name == 'std' else 'pixels'}" in str(w.message) for w in caught)
        with np.errstate(divide="ignore"):
            expected = (PIXELS / 255 - given["mean"]) / given["std"]
        np.testing.assert_allclose(results, [expected] * 3, rtol=1e-6)


@pytest.mark.filterwarnings("error")
def test_normalize_is_quiet_when_the_mean_suits_the_scale():
    assert not acl.normalize(PIXELS, 51, 58, scale=1).any()
    assert not acl.normalize(PIXELS.astype(np.float32), 51, 58).any()
