"""Adds up the blocks of a sliding window. csrc/loops/col2im.h has the contract."""

from __future__ import annotations

import math
from collections.abc import Sequence

from acl.core import dtypes, registry
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.image.sliding import Slide
from acl.kernels.movement._loops import FOLDED_AXES, Col2ImLoop
from acl.kernels.movement.copy import copy_row
from acl.runtime.native_kernel import NativeKernel, in_slots


class CpuCol2ImKernel(NativeKernel, Col2ImLoop):
    """From contiguous (planes, taps, positions) to (planes, the slides' inputs...)."""

    def __init__(self, src: TensorInfo, slides: Sequence[Slide], bias: TensorInfo | None = None) -> None:
        if len(slides) > FOLDED_AXES:
            raise ValueError(f"an image can have {FOLDED_AXES} axes at most, not {len(slides)}")
        planes, sizes = src.shape[0], [axis.input for axis in slides]
        dst, row = TensorInfo((planes, *sizes), src.dtype), registry.select("col2im", dtypes.token(src.dtype))
        slides = [*[Slide(1, 1)] * (2 - len(slides)), *slides]
        self._configure(
            {
                "axes": len(slides),
                "channels": 1 if bias is None else bias.size,
                "element_size": src.dtype.itemsize,
                "src_plane_bytes": math.prod(src.shape[1:]) * src.dtype.itemsize,
                "dst_plane_bytes": math.prod(sizes) * src.dtype.itemsize,
                "slides": slides,
            },
            {"add": row, "copy": copy_row(src.dtype)},
            in_slots(dst, src=src, bias=bias),
            Window([(0, planes, 1)]),
            cycles=(row.cost * src.size + dst.size) / 8,
        )
