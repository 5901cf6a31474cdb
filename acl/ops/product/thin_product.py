"""Matrix products in which one side has only a few rows or columns."""

from __future__ import annotations

from acl.core.dtypes import FP32
from acl.core.sizes import maximum, minimum
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.elementwise.maps import CpuAddKernel
from acl.kernels.product.gemv import CpuGemvKernel, gemv_row, small_row
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.plan.tensor import Tensor, emit

# Mixing a few channels of many pixels would leave a tile nearly empty, so the channels become planes.
_CHANNELS, _MANY_PIXELS = 4, 64
# No GEMV takes so many rows. Beyond them the order of the choices decides nothing, and is worth no guard.
_NOT_FEW = 16


def thin_product(a: Tensor, b: Tensor, bias: Tensor | None, activation: ActivationLike) -> Tensor | None:
    """`activation(a @ b + bias)` without packing, or None if packing pays."""
    is_plain = not (bias or activation)
    choices = [(a, b, False), (b.moveaxis(-1, -2), a.moveaxis(-1, -2), True)]
    for few, matrix, transposes in sorted(choices, key=lambda choice: minimum(choice[0].shape[-2], _NOT_FEW)):
        depth, columns = matrix.shape[-2:]
        if matrix.dtype == FP32 and maximum(depth, few.shape[-2]) <= _CHANNELS and columns >= _MANY_PIXELS:
            if transposes and is_plain and few.shape[-2] > 2 and a.strides[-1] == FP32.itemsize:
                continue  # Three results of a pixel are worth a store of their own.
            matrix = memory.contiguous(matrix, -1)
        row = gemv_row(few.shape[-2], matrix.info)
        if is_plain and not transposes:
            row = small_row(few.shape[-2], matrix.info, has_gemv=row is not None) or row
        if row:
            few = memory.contiguous(few, -1)
            y = emit(
                CpuGemvKernel.configure(few.info, matrix.info, row=row, transposes=transposes), few, matrix
            )
            y = y if bias is None else elementwise.arithmetic(CpuAddKernel, y, bias)
            return y if activation is None else elementwise.activate(y, activation)
    return None
