"""Convolutions. Their results are NCHW views of channels-last memory."""

from __future__ import annotations

import copy
from typing import Any

from acl.core.dtypes import NEURAL
from acl.core.tensor_info import Shape
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.activations import activate
from acl.graph.lowerings.memory_order import order_of
from acl.graph.lowerings.windows import Windows, windows_of
from acl.graph.schema import operator
from acl.kernels.elementwise.activation import Activation
from acl.ops.layers.convolution import Convolution
from acl.ops.movement import arrangement
from acl.plan.tensor import Tensor


def zero_padded(x: Tensor, padding: tuple[tuple[int, int], ...]) -> Tensor:
    if not any(map(any, padding)):
        return x
    order, widths = order_of(x), [(0, 0), (0, 0), *padding]
    return arrangement.pad(x.transpose(*order), [widths[axis] for axis in order]).untransposed(order)


class ConvLayer:
    """A 1-D or 2-D convolution in ONNX's terms. Constant weights are packed once, for every plan."""

    def __init__(
        self,
        weights: Tensor,
        bias: Tensor | None,
        windows: Windows,
        groups: int,
        activation: Activation | None = None,
    ) -> None:
        arithmetic.require_one_type(weights, bias)
        self.is_1d, self.filters, self.activation = weights.ndim == 3, weights.shape[0], activation
        self.windows = windows.as_2d()
        self.convolution = Convolution(
            weights[:, :, None] if self.is_1d else weights,
            bias,
            weights.dtype,
            stride=self.windows.strides,
            padding="same" if windows.auto_pad == "SAME_UPPER" else self.windows.pads,
            dilation=self.windows.dilations,
            groups=groups,
            activation=activation,
            layout="NCHW",
            op="Conv",
        )

    def result_shape(self, x: Tensor) -> Shape:
        windows, shape = self.windows, (*x.shape[:2], 1, *x.shape[2:]) if self.is_1d else x.shape
        axes = zip(shape[2:], windows.padding(shape), windows.reaches, windows.strides, strict=True)
        sizes = [(size + sum(pads) - reach) // stride + 1 for size, pads, reach, stride in axes]
        return x.shape[0], self.filters, *sizes[self.is_1d :]

    def lower(self, x: Tensor, addend: Tensor | None = None) -> Tensor:
        """`activation(convolution + addend)`, for any addend that broadcasts."""
        shape = self.result_shape(x)
        if addend is not None and addend.shape != shape:
            plain = copy.copy(self)
            plain.convolution = copy.copy(self.convolution)
            plain.convolution.activation = None
            return activate(arithmetic.add(plain.lower(x), addend), self.activation)
        arithmetic.require_one_type(x, addend)
        if self.is_1d:
            x, addend = x[:, :, None], addend and addend[:, :, None]
        if self.windows.auto_pad == "SAME_LOWER":
            x = zero_padded(x, self.windows.padding(x.shape))
        y = self.convolution.lower(x, addend)
        return y[:, :, 0] if self.is_1d else y


def _by_planes(x: Tensor, weights: Tensor, bias: Tensor | None, windows: Windows, groups: int) -> Tensor:
    """Over three or more axes: for each tap along the first, a convolution over the rest, summed."""
    if weights.ndim <= 4:
        return ConvLayer(weights, bias, windows, groups).lower(x)
    first, *others = windows.padding(x.shape)
    x = zero_padded(x, (first, *[(0, 0)] * len(others)))
    inner = Windows(windows.kernel[1:], windows.strides[1:], windows.dilations[1:], tuple(others), "NOTSET")
    span = x.shape[2] - windows.reaches[0] + 1
    if span < 1:
        raise ValueError(f"a window that spans {windows.reaches} does not fit the input")
    terms = []
    for tap in range(windows.kernel[0]):
        planes = x[:, :, tap * windows.dilations[0] :][:, :, : span : windows.strides[0]].moveaxis(2, 1)
        batch = arrangement.reshape(planes, (x.shape[0] * planes.shape[1], *planes.shape[2:]))
        terms.append(_by_planes(batch, weights[:, :, tap], None if tap else bias, inner, groups))
    y = arithmetic.total(*terms)
    return arrangement.reshape(y, (*planes.shape[:2], *y.shape[1:])).moveaxis(1, 2)


@operator("Conv", types=NEURAL, forwards_to=windows_of)
def conv(
    x: Tensor, weights: Tensor, bias: Tensor | None = None, *, group: int = 1, **geometry: Any
) -> Tensor:
    return _by_planes(x, weights, bias, windows_of(weights.shape, **geometry), group)


@operator("acl.Conv")
def fused_conv(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    addend: Tensor | None = None,
    *,
    windows: Windows,
    groups: int,
    activation: Activation | None = None,
) -> Tensor:
    return ConvLayer(weights, bias, windows, groups, activation).lower(x, addend)
