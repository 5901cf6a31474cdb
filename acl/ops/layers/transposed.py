"""Transposed convolution, as an ordinary convolution for each phase of the stride.

Tap t of input i lands at i * stride + t * dilation of the uncropped result. Positions with the same
remainder by the stride, a phase, get the same taps, so no inserted zero is ever multiplied.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from acl.core import arguments
from acl.core.dtypes import FP32, DType
from acl.core.records import Record
from acl.core.sizes import maximum, minimum
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import LAYOUTS, Slide, Sliding
from acl.kernels.product.planar_conv import is_planar
from acl.kernels.product.tiles import panel_width, tile_for
from acl.ops import elementwise
from acl.ops.image.layout import from_nhwc, to_nhwc
from acl.ops.layers import folding
from acl.ops.layers.convolution import Convolution
from acl.ops.layers.layer import Layer
from acl.ops.layers.weights import Terms
from acl.ops.movement import memory
from acl.ops.movement.memory import widened
from acl.ops.product import planes
from acl.ops.quantized.tensor import Quantized, values_of
from acl.plan.tensor import Tensor

_OP = "conv_transpose2d"
# With fewer filters than this in a group, phases are joined so that they fill a GEMM panel.
_FEW_FILTERS = 16
# col2im takes as long for an element as so many steps of a product take for a vector. Measured on Ice Lake.
_FOLDING_STEPS = 3


class _Band(Record):
    """Neighbouring phases that one convolution computes. `taps` are those of the first."""

    phases: range
    taps: range
    lag: int  # Row q of a phase reads the inputs from q - lag onwards.
    padding: tuple[int, int]


class _Axis(Record):
    kernel: int
    stride: int
    dilation: int
    before: int  # Cropped from the start; negative to extend it.
    growth: int  # The result's size is input * stride + growth.

    @property
    def after(self) -> int:
        """Cropped from the end, less any output padding."""
        return (self.kernel - 1) * self.dilation + 1 - self.stride - self.before - self.growth

    @property
    def input_dilation(self) -> int:
        return self.dilation // math.gcd(self.stride, self.dilation)

    def over_result(self, size: int) -> Slide:
        """The window whose positions are the pixels of an input of this size."""
        return Slide(
            size * self.stride + self.growth, size, self.kernel, self.stride, self.dilation, self.before
        )

    def rows(self, phase: int, size: int) -> tuple[int, int]:
        """The start and the end of the q for which q * stride + phase is not cropped."""
        first = self.before - phase
        return -(-first // self.stride), size - (-(first + self.growth) // self.stride)

    def bands(self, may_join: bool) -> list[_Band]:
        step = self.stride // math.gcd(self.stride, self.dilation)
        firsts = range(min(step, self.kernel))
        is_joined = may_join and self.dilation == 1
        bands = []
        for _, run in itertools.groupby(
            firsts, lambda t: len(range(t, self.kernel, step)) if is_joined else t
        ):
            first, *others = run
            taps = range(first, self.kernel, step)
            offset, phase = divmod(first * self.dilation, self.stride)
            lag = offset + (len(taps) - 1) * self.input_dilation
            start, end = self.rows(phase + len(others), 0)[0], self.rows(phase, 0)[1]
            padding = maximum(0, lag - start), maximum(0, end - offset)
            bands.append(_Band(range(phase, phase + 1 + len(others)), taps, lag, padding))
        return bands

    def pieces(self, band: _Band, size: int) -> list[tuple[slice, slice, int]]:
        """The rows and phases of the band's convolution that are kept, and where the first of each goes."""
        pieces = []
        for (start, stop), run in itertools.groupby(band.phases, lambda phase: self.rows(phase, size)):
            phases, shift = list(run), band.padding[0] - band.lag
            if start < stop:
                kept = slice(phases[0] - band.phases.start, phases[-1] + 1 - band.phases.start)
                position = start * self.stride + phases[0] - self.before
                pieces.append((slice(start + shift, stop + shift), kept, position))
        return pieces


def _taps_of(filters: Tensor, bands: Sequence[_Band]) -> Tensor:
    """(groups, I, H, W, O) as a view of (groups, phase y, phase x, O, tap y, tap x, I), taps reversed."""
    groups, depth, _, _, outputs = filters.shape
    by_group, by_input, by_row, by_column, by_output = filters.strides
    v, h = bands
    return filters.strided(
        (groups, len(v.phases), len(h.phases), outputs, len(v.taps), len(h.taps), depth),
        (by_group, by_row, by_column, by_output, -v.taps.step * by_row, -h.taps.step * by_column, by_input),
        v.taps[-1] * by_row + h.taps[-1] * by_column,
    )


def _flattened(x: Tensor, *shape: int) -> Tensor:
    flat = memory.reshape(x, shape)
    return memory.frozen(flat) if x.is_constant and not flat.is_constant else flat


