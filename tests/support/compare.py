"""Comparisons with an oracle. None of them broadcasts, or lets a NaN pass for a number."""

import numpy as np

from support import bounds


def assert_identical(actual, expected):
    """The same type, shape and values, with zeros of the same sign. Any NaN equals any other."""
    np.testing.assert_array_equal(actual, expected, strict=True)
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype.kind == "f":
        zeros = expected == 0
        np.testing.assert_array_equal(
            np.signbit(actual[zeros]), np.signbit(expected[zeros]), "signs of zeros"
        )


def ulp_error(actual, exact):
    """How far each value is from a float64 reference, in units of the last place of its own type."""
    actual, exact = np.asarray(actual), np.asarray(exact, np.float64)
    assert actual.shape == exact.shape
    info = np.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        rounded = exact.astype(actual.dtype)
        exponent = np.frexp(np.clip(np.abs(exact), float(info.tiny), float(info.max)))[1]
        error = np.abs(actual.astype(np.float64) - exact) / np.ldexp(float(info.eps), exponent - 1)
    is_same_special = ((actual == rounded) & np.isinf(rounded)) | (np.isnan(actual) & np.isnan(exact))
    return np.where(is_same_special, 0, np.where(np.isnan(error), np.inf, error))


def assert_ulp(actual, exact, bound):
    """Within `bound` ULP of a float64 reference. Correct rounding is 0.5."""
    error = ulp_error(actual, exact)
    if error.size and error.max() > bound:
        at = np.unravel_index(error.argmax(), error.shape)
        raise AssertionError(
            f"{np.asarray(actual)[at]!r} is {error[at]:.3g} ULP from {np.asarray(exact)[at]!r} at "
            f"{tuple(map(int, at))}; {(error > bound).sum()} of {error.size} values are over {bound}"
        )


def assert_close(actual, exact, tolerance=None):
    """For sums: within `tolerance` of the largest finite value, by default the manual's bound."""
    if actual.dtype.kind == "c":
        actual, exact = (np.stack([np.real(x), np.imag(x)], -1) for x in (actual, exact))
    exact = np.asarray(exact, np.float64)
    assert actual.shape == exact.shape, (actual.shape, exact.shape)
    if tolerance is None:
        tolerance = {2: bounds.HALF_SUMS, 4: bounds.SUMS, 8: 1e-13}[actual.dtype.itemsize]
    scale = np.abs(exact[np.isfinite(exact)]).max(initial=0)
    np.testing.assert_allclose(actual.astype(np.float64), exact, rtol=0, atol=tolerance * scale)
