"""Rotary position embedding."""

from __future__ import annotations

from acl.core import registry
from acl.core.dtypes import FP32
from acl.core.tensor_info import TensorInfo, broadcast_strides, is_dense_from
from acl.core.window import Window
from acl.kernels.elementwise._loops import RotaryLoop
from acl.kernels.squash import dims, squash
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots


class CpuRotaryKernel(NativeKernel, RotaryLoop):
    """`x * cos + concat(-upper, lower) * sin` on contiguous rows. The other axes broadcast to x's.

    Rows of `cos` and `sin` that are half as long serve both halves.
    """

    def __init__(
        self,
        x: TensorInfo,
        cos: TensorInfo,
        sin: TensorInfo,
        upper: TensorInfo,
        lower: TensorInfo,
        dst: TensorInfo | None = None,
    ) -> None:
        dst, half = self._destination("rotary", dst, x.shape, FP32), upper.shape[-1]
        if not is_dense_from(dst, -1):
            raise UnsupportedStrides("rotary: the rows of the destination must be contiguous")
        row, batch = registry.select("rotary", "fp32"), x.shape[:-1]
        infos = x, cos, sin, upper, lower, dst
        axes = squash(batch, [broadcast_strides(info, batch + info.shape[-1:])[:-1] for info in infos])
        self._configure(
            {
                "half": half,
                "second_angle": cos.shape[-1] - half,
                "strides": [{"steps": dims(axis.strides[i] for axis in axes)} for i in range(len(infos))],
            },
            [row],
            in_slots(dst, src=x, cos=cos, sin=sin, upper=upper, lower=lower),
            Window([(0, axis.size, 1) for axis in axes] or [(0, 1, 1)]),
            cycles=row.cost * dst.size / 8,
        )
