"""Pooling."""

from __future__ import annotations

from acl.core.dtypes import NEURAL
from acl.graph.operators.windows import AutoPad, Windows
from acl.graph.schema import Flag, Ints, operator
from acl.ops import images
from acl.runtime.tensor import Tensor


@operator("MaxPool", types=NEURAL)
def max_pool(
    x: Tensor,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    storage_order: Flag = 0,
    strides: Ints | None = None,
) -> Tensor:
    w = Windows.of(kernel_shape, strides, dilations, pads, auto_pad)
    return images.pool(
        "max",
        x,
        "NCHW",
        kernel_size=w.kernel,
        stride=w.strides,
        padding=w.padding(x.shape),
        dilation=w.dilations,
        ceil_mode=ceil_mode,
    )


@operator("GlobalAveragePool", types=NEURAL)
def global_average_pool(x: Tensor) -> Tensor:
    return images.global_pool("avg", x, "NCHW")


@operator("ReduceMean", types=NEURAL)
def reduce_mean(
    x: Tensor, axes: Ints | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0
) -> Tensor:
    if x.ndim != 4 or {axis % 4 for axis in axes or ()} != {2, 3}:
        raise ValueError("only the mean over height and width is supported")
    y = global_average_pool(x)
    return y if keepdims else y[:, :, 0, 0]
