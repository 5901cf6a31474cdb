"""Fourier transforms of symbolic tensors, whose last axis has the one or two parts of a number."""

from __future__ import annotations

from acl.core.sizes import minimum
from acl.kernels.signal.fft import (
    LONGEST_TRANSFORM,
    CpuFftKernel,
    CpuFftTableKernel,
    Transform,
    has_adjacent_parts,
)
from acl.ops.movement import memory
from acl.plan.tensor import Tensor, emit, info_of


def check_length(op: str, length: int) -> None:
    if length < 1:
        raise ValueError(f"{op}: a transform needs at least one point, not {length}")
    if length > LONGEST_TRANSFORM:
        raise ValueError(f"{op}: a transform of {length} points is over the limit of {LONGEST_TRANSFORM:,}")


def transform(
    op: str,
    x: Tensor,
    axis: int,
    length: int,
    *,
    is_inverse: bool = False,
    is_onesided: bool = False,
    scale: float = 1.0,
    taper: Tensor | None = None,
) -> Tensor:
    """Of float32 or float64, cut or padded to `length`. A one-sided inverse has only a real part."""
    check_length(op, length)
    if is_onesided and not is_inverse and x.shape[-1] != 1:
        raise ValueError(f"{op}: only a real signal has a one-sided spectrum")
    kind = Transform(length, is_onesided if is_inverse else bool(x.shape[-1] == 1), x.dtype)
    x, taper = x if has_adjacent_parts(x.info) else memory.copy(x), taper and memory.contiguous(taper)
    count = length // 2 + 1 if is_onesided and not is_inverse else length
    kernel = CpuFftKernel.configure(
        x.info, info_of(taper), kind, axis=axis, count=count, is_inverse=is_inverse, scale=scale
    )
    return emit(kernel, x, memory.frozen(emit(CpuFftTableKernel.configure(kind))), taper)


def frames(op: str, x: Tensor, length: int, hop: int) -> Tensor:
    """A view of (..., samples, parts) as (..., frames, length, parts)."""
    check_length(op, length)
    if hop < 1:
        raise ValueError(f"{op}: the step between frames must be at least 1, not {hop}")
    *batch, samples, parts = x.shape
    if length > samples:
        raise ValueError(f"{op}: a frame of {length} samples is longer than the signal of {samples}")
    *outer, stride, part_stride = x.strides
    return x.strided(
        (*batch, (samples - length) // hop + 1, length, parts),
        (*outer, minimum(hop, samples) * stride, stride, part_stride),
    )
