"""Transposed convolution, and the transpose of im2col."""

import math
from collections.abc import Callable
from typing import Any

from acl.core.dtypes import NEURAL
from acl.core.quantization import Quantization
from acl.core.sizes import minimum
from acl.core.tensor_info import Shape
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.windows import Windows, per_axis, windows_of
from acl.graph.schema import Ints, Packing, operator
from acl.kernels.movement.col2im import CpuCol2ImKernel
from acl.ops.layers.transposed import TransposedConvolution
from acl.ops.layers.volumes import TransposedConvolution3d
from acl.ops.movement import memory
from acl.ops.movement.indexing import summing_type
from acl.ops.quantized.scaling import Scaling
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor, emit


def _transposed_layer(
    weights: Tensor,
    bias: Tensor | None,
    windows: Windows,
    groups: int,
    output_padding: Ints | None,
    sizes: tuple[Shape, Ints] | None = None,
    quantization: Quantization | None = None,
) -> TransposedConvolution | TransposedConvolution3d:
    """`sizes` are the input's and the output's, if the node fixes the latter."""
    if weights.ndim not in (3, 4, 5):
        raise ValueError("a transposed convolution can have 1 to 3 spatial axes")
    arithmetic.require_one_type(weights, bias)
    extras = per_axis("output_padding", output_padding, weights.ndim - 2, 0)
    # How much longer than input * stride the uncropped result is.
    excess = [
        sum(terms) for terms in zip(windows.reaches, extras, (-s for s in windows.strides), strict=True)
    ]
    if sizes:
        axes = zip(excess, windows.strides, sizes[0], sizes[1][2 - weights.ndim :], strict=True)
        totals = [more + stride * size - wanted for more, stride, size, wanted in axes]
        crop = [windows.halves(total) if total > 0 else (0, total) for total in totals]
    else:
        is_same = windows.auto_pad.startswith("SAME")
        crop = [windows.halves(t) if t > 0 else (0, t) for t in excess] if is_same else list(windows.pads)
    if weights.ndim == 5:
        options: dict[str, Any] = {"stride": windows.strides, "dilation": windows.dilations, "crop": crop}
        return TransposedConvolution3d(
            weights, bias, output_padding=extras, groups=groups, layout="NCDHW", **options
        )
    flat, lead = windows.as_2d(), 4 - weights.ndim
    filters = weights[:, :, None] if lead else weights
    return TransposedConvolution(
        Quantized(filters, quantization) if quantization else filters,
        bias,
        None if quantization else weights.dtype,
        stride=flat.strides,
        output_padding=(0,) * lead + extras,
        dilation=flat.dilations,
        groups=groups,
        layout="NCHW",
        crop=[(0, 0)] * lead + crop,
    )


def _along_spatial_axes(x: Tensor, windows: Windows, convolve: Callable[[Tensor], Tensor]) -> Tensor:
    if x.ndim != 2 + len(windows.kernel):
        raise ValueError(f"the input must have {2 + len(windows.kernel)} axes, as the weights do")
    return convolve(x) if x.ndim > 3 else convolve(x[:, :, None])[:, :, 0]


@operator("acl.ConvTranspose", packing=Packing(_transposed_layer, slice(1, 3)))
def transposed(
    x: Tensor, *, layer: TransposedConvolution | TransposedConvolution3d, windows: Windows
) -> Tensor:
    return _along_spatial_axes(x, windows, layer.lower)


def _integer_layer(
    weights: Tensor, quantization: Quantization, windows: Windows, groups: int, output_padding: Ints
) -> TransposedConvolution | TransposedConvolution3d:
    return _transposed_layer(weights, None, windows, groups, output_padding, quantization=quantization)


@operator("acl.QuantizedConvTranspose", packing=Packing(_integer_layer, slice(1, 2)))
def integer_transposed(
    x: Tensor,
    multipliers: Tensor,
    bias: Tensor | None = None,
    *,
    layer: TransposedConvolution,
    scaling: Scaling,
    windows: Windows,
) -> Tensor:
    scaling = scaling._replace(multipliers=multipliers, bias=bias)
    return _along_spatial_axes(x, windows, lambda images: layer.apply(images, scaling))


@operator("ConvTranspose", types=NEURAL, forwards_to=windows_of)
def conv_transpose(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    group: int = 1,
    output_padding: Ints | None = None,
    output_shape: Ints | None = None,
    **geometry: Any,
) -> Tensor:
    sizes = (x.shape[2:], output_shape) if output_shape else None
    windows = windows_of(weights.shape, **geometry)
    layer = _transposed_layer(weights, bias, windows, group, output_padding, sizes)
    return transposed(x, layer=layer, windows=windows)


@operator("Col2Im")
def col2im(
    x: Tensor,
    image_shape: Ints,
    block_shape: Ints,
    *,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Tensor:
    if x.ndim != 3 or not image_shape or len(image_shape) != len(block_shape) or minimum(*image_shape) < 0:
        raise ValueError("the input must have 3 axes, and the image and the block one size for each axis")
    windows = windows_of(kernel_shape=block_shape, dilations=dilations, pads=pads, strides=strides)
    slides, taps = windows.slides((1, 1, *image_shape)), math.prod(block_shape)
    positions = math.prod(axis.output for axis in slides)
    if x.shape[1] % taps or x.shape[2] != positions:
        raise ValueError(f"the input must be (N, channels * {taps}, {positions})")
    count, channels = x.shape[0], x.shape[1] // taps
    planes = memory.contiguous(memory.cast(x, summing_type(x.dtype))).view(count * channels, taps, positions)
    y = emit(CpuCol2ImKernel.configure(planes.info, tuple(slides)), planes)
    return memory.cast(y, x.dtype).view(count, channels, *image_shape)
