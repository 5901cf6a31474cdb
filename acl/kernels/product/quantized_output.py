"""The output stage that integer GEMM and depthwise convolution share."""

from __future__ import annotations

from typing import Any

import numpy as np

from acl.core import dtypes, registry
from acl.core.dtypes import FP32, S8, S32, DType
from acl.core.quantization import Quantization
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.tensor_info import TensorInfo
from acl.kernels.elementwise.activation import ActivationLike, formula_of
from acl.kernels.product import _loops as loops
from acl.kernels.product.epilogue import FusedActivation

_LARGEST_SUM = 2**31 - 1


def flip_of(dtype: DType) -> int:
    """What takes a byte of this type, or its zero point, to the unsigned range."""
    return 0x80 if dtype == S8 else 0


def magnitude(dtype: DType, zero_point: Any) -> int:
    """The largest `abs(q - zero_point)`. A zero point of None is known only at run time."""
    limits = np.iinfo(dtype)
    if zero_point is None or not np.size(zero_point):
        return limits.max - limits.min
    return max(limits.max - int(np.min(zero_point)), int(np.max(zero_point)) - limits.min)


def quantized_bounds(target: Quantization, activation: ActivationLike) -> tuple[int, int]:
    """The bounds of an activation that is a clamp, quantized."""
    limits, bounds = np.iinfo(target.dtype), formula_of(activation).bounds
    assert bounds is not None
    with np.errstate(over="ignore", under="ignore"):
        steps = np.rint(np.array(bounds).astype(FP32) / target.scale) + target.zero_point
    low, high = (int(min(max(step, limits.min), limits.max)) for step in steps.tolist())
    return low, high


def columns_scratch(columns: int) -> int:
    return (columns + loops.SPARE_COLUMNS) * loops.COLUMN_BYTES


class OutputStage(Record):
    """Stores bytes if there is a target; else float32 if there are multipliers; else the sums.

    A float32 bias is a whole number that joins the sum if `bias_is_whole`, and else follows the scaling.
    With a target, the activation must be a clamp.
    """

    multipliers: TensorInfo | None = None
    bias: TensorInfo | None = None
    bias_is_whole: bool = False
    target: Quantization | None = None
    activation: ActivationLike = None

    @property
    def dtype(self) -> DType:
        return self.target.dtype if self.target else FP32 if self.multipliers else S32

    def rows(self) -> dict[str, Row | None]:
        return {
            "requantize": registry.select("requantize", "s32"),
            "activation": FusedActivation.of(self.activation).row,
        }

    def tensors(self) -> dict[str, TensorInfo | None]:
        return {"bias": self.bias, "multipliers": self.multipliers}

    def cycles(self, elements: int) -> float:
        return elements / 8 * sum(row.cost for row in self.rows().values() if row)

    def params(self, op: str, depth: int, largest_product: int) -> dict[str, Any]:
        # The loops read four bytes for each column.
        if self.multipliers:
            dtypes.require(f"{op}: the scale", self.multipliers.dtype, (FP32,))
        if self.bias:
            dtypes.require(f"{op}: the bias", self.bias.dtype, (FP32, S32))
        if depth * largest_product > _LARGEST_SUM:
            raise ValueError(
                f"{op}: a sum of {depth} products could overflow int32; with these zero points the depth "
                f"can be {_LARGEST_SUM // largest_product} at most, so split the product"
            )
        float_kind = loops.BIAS_WHOLE if self.bias_is_whole else loops.BIAS_REAL
        params = {
            **FusedActivation.of(self.activation).params,
            "store": loops.STORE_FP32 if self.multipliers else loops.STORE_S32,
            "bias_kind": float_kind if self.bias and self.bias.dtype == FP32 else loops.BIAS_S32,
            "headroom": _LARGEST_SUM - depth * largest_product,
            "zero_point": 0,
            "flip": 0,
        }
        if self.target is None:
            return params
        flip, (low, high) = flip_of(self.target.dtype), quantized_bounds(self.target, self.activation)
        unsigned = {"zero_point": int(self.target.zero_point) + flip, "low": low + flip, "high": high + flip}
        return {**params, **unsigned, "store": loops.STORE_BYTES, "flip": flip}
