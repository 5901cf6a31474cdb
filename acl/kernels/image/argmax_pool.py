"""Max pooling with indices. csrc/loops/argmax_pool.h has the contract."""

from __future__ import annotations

import math
from collections.abc import Sequence

from acl.core import registry
from acl.core.dtypes import S64
from acl.core.pack import Slot
from acl.core.sizes import minimum
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.image._loops import POOLED_AXES, ArgmaxPoolLoop
from acl.kernels.image.sliding import Slide
from acl.runtime.native_kernel import NativeKernel, in_slots


class CpuArgmaxPoolKernel(NativeKernel, ArgmaxPoolLoop):
    """On contiguous (images, axes..., channels). `steps` has what each of those adds to an index."""

    def __init__(self, op: str, src: TensorInfo, slides: Sequence[Slide], steps: Sequence[int]) -> None:
        images, *sizes, channels = src.shape
        if len(sizes) > POOLED_AXES or math.prod(sizes) >= 1 << 31:
            raise ValueError(
                f"{op}: indices need at most {POOLED_AXES} axes and fewer than 2**31 pixels, not {sizes}"
            )
        dst = TensorInfo((images, *(axis.output for axis in slides), channels), src.dtype)
        missing, row = POOLED_AXES - len(slides), registry.select("argmax_pool", "fp32")
        planes, rows, _ = slides = [*[Slide(1, 1)] * missing, *slides]
        taps = math.prod(axis.output * minimum(axis.kernel, axis.input) for axis in slides)
        self._configure(
            {
                "slides": slides,
                "steps": [*[0] * missing, *steps[1:-1]],
                "channels": channels,
                "image_step": steps[0],
                "channel_step": steps[-1],
            },
            [row],
            {**in_slots(dst, src=src), "indices": (Slot.DST_1, TensorInfo(dst.shape, S64))},
            Window([(0, rows.output, 1), (0, planes.output, 1), (0, images, 1)]),
            cycles=row.cost * images * taps * -(-channels // 8),
        )