class TransposedConvolution(Layer):
    """`crop` is ((top, bottom), (left, right)) in place of the paddings, and may be negative.

    Quantized weights have one zero point, and taps in every phase. Their scales come with the epilogue.
    """

    def __init__(
        self,
        weights: Tensor | Quantized,
        bias: Tensor | None,
        dtype: DType | None,
        *,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        activation: ActivationLike = None,
        layout: str = "NHWC",
        crop: Sequence[Sequence[int]] | None = None,
    ) -> None:
        self.layout = arguments.choice(_OP, "layout", layout, LAYOUTS)
        self.groups = arguments.integer(_OP, "groups", groups, 1)
        values = values_of(weights)
        if values.ndim != 4:
            order = "(I, H, W, O/groups)" if layout == "NHWC" else "(I, O/groups, H, W)"
            raise ValueError(
                f"{_OP}: with layout {layout} the weights must be {order}, not shape {values.shape}"
            )
        filters = to_nhwc(_OP, values, layout)
        self.inputs, height, width, self.per_group = filters.shape
        if self.inputs % self.groups:
            raise ValueError(f"{_OP}: groups={groups} must divide the {self.inputs} inputs of {values.shape}")
        super().__init__(weights, self.groups * self.per_group, Terms(_OP, bias, activation, dtype))
        sliding = Sliding.parse(_OP, (height, width), stride, padding, dilation)
        self.axes = tuple(transposed_axes(_OP, sliding, output_padding, crop))
        filters = filters.view(self.groups, self.inputs // self.groups, height, width, self.per_group)
        # Joined phases also compute a border that only some of them keep.
        is_worth_joining = self.per_group < _FEW_FILTERS and filters.shape[1] > 1
        is_narrow = 2 * self.per_group <= panel_width(tile_for(FP32), FP32) and filters.shape[1] > 1
        joins = [
            is_worth_joining
            or axis.stride > 2
            or axis.kernel <= axis.stride
            or (is_narrow and axis.kernel % 2 == 0)
            for axis in self.axes
        ]
        # Where each vertical phase is whole rows of the result, it is transposed straight into them.
        across = self.axes[1]
        is_tiling = (
            across.kernel == across.stride and across.dilation == 1 and across.growth == across.before == 0
        )
        wants_planes = layout == "NCHW" and dtype is not None
        self.writes_planes = wants_planes and is_tiling and self.groups == 1 and not is_worth_joining
        bands = [self.axes[0].bands(joins[0] and not self.writes_planes), across.bands(joins[1])]
        self._by_tap: Tensor | None = None
        self.parts = [(pair, self._convolution(filters, pair)) for pair in itertools.product(*bands)]
        # Then the parts are best computed as planes, from planes.
        self.has_few_filters = wants_planes and all(
            part.outputs // self.groups < planes.lanes() for _, part in self.parts
        )

    def _for_each_phase(self, table: Tensor | None, bands: Sequence[_Band]) -> Tensor | None:
        """From a value for each channel of the result to one for each of the bands' convolution."""
        shape = self.groups, math.prod(len(band.phases) for band in bands), self.per_group
        spread = table and table.view(self.groups, 1, self.per_group).broadcast_to(shape)
        return spread and _flattened(spread, math.prod(shape))

    def _convolution(self, filters: Tensor, bands: Sequence[_Band]) -> Convolution:
        taps, quantization = _taps_of(filters, bands), self.terms.quantization
        weights = _flattened(taps, math.prod(taps.shape[:4]), *taps.shape[4:])
        return Convolution(
            Quantized(weights, quantization) if quantization else weights,
            self._for_each_phase(self.terms.bias, bands),
            None if quantization else FP32,
            padding=[band.padding for band in bands],
            dilation=[axis.input_dilation for axis in self.axes],
            groups=self.groups,
            activation=self.terms.activation,
            op=_OP,
        )

    def unpacked(self) -> Tensor:
        kernel = [axis.kernel for axis in self.axes]
        filters = Tensor.empty((self.groups, self.inputs // self.groups, *kernel, self.per_group), FP32)
        for bands, convolution in self.parts:
            taps = _taps_of(filters, bands)
            memory.copy(memory.reshape(widened(convolution.unpacked()), taps.shape), taps)
        return from_nhwc(filters.view(self.inputs, *kernel, self.per_group), self.layout, 4)

    def apply(self, x: Tensor, epilogue: Any, addend: Tensor | None = None) -> Tensor:
        assert addend is None
        images = to_nhwc(_OP, x, self.layout)
        count, *sizes, channels = images.shape
        if channels != self.inputs:
            raise ValueError(
                f"{_OP}: the {self.layout} input of shape {x.shape} has {channels} channels, but weights of "
                f"shape {self.weights_shape} need {self.inputs}"
            )
        height, width = (
            size * axis.stride + axis.growth for size, axis in zip(sizes, self.axes, strict=True)
        )
        if minimum(height, width, *sizes) < 1:
            raise ValueError(
                f"{_OP}: an image of {sizes[0]}x{sizes[1]} would become {height}x{width}; check the layout, "
                "or use less padding"
            )
        is_quantized = self.terms.quantization is not None
        images = images if is_quantized else widened(images)
        slides = [axis.over_result(size) for axis, size in zip(self.axes, sizes, strict=True)]
        if not is_quantized and self._folding_pays(images, slides):
            y = self._by_folding(images, slides, epilogue)
            return from_nhwc(memory.cast(y, x.dtype), self.layout, x.ndim)
        keeps_planes = self.has_few_filters and is_planar(images.info)
        images = images if keeps_planes else memory.contiguous(images, -1)
        dtype = epilogue.target.dtype if is_quantized and epilogue.target else FP32
        if self.writes_planes or keeps_planes:
            y = Tensor.empty((count, self.outputs, height, width), FP32).transpose(0, 2, 3, 1)
        else:
            y = Tensor.empty((count, height, width, self.outputs), dtype)
        if sum(len(v.phases) * len(h.phases) for (v, h), _ in self.parts) < math.prod(
            a.stride for a in self.axes
        ):
            untouched = epilogue.bias or memory.scalar(0, FP32)
            if epilogue.activation is not None:
                untouched = elementwise.activate(untouched, epilogue.activation)
            memory.copy(untouched.broadcast_to(y.shape), y)
        for bands, convolution in self.parts:
            pieces = [axis.pieces(*pair) for axis, *pair in zip(self.axes, bands, sizes, strict=True)]  # type: ignore[arg-type]
            if not all(pieces):
                continue
            if is_quantized:
                multipliers, bias = (
                    self._for_each_phase(t, bands) for t in (epilogue.multipliers, epilogue.bias)
                )
                part = convolution.apply(images, epilogue._replace(multipliers=multipliers, bias=bias))
            else:
                part = convolution.lower(images)
            self._scatter(part, bands, pieces, y)
        return from_nhwc(y if is_quantized else memory.cast(y, x.dtype), self.layout, x.ndim)

    def _folding_pays(self, images: Tensor, slides: Sequence[Slide]) -> bool:
        """Convolutions work for each pixel of the result, and on a small image most taps are padding."""
        if not self.inputs * self.outputs or any(axis.before < 0 for axis in self.axes):
            return False
        if self.layout == "NCHW" and folding.pays_on_planes(
            images.moveaxis(3, 1), self.groups, self.per_group, slides
        ):
            return True
        sizes, results = images.shape[1:3], [axis.input for axis in slides]
        if self.layout == "NCHW" and all(1 < axis.kernel < axis.stride for axis in self.axes):
            return True  # Most of the result is never touched, and is best filled as planes.
        depth, lanes = self.inputs // self.groups, planes.lanes()
        pixels = math.prod(results) / math.prod(axis.stride for axis in self.axes)
        if self.has_few_filters:  # Planes compute their margins too.
            pixels *= 1 + (self.axes[1].kernel - 1) / results[1]
        return bool(math.prod(sizes) * (depth + _FOLDING_STEPS * lanes) < pixels * depth)

    def _by_folding(self, images: Tensor, slides: Sequence[Slide], epilogue: Any) -> Tensor:
        weights = self._by_tap
        if weights is None:
            is_constant = all(part.packed.tensor.is_constant for _, part in self.parts)
            weights = folding.by_tap(to_nhwc(_OP, self.unpacked(), self.layout), self.groups, is_constant)
            self._by_tap = weights if is_constant else None
        return folding.fold(
            images.moveaxis(3, 1), weights, epilogue.bias, slides, epilogue.activation
        ).moveaxis(1, 3)

    def _scatter(
        self, part: Tensor, bands: Sequence[_Band], pieces: list[list[tuple[slice, slice, int]]], y: Tensor
    ) -> None:
        phases = [len(band.phases) for band in bands]
        whole, part = (
            part,
            part.view(*part.shape[:3], self.groups, *phases, self.per_group).transpose(0, 1, 4, 2, 5, 3, 6),
        )
        image, row, pixel, channel = y.strides
        v, h = (axis.stride for axis in self.axes)
        strides = (image, v * row, row, h * pixel, pixel, self.per_group * channel, channel)
        for (rows, row_phases, top), (columns, column_phases, left) in itertools.product(*pieces):
            kept = part[:, rows, row_phases, columns, column_phases]
            target = y.strided(kept.shape, strides, top * row + left * pixel)
            if phases == [1, 1] and kept.size == whole.size:
                memory.deliver(whole, target.view(*whole.shape))
            else:
                memory.copy(kept, target)


def transposed_axes(
    op: str, sliding: Sliding, output_padding: Any, crop: Sequence[Sequence[int]] | None
) -> Iterator[_Axis]:
    extras = arguments.integers(op, "output_padding", output_padding, len(sliding.kernel), 0)
    for index, extra in enumerate(extras):
        kernel, stride, dilation = sliding.kernel[index], sliding.stride[index], sliding.dilation[index]
        if extra >= max(stride, dilation):
            raise ValueError(
                f"{op}: output_padding {extras} must be less than the stride {sliding.stride} or the "
                f"dilation {sliding.dilation}"
            )
        excess = (kernel - 1) * dilation + 1 - stride + extra
        pads = crop or sliding.padding
        before, after = pads[index] if pads else (maximum(0, excess // 2), excess - maximum(0, excess // 2))
        yield _Axis(kernel, stride, dilation, before, excess - before - after)
