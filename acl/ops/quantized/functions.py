"""The quantized form of each public function that has one.

Each takes the float function's body, the quantization that was asked for, and the named arguments.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

from acl.core import arguments
from acl.core.dtypes import DType
from acl.core.quantization import Quantization, requested
from acl.kernels.elementwise.activation import NAMES, Activation, ActivationLike
from acl.ops.quantized import arithmetic, images, movement, product, tables
from acl.ops.quantized.conversion import requantize
from acl.ops.quantized.convolution import QuantizedConvolution
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor

Body: TypeAlias = Callable[..., Any]
Target: TypeAlias = Quantization | None
Either: TypeAlias = Tensor | Quantized


def _binary(body: Body, target: Target, a: Either, b: Either, policy: str) -> Either:
    arguments.choice(body.__name__, "policy", policy, ("wrap", "saturate"))  # Either saturates.
    return arithmetic.binary(body.__name__, a, b, target)


def _activation(body: Body, target: Target, x: Quantized, **parameters: Any) -> Either:
    name = body.__name__
    activation = parameters["activation"] if name == "activate" else Activation(name, **parameters)
    return tables.activate(x, activation, target)


def _moved(body: Body, target: Target, x: Quantized, **options: Any) -> Either:
    """Moving or picking elements commutes with quantization."""
    return requantize(Quantized(body(x.values, **options), x.per_tensor(body.__name__)), target)


def _gemm(
    body: Body,
    target: Target,
    a: Either,
    b: Either,
    c: Tensor | None,
    alpha: float,
    beta: float,
    activation: ActivationLike,
) -> Either:
    if alpha != 1 or (c is not None and beta not in (0, 1)):
        raise ValueError(f"gemm on QTensors needs alpha=1 and beta=1, not {alpha} and {beta}; use the scales")
    return product.matmul(a, b, target, c if beta else None, activation, "gemm")


def _linear(body: Body, target: Target, x: Either, **layer: Any) -> Either:
    return product.QuantizedDense(**layer, requantize=target).lower(x)


def _conv2d(body: Body, target: Target, x: Either, **layer: Any) -> Either:
    return QuantizedConvolution(**layer, requantize=target).lower(x)


def _direct(function: Callable[..., Either]) -> Callable[..., Either]:
    return lambda body, target, **named: function(target=target, **named)


_MOVING = "reshape permute_dims strided_slice flip tile depth_to_space space_to_depth channel_shuffle min max"
_FORMS: dict[str, Callable[..., Either]] = {
    **dict.fromkeys(("add", "subtract", "multiply"), _binary),
    **dict.fromkeys((*NAMES, "activate"), _activation),
    **dict.fromkeys(_MOVING.split(), _moved),
    **dict.fromkeys(("max_pool2d", "global_max_pool2d"), images.max_pool),
    "avg_pool2d": images.average_pool,
    "global_avg_pool2d": _direct(images.global_average_pool),
    "resize": _direct(images.resize),
    "im2col": _direct(movement.im2col),
    "pad": _direct(movement.pad),
    "concat": _direct(movement.concat),
    "mean": _direct(arithmetic.mean),
    "softmax": _direct(tables.softmax),
    "matmul": _direct(product.matmul),
    "gemm": _gemm,
    "linear": _linear,
    "conv2d": _conv2d,
}


def lower(body: Body, args: tuple[Any, ...], kwargs: dict[str, Any], first_type: DType) -> Either:
    name = body.__name__
    if name not in _FORMS:
        raise TypeError(f"{name} does not take a QTensor; pass acl.dequantize(q)")
    bound = inspect.signature(body).bind(*args, **kwargs)
    bound.apply_defaults()
    for irrelevant in "out", "fast_math":
        bound.arguments.pop(irrelevant, None)
    target = requested(name, bound.arguments.pop("requantize", None), first_type)
    return _FORMS[name](body, target, **bound.arguments)
