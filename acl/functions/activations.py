"""Activation functions, with PyTorch's names and defaults."""

from __future__ import annotations

from functools import partial

from acl.core.dtypes import Array
from acl.core.options import ActivationName, Approximation
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.kernels.elementwise.activation import Activation
from acl.ops import elementwise


@function_with(quantized=forms.activate)
def activate(
    x: ArrayLike, activation: Activation | ActivationName, *, requantize: Requantize = None, out: Out = None
) -> Result:
    """Apply any activation that a convolution or a GEMM can fuse.

    Examples:
        >>> acl.activate([-2.0, 3.0], acl.Activation("leaky_relu", negative_slope=0.25))
        array([-0.5,  3. ], dtype=float32)
    """
    return elementwise.activate(x, activation)


@function_with(quantized=partial(forms.activation, "identity"))
def identity(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """A copy.

    Examples:
        >>> acl.identity([-2.0, 3.0])
        array([-2.,  3.], dtype=float32)
    """
    return elementwise.activate(x, Activation("identity"))


@function_with(quantized=partial(forms.activation, "relu"))
def relu(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """`max(x, 0)`.

    Examples:
        >>> acl.relu([-2.0, 3.0])
        array([0., 3.], dtype=float32)
    """
    return elementwise.activate(x, Activation("relu"))


@function_with(quantized=partial(forms.activation, "relu6"))
def relu6(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """`x` limited to [0, 6].

    Examples:
        >>> acl.relu6([-2.0, 3.0, 9.0])
        array([0., 3., 6.], dtype=float32)
    """
    return elementwise.activate(x, Activation("relu6"))


@function_with(quantized=partial(forms.activation, "bounded_relu"))
def bounded_relu(
    x: ArrayLike, max_val: float = 6.0, *, requantize: Requantize = None, out: Out = None
) -> Result:
    """`x` limited to [0, max_val].

    Examples:
        >>> acl.bounded_relu([-2.0, 0.5, 9.0], max_val=1)
        array([0. , 0.5, 1. ], dtype=float32)
    """
    return elementwise.activate(x, Activation("bounded_relu", max_val=max_val))


@function_with(quantized=partial(forms.activation, "hardtanh"))
def hardtanh(
    x: ArrayLike,
    min_val: float = -1.0,
    max_val: float = 1.0,
    *,
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """`x` limited to [min_val, max_val].

    Examples:
        >>> acl.hardtanh([-2.0, 0.5, 9.0])
        array([-1. ,  0.5,  1. ], dtype=float32)
    """
    return elementwise.activate(x, Activation("hardtanh", min_val=min_val, max_val=max_val))


@function_with(quantized=partial(forms.activation, "leaky_relu"))
def leaky_relu(
    x: ArrayLike, negative_slope: float = 0.01, *, requantize: Requantize = None, out: Out = None
) -> Result:
    """`x` if it is positive, else `negative_slope * x`.

    Examples:
        >>> acl.leaky_relu([-2.0, 3.0], 0.25)
        array([-0.5,  3. ], dtype=float32)
    """
    return elementwise.activate(x, Activation("leaky_relu", negative_slope=negative_slope))


@function_with(quantized=partial(forms.activation, "affine"))
def affine(
    x: ArrayLike, scale: float = 1.0, shift: float = 0.0, *, requantize: Requantize = None, out: Out = None
) -> Result:
    """`scale * x + shift`.

    Error: at most 1 ULP.

    Examples:
        >>> acl.affine([1.0, 2.0], scale=2, shift=1)
        array([3., 5.], dtype=float32)
    """
    return elementwise.activate(x, Activation("affine", scale=scale, shift=shift))


@function_with(quantized=partial(forms.activation, "sigmoid"))
def sigmoid(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """`1 / (1 + exp(-x))`.

    Error: at most 3 ULP.

    Examples:
        >>> acl.sigmoid([0.0, 2.0]).round(3)
        array([0.5  , 0.881], dtype=float32)
    """
    return elementwise.activate(x, Activation("sigmoid"))


@function_with(quantized=partial(forms.activation, "scaled_tanh"))
def scaled_tanh(
    x: ArrayLike, scale: float = 1.0, slope: float = 1.0, *, requantize: Requantize = None, out: Out = None
) -> Result:
    """`scale * tanh(slope * x)`.

    Error: at most 6 ULP.

    Examples:
        >>> acl.scaled_tanh([0.0, 2.0], scale=10, slope=0.5).round(3)
        array([0.   , 7.616], dtype=float32)
    """
    return elementwise.activate(x, Activation("scaled_tanh", scale=scale, slope=slope))


@function_with(quantized=partial(forms.activation, "softplus"))
def softplus(
    x: ArrayLike,
    beta: float = 1.0,
    threshold: float = 20.0,
    *,
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """`log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` is above the threshold.

    Error: at most 4 ULP.

    Examples:
        >>> acl.softplus([0.0, 30.0]).round(3)
        array([ 0.693, 30.   ], dtype=float32)
    """
    return elementwise.activate(x, Activation("softplus", beta=beta, threshold=threshold))


@function_with(quantized=partial(forms.activation, "elu"))
def elu(
    x: ArrayLike, alpha: float = 1.0, *, scale: float = 1.0, requantize: Requantize = None, out: Out = None
) -> Result:
    """`scale` times: `x` if it is positive, else `alpha * (exp(x) - 1)`.

    Error: at most 4 ULP.

    Examples:
        >>> acl.elu([-1.0, 2.0]).round(3)
        array([-0.632,  2.   ], dtype=float32)
    """
    return elementwise.activate(x, Activation("elu", alpha=alpha, scale=scale))


@function_with(quantized=partial(forms.activation, "selu"))
def selu(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """`elu` with the constants that make it self-normalising.

    Error: at most 4 ULP.

    Examples:
        >>> acl.selu([-1.0, 2.0]).round(3)
        array([-1.111,  2.101], dtype=float32)
    """
    return elementwise.activate(x, Activation("selu"))


@function_with(quantized=partial(forms.activation, "hardsigmoid"))
def hardsigmoid(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """`relu6(x + 3) / 6`.

    Error: at most 2 ULP.

    Examples:
        >>> acl.hardsigmoid([-4.0, 0.0, 4.0]).round(3)
        array([0. , 0.5, 1. ], dtype=float32)
    """
    return elementwise.activate(x, Activation("hardsigmoid"))


@function_with(quantized=partial(forms.activation, "hardswish"))
def hardswish(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """`x * hardsigmoid(x)`.

    Error: at most 3 ULP.

    Examples:
        >>> acl.hardswish([-1.0, 4.0]).round(3)
        array([-0.333,  4.   ], dtype=float32)
    """
    return elementwise.activate(x, Activation("hardswish"))


@function_with(quantized=partial(forms.activation, "silu"))
def silu(x: ArrayLike, *, beta: float = 1.0, requantize: Requantize = None, out: Out = None) -> Result:
    """`x * sigmoid(beta * x)`, also called swish.

    Error: at most 5 ULP.

    Examples:
        >>> acl.silu([-1.0, 1.0]).round(3)
        array([-0.269,  0.731], dtype=float32)
    """
    return elementwise.activate(x, Activation("silu", beta=beta))


@function_with(quantized=partial(forms.activation, "gelu"))
def gelu(
    x: ArrayLike, approximate: Approximation = "none", *, requantize: Requantize = None, out: Out = None
) -> Result:
    """`x` times the normal distribution function, or with `approximate="tanh"` its tanh form.

    Error: at most 10 ULP, or 250 ULP in the tanh form.

    Examples:
        >>> acl.gelu([-1.0, 1.0]).round(3)
        array([-0.159,  0.841], dtype=float32)
    """
    return elementwise.activate(x, Activation("gelu", approximate=approximate))


@function_with(quantized=partial(forms.activation, "mish"))
def mish(x: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """`x * tanh(softplus(x))`.

    Error: at most 6 ULP.

    Examples:
        >>> acl.mish([-1.0, 1.0]).round(3)
        array([-0.303,  0.865], dtype=float32)
    """
    return elementwise.activate(x, Activation("mish"))


@function
def prelu(x: ArrayLike, weight: ArrayLike, *, out: Array | None = None) -> Result:
    """`x` if it is positive, else `weight * x`. The weight broadcasts as in NumPy, from the last axis.

    Examples:
        >>> acl.prelu([[-4.0, -4.0], [1.0, 2.0]], [0.5, 0.25])
        array([[-2., -1.],
               [ 1.,  2.]], dtype=float32)
    """
    return elementwise.prelu(x, weight)
