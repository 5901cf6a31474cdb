"""Matrix products."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from acl.core import lazy
from acl.core.dtypes import NEURAL, NUMBERS, DType
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.activations import activate
from acl.graph.lowerings.arithmetic import number
from acl.graph.schema import Flag, Packing, operator
from acl.kernels.elementwise.activation import Activation
from acl.ops.layers.dense import Dense
from acl.ops.layers.float_weights import FloatWeights
from acl.ops.movement import memory
from acl.plan.tensor import Tensor

if TYPE_CHECKING:
    from acl.graph.lowerings import indexing
    from acl.ops.product import matmul as products
else:
    indexing = lazy.Module("acl.graph.lowerings.indexing")
    products = lazy.Module("acl.ops.product.matmul")


@operator("MatMul", types=NUMBERS)
def matmul(a: Tensor, b: Tensor) -> Tensor:
    arithmetic.require_one_type(a, b)
    return products.matmul(a, b)


@operator("acl.Matrices")
def matrices(x: Tensor, *, swaps: Flag, rows_first: Flag) -> Tensor:
    """An operand of FusedMatMul, of any rank. With `rows_first` its batch lies between rows and columns."""
    x = x.moveaxis(0, -2) if rows_first else x
    return x.moveaxis(-1, -2) if swaps and x.ndim > 1 else x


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


def dense_layer(weights: Tensor, bias: Tensor | None, activation: Activation | None = None) -> Dense:
    """From weights of (in, out)."""
    return Dense(weights.transpose(1, 0), bias, activation, weights.dtype)


def joined_bias(biases: Sequence[Tensor | None], widths: Sequence[int], dtype: DType) -> Tensor:
    pairs = zip(biases, widths, strict=True)
    parts = [memory.evaluate(bias) if bias else np.zeros(width, dtype) for bias, width in pairs]
    return Tensor.constant(np.concatenate(parts))


def _joined_layer(*parts: Tensor | None) -> Dense:
    """From the weights and the bias of each layer in turn. The joined copy lives only until it is packed."""
    matrices = [memory.evaluate(matrix) for matrix in parts[::2] if matrix]
    bias = joined_bias(parts[1::2], [matrix.shape[1] for matrix in matrices], matrices[0].dtype)
    return dense_layer(Tensor.constant(np.concatenate(matrices, 1)), bias)


@operator("acl.Dense", packing=Packing(dense_layer, slice(1, 3)))
@operator("acl.JoinedDense", packing=Packing(_joined_layer, slice(1, None)))
def dense(x: Tensor, addend: Tensor | None = None, *, layer: Dense) -> Tensor:
    """`activation(x @ weights + bias + addend)`, for any addend that broadcasts."""
    if addend is None or (addend.shape == (*x.shape[:-1], layer.outputs) and x.ndim > 1):
        arithmetic.require_one_type(x, addend)
        return layer.lower(x, addend)
    return activate(arithmetic.add(layer.without_activation().lower(x), addend), layer.terms.activation)


@operator("acl.DenseGather", result=1, packing=Packing(dense_layer, slice(1, 3)))
def dense_gather(indices: Tensor, *, layer: Dense) -> Tensor:
    """Rows of an embedding that is also the layer's weights."""
    assert isinstance(layer.packed, FloatWeights)
    return layer.packed.columns_at(indexing.this_node("Gather"), indices)
