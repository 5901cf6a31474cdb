"""Matrix products."""

from __future__ import annotations

import copy
from typing import Protocol

from acl.core.dtypes import NEURAL, NUMBERS
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.activations import activate
from acl.graph.lowerings.arithmetic import number
from acl.graph.schema import Flag, operator
from acl.kernels.elementwise.activation import Activation
from acl.ops.product import matmul as products
from acl.plan.tensor import Tensor


@operator("MatMul", types=NUMBERS)
def matmul(a: Tensor, b: Tensor) -> Tensor:
    arithmetic.require_one_type(a, b)
    return products.matmul(a, b)


@operator("Gemm", types=NUMBERS)
def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: Flag = 0,
    transB: Flag = 0,
) -> Tensor:
    if not a.ndim or b.ndim != 2:
        raise ValueError("the first input needs an axis, and the second must be a matrix")
    a, b = a.moveaxis(-1, -2) if transA and a.ndim > 1 else a, b.transpose(1, 0) if transB else b
    if a.dtype in NEURAL and a.ndim > 1:
        return products.gemm(a, b, c, alpha, beta, None)
    if a.dtype.kind != "f" and (alpha % 1 or beta % 1):
        raise ValueError("on integers, alpha and beta must be whole numbers")
    y = arithmetic.multiply(matmul(a, b), number(alpha, a))
    return y if c is None or not beta else arithmetic.add(y, arithmetic.multiply(c, number(beta, c)))


class DenseLayer:
    """`x @ weights + bias`. Constant weights are packed once, for every plan."""

    def __init__(self, weights: Tensor, bias: Tensor | None, activation: Activation | None = None) -> None:
        self.columns, self.activation = weights.shape[1], activation
        self.dense = products.Dense(weights.transpose(1, 0), bias, activation, weights.dtype)

    def lower(self, x: Tensor, addend: Tensor | None = None) -> Tensor:
        """`activation(product + addend)`, for any addend that broadcasts."""
        if addend is None or (addend.shape == (*x.shape[:-1], self.columns) and x.ndim > 1):
            arithmetic.require_one_type(x, addend)
            return self.dense.lower(x, addend)
        plain = copy.copy(self.dense)
        plain.activation = None
        return activate(arithmetic.add(plain.lower(x), addend), self.activation)


@operator("acl.Dense")
def fused_dense(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    addend: Tensor | None = None,
    *,
    activation: Activation | None = None,
) -> Tensor:
    return DenseLayer(weights, bias, activation).lower(x, addend)


class Layer(Protocol):
    def lower(self, x: Tensor, addend: Tensor | None = None) -> Tensor: ...


@operator("acl.Packed")
def packed(x: Tensor, addend: Tensor | None = None, *, layer: Layer) -> Tensor:
    """A convolution or a dense layer that owns its packed weights."""
    return layer.lower(x, addend)
