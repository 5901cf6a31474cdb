"""Quantized matmul."""

from __future__ import annotations

from acl.core.dtypes import Array
from acl.core.quantization import Quantization
from acl.kernels.elementwise.activation import ActivationLike
from acl.ops.layers.byte_weights import ByteWeights
from acl.ops.product.matmul import check_product
from acl.ops.quantized.scaling import Scaling, checked_bias
from acl.ops.quantized.tensor import Quantized, require_bytes
from acl.plan.tensor import Tensor


def multiply_arrays(op: str, a: Tensor, b: Tensor, b_zero_points: Array | Tensor, scaling: Scaling) -> Tensor:
    """With the shape rules of `np.matmul`."""
    check_product(op, a, b)
    matrix = ByteWeights.of(b[:, None] if b.ndim == 1 else b, b_zero_points, b.is_constant)
    product = matrix.multiply(op, a[None] if a.ndim == 1 else a, scaling)
    return product[..., 0 if a.ndim == 1 else slice(None), 0 if b.ndim == 1 else slice(None)]


def matmul(
    a: Tensor | Quantized,
    b: Tensor | Quantized,
    target: Quantization | None,
    bias: Tensor | None = None,
    activation: ActivationLike = None,
    op: str = "matmul",
) -> Tensor | Quantized:
    shape = b.values.shape if isinstance(b, Quantized) else ()
    a, b = require_bytes(op, "a", a), require_bytes(op, "b", b, len(shape) - 1 if len(shape) > 1 else None)
    columns = shape[-1] if len(shape) > 1 else 1
    if (bias := checked_bias(op, bias)) is not None:
        if bias.shape not in ((), (1,), (columns,), (1, columns)):
            raise ValueError(f"{op}: with QTensors c is a bias, of shape ({columns},), not {bias.shape}")
        bias = bias.broadcast_to((1, columns))[0]
    scaling = Scaling.of(op, a.quantization, b.quantization, columns, bias, activation, target)
    y = multiply_arrays(op, a.values, b.values, b.quantization.zero_point, scaling)
    return scaling.result(y)
