"""Softmax and the normalisations."""

from __future__ import annotations

from acl.core import arguments
from acl.kernels.activation import Formula
from acl.kernels.axis import CpuSoftmaxKernel
from acl.ops import memory
from acl.ops.matmul import widened
from acl.ops.tracing import neural_type
from acl.runtime.tensor import Tensor, emit


def softmax(op: str, x: Tensor, axis: int) -> Tensor:
    dtype = neural_type(op, x)
    values = memory.contiguous(widened(x if x.ndim else x[None]))
    index = arguments.axis_index(op, axis, values.ndim)
    y = emit(CpuSoftmaxKernel.configure(Formula(op), values.info, index), values)
    return memory.cast(y.view(*x.shape), dtype)
