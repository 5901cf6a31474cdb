"""Resize and Upsample, along any axes."""

import functools
import math
from typing import Literal, TypeAlias

from acl.core import arguments
from acl.core.dtypes import FP32, NEURAL, S8, S32, U8
from acl.core.records import Record
from acl.core.sizes import maximum, minimum, select, to_single
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.memory_order import order_of
from acl.graph.schema import Flag, Floats, Ints, operator
from acl.kernels.image._loops import CUBIC, PICK_CEILING, PICK_FLOOR, TAP_IS_OUTSIDE, TRIANGLE
from acl.kernels.image.resampling import AxisFilter, Placement
from acl.kernels.image.scale import LARGEST_SIDE
from acl.kernels.image.scale_tables import Resampling
from acl.ops.image import images
from acl.ops.movement import memory
from acl.plan.tensor import Tensor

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
_ROUNDINGS = {
    "round_prefer_floor": (PICK_CEILING, -0.5),
    "round_prefer_ceil": (PICK_FLOOR, 0.5),
    "floor": (PICK_FLOOR, 0),
    "ceil": (PICK_CEILING, 0),
}
_FIXED_ONE = 1 << 16


class _Scale(Record):
    new: float
    old: int = 1
    is_exact: bool = False  # A ratio of sizes.


class _Axis(Record):
    size: int
    output: int
    scale: _Scale
    start: float = 0
    end: float = 1

    @property
    def is_unchanged(self) -> bool:
        is_whole = (self.start == 0) & (self.end == 1)
        return bool(is_whole & (self.output == self.size) & (self.scale.new == self.scale.old))

    def placement(self, transformation: str, is_nearest: bool) -> Placement:
        """Where in the input each output lies.

        With an exact scale only a division rounds, so no position crosses a tie. A float scale is rounded
        already, and nearest then decides in fp32, as the runtimes that models are checked against do.
        """
        (new, old, is_exact), last = self.scale, self.size - 1
        placed = functools.partial(Placement, is_single=is_nearest and not is_exact)
        if transformation == "align_corners":
            return placed(0, last, maximum(1, self.output - 1))
        if transformation == "tf_crop_and_resize":
            span = (self.end - self.start) * last
            before, steps = (0, self.output - 1) if self.output > 1 else (1, 2)
            return placed(before, span, steps, self.start * last)
        if transformation == "asymmetric" or (transformation == "pytorch_half_pixel" and self.output == 1):
            return placed(0, old, new)
        shift = 0 if transformation == "tf_half_pixel_for_nn" else -0.5
        if transformation == "half_pixel_symmetric":
            if is_exact:
                return placed((1 - self.output) / 2, old, new, last / 2)
            shift += (self.size - self.output / new) / 2
        return placed(0.5, old, new, shift)


def _resampled(x: Tensor, filters: dict[int, AxisFilter]) -> Tensor:
    """Each kernel takes one axis, or two that are neighbours in memory, as the rows and columns of images."""
    order = order_of(x)
    x = memory.contiguous(x.transpose(*order))
    remaining = {order.index(axis): entry for axis, entry in filters.items()}
    while remaining:
        first = min(remaining)
        both = [remaining.pop(axis) for axis in (first, first + 1) if axis in remaining]
        before, sizes, after = (
            x.shape[:first],
            x.shape[first : first + len(both)],
            x.shape[first + len(both) :],
        )
        shape = (*before, *(entry.output for entry in both), *after)
        if len(both) == 1:
            both, sizes = [AxisFilter(1, 1), *both], (1, *sizes)
        planes = x.view(math.prod(before), *sizes, math.prod(after))
        x = images.resample(planes, Resampling(both[0], both[1], planes.shape[3], x.dtype)).view(*shape)
    return x.untransposed(order)


def _other_sign(x: Tensor) -> Tensor:
    """From int8 to uint8 or back, keeping the distances between values."""
    y = arithmetic.bit_cast(x, to=U8 if x.dtype == S8 else S8)
    return arithmetic.add(y, arithmetic.number(128 if y.dtype == U8 else -128, y))


def _interpolated(x: Tensor, filters: dict[int, AxisFilter]) -> Tensor:
    if x.dtype == S32 and filters:
        y = _resampled(arithmetic.cast(x, to=FP32), filters)
        return arithmetic.cast(arithmetic.rounded(y), to=S32)
    return _other_sign(_resampled(_other_sign(x), filters)) if x.dtype == S8 else _resampled(x, filters)


def _common_scale(scales: list[_Scale], is_least: bool) -> _Scale:
    new, old, _ = scales[0]
    for other in scales[1:]:
        is_taken = (other.new * old < new * other.old) == is_least
        new, old = select(is_taken, other.new, new), select(is_taken, other.old, old)
    return _Scale(new, old, True)


