"""Rotary position embedding, as a pass finds it."""

from acl.core.dtypes import FP32
from acl.core.tensor_info import broadcast_shapes
from acl.graph.lowerings import arithmetic, movement
from acl.graph.schema import operator
from acl.kernels.elementwise.rotary import CpuRotaryKernel
from acl.ops.movement import memory
from acl.plan.tensor import Tensor, emit


@operator("acl.Rotary")
def rotate(x: Tensor, cos: Tensor, sin: Tensor, upper: Tensor, lower: Tensor, *, axis: int) -> Tensor:
    """`x * cos + concat(-upper, lower) * sin`, spelled out unless the parts are halves of x's last axis."""
    operands = x, cos, sin, upper, lower
    if (
        all(operand.dtype == FP32 and operand.ndim for operand in operands)
        and axis in (-1, x.ndim - 1)
        and upper.shape == lower.shape
        and x.shape == (*upper.shape[:-1], 2 * upper.shape[-1])
        and x.shape[-1] == cos.shape[-1] == sin.shape[-1]
        and x.shape == broadcast_shapes("Mul", x.shape, cos.shape, sin.shape)
    ):
        rows = [memory.contiguous(operand, -1) for operand in operands]
        return emit(CpuRotaryKernel.configure(*(operand.info for operand in rows)), *rows)
    turned = movement.concat(arithmetic.negative(upper), lower, axis=axis)
    return arithmetic.add(arithmetic.multiply(x, cos), arithmetic.multiply(turned, sin))
