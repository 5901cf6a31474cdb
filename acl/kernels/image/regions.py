"""Pooling of boxes. csrc/loops/regions.h has the contract."""

from __future__ import annotations

from acl.core import dtypes, registry
from acl.core.records import Record
from acl.core.sizes import maximum
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.image._loops import (
    BIN_BYTES,
    BIN_TAP_BYTES,
    BOX_PLACEMENTS,
    NARROW_PIXEL,
    TAP_PAIR_BYTES,
    RegionsLoop,
)
from acl.kernels.image.sample import LONGEST_AXIS
from acl.kernels.image.sliding import Image
from acl.runtime.native_kernel import NativeKernel, in_slots

MOST_SAMPLES = 4096
# The taps of a bin depend on its box. Detectors' have about so many.
_USUAL_TAPS = 12


class Binning(Record):
    """`kind` is "mean" or "max", and `placement` a key of BOX_PLACEMENTS. With no samples, they adapt."""

    kind: str
    rows: int
    columns: int
    scale: float
    placement: str
    samples: int = 0


class CpuRegionPoolKernel(NativeKernel, RegionsLoop):
    """From (images, planes, height, width, channels) to (boxes, planes, rows, columns, channels)."""

    def __init__(
        self,
        op: str,
        binning: Binning,
        src: TensorInfo,
        boxes: TensorInfo,
        images: TensorInfo,
        verdict: TensorInfo,
    ) -> None:
        count, planes, height, width, channels = src.shape
        kind, rows, columns, scale, placement, samples = binning
        if maximum(height, width, rows, columns) > LONGEST_AXIS or samples > MOST_SAMPLES:
            raise ValueError(
                f"{op}: sides can be 2**24 at most and the sampling ratio {MOST_SAMPLES}, not "
                f"{height}x{width} to {rows}x{columns} with {samples}"
            )
        dst = TensorInfo((boxes.shape[0], planes, rows, columns, channels), src.dtype)
        row = registry.select(f"region_{kind}", dtypes.token(src.dtype))
        self._configure(
            {
                "images": count,
                "height": height,
                "width": width,
                "channels": channels,
                "rows": rows,
                "columns": columns,
                "samples": samples,
                "placement": BOX_PLACEMENTS[placement],
                "scale": scale,
                "src": Image(src.strides[0], *src.strides[2:]),
                "dst": Image(dst.strides[0], *dst.strides[2:]),
                "src_plane_stride": src.strides[1],
                "dst_plane_stride": dst.strides[1],
                "box_bytes": boxes.strides[0],
            },
            [row],
            in_slots(dst, src=src, boxes=boxes, images=images, verdict=verdict),
            Window([(0, rows, 1), (0, planes, 1), (0, boxes.shape[0], 1)]),
            cycles=row.cost * _USUAL_TAPS * boxes.shape[0] * planes * rows * columns * -(-channels // 8),
            scratch_bytes={
                "row_bins": rows * BIN_BYTES,
                "column_bins": columns * BIN_BYTES,
                "row_taps": (height + 2 * rows) * BIN_TAP_BYTES,
                "column_taps": (width + 2 * columns) * BIN_TAP_BYTES,
                "sums": (width + 1) * NARROW_PIXEL * 4,
                "pairs": TAP_PAIR_BYTES * columns,
                "results": (columns + 1) * NARROW_PIXEL * 4,
            },
        )
