"""Resizing."""

from __future__ import annotations

import numpy as np

from acl.core import arguments, dtypes, registry
from acl.core._native import CACHE_LINE
from acl.core.dtypes import FP16, FP32, U8
from acl.core.registry import Row
from acl.core.tensor_info import TensorInfo, round_up
from acl.core.window import Window
from acl.kernels.image._loops import ScaleLoop
from acl.kernels.image.fixed_taps import UNFIXED, FixedTaps, has_groups
from acl.kernels.image.resampling import METHODS, SAMPLINGS, Taps, taps_for
from acl.kernels.image.sliding import Image, Pair, channels_last, image_axes, image_shape
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

# Keeps positions within 32 bits, and the tables small beside the image.
LARGEST_SIDE = 1 << 24
_ROW_SLACK = 256  # Bytes: room for a whole vector past the end of a row.
# Cycles for one tap of up to four elements along a row, and for storing them. Measured on Zen 3.
_FLOAT_TAP_COST, _FIXED_TAP_COST, _STORE_COST = 1.2, 0.6, 0.7
# The bytes between the first and last output that one shuffle serves, and the elements of a group.
_SHUFFLE_REACH, _GROUP = 14, 4
# What a pixel of one float costs, as a share of a whole group.
_GREY_GROUPS = 0.6
# The pixels for which halving has a form of its own, and its cycles for each float.
_HALVED_CHANNELS = {"u8": (1, 2, 4), "fp32": (1, 2, 3, 4)}
_FLOAT_HALVING_COST = 1


def _is_halving(taps: Taps) -> bool:
    return taps.width == 2 and bool(
        (taps.weights == 0.5).all() and (taps.first == 2 * np.arange(len(taps.first))).all()
    )


def _cycles(row: Row, sizes: Image, rows: Taps, columns: Taps, is_vertical_first: bool) -> float:
    """For one image. It is the same on every instruction set, and so is the order that it chooses."""
    height, width, taps_down = len(rows.first), len(columns.first), int(rows.counts.sum())
    if row.dtype == "u8":
        served = 1 + int(_SHUFFLE_REACH / (1 + is_vertical_first) * width / sizes.pixel)
        groups, tap_cost = sizes.channel / min(_GROUP, max(sizes.channel, served)), _FIXED_TAP_COST
    else:
        groups, tap_cost = (
            _GREY_GROUPS if sizes.channel == 1 else -(-sizes.channel // _GROUP),
            _FLOAT_TAP_COST,
        )
    along_a_row = groups * (tap_cost * int(columns.counts.sum()) + _STORE_COST * width)
    down_a_column = row.cost / 8 * (taps_down + height) * sizes.channel
    if is_vertical_first:
        return down_a_column * sizes.pixel + (along_a_row + row.cost / 4 * width * sizes.channel) * height
    return along_a_row * min(sizes.row, taps_down) + down_a_column * width


class ResamplingKernel(NativeKernel, ScaleLoop):
    def _resample(
        self,
        src: TensorInfo,
        dst: TensorInfo | None,
        taps: tuple[Taps, Taps],
        layout: str,
        *,
        is_nearest: bool,
        saturates: bool = False,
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

        is_fixed = src.dtype == U8 and not is_nearest
        cycles = [_cycles(row, sizes, rows, columns, order) for order in (False, True)]
        is_vertical_first = cycles[1] < cycles[0]
        if saturates:  # Then the order shows in the result, so it is Pillow's (as of version 13).
            is_vertical_first = sizes.row - height > max(0, 2 * (sizes.pixel - width))
        if is_fixed:
            is_vertical_first &= has_groups(sizes.channel, True)
            fixed = FixedTaps.of(rows, columns, sizes.pixel, sizes.channel, is_vertical_first, saturates)
            multiple, item_bytes = 2, 2
        else:
            weights = {
                "column_weights": columns.weights.astype(FP32),
                "row_weights": rows.weights.astype(FP32),
            }
            fixed = FixedTaps(UNFIXED, {"columns": columns.spans, "rows": rows.spans, **weights}, 0)
            multiple, item_bytes = 1, 4
        ring_rows = 1 << (rows.width + multiple - 2).bit_length()
        row_bytes = round_up(width * sizes.channel * item_bytes, CACHE_LINE) + _ROW_SLACK
        scratch = {
            **dict.fromkeys(("pointers", "tags"), round_up(8 * ring_rows, CACHE_LINE // 2)),
            "ring": (2 if is_vertical_first else ring_rows) * row_bytes,
            "spare": 2 * fixed.tail_bytes if is_fixed else 4 * sizes.pixel * sizes.channel,
        }
        if is_nearest:
            cycles = [height * width * (row.cost + sizes.channel * src.dtype.itemsize / 2) / 8] * 2
        is_halving = sizes.channel in _HALVED_CHANNELS.get(row.dtype, ()) and all(map(_is_halving, taps))
        if is_halving:
            cycles = [
                (row.cost / 6 if is_fixed else _FLOAT_HALVING_COST) * height * width * sizes.channel
            ] * 2
        self._configure(
            {
                "channels": sizes.channel,
                "src_height": sizes.row,
                "src_width": sizes.pixel,
                "dst_width": width,
                "horizontal_taps": columns.width + columns.width % multiple,
                "vertical_taps": rows.width + rows.width % multiple,
                "ring_rows": ring_rows,
                "row_bytes": row_bytes,
                "tail_bytes": fixed.tail_bytes,
                "src": src_strides._asdict(),
                "dst": dst_strides._asdict(),
                "vertical_first": is_vertical_first,
                "is_uniform": bool(columns.counts.min(initial=columns.width) == columns.width),
                "is_halving": is_halving,
                "fixed": fixed.params,
            },
            [row],
            in_slots(dst, src=src) | fixed.tables,
            Window([(0, min(1, sizes.channel, width), 1), (0, height, 1), (0, sizes.image, 1)]),
            cycles=sizes.image * cycles[is_vertical_first],
            scratch_bytes=dict.fromkeys(scratch, 0) if is_nearest else scratch,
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
            saturates=is_saturating,
            ukernel=ukernel,
        )
