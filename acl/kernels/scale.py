"""Resizing."""

from __future__ import annotations

import numpy as np

from acl.core import arguments, dtypes, registry
from acl.core.dtypes import FP16, FP32, U8, Array
from acl.core.pack import Slot
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels._loops import ScaleLoop
from acl.kernels.resampling import METHODS, SAMPLINGS, Taps, taps_for
from acl.kernels.sliding import Image, Pair, channels_last, image_axes, image_shape
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides

# Keeps positions within 32 bits, and the tables small beside the image.
LARGEST_SIDE = 1 << 24
_WEIGHT_UNIT = 1 << 14  # ACL_SCALE_WEIGHT_BITS
_ROW_SLACK = 128  # Floats: room for a whole vector past the end of a row.
# Cycles for one tap of one pixel along a row, and of one element down a column. Measured on Zen 3.
_HORIZONTAL_COST, _VERTICAL_COST = 1.5, 0.15


def _tables(taps: Taps, is_exact: bool) -> tuple[Array, Array]:
    weights = taps.weights
    if is_exact:
        # Rounding the running sum keeps the total at exactly 1, however many taps there are.
        weights = (
            np.diff(np.rint(np.cumsum(weights, axis=1) * _WEIGHT_UNIT), axis=1, prepend=0) / _WEIGHT_UNIT
        )
    return np.stack([taps.first, taps.counts], axis=1).astype(np.int32), weights.astype(np.float32)


class ResamplingKernel(NativeKernel, ScaleLoop):
    def _resample(
        self,
        src: TensorInfo,
        dst: TensorInfo | None,
        taps: tuple[Taps, Taps],
        layout: str,
        *,
        is_nearest: bool,
        clamp_between: bool = False,
        ukernel: str | None = None,
    ) -> None:
        rows, columns = taps
        height, width = len(rows.first), len(columns.first)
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
        row = registry.select("scale", "x8" if is_nearest else dtypes.token(src.dtype), ukernel)

        along_a_row = _HORIZONTAL_COST * int(columns.counts.sum()) * -(-sizes.channel // 4)
        down_a_column = _VERTICAL_COST * int(rows.counts.sum()) * sizes.channel
        rows_read = min(sizes.row, int(rows.counts.sum()))
        horizontal_first = along_a_row * rows_read + down_a_column * width
        vertical_first = down_a_column * sizes.pixel + along_a_row * height
        is_vertical_first = vertical_first < horizontal_first and not clamp_between
        capacity = max(width, sizes.pixel * is_vertical_first) * sizes.channel + _ROW_SLACK
        buffers = 0 if is_nearest else 2 if is_vertical_first else rows.width
        self._configure(
            {
                "channels": sizes.channel,
                "src_width": sizes.pixel,
                "dst_width": width,
                "horizontal_taps": columns.width,
                "vertical_taps": rows.width,
                "row_capacity": capacity,
                "src": src_strides._asdict(),
                "dst": dst_strides._asdict(),
                "vertical_first": is_vertical_first,
                "clamp_between": clamp_between,
            },
            [row],
            [
                (Slot.SRC, src),
                (Slot.DST, dst),
                *_tables(columns, src.dtype == U8 and not is_vertical_first),
                *_tables(rows, src.dtype == U8 and is_vertical_first),
            ],
            Window([(0, min(1, sizes.channel), 1), (0, height, 1), (0, sizes.image, 1)]),
            cycles=sizes.image * (vertical_first if is_vertical_first else horizontal_first),
            scratch_bytes=16 * (rows.width + 1) + 4 * buffers * capacity,
        )


class CpuResampleKernel(ResamplingKernel):
    def __init__(
        self, src: TensorInfo, dst: TensorInfo | None = None, *, taps: tuple[Taps, Taps], is_nearest: bool
    ) -> None:
        self._resample(src, dst, taps, "NHWC", is_nearest=is_nearest)


class CpuScaleKernel(ResamplingKernel):
    """Resizes, as `acl.resize` does. Without `size` it takes the destination's.

    `configure(src, dst=None, *, size=None, method="bilinear", sampling="center", antialias=False,
    layout="NHWC", ukernel=None)`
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
        arguments.choice("resize", "method", method, METHODS)
        arguments.choice("resize", "sampling", sampling, SAMPLINGS)
        dtypes.require(f"{method} resize", src.dtype, dtypes.ALL if method == "nearest" else (FP32, FP16, U8))
        if method == "nearest" and antialias:
            raise ValueError("resize: nearest cannot antialias; use method='bilinear' or 'area'")
        if method == "area" and sampling != "center":
            raise ValueError(f"resize: area has no sampling {sampling!r}; leave it at 'center'")
        if size is None and dst is not None:
            size = image_axes("resize", dst.shape, layout)[1:3]
        source = image_axes("resize", src.shape, layout)[1:3]
        target = arguments.integers("resize", "size (height, width)", size, 2, 1)
        if min(source) < 1 or max(*source, *target) > LARGEST_SIDE:
            raise ValueError(
                f"resize: sides must be from 1 to {LARGEST_SIDE}, so {source} to {target} is refused"
            )
        rows, columns = (
            taps_for(*sides, method, sampling, bool(antialias)) for sides in zip(source, target, strict=True)
        )
        is_saturating = src.dtype == U8 and method == "bicubic" and bool(antialias)
        self._resample(
            src,
            dst,
            (rows, columns),
            layout,
            is_nearest=method == "nearest",
            clamp_between=is_saturating,
            ukernel=ukernel,
        )
