"""Resize and Upsample, along any axes."""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from acl.core import arguments
from acl.core.dtypes import NEURAL, U8, Array
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.memory_order import order_of
from acl.graph.schema import Flag, Floats, Ints, operator
from acl.kernels.image import resampling
from acl.kernels.image.resampling import Taps
from acl.kernels.image.scale import LARGEST_SIDE, CpuResampleKernel
from acl.ops.movement import memory
from acl.plan.tensor import Tensor, emit

Transformation: TypeAlias = Literal[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
]
Rounding: TypeAlias = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


class _Axis(NamedTuple):
    size: int
    output: int
    scale: float | Fraction  # Exact if it comes from sizes.
    start: float = 0
    end: float = 1

    def positions(self, transformation: str, is_nearest: bool) -> Array:
        """Where in the input each output lies.

        With an exact scale only a division rounds, so no position crosses a tie. A float scale is rounded
        already, and nearest then decides in fp32, as the runtimes that models are checked against do.
        """
        scale, last = self.scale, self.size - 1
        real = np.float32 if is_nearest and not isinstance(scale, Fraction) else np.float64
        new, old = (scale.numerator, scale.denominator) if isinstance(scale, Fraction) else (scale, 1)
        steps: Array = np.arange(self.output).astype(real)
        if transformation == "align_corners":
            return np.asarray(steps * last / max(1, self.output - 1))
        if transformation == "tf_crop_and_resize":
            span = (self.end - self.start) * last
            offsets = steps * span / (self.output - 1) if self.output > 1 else steps + span / 2
            return self.start * last + offsets
        if transformation == "asymmetric" or (transformation == "pytorch_half_pixel" and self.output == 1):
            return np.asarray(steps * old / real(new))
        shift = 0 if transformation == "tf_half_pixel_for_nn" else -0.5
        if transformation == "half_pixel_symmetric":
            if isinstance(scale, Fraction):
                return (steps - (self.output - 1) / 2) * old / new + last / 2
            shift += (self.size - self.output / scale) / 2
        return (steps + 0.5) * old / real(new) + shift


def _rounded(positions: Array, rounding: str) -> Array:
    shift = {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(rounding, 0)
    return np.asarray(
        (np.ceil if rounding in ("round_prefer_floor", "ceil") else np.floor)(positions + shift)
    )


def _resampled(x: Tensor, taps: dict[int, Taps], is_nearest: bool) -> Tensor:
    """Each kernel takes one axis, or two that are neighbours in memory, as the rows and columns of images."""
    order = order_of(x)
    x = memory.contiguous(x.transpose(*order))
    remaining = {order.index(axis): entry for axis, entry in taps.items()}
    while remaining:
        first = min(remaining)
        both = [remaining.pop(axis) for axis in (first, first + 1) if axis in remaining]
        before, sizes, after = (
            x.shape[:first],
            x.shape[first : first + len(both)],
            x.shape[first + len(both) :],
        )
        shape = (*before, *(len(entry.first) for entry in both), *after)
        if len(both) == 1:
            both, sizes = [resampling.picking(np.zeros(1), 1), *both], (1, *sizes)
        planes = x.view(math.prod(before), *sizes, math.prod(after))
        kernel = CpuResampleKernel.configure(planes.info, taps=tuple(both), is_nearest=is_nearest)
        x = emit(kernel, planes).view(*shape)
    return x.untransposed(order)


def _axes(
    x: Tensor, chosen: Ints, roi: Floats | None, scales: Floats | None, sizes: Ints | None, policy: str
) -> dict[int, _Axis]:
    given, inputs = sizes or scales or (), [x.shape[axis] for axis in chosen]
    if bool(scales) == bool(sizes) or len(given) != len(chosen) or min(given) < 0:
        raise ValueError(f"either scales or sizes must be given, with {len(chosen)} positive values")
    bounds = list(zip(roi, roi[len(chosen) :], strict=False)) if roi else [(0, 1)] * len(chosen)
    ratios: Sequence[float | Fraction] = given
    if sizes:
        ratios = [Fraction(size, old) if old else 1 for size, old in zip(sizes, inputs, strict=True)]
        if policy != "stretch":
            ratios = [(min if policy == "not_larger" else max)(ratios)] * len(chosen)
            sizes = [math.floor(ratios[0] * old + Fraction(1, 2)) for old in inputs]
    else:
        sizes = [int(np.float32(old) * np.float32(scale)) for old, scale in zip(inputs, given, strict=True)]
    if max(sizes) > LARGEST_SIDE:
        raise ValueError(f"a side can be {LARGEST_SIDE} at most, not {max(sizes)}")
    entries = zip(chosen, inputs, sizes, ratios, bounds, strict=True)
    return {axis: _Axis(old, size, scale, *ends) for axis, old, size, scale, ends in entries}


@operator("Resize", since=11)
def resize(
    x: Tensor,
    roi: Floats | None = None,
    scales: Floats | None = None,
    sizes: Ints | None = None,
    *,
    antialias: Flag = 0,
    axes: Ints | None = None,
    coordinate_transformation_mode: Transformation = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: Flag = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch",
    mode: Literal["nearest", "linear", "cubic"] = "nearest",
    nearest_mode: Rounding = "round_prefer_floor",
) -> Tensor:
    is_nearest, is_cropping = mode == "nearest", coordinate_transformation_mode == "tf_crop_and_resize"
    if not is_nearest and x.dtype not in (*NEURAL, U8):
        raise TypeError(f"{mode} resizing needs float32, float16 or uint8")
    chosen = arguments.axis_indices("Resize", axes, x.ndim)
    resized = _axes(x, chosen, roi if is_cropping else None, scales, sizes, keep_aspect_ratio_policy)
    shape = tuple(resized[axis].output if axis in resized else size for axis, size in enumerate(x.shape))
    if not math.prod(shape):
        return Tensor.constant(np.empty(shape, x.dtype))
    kernel = resampling.TRIANGLE if mode == "linear" else resampling.cubic(cubic_coeff_a)
    taps, outside = {}, {}
    for index, axis in resized.items():
        if (axis.output, axis.scale, axis.start, axis.end) == (axis.size, 1, 0, 1):
            continue
        positions = axis.positions(coordinate_transformation_mode, is_nearest)
        if is_nearest:
            taps[index] = resampling.picking(_rounded(positions, nearest_mode), axis.size)
        else:
            stretch = max(1, float(1 / axis.scale)) if antialias else 1
            taps[index] = resampling.filtering(positions, axis.size, kernel, stretch, bool(exclude_outside))
        if is_cropping:
            outside[index] = (positions < 0) | (positions > axis.size - 1)
    y = _resampled(x, taps, is_nearest)
    for index, flags in outside.items():
        if flags.any():
            mask = Tensor.constant(flags.reshape(-1, *[1] * (x.ndim - 1 - index)))
            y = arithmetic.where(mask, arithmetic.number(extrapolation_value, y), y)
    return y


@operator("Resize", "Upsample")
def resize_by_scales(x: Tensor, scales: Floats, *, mode: Literal["nearest", "linear"] = "nearest") -> Tensor:
    """Until opset 11 nearest rounded down when enlarging, and up when shrinking."""
    scaled = functools.partial(resize, coordinate_transformation_mode="asymmetric", mode=mode)
    if min(scales) < 1 and mode == "nearest":
        x = scaled(x, None, [min(scale, 1) for scale in scales], nearest_mode="ceil")
        scales = [max(scale, 1) for scale in scales]
    return scaled(x, None, scales, nearest_mode="floor")
