"""Spectrograms."""

from __future__ import annotations

from acl.core.dtypes import Array
from acl.functions.function import ArrayLike, Result, function_with
from acl.ops.signal import spectra


@function_with(takes_complex=True)
def stft(
    x: ArrayLike,
    n_fft: int,
    hop_length: int | None = None,
    window: ArrayLike | None = None,
    *,
    center: bool = True,
    out: Array | None = None,
) -> Result:
    """The short-time Fourier transform, from (..., samples) to complex (..., frequencies, frames).

    As `torch.stft`: a real signal gives `n_fft // 2 + 1` frequencies, and a complex one all `n_fft`.
    Frames are `hop_length` apart, by default `n_fft // 4`. `center` first reflects `n_fft // 2` samples
    at each end. The window is all ones by default, and a short one is centred between zeros.

    Error: at most 1e-5 of the largest result.

    Examples:
        >>> acl.stft(np.zeros(16000, np.float32), n_fft=400, hop_length=160).shape
        (201, 101)
    """
    return spectra.short_time(x, n_fft, hop_length, window, center)
