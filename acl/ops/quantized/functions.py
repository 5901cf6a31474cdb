"""The quantized form of each public function that has one, which its decorator names.

Each takes the float function's body, the quantization that was asked for, and the named arguments.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias, get_args

from acl.core import arguments
from acl.core.dtypes import DType
from acl.core.options import ActivationName, OverflowPolicy
from acl.core.quantization import Quantization, requested
from acl.kernels.elementwise.activation import Activation, ActivationLike
from acl.ops.layers.convolution import Convolution
from acl.ops.layers.dense import Dense
from acl.ops.quantized import arithmetic, images, movement, product, tables
from acl.ops.quantized.conversion import requantize
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor

Body: TypeAlias = Callable[..., Any]
Target: TypeAlias = Quantization | None
Either: TypeAlias = Tensor | Quantized


def binary(op: str, body: Body, target: Target, a: Either, b: Either, policy: str) -> Either:
    arguments.choice(op, "policy", policy, get_args(OverflowPolicy))  # Either saturates.
    return arithmetic.binary(op, a, b, target)


def activation(
    formula: ActivationName, body: Body, target: Target, x: Quantized, **parameters: Any
) -> Either:
    return tables.activate(x, Activation(formula, **parameters), target)


def moved(body: Body, target: Target, x: Quantized, **options: Any) -> Either:
    """Moving or picking elements commutes with quantization."""
    return requantize(Quantized(body(x.values, **options), x.per_tensor(body.__name__)), target)


def gemm(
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


def linear(body: Body, target: Target, x: Either, **layer: Any) -> Either:
    return Dense(**layer, requantize=target).lower(x)


def conv2d(body: Body, target: Target, x: Either, **layer: Any) -> Either:
    return Convolution(**layer, requantize=target).lower(x)


def _direct(function: Callable[..., Either]) -> Callable[..., Either]:
    return lambda body, target, **named: function(target=target, **named)


max_pool, average_pool = images.max_pool, images.average_pool
global_average_pool, resize = _direct(images.global_average_pool), _direct(images.resize)
im2col, pad, concat = _direct(movement.im2col), _direct(movement.pad), _direct(movement.concat)
activate, softmax = _direct(tables.activate), _direct(tables.softmax)
mean, matmul = _direct(arithmetic.mean), _direct(product.matmul)


def lower(form: Body, body: Body, args: tuple[Any, ...], kwargs: dict[str, Any], first_type: DType) -> Any:
    bound = inspect.signature(body).bind(*args, **kwargs)
    bound.apply_defaults()
    for irrelevant in "out", "fast_math":
        bound.arguments.pop(irrelevant, None)
    target = requested(body.__name__, bound.arguments.pop("requantize", None), first_type)
    return form(body, target, **bound.arguments)
