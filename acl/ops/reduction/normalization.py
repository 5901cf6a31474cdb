"""Softmax, and the normalisations along an axis."""

from __future__ import annotations

import math

import numpy as np

from acl.core import arguments, registry
from acl.core.dtypes import FP32
from acl.core.tensor_info import Shape, broadcast_shapes
from acl.kernels.elementwise.activation import Formula
from acl.kernels.reduction.axis import AxisKernel, CpuNormalizationKernel, CpuSoftmaxKernel
from acl.ops.movement import memory
from acl.ops.movement.memory import widened
from acl.ops.promotion import Literal, neural_type
from acl.plan.tensor import Tensor, emit, info_of

# With so many short rows, two transpositions cost less than leaving vectors part empty.
_MANY_ROWS = 32
# Low, so that few networks are planned twice because the length of a sequence crosses it.
_SEVERAL_SLICES = 8


def epsilon_of(op: str, eps: float) -> float:
    if arguments.real(op, "eps", eps) < 0:
        raise ValueError(f"{op}: eps must not be negative, but is {eps}")
    return float(eps)


def _along_axis(kernel: type[AxisKernel], formula: Formula, x: Tensor, axis: int, is_wide: bool) -> Tensor:
    """Works on a transposed tensor in the order that it has in memory, which the result then has too."""
    dtype = neural_type(formula.op, x)
    values = x if x.ndim else x[None]
    index = arguments.axis_index(formula.op, axis, values.ndim)
    order = list(values.dense_order())
    columns = math.prod(values.shape[d] for d in order[order.index(index) + 1 :])
    length, row = values.shape[index], registry.select(formula.op, "fp32")
    if row.is_short_run(columns) and length >= _MANY_ROWS:
        order.append(order.pop(order.index(index)))
    elif (
        row.is_short_run(length if columns == 1 else 2 * columns)
        and values.size >= length * columns * _SEVERAL_SLICES
    ):
        order.insert(0, order.pop(order.index(index)))
    values = values.transpose(*order)
    values = memory.contiguous(widened(values) if is_wide else values)
    y = memory.cast(emit(kernel.configure(formula, values.info, order.index(index)), values), dtype)
    return y.untransposed(order) if x.ndim else y[0]


def softmax(op: str, x: Tensor, axis: int) -> Tensor:
    return _along_axis(CpuSoftmaxKernel, Formula(op), x, axis, True)


def l2_normalize(x: Tensor, axis: int = -1, eps: float = 1e-12) -> Tensor:
    formula = Formula("l2_normalize", epsilon_of("l2_normalize", eps))
    return _along_axis(CpuNormalizationKernel, formula, x, axis, False)


def _for_each_element(op: str, name: str, table: Tensor, x: Tensor, shape: Shape) -> Tensor:
    """A weight or a bias as one fp32 row."""
    trimmed = table
    while trimmed.ndim > len(shape) and trimmed.shape[0] == 1:
        trimmed = trimmed[0]
    try:
        fits = broadcast_shapes(op, trimmed.shape, shape) == shape
    except ValueError:
        fits = False
    if not fits:
        raise ValueError(
            f"{op}: {name} of shape {table.shape} must broadcast to {shape}, the normalised axes of "
            f"{x.shape}; check axis"
        )
    return memory.contiguous(widened(trimmed).broadcast_to(shape))


def _over_last_axes(
    op: str, x: Tensor, weight: Tensor | None, bias: Tensor | None, axis: int, eps: float
) -> Tensor:
    index = arguments.axis_index(op, axis, x.ndim)
    shape = x.shape[index:]
    # PyTorch's second argument would otherwise broadcast, and scale the result.
    if isinstance(weight, Literal) and weight.dtype.kind == "i" and weight.shape != shape:
        raise ValueError(
            f"{op}: the second argument is the weight, of shape {shape}; "
            "there is no normalized_shape, so give the first normalised axis as axis="
        )
    neural_type(op, x, weight, bias)
    weight = weight or (bias and memory.scalar(1, FP32))
    weight = weight and _for_each_element(op, "weight", weight, x, shape)
    bias = bias and _for_each_element(op, "bias", bias, x, shape)
    rows = memory.contiguous(x).view(*x.shape[:index], math.prod(shape))
    kernel = CpuNormalizationKernel.configure(
        Formula(op, epsilon_of(op, eps)), rows.info, index, weight=info_of(weight), bias=info_of(bias)
    )
    return emit(kernel, rows, weight, bias).view(*x.shape)


def layer_norm(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, axis: int = -1, eps: float = 1e-5
) -> Tensor:
    return _over_last_axes("layer_norm", x, weight, bias, axis, eps)


def rms_norm(x: Tensor, weight: Tensor | None = None, axis: int = -1, eps: float | None = None) -> Tensor:
    return _over_last_axes(
        "rms_norm", x, weight, None, axis, float(np.finfo(FP32).eps) if eps is None else eps
    )
