"""Convolutions."""

from __future__ import annotations

from typing import Any

from acl.core.dtypes import Array
from acl.core.options import Layout, Layout1d, Layout3d
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import Padding, Pair, Triple
from acl.kernels.movement.im2col import CpuIm2ColKernel
from acl.ops.image import sequences
from acl.ops.image.sequences import Padding1d
from acl.ops.layers import volumes
from acl.ops.layers.convolution import Convolution
from acl.ops.layers.transposed import TransposedConvolution
from acl.ops.promotion import neural_type
from acl.plan.tensor import emit


@function_with(quantized=forms.conv2d, bf16=True)
def conv2d(
    x: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
    activation: ActivationLike = None,
    layout: Layout = "NHWC",
    fast_math: bool = False,
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """A 2-D convolution, with bias and activation fused. `ops.Conv2d` packs the weights only once.

    The weights are (O, H, W, I/groups) for "NHWC" and (O, I/groups, H, W) for "NCHW". The batch axis may
    be left out. `padding` is an int, (h, w), ((top, bottom), (left, right)), "same" or "valid".

    Error: at most 3e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> x, weights = np.ones((1, 32, 48, 3), np.float32), np.ones((8, 5, 5, 3), np.float32)
        >>> acl.conv2d(x, weights, stride=2, padding="same", activation="relu").shape
        (1, 16, 24, 8)
    """
    dtype = neural_type("conv2d", x, weights, bias, bf16=True)
    options: dict[str, Any] = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    options |= {"activation": activation, "layout": layout, "fast_math": fast_math}
    return Convolution(weights, bias, dtype, **options).lower(x)


@function_with(bf16=True)
def conv1d(
    x: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    stride: int = 1,
    padding: Padding1d = 0,
    dilation: int = 1,
    groups: int = 1,
    activation: ActivationLike = None,
    layout: Layout1d = "NLC",
    out: Array | None = None,
) -> Result:
    """A 1-D convolution, with bias and activation fused.

    The weights are (O, K, I/groups) for "NLC" and (O, I/groups, K) for "NCL". The batch axis may be left
    out. `padding` is an int, (before, after), "same" or "valid".

    Error: at most 3e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.conv1d([[1.0, 2.0, 4.0, 8.0]], [[[-1.0, 1.0]]], layout="NCL")
        array([[1., 2., 4.]], dtype=float32)
    """
    return sequences.convolve(
        x, weights, bias, layout, stride, padding, dilation, groups=groups, activation=activation
    )


@function
def conv_transpose2d(
    x: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    stride: Pair = 1,
    padding: Padding = 0,
    output_padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    activation: ActivationLike = None,
    layout: Layout = "NHWC",
    out: Array | None = None,
) -> Result:
    """The transpose of `conv2d`, with PyTorch's sizes. `ops.ConvTranspose2d` packs the weights only once.

    The weights are (I, H, W, O/groups) for "NHWC" and (I, O/groups, H, W) for "NCHW". `padding` crops the
    result; "same" makes it `stride` times the input's size.

    Error: at most 3e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> x, weights = np.ones((5, 7, 16), np.float32), np.ones((16, 2, 2, 3), np.float32)
        >>> acl.conv_transpose2d(x, weights, stride=2).shape
        (10, 14, 3)
    """
    dtype = neural_type("conv_transpose2d", x, weights, bias)
    options: dict[str, Any] = {"stride": stride, "padding": padding, "output_padding": output_padding}
    options |= {"dilation": dilation, "groups": groups, "activation": activation, "layout": layout}
    return TransposedConvolution(weights, bias, dtype, **options).lower(x)


@function
def conv3d(
    x: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    stride: Triple = 1,
    padding: Padding = 0,
    dilation: Triple = 1,
    groups: int = 1,
    activation: ActivationLike = None,
    layout: Layout3d = "NDHWC",
    out: Array | None = None,
) -> Result:
    """A 3-D convolution, with bias and activation fused.

    The weights are (O, D, H, W, I/groups) for "NDHWC" and (O, I/groups, D, H, W) for "NCDHW". The batch axis
    may be left out. `padding` is an int, (d, h, w), a pair (before, after) for each, "same" or "valid".

    Error: at most 3e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> x, weights = np.ones((4, 10, 12, 3), np.float32), np.ones((16, 2, 5, 5, 3), np.float32)
        >>> acl.conv3d(x, weights).shape
        (3, 6, 8, 16)
    """
    geometry = {"stride": stride, "padding": padding, "dilation": dilation}
    return volumes.convolve(x, weights, bias, layout, groups, activation, **geometry)


@function
def conv_transpose3d(
    x: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    stride: Triple = 1,
    padding: Padding = 0,
    output_padding: Triple = 0,
    dilation: Triple = 1,
    groups: int = 1,
    activation: ActivationLike = None,
    layout: Layout3d = "NDHWC",
    out: Array | None = None,
) -> Result:
    """The transpose of `conv3d`, with PyTorch's sizes.

    The weights are (I, D, H, W, O/groups) for "NDHWC" and (I, O/groups, D, H, W) for "NCDHW". `padding` crops
    the result; "same" makes it `stride` times the input's size.

    Error: at most 3e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> x, weights = np.ones((4, 5, 7, 16), np.float32), np.ones((16, 2, 2, 2, 3), np.float32)
        >>> acl.conv_transpose3d(x, weights, stride=2).shape
        (8, 10, 14, 3)
    """
    neural_type("conv_transpose3d", x, weights, bias)
    options: dict[str, Any] = {"stride": stride, "padding": padding, "output_padding": output_padding}
    options |= {"dilation": dilation, "groups": groups, "activation": activation, "layout": layout}
    return volumes.TransposedConvolution3d(weights, bias, **options).lower(x)


@function_with(quantized=forms.im2col)
def im2col(
    x: ArrayLike,
    kernel_size: Pair,
    *,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    layout: Layout = "NHWC",
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """Each position of a sliding window as a row: (N, positions, patch).

    A patch is in the order (ky, kx, channel) for "NHWC" and (channel, ky, kx) for "NCHW".

    Examples:
        >>> acl.im2col(np.float32([[1, 2, 3], [4, 5, 6]])[None, :, :, None], 2)
        array([[[1., 2., 4., 5.],
                [2., 3., 5., 6.]]], dtype=float32)
    """
    geometry = {"stride": stride, "padding": padding, "dilation": dilation}
    return emit(CpuIm2ColKernel.configure(x.info, kernel_size=kernel_size, layout=layout, **geometry), x)
