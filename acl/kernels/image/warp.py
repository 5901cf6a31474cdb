"""Affine and perspective warps. csrc/loops/warp.h has the contract."""

from __future__ import annotations

from acl.core import dtypes, registry
from acl.core.dtypes import FP64
from acl.core.pack import Slot
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import TensorInfo, is_dense_from
from acl.core.window import Window
from acl.kernels.image._loops import BORDERS, SAMPLE_TAPS, WARP_COLUMNS, WARP_ROWS, WarpLoop, WarpMatrixLoop
from acl.kernels.image.sample import LARGEST_IMAGE, LONGEST_AXIS, Sampler
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

_CYCLES_PER_MATRIX = 200


class CpuWarpMatrixKernel(NativeKernel, WarpMatrixLoop):
    """Checks contiguous float64 (N, 2 or 3, 3), and gives the (N, 3, 3) that lead back to the source."""

    def __init__(self, op: str, given: TensorInfo, is_inverse: bool) -> None:
        self._op, (count, rows, _) = op, given.shape
        self._configure(
            {"rows": rows, "is_inverse": is_inverse},
            [registry.select("warp", "x8")],
            {"given": (Slot.SRC, given), "inverses": (Slot.DST, TensorInfo((count, 3, 3), FP64))},
            Window([(0, count, 1)]),
            cycles=_CYCLES_PER_MATRIX * count,
        )

    def _refusal(self) -> Exception:
        return ValueError(f"{self._op}: the matrix is singular or not finite; pass one that can be inverted")


class CpuWarpKernel(NativeKernel, WarpLoop):
    """Of (N, planes, H, W, C), with an inverse for each image and a contiguous `fill` of (planes, C)."""

    def __init__(
        self,
        op: str,
        sampler: Sampler,
        is_perspective: bool,
        src: TensorInfo,
        matrices: TensorInfo,
        fill: TensorInfo,
        size: tuple[int, ...],
        dst: TensorInfo | None = None,
    ) -> None:
        count, planes, height, width, channels = src.shape
        pixel_bytes = channels * src.dtype.itemsize
        extent = (height - 1) * abs(src.strides[2]) + width * pixel_bytes
        if (
            minimum(height, width) < 1
            or maximum(height, width, *size) > LONGEST_AXIS
            or extent > LARGEST_IMAGE
        ):
            raise ValueError(
                f"{op}: sides must be from 1 to 2**24 and an image under 2 GiB, so {(height, width)} to "
                f"{size} with {channels} channels is refused"
            )
        dst = self._destination(op, dst, (count, planes, *size, channels), src.dtype)
        if not is_dense_from(dst, 3):
            raise UnsupportedStrides(f"{op}: each row of pixels must be contiguous")
        row = registry.select("warp", "x8" if sampler.method == "nearest" else dtypes.token(src.dtype))
        taps, words = SAMPLE_TAPS[sampler.method], count * planes * size[0] * size[1] * -(-pixel_bytes // 4)
        self._configure(
            {
                "sampler": {
                    "method": taps,
                    "border": BORDERS[sampler.border],
                    "axes": 2,
                    "folds_position": False,
                    "axis": [],
                },
                "is_perspective": is_perspective,
                "height": height,
                "width": width,
                "pixel_bytes": pixel_bytes,
                "matrix_stride": matrices.strides[0],
                **{
                    name: dict(zip(("image", "channel", "row", "pixel"), info.strides, strict=False))
                    for name, info in (("src", src), ("dst", dst))
                },
            },
            [row],
            in_slots(dst, src=src, matrices=matrices, fill=fill),
            Window([(0, size[1], WARP_COLUMNS), (0, size[0], WARP_ROWS), (0, planes, 1), (0, count, 1)]),
            cycles=row.cost * words * taps**2 / 8,
        )