def _axes(
    x: Tensor, chosen: Ints, roi: Floats | None, scales: Floats | None, sizes: Ints | None, policy: str
) -> dict[int, _Axis]:
    given, inputs = sizes or scales or (), [x.shape[axis] for axis in chosen]
    if bool(scales) == bool(sizes) or len(given) != len(chosen) or minimum(*given) < 0:
        raise ValueError(f"either scales or sizes must be given, with {len(chosen)} positive values")
    bounds = list(zip(roi, roi[len(chosen) :], strict=False)) if roi else [(0, 1)] * len(chosen)
    if sizes:
        pairs = zip(sizes, inputs, strict=True)
        ratios = [_Scale(size, old, True) if old else _Scale(1, 1, True) for size, old in pairs]
        if policy != "stretch":
            common = _common_scale(ratios, policy == "not_larger")
            ratios = [common] * len(chosen)
            sizes = [math.floor((2 * common.new * old + common.old) // (2 * common.old)) for old in inputs]
    else:
        ratios = [_Scale(scale) for scale in given]
        sizes = [
            math.floor(to_single(to_single(old) * to_single(scale)))
            for old, scale in zip(inputs, given, strict=True)
        ]
    if maximum(*sizes) > LARGEST_SIDE:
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
    if not is_nearest and x.dtype not in (*NEURAL, U8, S8, S32):
        raise TypeError(f"{mode} resizing needs float32, float16, uint8, int8 or int32")
    chosen = arguments.axis_indices("Resize", axes, x.ndim)
    resized = _axes(x, chosen, roi if is_cropping else None, scales, sizes, keep_aspect_ratio_policy)
    shape = tuple(resized[axis].output if axis in resized else size for axis, size in enumerate(x.shape))
    if not math.prod(shape):
        return memory.scalar(0, x.dtype).broadcast_to(shape)
    if not x.size:
        raise ValueError(f"the empty shape {x.shape} cannot be resized to {shape}")
    filters = {}
    for index, axis in resized.items():
        if axis.is_unchanged:
            continue
        form, nudge = _ROUNDINGS[nearest_mode] if is_nearest else (TRIANGLE if mode == "linear" else CUBIC, 0)
        filters[index] = AxisFilter(
            axis.size,
            axis.output,
            form,
            axis.placement(coordinate_transformation_mode, is_nearest),
            nudge,
            maximum(1, axis.scale.old / axis.scale.new) if antialias else 1,
            cubic_coeff_a,
            bool(exclude_outside),
        )
    y = _resampled(x, filters) if is_nearest else _interpolated(x, filters)
    for index, along in filters.items() if is_cropping else ():
        is_outside = images.taps(along, TAP_IS_OUTSIDE)
        if not is_outside.is_known or memory.evaluate(is_outside).any():
            mask = is_outside.view(along.output, *[1] * (x.ndim - 1 - index))
            y = arithmetic.where(mask, arithmetic.number(extrapolation_value, y), y)
    return y


@operator("Resize", "Upsample")
def resize_by_scales(x: Tensor, scales: Floats, *, mode: Literal["nearest", "linear"] = "nearest") -> Tensor:
    """Until opset 11 nearest rounded down when enlarging, and up when shrinking."""
    scaled = functools.partial(resize, coordinate_transformation_mode="asymmetric", mode=mode)
    if minimum(*scales) < 1 and mode == "nearest":
        x = scaled(x, None, [minimum(scale, 1) for scale in scales], nearest_mode="ceil")
        scales = [maximum(scale, 1) for scale in scales]
    return scaled(x, None, scales, nearest_mode="floor")


@operator("acl.NearestPixels")
def nearest_pixels(x: Tensor, sizes: Ints, *, align_corners: Flag, half_pixel_centers: Flag) -> Tensor:
    """Of NCHW images, as TensorFlow picks them: by a ratio of sizes that is rounded to fp32.

    For bytes, LiteRT rounds the plain ratio up in fixed point.
    """
    if (
        x.ndim != 4
        or len(sizes) != 2
        or not 1 <= minimum(*sizes, *x.shape[2:]) <= maximum(*sizes) <= LARGEST_SIDE
    ):
        raise ValueError(f"it needs images, and two sizes from 1 to {LARGEST_SIDE}, not {list(sizes)}")
    filters = {}
    for axis, (old, new) in enumerate(zip(x.shape[2:], sizes, strict=True), 2):
        ratio = (old - 1) / (new - 1) if align_corners and new > 1 else old / new
        placement = Placement(half_pixel_centers / 2, to_single(ratio), 1, is_single=True)
        if x.dtype in (S8, U8) and not (align_corners or half_pixel_centers):
            placement = Placement(0, old * _FIXED_ONE // new + 1, _FIXED_ONE)
        filters[axis] = AxisFilter(old, new, PICK_FLOOR, placement, align_corners / 2)
    return (
        _resampled(x, filters) if x.size else memory.scalar(0, x.dtype).broadcast_to((*x.shape[:2], *sizes))
    )
