"""Resizing."""

from __future__ import annotations

from typing import Any

from acl.core import arguments, dtypes
from acl.core._native import CACHE_LINE
from acl.core.dtypes import FP16, FP32, U8
from acl.core.sizes import maximum, minimum, select
from acl.core.tensor_info import TensorInfo, round_up
from acl.core.window import Window
from acl.kernels.image._loops import SEGMENT, ScaleLoop, rows_in_ring
from acl.kernels.image.color import Frames
from acl.kernels.image.resampling import METHODS, SAMPLINGS, filter_for
from acl.kernels.image.scale_tables import CpuScaleTablesKernel, Resampling
from acl.kernels.image.sliding import Image, Pair, channels_last, image_axes, image_shape
from acl.runtime._engine import address_of
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

# Keeps positions within 32 bits, and the tables small beside the image.
LARGEST_SIDE = 1 << 24
# Cycles for one element along a row: for each tap, and for storing it. Measured on Zen 3.
_FLOAT_TAP_COST, _FIXED_TAP_COST, _STORE_COST = 0.4, 0.17, 0.2
# Cycles for each element of an image that is halved.
_FLOAT_HALVING_COST, _FIXED_HALVING_COST = 1, 1 / 6
# Rows are converted so many at a time, beyond what two outputs read. At 1080p they stay in L2.
_SPARE_STAGED_ROWS = 24


def _cycles(resampling: Resampling, cost: float) -> float:
    """An estimate for one image, by which threads share it. The tables choose the order of the passes."""
    rows, columns, channels, dtype = resampling[:4]
    height, width, is_fixed = rows.output, columns.output, resampling.is_fixed
    if resampling.picks:
        return height * width * (cost + channels * dtype.itemsize / 2) / 8
    tap_cost = _FIXED_TAP_COST if is_fixed else _FLOAT_TAP_COST
    lanes = channels if is_fixed else maximum(channels, 2)
    along_a_row = lanes * width * (tap_cost * columns.usual_taps + _STORE_COST)
    taps_down = height * rows.usual_taps
    down_a_column = cost / 8 * (taps_down + height) * channels
    general = minimum(
        down_a_column * columns.size + (along_a_row + cost / 4 * width * channels) * height,
        along_a_row * minimum(rows.size, taps_down) + down_a_column * width,
    )
    is_halving = (channels <= 4) & ((channels != 3) | (not is_fixed)) & (dtype != FP16)
    for axis in rows, columns:
        is_halving &= (axis.size == 2 * axis.output) & (axis.usual_taps == 2)
    halving_cost = _FIXED_HALVING_COST if is_fixed else _FLOAT_HALVING_COST
    return select(is_halving, halving_cost * height * width * channels, general)


