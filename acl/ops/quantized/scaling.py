"""What follows the exact sums of an integer product: bias, scaling, activation and rounding."""

from __future__ import annotations

import numpy as np

from acl.core import dtypes
from acl.core.dtypes import FP32, FP64, S32, Array
from acl.core.quantization import BYTES, Quantization
from acl.core.records import Record
from acl.kernels.elementwise.activation import ActivationLike, formula_of
from acl.kernels.product.quantized_output import OutputStage, quantized_bounds
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.ops.promotion import Literal
from acl.ops.quantized import conversion
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor, info_of


def checked_bias(op: str, bias: Tensor | Quantized | None) -> Tensor | None:
    if isinstance(bias, Quantized):
        raise TypeError(f"{op}: the bias must be float32, or int32 at the product of the two scales")
    if isinstance(bias, Literal):
        bias.adopt(FP32)
    if bias is not None:
        dtypes.require(f"{op}: a quantized product's bias", bias.dtype, (FP32, S32))
    return bias


def _constant(op: str, exact: Array, columns: int) -> Tensor:
    with np.errstate(over="ignore", under="ignore"):
        rounded = np.array(exact, FP32)
    if not (np.isfinite(rounded) & (rounded > 0)).all():
        raise ValueError(f"{op}: the scales combine to {exact}, which float32 cannot hold")
    return memory.frozen(Tensor.constant(rounded).broadcast_to((columns,)))


class Scaling(Record):
    """`OutputStage` with tensors. Whatever that cannot store passes through float32, in `finish`."""

    multipliers: Tensor | None = None
    bias: Tensor | None = None
    bias_is_whole: bool = False
    target: Quantization | None = None
    activation: ActivationLike = None
    zero_point: int | Tensor = 0  # The left operand's, for which the sums are corrected.

    @classmethod
    def of(
        cls,
        op: str,
        a: Quantization,
        b: Quantization,
        columns: int,
        bias: Tensor | None,
        activation: ActivationLike,
        target: Quantization | None,
    ) -> Scaling:
        unit, zero_point = a.scale.astype(FP64) * b.scale.astype(FP64), int(a.zero_point)
        bias = bias and memory.contiguous(bias)
        if target is None or formula_of(activation).bounds is None:
            return cls(_constant(op, unit, columns), bias, False, target, activation, zero_point)
        if bias is not None and bias.dtype == FP32:
            steps = conversion.quantize_by(bias, _constant(op, unit, columns), memory.scalar(0, FP32), FP32)
            bias = memory.frozen(steps) if bias.is_constant else steps
        multipliers = _constant(op, unit / target.scale.astype(FP64), columns)
        return cls(multipliers, bias, True, target, activation, zero_point)

    @property
    def stage(self) -> OutputStage:
        stage = OutputStage(info_of(self.multipliers), info_of(self.bias), self.bias_is_whole)
        if self.target is None or not self.bias_is_whole:
            return stage._replace(activation=self.activation)
        if self.target.dtype not in BYTES:
            return stage
        return stage._replace(target=self.target, activation=self.activation)

    def finish(self, y: Tensor) -> Tensor:
        target = self.target
        if target is None or y.dtype == target.dtype:
            return y
        if not self.bias_is_whole:
            return conversion.quantize(y, target).values
        y = conversion.quantize(y, Quantization("", target.dtype, 1, target.zero_point)).values
        if self.activation is None:
            return y
        low, high = (memory.scalar(bound, y.dtype) for bound in quantized_bounds(target, self.activation))
        return elementwise.clip(y, low, high)

    def result(self, y: Tensor) -> Tensor | Quantized:
        return y if self.target is None else Quantized(y, self.target)
