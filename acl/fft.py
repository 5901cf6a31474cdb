"""Discrete Fourier transforms of any length up to 2**24, with NumPy's arguments and result types.

float16, float32 and complex64 are transformed in single precision, and other types in double.
`n`, or `s` for several axes, cuts the input or pads it with zeros. `norm` says which direction is
divided by the length: "backward" (the default), "forward", or "ortho" for both by its square root.
"""

from __future__ import annotations

from collections.abc import Sequence

from acl.core.dtypes import Array
from acl.functions.function import ArrayLike, Result, function_with
from acl.ops.signal import spectra

__all__ = ["fft", "fft2", "ifft", "ifft2", "irfft", "irfft2", "rfft", "rfft2"]

_transform = function_with(takes_complex=True, module=__name__)


@_transform
def fft(
    x: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, *, out: Array | None = None
) -> Result:
    """The transform along one axis: `y[k] = sum(x[j] * exp(-2j * pi * j * k / n))`."""
    return spectra.one_axis("fft", x, n, axis, norm)


@_transform
def ifft(
    x: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, *, out: Array | None = None
) -> Result:
    """The inverse of `fft`."""
    return spectra.one_axis("ifft", x, n, axis, norm, is_inverse=True)


@_transform
def rfft(
    x: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, *, out: Array | None = None
) -> Result:
    """The first `n // 2 + 1` points of the transform of real numbers, at about half the cost."""
    return spectra.one_axis("rfft", x, n, axis, norm, is_real=True)


@_transform
def irfft(
    x: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, *, out: Array | None = None
) -> Result:
    """The inverse of `rfft`. By default `n` is `2 * (x.shape[axis] - 1)`, so an odd length must be given."""
    return spectra.one_axis("irfft", x, n, axis, norm, is_inverse=True, is_real=True)


@_transform
def fft2(
    x: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """`fft` along each of the axes."""
    return spectra.several_axes("fft2", x, s, axes, norm)


@_transform
def ifft2(
    x: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """The inverse of `fft2`."""
    return spectra.several_axes("ifft2", x, s, axes, norm, is_inverse=True)


@_transform
def rfft2(
    x: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """`rfft` along the last of the axes, and `fft` along the others."""
    return spectra.several_axes("rfft2", x, s, axes, norm, is_real=True)


@_transform
def irfft2(
    x: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """The inverse of `rfft2`. An odd length of the last axis must be given in `s`."""
    return spectra.several_axes("irfft2", x, s, axes, norm, is_inverse=True, is_real=True)
