"""Discrete Fourier transforms of any length up to 2**24, with NumPy's arguments and result types.

float16, float32 and complex64 are transformed in single precision, and other types in double.
`n`, or `s` for several axes, cuts the input or pads it with zeros. `norm` says which direction is
divided by the length: "backward" (the default), "forward", or "ortho" for both by its square root.
"""

from __future__ import annotations

from collections.abc import Sequence

from acl.core.dtypes import Array
from acl.core.options import FourierNorm
from acl.functions.function import ArrayLike, Result, function_with
from acl.ops.signal import spectra

__all__ = ["fft", "fft2", "ifft", "ifft2", "irfft", "irfft2", "rfft", "rfft2"]

_transform = function_with(takes_complex=True, module=__name__)


@_transform
def fft(
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: FourierNorm | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """The transform along one axis: `y[k] = sum(x[j] * exp(-2j * pi * j * k / n))`.

    Error: at most 6 epsilons for each axis, in root mean square.

    Examples:
        >>> abs(acl.fft.fft([1.0, -1.0, 1.0, -1.0])).round(3)
        array([0., 0., 4., 0.])
    """
    return spectra.one_axis("fft", x, n, axis, norm)


@_transform
def ifft(
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: FourierNorm | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """The inverse of `fft`.

    Error: at most 6 epsilons for each axis, in root mean square.

    Examples:
        >>> acl.fft.ifft(acl.fft.fft([1.0, 2.0, 3.0])).real.round(3)
        array([1., 2., 3.])
    """
    return spectra.one_axis("ifft", x, n, axis, norm, is_inverse=True)


@_transform
def rfft(
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: FourierNorm | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """The first `n // 2 + 1` points of the transform of real numbers, at about half the cost.

    Error: at most 6 epsilons for each axis, in root mean square.

    Examples:
        >>> abs(acl.fft.rfft([0.0, 1.0, 0.0, -1.0])).round(3)
        array([0., 2., 0.])
    """
    return spectra.one_axis("rfft", x, n, axis, norm, is_real=True)


@_transform
def irfft(
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: FourierNorm | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """The inverse of `rfft`. By default `n` is `2 * (x.shape[axis] - 1)`, so an odd length must be given.

    Error: at most 6 epsilons for each axis, in root mean square.

    Examples:
        >>> acl.fft.irfft(acl.fft.rfft([1.0, 2.0, 3.0]), n=3).round(3)
        array([1., 2., 3.])
    """
    return spectra.one_axis("irfft", x, n, axis, norm, is_inverse=True, is_real=True)


@_transform
def fft2(
    x: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: FourierNorm | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """`fft` along each of the axes.

    Error: at most 6 epsilons for each axis, in root mean square.

    Examples:
        >>> abs(acl.fft.fft2([[1.0, 2.0], [3.0, 4.0]])).round(3)
        array([[10.,  2.],
               [ 4.,  0.]])
    """
    return spectra.several_axes("fft2", x, s, axes, norm)


@_transform
def ifft2(
    x: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: FourierNorm | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """The inverse of `fft2`.

    Error: at most 6 epsilons for each axis, in root mean square.

    Examples:
        >>> acl.fft.ifft2(acl.fft.fft2([[1.0, 2.0], [3.0, 4.0]])).real.round(3)
        array([[1., 2.],
               [3., 4.]])
    """
    return spectra.several_axes("ifft2", x, s, axes, norm, is_inverse=True)


@_transform
def rfft2(
    x: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: FourierNorm | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """`rfft` along the last of the axes, and `fft` along the others.

    Error: at most 6 epsilons for each axis, in root mean square.

    Examples:
        >>> acl.fft.rfft2(np.zeros((6, 10), np.float32)).shape
        (6, 6)
    """
    return spectra.several_axes("rfft2", x, s, axes, norm, is_real=True)


@_transform
def irfft2(
    x: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: FourierNorm | None = None,
    *,
    out: Array | None = None,
) -> Result:
    """The inverse of `rfft2`. An odd length of the last axis must be given in `s`.

    Error: at most 6 epsilons for each axis, in root mean square.

    Examples:
        >>> acl.fft.irfft2(np.zeros((6, 5), np.complex64), s=(6, 9)).shape
        (6, 9)
    """
    return spectra.several_axes("irfft2", x, s, axes, norm, is_inverse=True, is_real=True)
