"""matmul and gemm."""

from __future__ import annotations

from acl.core import arguments, dtypes
from acl.core.tensor_info import broadcast_shapes
from acl.kernels.elementwise.activation import ActivationLike
from acl.ops.layers.float_weights import Epilogue, FloatWeights
from acl.ops.movement import memory
from acl.ops.promotion import neural_type, promote
from acl.plan.tensor import Tensor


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
    right = FloatWeights(memory.cast(b[:, None] if b.ndim == 1 else b, dtype), fast_math=fast_math)
    product = right.multiply("matmul", a[None] if a.ndim == 1 else a, Epilogue(dtype))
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
    epilogue = Epilogue(dtype, None, activation, alpha, beta)
    return epilogue.result(FloatWeights(b, fast_math=fast_math).multiply("gemm", a, epilogue, c))
