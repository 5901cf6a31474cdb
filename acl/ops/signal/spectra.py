"""NumPy's and PyTorch's conventions for transforms: complex types, norms and lists of axes."""

from __future__ import annotations

from typing import Any, get_args

import numpy as np

from acl.core import arguments, dtypes, sizes
from acl.core.dtypes import FP16, FP32, FP64, DType
from acl.core.options import FourierNorm
from acl.ops.movement import arrangement, memory
from acl.ops.promotion import Literal
from acl.ops.signal import fourier
from acl.plan.tensor import Tensor

_NORMS = get_args(FourierNorm)


def _precision(*types: DType) -> DType:
    common = np.result_type(*types, 1j)
    return FP32 if common == np.complex64 else FP64


def _parts(x: Tensor, precision: DType) -> Tensor:
    return memory.cast(memory.as_pairs(x) if x.dtype.kind == "c" else x[..., None], precision)


def _scale(op: str, norm: Any, length: int, is_inverse: bool) -> float:
    norm = "backward" if norm is None else arguments.choice(op, "norm", norm, _NORMS)
    if norm == "ortho":
        return 1 / sizes.sqrt(length)
    return 1 / length if is_inverse == (norm == "backward") else 1.0


def _along(
    op: str, x: Tensor, lines: list[tuple[int, int | None]], norm: Any, is_inverse: bool, is_real: bool
) -> Tensor:
    """`lines` has each axis with its length. The last is the real one, if there is one."""
    if is_real and not is_inverse and x.dtype.kind == "c":
        raise TypeError(f"{op} takes real numbers, not {x.dtype}; pass x.real, or use {op[1:]}")
    steps = []
    for index, (axis, length) in enumerate(lines):
        is_onesided = is_real and index == len(lines) - 1
        if length is None:
            length = 2 * (x.shape[axis] - 1) if is_onesided and is_inverse else x.shape[axis]
        fourier.check_length(op, length)
        steps.append((axis, length, is_onesided))
    is_to_real, y = is_real and is_inverse, _parts(x, _precision(x.dtype))
    for axis, length, is_onesided in steps if is_to_real else reversed(steps):
        scale = _scale(op, norm, length, is_inverse)
        y = fourier.transform(
            op, y, axis, length, is_inverse=is_inverse, is_onesided=is_onesided, scale=scale
        )
    if not is_to_real:
        return memory.as_complex(y)
    return memory.cast(y[..., 0], FP16) if x.dtype == FP16 and len(lines) == 1 else y[..., 0]


def one_axis(
    op: str, x: Tensor, n: Any, axis: Any, norm: Any, *, is_inverse: bool = False, is_real: bool = False
) -> Tensor:
    line = arguments.axis_index(op, axis, x.ndim), None if n is None else arguments.integer(op, "n", n)
    return _along(op, x, [line], norm, is_inverse, is_real)


def several_axes(
    op: str, x: Tensor, s: Any, axes: Any, norm: Any, *, is_inverse: bool = False, is_real: bool = False
) -> Tensor:
    if s is not None and not arguments.is_sequence(s):
        raise ValueError(f"{op}: s must have a length for each axis, not {s!r}")
    if axes is None:
        axes = range(-(x.ndim if s is None else len(s)), 0)
    places = [arguments.axis_index(op, axis, x.ndim) for axis in arguments.integers(op, "axes", axes)]
    if not places:
        raise ValueError(f"{op}: axes must name at least one axis")
    if s is None:
        return _along(op, x, [(axis, None) for axis in places], norm, is_inverse, is_real)
    lengths = arguments.integers(op, "s", s, len(places))
    lines: list[tuple[int, int | None]] = [
        (axis, sizes.select(n == -1, x.shape[axis], n)) for axis, n in zip(places, lengths, strict=True)
    ]
    return _along(op, x, lines, norm, is_inverse, is_real)


def short_time(x: Tensor, n_fft: Any, hop_length: Any, window: Tensor | None, center: bool) -> Tensor:
    length = arguments.integer("stft", "n_fft", n_fft)
    fourier.check_length("stft", length)
    hop = length // 4 if hop_length is None else arguments.integer("stft", "hop_length", hop_length)
    if not x.ndim:
        raise ValueError("stft: the signal needs an axis of samples, and has none")
    if window:
        dtypes.require("stft's window", window.dtype, dtypes.ALL)
        if window.ndim != 1 or not 0 < window.size <= length:
            raise ValueError(f"stft: the window must have 1 to {length} weights, not shape {window.shape}")
    precision = _precision(x.dtype, *([window.dtype] if window and not isinstance(window, Literal) else []))
    signal, window = _parts(x, precision), window and memory.cast(window, precision)
    if window and window.size < length:
        before = (length - window.size) // 2
        window = arrangement.pad(window, [(before, length - window.size - before)])
    if center:
        if length // 2 >= x.shape[-1]:
            raise ValueError(
                f"stft: centring reflects {length // 2} samples, and needs more than the {x.shape[-1]} given"
            )
        widths = [(0, 0)] * (x.ndim - 1) + [(length // 2, length // 2)]
        if x.dtype.kind == "c":
            signal = arrangement.pad(signal, [*widths, (0, 0)], "reflect")
        else:
            signal = arrangement.pad(signal[..., 0], widths, "reflect")[..., None]
    frames = fourier.frames("stft", signal, length, hop).moveaxis(-2, -3)
    y = fourier.transform("stft", frames, x.ndim - 1, length, is_onesided=x.dtype.kind != "c", taper=window)
    return memory.as_complex(y)
