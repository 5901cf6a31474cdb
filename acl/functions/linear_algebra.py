"""Matrix products."""

from __future__ import annotations

from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function_with
from acl.kernels.elementwise.activation import ActivationLike
from acl.ops.layers.dense import Dense
from acl.ops.product import matmul as products
from acl.ops.promotion import neural_type


@function_with(quantized=forms.matmul, bf16=True)
def matmul(
    a: ArrayLike, b: ArrayLike, *, fast_math: bool = False, requantize: Requantize = None, out: Out = None
) -> Result:
    """As `np.matmul`: a product of matrices or vectors, with broadcasting over the batch axes.

    fp16 and bf16 are summed in fp32, unless `fast_math` allows fp16 sums where the CPU has them. Two
    `QTensor`s give float32, or with `requantize` a `QTensor`. So do `gemm`, `linear` and `conv2d`.

    Error: at most 2e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.matmul([[1, 2], [3, 4]], [10, 1])
        array([12, 34])
    """
    return products.matmul(a, b, fast_math)


@function_with(quantized=forms.gemm, bf16=True)
def gemm(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    activation: ActivationLike = None,
    fast_math: bool = False,
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """`activation(alpha * a @ b + beta * c)`. `c` broadcasts, and is not read if `beta` is 0.

    Error: at most 2e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.gemm([[1.0, 2.0]], [[3.0, -3.0], [4.0, -4.0]], [1.0, 1.0], activation="relu")
        array([[12.,  0.]], dtype=float32)
    """
    return products.gemm(a, b, c, alpha, beta, activation, fast_math)


@function_with(quantized=forms.linear, bf16=True)
def linear(
    x: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    activation: ActivationLike = None,
    fast_math: bool = False,
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """`activation(x @ weights.T + bias)`, with weights of (out, in). `ops.Linear` packs them only once.

    Error: at most 2e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.linear([1.0, 2.0], [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]], [0.0, 0.0, 10.0])
        array([ 1.,  2., 13.], dtype=float32)
    """
    dtype = neural_type("linear", x, weights, bias, bf16=True)
    return Dense(weights, bias, activation, dtype, fast_math).lower(x)
