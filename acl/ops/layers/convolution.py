"""Convolution: the choice of algorithm, and the weights in that algorithm's form."""

from __future__ import annotations

from typing import Any

from acl.core import arguments
from acl.core.dtypes import DType
from acl.core.tensor_info import Shape, is_dense_from
from acl.kernels.elementwise.activation import ActivationLike, formula_of
from acl.kernels.elementwise.maps import CpuAddKernel
from acl.kernels.image.sliding import LAYOUTS, Slide, Sliding
from acl.kernels.movement.pad import CpuPadKernel
from acl.kernels.product.depthwise import CpuDepthwiseConv2dKernel
from acl.kernels.product.gemm import CpuConv2dKernel
from acl.kernels.product.winograd import CpuWinogradKernel
from acl.ops import elementwise
from acl.ops.image.layout import from_nhwc, to_nhwc
from acl.ops.layers.float_weights import Matrix
from acl.ops.movement import memory
from acl.ops.movement.memory import widened
from acl.ops.product import winograd
from acl.ops.product.matmul import check_bias
from acl.ops.promotion import neural_type
from acl.plan.tensor import Tensor, emit, info_of

# With fewer channels than this a tap is too short for a tile, and a padded copy of the input pays.
_FEW_CHANNELS = 16
# With more filters than this for each channel, a GEMM for each channel beats repeating the input.
_LARGEST_DEPTH_MULTIPLIER = 8
# So few filters of a single channel would leave a tile nearly empty, so vectors run along its rows.
_FEW_FILTERS = 4


def _join_taps(x: Tensor, h: Slide) -> tuple[Tensor, Slide]:
    """View each row of a window as one pixel with all its channels, so that it is a single tap."""
    images, height, _, channels = x.shape
    if h.before or h.after:
        padded = Tensor.empty((images, height, h.before + h.input + h.after, channels), x.dtype)
        if is_dense_from(x.info, 2):
            widths = ((0, 0), (0, 0), (h.before, h.after), (0, 0))
            emit(CpuPadKernel.configure(x.info, pad_width=widths), x, dst=padded)
        else:
            memory.fill(padded[:, :, : h.before], 0)
            memory.fill(padded[:, :, h.before + h.input :], 0)
            memory.copy(x, padded[:, :, h.before : h.before + h.input])
        x = padded
    x, size = memory.contiguous(x, 2), x.dtype.itemsize
    strides = (*x.strides[:2], h.stride * channels * size, size)
    return x.strided((images, height, h.output, h.kernel * channels), strides), Slide(h.output, h.output)


def filters_of(op: str, weights: Tensor, groups: int, layout: str) -> Tensor:
    """The weights, checked, as (O, H, W, I/groups)."""
    if weights.ndim != 4:
        order = "(O, H, W, I/groups)" if layout == "NHWC" else "(O, I/groups, H, W)"
        raise ValueError(f"{op}: with layout {layout} the weights must be {order}, not shape {weights.shape}")
    if weights.shape[0] % groups:
        raise ValueError(
            f"{op}: groups={groups} must divide the {weights.shape[0]} filters of {weights.shape}"
        )
    return to_nhwc(op, weights, layout)


def images_of(op: str, x: Tensor, weights: Shape, groups: int, layout: str) -> Tensor:
    """The input, checked against the weights' shape, as NHWC."""
    images, channels = to_nhwc(op, x, layout), groups * weights[3 if layout == "NHWC" else 1]
    if images.shape[3] != channels:
        hint = "; for PyTorch's order pass layout='NCHW'" if layout == "NHWC" else ""
        raise ValueError(
            f"{op}: the {layout} input of shape {x.shape} has {images.shape[3]} channels, but weights of "
            f"shape {weights} with groups={groups} need {channels}{hint}"
        )
    return images


def suits_depthwise(filters: Tensor, groups: int) -> bool:
    return (
        filters.shape[3] == 1 and groups > 1 and 0 < filters.shape[0] // groups <= _LARGEST_DEPTH_MULTIPLIER
    )


def repeat_channels(images: Tensor, times: int) -> Tensor:
    """With a contiguous channel for each filter of a depthwise layer."""
    repeated = images[..., None].broadcast_to((*images.shape, times))
    return memory.contiguous(memory.reshape(repeated, (*images.shape[:3], images.shape[3] * times)), -1)


