"""3-D convolutions, as 2-D ones over the planes of a volume."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from acl.core import arguments
from acl.core.dtypes import FP32
from acl.core.sizes import minimum
from acl.core.tensor_info import is_dense_from
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import Slide, Sliding
from acl.ops import elementwise
from acl.ops.image.layout import from_ndhwc, to_ndhwc
from acl.ops.layers import folding
from acl.ops.layers.convolution import Convolution
from acl.ops.layers.transposed import TransposedConvolution, transposed_axes
from acl.ops.movement import arrangement, memory
from acl.ops.movement.memory import widened
from acl.ops.promotion import neural_type
from acl.plan.tensor import Tensor

# With fewer channels than this, the planes under a window are stacked as channels of one image.
_FEW_CHANNELS = 16


def tap_planes(x: Tensor, depth: Slide) -> Iterator[Tensor]:
    """For each tap of a window along axis 1, the plane that it meets at each position."""
    if depth.before + depth.after:
        x = arrangement.pad(x, [(0, 0), (depth.before, depth.after), *[(0, 0)] * (x.ndim - 2)])
    for tap in range(depth.kernel):
        yield x[:, tap * depth.dilation :][:, :: depth.stride][:, : depth.output]


def _as_images(planes: Tensor) -> Tensor:
    return memory.reshape(planes, (planes.shape[0] * planes.shape[1], *planes.shape[2:]))


def _stacked(planes: Sequence[Tensor], groups: int) -> Tensor:
    """Images whose channels are (group, tap, channel of the group)."""
    *outer, channels = planes[0].shape
    if len(planes) == 1:
        return _as_images(planes[0])
    stack = Tensor.empty((*outer, groups, len(planes), channels // groups), planes[0].dtype)
    for tap, plane in enumerate(planes):
        memory.copy(plane.view(*outer, groups, channels // groups), stack.along(-2, tap))
    return _as_images(stack.view(*outer, len(planes) * channels))


def _checked(op: str, weights: Tensor, bias: Tensor | None, layout: str, groups: Any, order: str) -> Tensor:
    """The weights with their channels last. `order` names their first and last axes."""
    if weights.ndim != 5:
        first, last = order[0], order[1]
        axes = f"D, H, W, {last}/groups" if layout == "NDHWC" else f"{last}/groups, D, H, W"
        raise ValueError(
            f"{op}: with layout {layout} the weights must be ({first}, {axes}), not {weights.shape}"
        )
    filters = to_ndhwc(op, weights, layout)
    if filters.shape[0] % arguments.integer(op, "groups", groups, 1):
        raise ValueError(f"{op}: groups={groups} must divide the first axis of the weights, {weights.shape}")
    outputs = filters.shape[0] if order[0] == "O" else filters.shape[4] * groups
    if bias is not None and bias.shape != (outputs,):
        raise ValueError(
            f"{op}: weights of shape {weights.shape} need a bias of ({outputs},), not {bias.shape}"
        )
    return filters


def _volumes_of(op: str, x: Tensor, layout: str, channels: int) -> Tensor:
    volumes = to_ndhwc(op, x, layout)
    if volumes.shape[4] != channels:
        raise ValueError(
            f"{op}: the {layout} input of shape {x.shape} has {volumes.shape[4]} channels, but the weights "
            f"need {channels}"
        )
    return widened(volumes)


def convolve(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    layout: str,
    groups: int,
    activation: ActivationLike,
    **geometry: Any,
) -> Tensor:
    """Each tap along the depth adds its convolution to those of the taps before it."""
    op = "conv3d"
    neural_type(op, x, weights, bias)
    filters = widened(_checked(op, weights, bias, layout, groups, "OI"))
    outputs, taps, height, width, channels = filters.shape
    volumes = _volumes_of(op, x, layout, channels * groups)
    depth, *others = Sliding.parse(op, (taps, height, width), rank=3, **geometry).along(
        op, volumes.shape[1:4]
    )
    options: dict[str, Any] = {
        "stride": [axis.stride for axis in others],
        "padding": [(axis.before, axis.after) for axis in others],
        "dilation": [axis.dilation for axis in others],
    }
    shape = volumes.shape[0], depth.output, *(axis.output for axis in others), outputs
    is_pointwise = all((axis.kernel, axis.before, axis.after) == (1, 0, 0) for axis in (depth, *others))
    if is_pointwise:  # What is not stepped over is then one plane.
        volumes = volumes[:, :: depth.stride, :: others[0].stride, :: others[1].stride]
        if layout == "NCDHW" and not is_dense_from(volumes.info, -1):
            volumes = memory.contiguous(volumes.moveaxis(4, 1)).moveaxis(1, 4)
        plane = volumes.shape[0], 1, shape[1] * shape[2], *volumes.shape[3:]
        volumes, depth, options = memory.reshape(volumes, plane), Slide(1, 1), {}
    # Several taps share one change of layout. A single one leaves that to its convolution.
    planes = list(tap_planes(volumes if taps == 1 else memory.contiguous(volumes, -1), depth))
    if groups == 1 and channels < _FEW_CHANNELS:
        joined = memory.reshape(filters.moveaxis(1, 3), (outputs, height, width, taps * channels))
        terms = [(_stacked(planes, 1), joined)]
    else:
        terms = [(_as_images(plane), filters[:, tap]) for tap, plane in enumerate(planes)]
    y = None
    for index, (images, part) in enumerate(terms, 1):
        last = (bias, activation) if index == len(terms) else (None, None)
        layer = Convolution(part, last[0], FP32, groups=groups, activation=last[1], op=op, **options)
        layer.packed.ends_in_planes = is_pointwise and layout == "NCDHW"
        y = layer.lower(images, y)
    assert y is not None
    y = memory.cast(y, x.dtype).view(*shape)
    return from_ndhwc(y, layout, x.ndim)


def _taps_in(filters: Tensor, taps: range) -> Tensor:
    """(groups, I, D, ...) as a view of (groups, taps, I, ...), taps reversed."""
    return filters[:, :, taps[-1] :: -taps.step].moveaxis(2, 1)


class TransposedConvolution3d:
    """For each phase of the stride along the depth, the planes under its taps are the channels of an image.

    `crop` is a pair for each axis in place of the paddings, and may be negative.
    """

    op = "conv_transpose3d"

    def __init__(
        self,
        weights: Tensor,
        bias: Tensor | None,
        *,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        activation: ActivationLike = None,
        layout: str = "NDHWC",
        crop: Sequence[Sequence[int]] | None = None,
    ) -> None:
        def kept(x: Tensor) -> Tensor:
            return memory.frozen(x) if weights.is_constant else x

        filters = _checked(self.op, weights, bias, layout, groups, "IO")
        self.inputs, *kernel, per_group = filters.shape
        self.layout, self.groups, self.outputs = layout, groups, groups * per_group
        self.bias = bias and (memory.frozen(widened(bias)) if bias.is_constant else widened(bias))
        self.activation, self.is_constant = activation, weights.is_constant
        self._by_tap: Tensor | None = None
        sliding = Sliding.parse(self.op, kernel, stride, padding, dilation, rank=3)
        self.axes = list(transposed_axes(self.op, sliding, output_padding, crop))
        options: dict[str, Any] = {
            "stride": sliding.stride[1:],
            "dilation": sliding.dilation[1:],
            "crop": [(axis.before, axis.after) for axis in self.axes[1:]],
        }
        grouped, self.phases = filters.view(groups, self.inputs // groups, *kernel, per_group), []
        for band in self.axes[0].bands(may_join=False):
            taps = _taps_in(grouped, band.taps)
            joined = memory.reshape(taps, (len(band.taps) * self.inputs, *taps.shape[3:]))
            layer = TransposedConvolution(
                kept(widened(joined)), self.bias, FP32, groups=groups, activation=activation, **options
            )
            self.phases.append((band, layer))

    def _weights_by_tap(self) -> Tensor:
        if self._by_tap is not None:
            return self._by_tap
        shape = *(axis.kernel for axis in self.axes), self.outputs // self.groups
        filters = Tensor.empty((self.groups, self.inputs // self.groups, *shape), FP32)
        for band, layer in self.phases:
            taps = _taps_in(filters, band.taps)
            memory.copy(memory.reshape(layer.unpacked(), taps.shape), taps)
        weights = folding.by_tap(filters.view(self.inputs, *shape), self.groups, self.is_constant)
        self._by_tap = weights if self.is_constant else None
        return weights

    def lower(self, x: Tensor) -> Tensor:
        volumes, depth = _volumes_of(self.op, x, self.layout, self.inputs), self.axes[0]
        count, *given, _ = volumes.shape
        sizes = [size * axis.stride + axis.growth for size, axis in zip(given, self.axes, strict=True)]
        if minimum(*sizes, *given) < 1:
            raise ValueError(
                f"{self.op}: a volume of {tuple(given)} would become {tuple(sizes)}; check the layout, or "
                "use less padding"
            )
        slides = [axis.over_result(size) for axis, size in zip(self.axes, given, strict=True)]
        planes, filters = volumes.moveaxis(4, 1), self.outputs // self.groups
        if self.layout == "NCDHW" and folding.pays_on_planes(planes, self.groups, filters, slides):
            y = folding.fold(planes, self._weights_by_tap(), self.bias, slides, self.activation)
            return from_ndhwc(memory.cast(y, x.dtype).moveaxis(1, 4), self.layout, x.ndim)
        volumes, y = memory.contiguous(volumes, -1), Tensor.empty((count, *sizes, self.outputs), FP32)
        if len(self.phases) < depth.stride:
            untouched = self.bias or memory.scalar(0, FP32)
            if self.activation is not None:
                untouched = elementwise.activate(untouched, self.activation)
            memory.copy(untouched.broadcast_to(y.shape), y)
        for band, layer in self.phases:
            for rows, _, position in depth.pieces(band, given[0]):
                slide = Slide(given[0], rows.stop, len(band.taps), 1, depth.input_dilation, *band.padding)
                under = [plane[:, rows] for plane in tap_planes(volumes, slide)]
                target = y[:, position :: depth.stride]
                part = layer.lower(_stacked(under, self.groups))
                memory.copy(part.view(*target.shape), target)
        return from_ndhwc(memory.cast(y, x.dtype), self.layout, x.ndim)
