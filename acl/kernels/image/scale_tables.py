"""The tables of a resize. Their contents are made natively, so every size here is an upper bound."""

from __future__ import annotations

import itertools

from acl.core import dtypes, registry
from acl.core._native import CACHE_LINE
from acl.core.dtypes import U8, Array, DType
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.sizes import maximum, minimum, plain, select
from acl.core.tensor_info import TensorInfo, round_up
from acl.core.window import Window
from acl.kernels.image._loops import (
    GROUP_OVERRUN,
    HEADER_BYTES,
    OUTPUT_BYTES,
    SCALE_ARITHMETIC,
    SEGMENT,
    ScaleTablesLoop,
)
from acl.kernels.image.resampling import AxisFilter
from acl.runtime.arrays import aligned_empty
from acl.runtime.native_kernel import CALLING_THREAD, NativeKernel, in_slots
from acl.runtime.scheduling.splitting import Split

_ROW_SLACK = 256  # Bytes: room for a whole vector past the end of a row.


class Resampling(Record):
    rows: AxisFilter
    columns: AxisFilter
    channels: int
    dtype: DType
    saturates: bool = False
    ukernel: str | None = None

    @property
    def picks(self) -> bool:
        return self.rows.picks and self.columns.picks

    @property
    def is_fixed(self) -> bool:
        return self.dtype == U8 and not self.picks

    @property
    def row(self) -> Row:
        return registry.select("scale", "x8" if self.picks else dtypes.token(self.dtype), self.ukernel)

    @property
    def row_bytes(self) -> int:
        """Of a row in the ring."""
        item = 2 if self.is_fixed else 4
        return round_up(self.columns.output * self.channels * item, CACHE_LINE) + _ROW_SLACK

    @property
    def most_ring_rows(self) -> int:
        """No less than the power of two that holds an output's rows, and for uint8 one more."""
        return maximum(2, 2 * (self.rows.room + self.is_fixed - 1))

    def weight_bytes(self, axis: AxisFilter) -> int:
        """Of one output."""
        return 0 if self.picks else 2 * round_up(axis.room, 2) if self.is_fixed else 4 * axis.room


class CpuScaleTablesKernel(NativeKernel, ScaleTablesLoop):
    def __init__(self, resampling: Resampling) -> None:
        rows, columns, channels = resampling[:3]
        row, column_bytes = resampling.row, resampling.weight_bytes(columns)
        may_group = resampling.is_fixed and channels < SEGMENT
        outputs = select(may_group, columns.output * channels, 0)
        # A pixel of up to four channels always fits a group. Otherwise each output may need its own.
        groups = round_up(select(channels <= 4, minimum(outputs, columns.output), outputs), 4)
        regions = {
            "rows": 8 * rows.output,
            "row_weights": resampling.weight_bytes(rows) * rows.output,
            "columns": 8 * maximum(columns.output, groups),
            "column_weights": column_bytes * maximum(columns.output, 4 * groups),
            "shuffles": SEGMENT * groups,
        }
        *places, total = itertools.accumulate(
            round_up(size, CACHE_LINE) for size in (HEADER_BYTES, *regions.values())
        )
        self._configure(
            {
                **resampling._asdict(),
                "arithmetic": SCALE_ARITHMETIC[row.dtype],
                "places": dict(zip(regions, places, strict=True)),
            },
            [row],
            in_slots(TensorInfo((total,), U8)),
            Window([(0, 1, 1)]),
            cycles=rows.cycles + columns.cycles,
            scratch_bytes={
                "row_taps": rows.weight_bytes,
                "column_taps": columns.weight_bytes,
                "spans": 8 * columns.output,
                "outputs": OUTPUT_BYTES * (outputs + GROUP_OVERRUN),
                "words": select(may_group, column_bytes * columns.output, 0),
            },
        )

    def _refusal(self) -> Exception:
        return ValueError("resize: this filter's weights are too large for uint8; convert to float32")

    def computed(self) -> Array:
        """The tables now, which pins every size that they depend on."""
        for size in self._open_sizes():
            plain(size)
        tables = aligned_empty((plain(self.dst.size),), U8)
        self._program(self.window, Split())._run([tables], CALLING_THREAD)
        return tables
