"""im2col."""

from __future__ import annotations

from acl.core import dtypes
from acl.core.sizes import minimum
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.image.sliding import Image, Padding, Pair, Sliding, image_axes, sliding_params
from acl.kernels.movement._loops import Im2ColLoop
from acl.kernels.movement.copy import copy_row
from acl.kernels.movement.pad import element_array
from acl.runtime.native_kernel import NativeKernel, in_slots

_CYCLES_PER_RUN = 30


class CpuIm2ColKernel(NativeKernel, Im2ColLoop):
    """Writes each position of a sliding window as a row, as `acl.im2col` does.

    `configure(src, dst=None, *, kernel_size, stride=1, padding=0, dilation=1, layout="NHWC",
    pad_value=0, ukernel=None)`

    Examples:
        >>> images = acl.TensorInfo((1, 4, 6, 3), np.float32)
        >>> acl.kernels.CpuIm2ColKernel.configure(images, kernel_size=2).dst.shape
        (1, 15, 12)
    """

    _needs_alignment = False

    def __init__(
        self,
        src: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        layout: str = "NHWC",
        pad_value: float = 0,
        ukernel: str | None = None,
    ) -> None:
        self._require_infos(src)
        dtypes.require("im2col", src.dtype, dtypes.ALL)
        images, height, width, channels = image_axes("im2col", src.shape, layout)
        v, h = Sliding.parse("im2col", kernel_size, stride, padding, dilation).over("im2col", height, width)
        shape = (images, v.output * h.output, v.kernel * h.kernel * channels)
        dst = self._destination("im2col", dst, shape[4 - src.ndim :], src.dtype)
        image_stride, position, step = (0, *dst.strides)[-3:]
        if layout == "NHWC":
            patch = Image(position, h.kernel * channels * step, channels * step, step)
        else:
            patch = Image(position, h.kernel * step, step, v.kernel * h.kernel * step)
        row = copy_row(src.dtype, ukernel)
        self._configure(
            {
                **sliding_params((v, h), src=image_axes("im2col", src.strides, layout, 0), patch=patch),
                "channels": channels,
                "dst_image_stride": image_stride,
                "channels_last": layout == "NHWC",
            },
            [row],
            in_slots(dst, src=src) | {"padding": element_array("im2col", [pad_value], src.dtype).reshape(1)},
            Window([(0, minimum(1, channels), 1), (0, shape[1], 1), (0, images, 1)]),
            cycles=row.cost * dst.size / 8 + _CYCLES_PER_RUN * images * shape[1] * v.kernel,
        )
