"""Quantization to uint8 by a tensor's own range; see csrc/loops/qdynamic.h."""

from __future__ import annotations

from acl.core import registry
from acl.core._native import CACHE_LINE
from acl.core.dtypes import FP32, U8
from acl.core.pack import Slot
from acl.core.sizes import maximum
from acl.core.tensor_info import TensorInfo, round_up
from acl.core.window import Window
from acl.kernels.elementwise._loops import CHOICE_BYTES, RANGE_PARTS, DynamicQuantizeLoop, RangeLoop
from acl.runtime.native_kernel import NativeKernel, in_slots

# In elements. A shorter part would spend more on joining its lanes than on reading.
_SHORTEST_PART = 2048


class CpuValueRangeKernel(NativeKernel, RangeLoop):
    """The range of each part of contiguous float32 values."""

    def __init__(self, src: TensorInfo) -> None:
        row = registry.select("value_range", "fp32")
        part = round_up(-(-src.size // RANGE_PARTS), CACHE_LINE)
        self._configure(
            {"count": src.size, "part": maximum(part, _SHORTEST_PART)},
            [row],
            in_slots(TensorInfo((RANGE_PARTS, 2), FP32), src=src),
            Window([(0, RANGE_PARTS, 1)]),
            cycles=row.cost * src.size / 8,
        )


class CpuDynamicQuantizeKernel(NativeKernel, DynamicQuantizeLoop):
    """Quantizes values by their ranges. DST_1 holds the bytes of the zero point and the scale."""

    def __init__(self, src: TensorInfo, ranges: TensorInfo) -> None:
        row = registry.select("quantize", "qs8")
        self._configure(
            {"count": src.size},
            [row],
            in_slots(TensorInfo(src.shape, U8), src=src, ranges=ranges)
            | {"choice": (Slot.DST_1, TensorInfo((CHOICE_BYTES,), U8))},
            Window([(0, maximum(src.size, 1), CACHE_LINE)]),
            cycles=row.cost * src.size / 8,
        )
