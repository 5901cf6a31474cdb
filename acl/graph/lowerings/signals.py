"""DFT, STFT and the mel matrix. The standard defines the windows as functions of other operators."""

import math

from acl.core import arguments
from acl.core.dtypes import FLOATS, FP32, FP64, S32, S64, DType
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.arithmetic import add, converted, divide, less, multiply, subtract, where
from acl.graph.schema import Flag, operator, type_in
from acl.ops.movement import memory
from acl.ops.signal import fourier
from acl.plan.tensor import Tensor

# The mel scale is logarithmic in 1 + hertz / this.
_MEL_CORNER = 700.0
# A matrix up to this size is kept from run to run. A larger one must pass the limits on memory first.
_KEPT_WEIGHTS = 1 << 19
# Frames up to this length are transformed in float64. In float32 their faint bins often cancel to exactly
# zero, and vocoders take a phase as atan(imaginary / real), which is then NaN.
_SHORT_FRAME = 64


def _check_parts(x: Tensor) -> None:
    if x.ndim < 2 or not (x.shape[-1] == 1 or x.shape[-1] == 2):
        raise ValueError(f"the signal needs a last axis of 1 (real) or 2 (complex), not shape {x.shape}")


@operator("DFT", since=20, types=FLOATS)
def dft(
    x: Tensor, dft_length: int | None = None, axis: int = -2, *, inverse: Flag = 0, onesided: Flag = 0
) -> Tensor:
    _check_parts(x)
    axis = arguments.axis_index("DFT", axis, x.ndim)
    if axis == x.ndim - 1:
        raise ValueError("the last axis has the parts of a number, and cannot be transformed")
    if dft_length is None:
        dft_length = 2 * (x.shape[axis] - 1) if inverse and onesided else x.shape[axis]
    fourier.check_length("DFT", dft_length)
    y = fourier.transform(
        "DFT",
        memory.widened(x),
        axis,
        dft_length,
        is_inverse=bool(inverse),
        is_onesided=bool(onesided),
        scale=1 / dft_length if inverse else 1.0,
    )
    return converted(y, x)


@operator("DFT", types=FLOATS)
def dft_after_batch(
    x: Tensor, dft_length: int | None = None, *, axis: int = 1, inverse: Flag = 0, onesided: Flag = 0
) -> Tensor:
    return dft(x, dft_length, axis, inverse=inverse, onesided=onesided)


@operator("STFT", types=FLOATS)
def stft(
    x: Tensor,
    frame_step: int,
    window: Tensor | None = None,
    frame_length: int | None = None,
    *,
    onesided: Flag = 1,
) -> Tensor:
    arithmetic.require_one_type(x, window)
    # PyTorch's exporters leave out the last axis of a real signal, and onnxruntime accepts that.
    signal = x[..., None] if x.ndim == 2 else x
    if signal.ndim != 3:
        raise ValueError(f"the signal must be (batch, samples, 1 or 2), not shape {x.shape}")
    _check_parts(signal)
    if frame_length is None:
        frame_length = window.size if window else signal.shape[1]
    if window and window.shape != (frame_length,):
        raise ValueError(f"the window must have the frame's shape ({frame_length},), not {window.shape}")
    precision = FP64 if x.dtype == FP64 or frame_length <= _SHORT_FRAME else FP32
    frames = fourier.frames("STFT", memory.cast(signal, precision), frame_length, frame_step)
    is_real, taper = bool(signal.shape[2] == 1), window and memory.cast(window, precision)
    y = fourier.transform("STFT", frames, 2, frame_length, is_onesided=is_real and onesided > 0, taper=taper)
    # `onesided` is the default, and onnxruntime then cuts a complex signal's spectrum too.
    return converted(y[:, :, : frame_length // 2 + 1] if onesided and not is_real else y, x)


@operator("MelWeightMatrix", types=(S32, S64), result=type_in("output_datatype", FP32))
def mel_weight_matrix(
    num_mel_bins: int,
    dft_length: int,
    sample_rate: int,
    lower_edge_hertz: float,
    upper_edge_hertz: float,
    *,
    output_datatype: DType = FP32,
) -> Tensor:
    fourier.check_length("MelWeightMatrix", dft_length)
    if num_mel_bins < 0 or sample_rate < 1:
        raise ValueError(f"cannot make {num_mel_bins} bands at a sample rate of {sample_rate}")
    bins, bins_per_hertz = dft_length // 2 + 1, (dft_length + 1) / sample_rate
    if not 0 <= lower_edge_hertz <= upper_edge_hertz < bins / bins_per_hertz:
        raise ValueError(
            f"the edges {lower_edge_hertz} and {upper_edge_hertz} Hz must rise, "
            f"from 0 to half the sample rate of {sample_rate}"
        )

    def number(value: float) -> Tensor:
        return memory.scalar(value, FP64)

    low, high = (math.log1p(hertz / _MEL_CORNER) for hertz in (lower_edge_hertz, upper_edge_hertz))
    # The standard divides by the number of corners, so the last falls short of the upper edge.
    mels = memory.sequence(0.0, (high - low) / (num_mel_bins + 2), num_mel_bins + 2, FP64)
    growth = multiply(subtract(arithmetic.exp(mels), number(1)), number(_MEL_CORNER + lower_edge_hertz))
    hertz = add(growth, number(lower_edge_hertz))
    corners = arithmetic.floor(divide(multiply(hertz, number(dft_length + 1)), number(sample_rate)))
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    places = memory.sequence(0, 1, bins, FP64)[:, None]
    rising = divide(subtract(places, left), subtract(peak, left))
    falling = divide(subtract(right, places), subtract(right, peak))
    weights = where(less(places, peak), rising, where(less(peak, places), falling, number(1)))
    # Beside a side of no width, the slope is -inf.
    matrix = memory.cast(arithmetic.maximum(weights, number(0)), output_datatype)
    return memory.frozen(matrix) if (num_mel_bins + 2) * bins <= _KEPT_WEIGHTS else matrix
