"""Kernels that work along one axis of a contiguous tensor."""

from __future__ import annotations

import math
from typing import ClassVar

from acl.core import dtypes, registry
from acl.core.dtypes import DType
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.elementwise.activation import Formula
from acl.kernels.reduction._loops import RANKING_ENTRY_BYTES, AxisLoop
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

_CYCLES_PER_SLICE = 40


class AxisKernel(NativeKernel, AxisLoop):
    # Threads share out columns in blocks of this many, which are whole vectors and cache lines.
    _column_step: ClassVar[int] = 64

    def __init__(
        self,
        formula: Formula,
        src: TensorInfo,
        axis: int,
        dst: TensorInfo | None = None,
        *,
        weight: TensorInfo | None = None,
        bias: TensorInfo | None = None,
        result: DType | None = None,
        dst_length: int | None = None,
        capacity: int = 0,
    ) -> None:
        outer, length, inner = math.prod(src.shape[:axis]), src.shape[axis], math.prod(src.shape[axis + 1 :])
        dst_length = length if dst_length is None else dst_length
        shape = (*src.shape[:axis], dst_length, *src.shape[axis + 1 :])
        dst = self._destination(formula.op, dst, shape, src.dtype if result is None else result)
        if not all(info.is_contiguous for info in (src, dst, weight, bias) if info is not None):
            raise UnsupportedStrides(f"{formula.op}: the tensors must be contiguous")
        row = registry.select(formula.op, dtypes.token(src.dtype))
        self._configure(
            {
                "length": length,
                "inner": inner,
                "dst_length": dst_length,
                "src_size": src.dtype.itemsize,
                "dst_size": dst.dtype.itemsize,
                "capacity": capacity,
                "scalars": formula.scalars,
            },
            [row],
            in_slots(dst, src=src, weight=weight, bias=bias),
            Window([(0, inner, self._column_step), (0, outer if dst_length else 0, 1)]),
            cycles=row.cost * src.size / 8 + _CYCLES_PER_SLICE * outer,
            scratch_bytes=dict.fromkeys(("ranking", "spare"), capacity * RANKING_ENTRY_BYTES),
        )


class CpuSoftmaxKernel(AxisKernel):
    pass


class CpuQuantizedMeanKernel(AxisKernel):
    pass


class CpuNormalizationKernel(AxisKernel):
    pass
