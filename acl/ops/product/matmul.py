"""matmul, gemm and linear layers."""

from __future__ import annotations

import math

from acl.core import arguments, dtypes
from acl.core.dtypes import DType
from acl.core.tensor_info import broadcast_shapes, is_dense_from
from acl.kernels.elementwise.activation import ActivationLike, formula_of
from acl.kernels.product.gemm import CpuGemmKernel
from acl.ops.layers.float_weights import Matrix
from acl.ops.movement import memory
from acl.ops.movement.memory import widened
from acl.ops.product.thin_product import thin_product
from acl.ops.promotion import neural_type, promote
from acl.plan.tensor import Tensor, emit, info_of


def multiply(
    a: Tensor,
    b: Matrix,
    *,
    bias: Tensor | None = None,
    addend: Tensor | None = None,
    alpha: float = 1,
    beta: float = 1,
    activation: ActivationLike = None,
) -> Tensor:
    """`activation(alpha * (a @ b + bias) + beta * addend)` on operands whose shapes are checked."""
    a, columns = memory.cast(a, b.left_type), b.shape[-1]
    shape = (*broadcast_shapes("matmul", a.shape[:-2], b.shape[:-2]), a.shape[-2], columns)
    is_plain = b.packed_columns is None and addend is None and alpha == 1
    if is_plain and (product := thin_product(a, b.tensor, bias, activation)):
        return product
    a = memory.contiguous(a, -1)
    if addend is not None:
        addend = memory.contiguous(addend.broadcast_to((*addend.shape[:-1], columns)), -1).broadcast_to(shape)
    if len(b.shape) == 2:  # Then the batch is only more rows.
        rows = math.prod(a.shape[:-1])
        flat_a = a.try_reshape((rows, a.shape[-1]))
        flat_addend = addend and addend.try_reshape((rows, columns))
        if flat_a is not None and is_dense_from(flat_a.info, -1) and (addend is None or flat_addend):
            a, addend = flat_a, flat_addend
    bias = bias and memory.contiguous(bias)
    kernel = CpuGemmKernel.configure(
        a.info,
        b.tensor.info,
        bias=info_of(bias),
        c=info_of(addend),
        alpha=alpha,
        beta=beta,
        activation=activation,
        _packed_columns=b.packed_columns,
        _half_tile=b.half_tile,
    )
    return emit(kernel, a, b.tensor, bias, addend if beta else None).view(*shape)


def check_product(op: str, a: Tensor, b: Tensor) -> None:
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(2, b.ndim)]:
        raise ValueError(
            f"{op}: shapes {a.shape} and {b.shape} do not multiply; they must be (..., M, K) and (..., K, N)"
        )
    try:
        broadcast_shapes(op, a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise ValueError(f"{op}: the batch axes of shapes {a.shape} and {b.shape} do not broadcast") from None


def matmul(a: Tensor, b: Tensor, fast_math: bool = False) -> Tensor:
    is_bf16 = dtypes.is_bf16(a.dtype) or dtypes.is_bf16(b.dtype)
    dtype = neural_type("matmul", a, b, bf16=True) if is_bf16 else promote("matmul", a, b)
    check_product("matmul", a, b)
    right = Matrix.of(memory.cast(b[:, None] if b.ndim == 1 else b, dtype), fast_math=fast_math)
    product = multiply(a[None] if a.ndim == 1 else a, right)
    product = product[..., 0 if a.ndim == 1 else slice(None), 0 if b.ndim == 1 else slice(None)]
    return memory.cast(product, dtype)


def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None,
    alpha: float,
    beta: float,
    activation: ActivationLike,
    fast_math: bool = False,
) -> Tensor:
    dtype = neural_type("gemm", a, b, c, bf16=True)
    if min(a.ndim, b.ndim) < 2:
        raise ValueError(f"gemm: expected matrices, not shapes {a.shape} and {b.shape}; matmul takes vectors")
    check_product("gemm", a, b)
    shape = (*broadcast_shapes("gemm", a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    if c is not None and broadcast_shapes("gemm", c.shape, shape) != shape:
        raise ValueError(f"gemm: c of shape {c.shape} must broadcast to the result's {shape}")
    alpha, beta = arguments.real("gemm", "alpha", alpha), arguments.real("gemm", "beta", beta)
    addend = c and widened(c)
    product = multiply(
        a, Matrix.of(b, fast_math=fast_math), addend=addend, alpha=alpha, beta=beta, activation=activation
    )
    return memory.cast(product, dtype)


def check_bias(op: str, bias: Tensor | None, outputs: int, weights: Tensor) -> None:
    if bias is not None and bias.shape != (outputs,):
        raise ValueError(
            f"{op}: weights of shape {weights.shape} need a bias of ({outputs},), not {bias.shape}"
        )


class Dense:
    """A linear layer's weights, packed if they are constant."""

    def __init__(
        self,
        weights: Tensor,
        bias: Tensor | None,
        activation: ActivationLike,
        dtype: DType,
        fast_math: bool = False,
    ) -> None:
        if weights.ndim != 2:
            raise ValueError(f"linear: the weights must be (out, in), not shape {weights.shape}")
        check_bias("linear", bias, weights.shape[0], weights)
        formula_of(activation)
        self.dtype, self.activation = dtype, activation
        self.matrix = Matrix.of(weights.transpose(1, 0), weights.is_constant, fast_math)
        self.bias = bias and (memory.frozen(widened(bias)) if bias.is_constant else widened(bias))

    def weights(self) -> Tensor:
        return memory.cast(self.matrix.unpacked().transpose(1, 0), self.dtype)

    def lower(self, x: Tensor, addend: Tensor | None = None) -> Tensor:
        neural_type("linear", x, default=self.dtype, bf16=True)
        inputs, outputs = self.matrix.shape
        if x.shape[-1:] != (inputs,):
            raise ValueError(
                f"linear: weights of shape {(outputs, inputs)} need x of (..., {inputs}), not {x.shape}"
            )
        rows = x[None] if x.ndim == 1 else x
        y = multiply(
            rows, self.matrix, bias=self.bias, addend=addend and widened(addend), activation=self.activation
        )
        return memory.cast(y[0] if x.ndim == 1 else y, self.dtype)
