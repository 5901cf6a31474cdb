"""Matrix products."""

from __future__ import annotations

from acl.functions.function import ArrayLike, Out, Requantize, Result, function
from acl.kernels.activation import ActivationLike
from acl.ops import matmul as products
from acl.ops.tracing import neural_type


@function
def matmul(a: ArrayLike, b: ArrayLike, *, requantize: Requantize = None, out: Out = None) -> Result:
    """As `np.matmul`: a product of matrices or vectors, with broadcasting over the batch axes."""
    return products.matmul(a, b)


@function
def gemm(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    activation: ActivationLike = None,
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """`activation(alpha * a @ b + beta * c)`. `c` broadcasts, and is not read if `beta` is 0."""
    return products.gemm(a, b, c, alpha, beta, activation)


@function
def linear(
    x: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    activation: ActivationLike = None,
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """`activation(x @ weights.T + bias)`, with weights of (out, in). `ops.Linear` packs them only once."""
    return products.Dense(weights, bias, activation, neural_type("linear", x, weights, bias)).lower(x)
