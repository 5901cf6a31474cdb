"""Kernels that count and list what data selects. csrc/loops/selection.h has the contract."""

from __future__ import annotations

from acl.core import dtypes, registry
from acl.core.dtypes import S64
from acl.core.registry import Row
from acl.core.sizes import minimum
from acl.core.tensor_info import Shape, TensorInfo
from acl.core.window import Window
from acl.kernels.movement._loops import DISTINCT_ENTRY_BYTES, SLOTS_PER_ROW, DistinctLoop, SelectionLoop
from acl.runtime.native_kernel import NativeKernel, in_slots


class SelectionKernel(NativeKernel, SelectionLoop):
    def _select(self, row: Row, src: TensorInfo, count: int, shape: Shape, cycles: float) -> None:
        assert src.is_contiguous
        dst = TensorInfo(shape, S64)
        self._configure(
            {"size": src.size, "count": count, "rank": src.ndim, "shape": src.shape},
            [row],
            in_slots(dst, src=src),
            Window([(0, minimum(1, dst.size), 1)]),
            cycles=cycles,
        )


class CpuCountFlagsKernel(SelectionKernel):
    def __init__(self, flags: TensorInfo) -> None:
        row = registry.select("count_flags", "x8")
        self._select(row, flags, 1, (), row.cost * flags.size / 8)


class CpuListFlagsKernel(SelectionKernel):
    """The coordinates of the `count` flags that are set, with a row for each axis."""

    def __init__(self, flags: TensorInfo, count: int) -> None:
        row = registry.select("list_flags", "x8")
        self._select(row, flags, count, (flags.ndim, count), (flags.size + row.cost * count * flags.ndim) / 8)


class CpuListBoxesKernel(SelectionKernel):
    """The image, class and index of each of the `count` boxes that survived suppression."""

    def __init__(self, survivors: TensorInfo, count: int) -> None:
        row = registry.select("list_boxes", "s64")
        self._select(row, survivors, count, (count, 3), row.cost * count * 3 / 8)


class CpuDistinctKernel(NativeKernel, DistinctLoop):
    """Groups the equal rows of a matrix, as csrc/loops/distinct.h says."""

    def __init__(self, src: TensorInfo, is_sorted: bool) -> None:
        assert src.is_contiguous
        (rows, width), row = src.shape, registry.select("distinct", dtypes.token(src.dtype))
        self._configure(
            {"rows": rows, "width": width, "is_sorted": is_sorted},
            [row],
            in_slots(TensorInfo((1 + 3 * rows,), S64), src=src),
            Window([(0, 1, 1)]),
            cycles=row.cost * src.size / 8,
            scratch_bytes={
                "table": (rows + 1) * SLOTS_PER_ROW * S64.itemsize,
                **dict.fromkeys(("entries", "spare"), rows * DISTINCT_ENTRY_BYTES),
            },
        )
