"""The packed form of weights that are quantized in blocks, and the kernels that write and read it."""

from __future__ import annotations

from acl.core import registry
from acl.core.dtypes import FP32
from acl.core.pack import Slot
from acl.core.records import Record
from acl.core.status import shown_as
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.product._loops import BlockGatherLoop, BlockPackLoop
from acl.runtime.native_kernel import NativeKernel, in_slots


class BlockPanel(Record):
    """As csrc/loops/block_panel.h describes it."""

    width: int
    step: int
    depth: int
    block: int
    blocks: int
    bits: int
    scale_size: int
    zero_point_size: int
    has_whole_zero_points: bool
    flip: int

    @property
    def nbytes(self) -> int:
        return (
            self.blocks * self.width * (self.scale_size + self.zero_point_size + self.block * self.bits // 8)
        )

    @property
    def widened(self) -> BlockPanel:
        """At least as large as what csrc/loops/block_gemm.h makes of it."""
        return self._replace(bits=8, scale_size=self.step, zero_point_size=self.step)


class Source(Record):
    """Numbers of so many bits that lie end to end, or float32 if that is 32. The steps count numbers."""

    bits: int = 0
    column_step: int = 0
    depth_step: int = 0

    @classmethod
    def of_matrix(cls, info: TensorInfo) -> Source:
        """For (columns, depth)."""
        return cls(8 * info.dtype.itemsize, *(stride // info.dtype.itemsize for stride in info.strides))


class BlockLayout(Record):
    """How a model holds a matrix. Without zero points they are the middle of the range, or 0 if signed."""

    depth: int
    bits: int
    block: int
    values: Source
    zero_points: Source = Source()
    is_signed: bool = False


@shown_as(ValueError)
class NeedsFloat32(ValueError):
    """The panel was to hold its scales and zero points in float16, which would lose something."""


class CpuBlockPackKernel(NativeKernel, BlockPackLoop):
    """Fills the columns of `dst` from `first_column` on. The scales are float32, of (columns, blocks)."""

    def __init__(
        self,
        values: TensorInfo,
        scales: TensorInfo,
        zero_points: TensorInfo | None,
        dst: TensorInfo,
        *,
        layout: BlockLayout,
        panel: BlockPanel,
        first_column: int,
    ) -> None:
        row, columns = registry.select("block_pack", "qs8"), scales.shape[0]
        middle = 1 << layout.bits - 1
        self._configure(
            {
                "panel": panel._asdict(),
                "values": layout.values._asdict(),
                "scales": Source.of_matrix(scales)._asdict(),
                "zero_points": layout.zero_points._asdict(),
                "first_column": first_column,
                "source_block": layout.block,
                "sign": (1 << layout.values.bits - 1) * layout.is_signed,
                "lift": 0 if zero_points else (1 << panel.bits - 1) - middle,
            },
            [row],
            in_slots(dst, values=values, scales=scales, zero_points=zero_points),
            Window([(0, columns, panel.width)]),
            cycles=row.cost * columns * panel.depth / 8,
        )

    def _refusal(self) -> Exception:
        return NeedsFloat32()


class CpuBlockGatherKernel(NativeKernel, BlockGatherLoop):
    """The columns that contiguous int64 indices name, each as a row of float32; zeros if there is none."""

    _picks = True

    def __init__(
        self,
        panels: TensorInfo,
        indices: TensorInfo,
        verdict: TensorInfo | None,
        *,
        panel: BlockPanel,
        columns: int,
    ) -> None:
        row, rows = registry.select("block_column", "qs8"), TensorInfo((indices.size, panel.depth), FP32)
        self._configure(
            {"panel": panel._asdict(), "columns": columns},
            [row],
            {
                "panels": (Slot.SRC, panels),
                "indices": (Slot.SRC_1, indices),
                "verdict": (Slot.SRC_2, verdict),
                "rows": (Slot.DST, rows),
            },
            Window([(0, indices.size, 1)]),
            cycles=row.cost * rows.size / 8,
        )
