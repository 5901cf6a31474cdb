"""The filter of a resize along one axis. csrc/loops/taps.h says what the fields mean."""

from __future__ import annotations

import math
from typing import get_args

from acl.core import registry
from acl.core.dtypes import BOOL, FP32, S64
from acl.core.options import ResizeMethod, Sampling
from acl.core.records import Record
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.image._loops import (
    COVER,
    CUBIC,
    PICK_CEILING,
    PICK_FLOOR,
    TAP_INDICES,
    TAP_IS_OUTSIDE,
    TRIANGLE,
    TapsLoop,
)
from acl.runtime.native_kernel import NativeKernel, in_slots

METHODS = get_args(ResizeMethod)
SAMPLINGS = get_args(Sampling)
_OPENCV_CUBIC, _PILLOW_CUBIC = -0.75, -0.5
_RADII = {TRIANGLE: 1, CUBIC: 2}
# Cycles to weigh one input for one output, and to store the weight. Measured on Ice Lake.
_WEIGHING_COST = 15


class Placement(Record):
    before: float = 0
    numerator: float = 1
    denominator: float = 1
    after: float = 0
    is_single: bool = False
    is_running: bool = False


class AxisFilter(Record):
    size: int
    output: int
    shape: int = PICK_FLOOR
    placement: Placement = Placement()
    nudge: float = 0
    stretch: float = 1
    cubic_a: float = 0
    inside_only: bool = False

    @property
    def picks(self) -> bool:
        return self.shape in (PICK_FLOOR, PICK_CEILING)

    @property
    def candidates(self) -> int:
        if self.shape == COVER:
            return -(-self.size // self.output) + 1
        return 1 if self.picks else 2 * math.ceil(_RADII[self.shape] * self.stretch)

    @property
    def room(self) -> int:
        return minimum(self.candidates, self.size)

    @property
    def usual_taps(self) -> float:
        """About how many an output has."""
        if self.shape == COVER:
            return self.size / self.output + (self.size % self.output != 0)
        return 1 if self.picks else minimum(2 * _RADII[self.shape] * self.stretch, self.size)

    @property
    def weight_bytes(self) -> int:
        """As float64."""
        return 8 * self.output * self.room

    @property
    def cycles(self) -> float:
        return _WEIGHING_COST * self.output * self.candidates


def filter_for(size: int, output: int, method: str, sampling: str, antialias: bool) -> AxisFilter:
    if method == "area":
        return AxisFilter(size, output, COVER)
    ratio = (size - 1) / maximum(output - 1, 1) if sampling == "align_corners" else size / output
    if method == "nearest":
        # Ties fall as they do in Pillow, which adds up its steps, and in OpenCV, which inverts a ratio.
        if sampling == "center":
            return AxisFilter(size, output, placement=Placement(0.5, ratio, is_running=True))
        if sampling == "top_left":
            return AxisFilter(size, output, placement=Placement(0, 1 / (output / size)))
        return AxisFilter(size, output, placement=Placement(0, ratio), nudge=0.5)
    shift = 0.5 if sampling == "center" else 0
    return AxisFilter(
        size,
        output,
        TRIANGLE if method == "bilinear" else CUBIC,
        Placement(shift, ratio, 1, -shift),
        stretch=maximum(ratio, 1) if antialias else 1,
        cubic_a=_PILLOW_CUBIC if antialias else _OPENCV_CUBIC,
        inside_only=bool(antialias),
    )


class CpuTapsKernel(NativeKernel, TapsLoop):
    """The indices or the weights of a filter as [tap, output], or which outputs lie outside the input."""

    def __init__(self, axis: AxisFilter, wanted: int) -> None:
        if wanted == TAP_IS_OUTSIDE:
            dst = TensorInfo((axis.output,), BOOL)
        else:
            dst = TensorInfo((axis.room, axis.output), S64 if wanted == TAP_INDICES else FP32)
        self._configure(
            {"filter": axis, "wanted": wanted},
            [registry.select("scale", "x8")],
            in_slots(dst),
            Window([(0, 1, 1)]),
            cycles=axis.cycles,
            scratch_bytes={"spans": 8 * axis.output, "weights": axis.weight_bytes},
        )
