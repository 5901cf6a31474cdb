"""Softmax and the normalisations. Statistics are taken in fp32 or wider, about the mean."""

from __future__ import annotations

from acl.core.dtypes import Array
from acl.core.options import Layout, Layout1d
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.ops.reduction import channels, normalization
from acl.ops.reduction.channels import by_channel


@function_with(quantized=forms.softmax)
def softmax(x: ArrayLike, axis: int = -1, *, requantize: Requantize = None, out: Out = None) -> Result:
    """`exp(x) / sum(exp(x))` along an axis, without overflow.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.softmax([1.0, 2.0, 3.0]).round(3)
        array([0.09 , 0.245, 0.665], dtype=float32)
    """
    return normalization.softmax("softmax", x, axis)


@function
def log_softmax(x: ArrayLike, axis: int = -1, *, out: Array | None = None) -> Result:
    """The logarithm of `softmax`, without underflow.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.log_softmax([1.0, 2.0, 3.0]).round(3)
        array([-2.408, -1.408, -0.408], dtype=float32)
    """
    return normalization.softmax("log_softmax", x, axis)


@function
def layer_norm(
    x: ArrayLike,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    axis: int = -1,
    eps: float = 1e-5,
    out: Array | None = None,
) -> Result:
    """`(x - mean) / sqrt(variance + eps) * weight + bias`, over `axis` and all later axes.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.layer_norm([[1.0, 3.0]]).round(3)
        array([[-1.,  1.]], dtype=float32)
    """
    return normalization.layer_norm(x, weight, bias, axis, eps)


@function
def rms_norm(
    x: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    axis: int = -1,
    eps: float | None = None,
    out: Array | None = None,
) -> Result:
    """`x / sqrt(mean(x**2) + eps) * weight`, over `axis` and all later axes.

    `eps` defaults to the machine epsilon of float32.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.rms_norm([[3.0, 4.0]]).round(3)
        array([[0.849, 1.131]], dtype=float32)
    """
    return normalization.rms_norm(x, weight, axis, eps)


@function
def l2_normalize(x: ArrayLike, axis: int = -1, *, eps: float = 1e-12, out: Array | None = None) -> Result:
    """`x / max(sqrt(sum(x**2)), eps)` along an axis.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.l2_normalize([3.0, 4.0]).round(3)
        array([0.6, 0.8], dtype=float32)
    """
    return normalization.l2_normalize(x, axis, eps)


@function
def batch_norm(
    x: ArrayLike,
    running_mean: ArrayLike,
    running_var: ArrayLike,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    eps: float = 1e-5,
    layout: Layout | Layout1d = "NHWC",
    out: Array | None = None,
) -> Result:
    """`(x - running_mean) / sqrt(running_var + eps) * weight + bias`, with one of each for every channel.

    `layout` is as for `group_norm`.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.batch_norm([[5.0, 8.0]], running_mean=[1.0, 2.0], running_var=[4.0, 4.0]).round(3)
        array([[2., 3.]], dtype=float32)
    """
    return by_channel(
        "batch_norm", channels.batch_norm, x, layout, running_mean, running_var, weight, bias, eps
    )


@function
def group_norm(
    x: ArrayLike,
    num_groups: int,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    eps: float = 1e-5,
    layout: Layout | Layout1d = "NHWC",
    out: Array | None = None,
) -> Result:
    """Normalise each group of channels of each image, then scale and shift each channel.

    With "NHWC" or "NCHW", a 3-D array is one image, and an array of any other rank starts with the batch.
    A batch of sequences has the layout "NLC" or "NCL".

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.group_norm([[[1.0, 3.0, 20.0, 10.0]]], num_groups=2).round(3)
        array([[[-1.,  1.,  1., -1.]]], dtype=float32)
    """
    return by_channel("group_norm", channels.group_norm, x, layout, num_groups, weight, bias, eps)


@function
def instance_norm(
    x: ArrayLike,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    eps: float = 1e-5,
    layout: Layout | Layout1d = "NHWC",
    out: Array | None = None,
) -> Result:
    """Normalise each channel of each image, then scale and shift it. `layout` is as for `group_norm`.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.instance_norm([[[1.0, 3.0]]], layout="NCL").round(3)
        array([[[-1.,  1.]]], dtype=float32)
    """
    return by_channel("instance_norm", channels.instance_norm, x, layout, weight, bias, eps)


@function
def local_response_norm(
    x: ArrayLike,
    size: int,
    *,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    layout: Layout | Layout1d = "NHWC",
    out: Array | None = None,
) -> Result:
    """`x / (k + alpha / size * sum(x**2)) ** beta`, summing over `size` neighbouring channels.

    `layout` is as for `group_norm`.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.local_response_norm([[[3.0, 4.0]]], 3, alpha=3, beta=0.5, k=0).round(3)
        array([[[0.6, 0.8]]], dtype=float32)
    """
    return by_channel("local_response_norm", channels.local_response_norm, x, layout, size, alpha, beta, k)