class Convolution:
    """A convolution's definition and weights, packed if they are constant."""

    def __init__(
        self,
        weights: Tensor,
        bias: Tensor | None,
        dtype: DType,
        *,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        activation: ActivationLike = None,
        layout: str = "NHWC",
        fast_math: bool = False,
        op: str = "conv2d",
    ) -> None:
        self.op, self.dtype, self.activation, self.weights_shape = op, dtype, activation, weights.shape
        self.layout = arguments.choice(op, "layout", layout, LAYOUTS)
        self.groups = arguments.integer(op, "groups", groups, 1)
        filters = filters_of(op, weights, self.groups, layout)
        self.outputs, height, width, self.depth = filters.shape
        check_bias(op, bias, self.outputs, weights)
        formula_of(activation)
        self.sliding = Sliding.parse(op, (height, width), stride, padding, dilation)
        self.bias = bias and (memory.frozen if bias.is_constant else memory.contiguous)(widened(bias))
        self._transformed: dict[int, Tensor] = {}  # Derived when an image size first needs them.
        per_group = self.outputs // self.groups
        filters_a_plane = self.depth == 1 and 0 < self.outputs <= _FEW_FILTERS and self.sliding.stride[1] == 1
        self.is_depthwise = suits_depthwise(filters, self.groups) or filters_a_plane
        if self.is_depthwise:
            prepare = memory.frozen if weights.is_constant else memory.contiguous
            self.matrix = Matrix(prepare(widened(filters[..., 0].transpose(1, 2, 0))))
        else:
            matrix = memory.reshape(filters, (self.groups, per_group, height * width * self.depth))
            self.matrix = Matrix.of(matrix.transpose(0, 2, 1), weights.is_constant, fast_math)

    def weights(self) -> Tensor:
        stored = self.matrix.unpacked()
        filters = stored.transpose(2, 0, 1) if self.is_depthwise else stored.transpose(0, 2, 1)
        filters = memory.reshape(filters, (self.outputs, *self.sliding.kernel, self.depth))
        return memory.cast(from_nhwc(filters, self.layout, 4), self.dtype)

    def lower(self, x: Tensor, addend: Tensor | None = None) -> Tensor:
        """`activation(convolution + addend)`; the addend has the result's shape."""
        neural_type(self.op, x, default=self.dtype, bf16=True)
        images = images_of(self.op, x, self.weights_shape, self.groups, self.layout)
        slides = self.sliding.over(self.op, *images.shape[1:3])
        addend = addend and widened(to_nhwc(self.op, addend, self.layout))
        images = memory.cast(images, self.matrix.left_type)
        y = (self._depthwise if self.is_depthwise else self._by_gemm)(images, slides, addend)
        return memory.cast(from_nhwc(y, self.layout, x.ndim), self.dtype)

    def _depthwise(self, x: Tensor, slides: tuple[Slide, Slide], addend: Tensor | None) -> Tensor:
        x = repeat_channels(x, self.outputs // self.groups)
        kernel = CpuDepthwiseConv2dKernel.configure(
            x.info,
            self.matrix.tensor.info,
            bias=info_of(self.bias),
            stride=self.sliding.stride,
            padding=[(axis.before, axis.after) for axis in slides],
            dilation=self.sliding.dilation,
            activation=None if addend else self.activation,
        )
        y = emit(kernel, x, self.matrix.tensor, self.bias)
        if addend is None:
            return y
        y = elementwise.arithmetic(CpuAddKernel, y, addend)
        return y if self.activation is None else elementwise.activate(y, self.activation)

    def _transformed_weights(self, side: int) -> Tensor:
        if self.matrix.packed_columns is None:
            return winograd.transformed(Matrix.packing(self.matrix.tensor[0]).tensor, side)
        if side not in self._transformed:
            self._transformed[side] = memory.frozen(winograd.transformed(self.matrix.tensor[0], side))
        return self._transformed[side]

    def _by_winograd(
        self, x: Tensor, slides: tuple[Slide, Slide], addend: Tensor | None, side: int
    ) -> Tensor:
        x, addend = memory.contiguous(x, -1), addend and memory.contiguous(addend, -1)
        weights = self._transformed_weights(side)
        kernel = CpuWinogradKernel.configure(
            x.info,
            weights.info,
            bias=info_of(self.bias),
            addend=info_of(addend),
            side=side,
            outputs=self.outputs,
            slides=slides,
            activation=self.activation,
        )
        return emit(kernel, x, weights, self.bias, addend)

    def _by_gemm(self, x: Tensor, slides: tuple[Slide, Slide], addend: Tensor | None) -> Tensor:
        v, h = slides
        is_constant = self.matrix.packed_columns is not None
        # Transformed weights would take several times the memory that half precision saves.
        if (
            self.groups == 1
            and not self.matrix.half_tile
            and (side := winograd.best_side(x.shape[0], slides, self.depth, self.outputs, is_constant))
        ):
            return self._by_winograd(x, slides, addend, side)
        is_free = not (h.before or h.after) and is_dense_from(x.info, 2)
        if (
            self.groups == 1
            and h.kernel > 1
            and h.dilation == 1
            and x.size
            and (is_free or self.depth < _FEW_CHANNELS)
        ):
            x, h = _join_taps(x, h)
        x, addend = memory.contiguous(x, -1), addend and memory.contiguous(addend)
        kernel = CpuConv2dKernel.configure(
            x.info,
            self.matrix.tensor.info,
            bias=info_of(self.bias),
            addend=info_of(addend),
            slides=(v, h),
            activation=self.activation,
            packed_columns=self.matrix.packed_columns,
            half_tile=self.matrix.half_tile,
        )
        return emit(kernel, x, self.matrix.tensor, self.bias, addend)
