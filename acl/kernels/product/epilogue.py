"""An activation fused into a GEMM or a convolution."""

from __future__ import annotations

import math
from typing import Any

from acl.core import registry
from acl.core.records import Record
from acl.core.registry import Row
from acl.kernels.elementwise.activation import ActivationLike, formula_of


class FusedActivation(Record):
    """A clamp happens in the tile's registers; any other `row` runs on the tile while it is in L1."""

    params: dict[str, Any]
    row: Row | None

    @classmethod
    def of(cls, activation: ActivationLike) -> FusedActivation:
        formula = formula_of(activation)
        low, high = formula.bounds or (-math.inf, math.inf)
        row = None if formula.bounds else registry.select(formula.op, "fp32")
        return cls({"low": low, "high": high, "activation": formula.scalars}, row)

    def cycles(self, elements: int) -> float:
        return elements / 8 * (1 + (self.row.cost if self.row else 0))
