"""Pooling."""

from __future__ import annotations

from acl.core import arguments, dtypes, registry
from acl.core.quantization import BYTES
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.image._loops import PoolLoop
from acl.kernels.image.sliding import (
    Banding,
    Image,
    Padding,
    Pair,
    Sliding,
    channels_last,
    image_axes,
    image_shape,
    sliding_params,
)
from acl.runtime.native_kernel import NativeKernel, in_slots

# Threads share out channels in blocks of this many, which are whole vectors and cache lines.
CHANNEL_STEP = 64


class CpuPool2dKernel(NativeKernel, PoolLoop):
    """Pools, as `acl.max_pool2d` and its kin do. `kind` is "max", "avg" or "l2".

    `configure(src, dst=None, *, kernel_size, kind="max", stride=None, padding=0, dilation=1,
    ceil_mode=False, count_include_pad=True, layout="NHWC", ukernel=None)`

    Examples:
        >>> images = acl.TensorInfo((1, 10, 12, 8), np.float32)
        >>> acl.kernels.CpuPool2dKernel.configure(images, kernel_size=2, kind="avg").dst.shape
        (1, 5, 6, 8)
    """

    def __init__(
        self,
        src: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        kernel_size: Pair,
        kind: str = "max",
        stride: Pair | None = None,
        padding: Padding = 0,
        dilation: Pair = 1,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        layout: str = "NHWC",
        ukernel: str | None = None,
    ) -> None:
        self._require_infos(src)
        op = arguments.choice("pooling", "kind", kind, ("max", "avg", "l2")) + "_pool2d"
        dtypes.require(op, src.dtype, (*dtypes.NEURAL, *(BYTES if kind == "max" else ())))
        images, height, width, channels = image_axes(op, src.shape, layout)
        stride = kernel_size if stride is None else stride
        v, h = Sliding.parse(op, kernel_size, stride, padding, dilation, ceil_mode).over(op, height, width)
        if any(maximum(axis.before, axis.after) >= axis.reach or not axis.input for axis in (v, h)):
            raise ValueError(
                f"{op}: with padding {padding!r} a {v.reach}x{h.reach} window would hold no pixel of the "
                f"{height}x{width} image; use less padding"
            )
        shape = image_shape(Image(images, v.output, h.output, channels), layout, src.ndim)
        dst = self._destination(op, dst, shape, src.dtype)
        sizes, strides = channels_last(op, src, layout)
        row = registry.select(f"{kind}_pool", dtypes.token(src.dtype), ukernel)
        self._banding = Banding(images, v) if layout == "NHWC" else None
        taps = sizes.image * v.output * h.output * minimum(v.kernel, height) * minimum(h.kernel, width)
        self._configure(
            {
                **sliding_params((v, h), src=strides, dst=channels_last(op, dst, layout)[1]),
                "count_padding": bool(count_include_pad),
                "is_planar": False,
            },
            [row],
            in_slots(dst, src=src),
            Window([(0, sizes.channel, CHANNEL_STEP), (0, v.output, 1), (0, sizes.image, 1)]),
            cycles=row.cost * taps * -(-sizes.channel // 8),
        )