def _scratch(resampling: Resampling, ring_rows: int) -> dict[str, int]:
    columns, channels = resampling.columns, resampling.channels
    # A group's last pair of taps may lie beyond the row, which is of words at most.
    tail_bytes = 2 * channels * (columns.size + columns.room) + SEGMENT
    regions = {
        **dict.fromkeys(("pointers", "tags"), round_up(8 * resampling.most_ring_rows, CACHE_LINE // 2)),
        "ring": ring_rows * resampling.row_bytes,
        "spare": select(channels < SEGMENT, 2 * tail_bytes, 0)
        if resampling.is_fixed
        else 4 * columns.size * channels,
    }
    return dict.fromkeys(regions, 0) if resampling.picks else regions


def _staged(
    src: TensorInfo, frames: Frames | None, resampling: Resampling
) -> tuple[TensorInfo, dict[str, Any]]:
    """The converted frames as the filter sees them, and the parameters of the conversion."""
    if frames is None:
        return src, {"frames": [], "staged_rows": 0, "staged_left": 0}
    region, channels = frames.region, resampling.channels
    row_bytes = round_up(frames.converted_width * channels, CACHE_LINE)
    rows = minimum(2 * resampling.rows.room + _SPARE_STAGED_ROWS, region.height + 1)
    seen = TensorInfo((src.shape[0], region.height, region.width, channels), U8, (0, row_bytes, channels, 1))
    return seen, {"frames": [frames.params(src)], "staged_rows": rows, "staged_left": frames.lead}


def _conversion_cycles(resampling: Resampling, frames: Frames | None) -> float:
    rows = minimum(resampling.rows.size, resampling.rows.output * resampling.rows.room)
    return frames.row.cost * rows * frames.converted_width / 8 if frames else 0


def checked_resampling(
    src: TensorInfo,
    size: Pair | None,
    method: str,
    sampling: str,
    antialias: bool,
    layout: str,
    ukernel: str | None = None,
    op: str = "resize",
) -> Resampling:
    """From the arguments of `acl.resize`."""
    arguments.choice(op, "method", method, METHODS)
    arguments.choice(op, "sampling", sampling, SAMPLINGS)
    dtypes.require(f"{method} {op}", src.dtype, dtypes.ALL if method == "nearest" else (FP32, FP16, U8))
    if method == "nearest" and antialias:
        raise ValueError(f"{op}: nearest cannot antialias; use method='bilinear' or 'area'")
    if method == "area" and sampling != "center":
        raise ValueError(f"{op}: area has no sampling {sampling!r}; leave it at 'center'")
    _, height, width, _ = image_axes(op, src.shape, layout)
    source, target = (height, width), arguments.integers(op, "size (height, width)", size, 2, 1)
    if minimum(*source) < 1 or maximum(*source, *target) > LARGEST_SIDE:
        raise ValueError(f"{op}: sides must be from 1 to {LARGEST_SIDE}, so {source} to {target} is refused")
    rows, columns = (
        filter_for(*sides, method, sampling, bool(antialias)) for sides in zip(source, target, strict=True)
    )
    saturates = src.dtype == U8 and method == "bicubic" and bool(antialias)
    channels = channels_last(op, src, layout)[0].channel  # Planes are images of one channel.
    return Resampling(rows, columns, channels, src.dtype, saturates, ukernel)


class ResamplingKernel(NativeKernel, ScaleLoop):
    def _resample(
        self,
        src: TensorInfo,
        dst: TensorInfo | None,
        resampling: Resampling,
        tables: TensorInfo | None,
        layout: str,
        frames: Frames | None = None,
    ) -> None:
        """Without `tables` as a second source, it makes its own now."""
        given, (src, staging) = src, _staged(src, frames, resampling)
        height, width = resampling.rows.output, resampling.columns.output
        images, _, _, channels = image_axes("resize", src.shape, layout)
        shape = image_shape(Image(images, height, width, channels), layout, src.ndim)
        dst = self._destination("resize", dst, shape, src.dtype)
        (sizes, src_strides), (_, dst_strides) = (
            channels_last("resize", info, layout) for info in (src, dst)
        )
        for length, strides in (sizes.pixel, src_strides), (width, dst_strides):
            if dst.size and length > 1 and strides.pixel != sizes.channel * strides.channel:
                raise UnsupportedStrides(
                    "resize: each row of pixels must be contiguous; pass a contiguous copy"
                )
        row, tensors, ring_rows = (
            resampling.row,
            in_slots(dst, src=given, tables=tables),
            resampling.most_ring_rows,
        )
        if tables is None:
            tensors["tables"] = made = CpuScaleTablesKernel(resampling).computed()
            ring_rows = rows_in_ring(address_of(made))
        self._configure(
            {
                "channels": sizes.channel,
                "src_height": sizes.row,
                "src_width": sizes.pixel,
                "dst_width": width,
                "row_bytes": resampling.row_bytes,
                "src": src_strides._asdict(),
                "dst": dst_strides._asdict(),
                **staging,
            },
            [row, frames.row] if frames else [row],
            tensors,
            Window([(0, minimum(1, sizes.channel), 1), (0, height, 1), (0, sizes.image, 1)]),
            cycles=sizes.image * (_cycles(resampling, row.cost) + _conversion_cycles(resampling, frames)),
            scratch_bytes={
                **_scratch(resampling, ring_rows),
                "staged": staging["staged_rows"] * src_strides.row,
            },
        )


class CpuResampleKernel(ResamplingKernel):
    def __init__(
        self,
        src: TensorInfo,
        resampling: Resampling,
        tables: TensorInfo | None,
        layout: str,
        frames: Frames | None = None,
        dst: TensorInfo | None = None,
    ) -> None:
        self._resample(src, dst, resampling, tables, layout, frames)


class CpuScaleKernel(ResamplingKernel):
    """Resizes, as `acl.resize` does. Without `size` it takes the destination's.

    `configure(src, dst=None, *, size=None, method="bilinear", sampling="center", antialias=False,
    layout="NHWC", ukernel=None)`

    Examples:
        >>> images = acl.TensorInfo((1, 480, 640, 3), np.uint8)
        >>> acl.kernels.CpuScaleKernel.configure(images, size=(224, 224)).dst.shape
        (1, 224, 224, 3)
    """

    def __init__(
        self,
        src: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        size: Pair | None = None,
        method: str = "bilinear",
        sampling: str = "center",
        antialias: bool = False,
        layout: str = "NHWC",
        ukernel: str | None = None,
    ) -> None:
        self._require_infos(src, *([] if dst is None else [dst]))
        if size is None and dst is not None:
            size = image_axes("resize", dst.shape, layout)[1:3]
        resampling = checked_resampling(src, size, method, sampling, antialias, layout, ukernel)
        self._resample(src, dst, resampling, None, layout)
