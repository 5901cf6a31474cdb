"""Matrix products in which one side has only a few rows or columns."""

from __future__ import annotations

from acl.kernels.activation import ActivationLike
from acl.kernels.elementwise import CpuAddKernel
from acl.kernels.gemv import CpuGemvKernel, gemv_row
from acl.ops import elementwise, memory
from acl.runtime.tensor import Tensor, emit


def thin_product(a: Tensor, b: Tensor, bias: Tensor | None, activation: ActivationLike) -> Tensor | None:
    """`activation(a @ b + bias)` without packing, or None if packing pays."""
    choices = [(a, b, False), (b.moveaxis(-1, -2), a.moveaxis(-1, -2), True)]
    for few, matrix, transposes in sorted(choices, key=lambda choice: choice[0].shape[-2]):
        if gemv_row(few.shape[-2], matrix.info):
            few = memory.contiguous(few, -1)
            y = emit(CpuGemvKernel.configure(few.info, matrix.info, transposes=transposes), few, matrix)
            y = y if bias is None else elementwise.arithmetic(CpuAddKernel, y, bias)
            return y if activation is None else elementwise.activate(y, activation)
    return None
