"""Convolutions. Their results are NCHW views of channels-last memory."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from acl.core import lazy
from acl.core.dtypes import NEURAL
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.activations import activate
from acl.graph.lowerings.memory_order import order_of
from acl.graph.lowerings.windows import Windows, windows_of
from acl.graph.schema import Packing, operator
from acl.kernels.elementwise.activation import Activation
from acl.ops.layers.convolution import Convolution
from acl.ops.quantized.tensor import Quantized, values_of
from acl.plan.tensor import Tensor

if TYPE_CHECKING:
    from acl.ops.layers import volumes
    from acl.ops.movement import arrangement
else:
    volumes = lazy.Module("acl.ops.layers.volumes")
    arrangement = lazy.Module("acl.ops.movement.arrangement")


def zero_padded(x: Tensor, padding: tuple[tuple[int, int], ...]) -> Tensor:
    if not sum(map(sum, padding)):
        return x
    order, widths = order_of(x), [(0, 0), (0, 0), *padding]
    return arrangement.pad(x.transpose(*order), [widths[axis] for axis in order]).untransposed(order)


def conv_layer(
    weights: Tensor | Quantized,
    bias: Tensor | None,
    windows: Windows,
    groups: int,
    activation: Activation | None = None,
    is_result: bool = False,
) -> Convolution:
    """A 1-D or 2-D convolution. The images of the former are one row high."""
    values, windows = values_of(weights), windows.as_2d()
    arithmetic.require_one_type(values, bias)
    values = values[:, :, None] if values.ndim == 3 else values
    return Convolution(
        Quantized(values, weights.quantization) if isinstance(weights, Quantized) else values,
        bias,
        None if isinstance(weights, Quantized) else values.dtype,
        stride=windows.strides,
        padding="same" if windows.auto_pad == "SAME_UPPER" else windows.pads,
        dilation=windows.dilations,
        groups=groups,
        activation=activation,
        layout="NCHW",
        op="Conv",
        is_result=is_result,
    )


@operator("acl.Conv", packing=Packing(conv_layer, slice(1, 3)))
def fused_conv(x: Tensor, addend: Tensor | None = None, *, layer: Convolution, windows: Windows) -> Tensor:
    """`activation(convolution + addend)`, for any addend that broadcasts."""
    padding = windows.padding(x.shape)
    axes = zip(x.shape[2:], padding, windows.reaches, windows.strides, strict=True)
    sizes = [(size + sum(pads) - reach) // stride + 1 for size, pads, reach, stride in axes]
    if addend is not None and addend.shape != (x.shape[0], layer.outputs, *sizes):
        y = fused_conv(x, layer=layer.without_activation(), windows=windows)
        return activate(arithmetic.add(y, addend), layer.terms.activation)
    arithmetic.require_one_type(x, addend)
    if is_1d := x.ndim == 3:
        x, addend, padding = x[:, :, None], addend and addend[:, :, None], ((0, 0), *padding)
    y = layer.lower(zero_padded(x, padding) if windows.auto_pad == "SAME_LOWER" else x, addend)
    return y[:, :, 0] if is_1d else y


def by_planes(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    windows: Windows,
    convolve: Callable[[Tensor, Tensor, Tensor | None, Windows], Tensor],
) -> Tensor:
    """Over three or more axes: for each tap along the first, a convolution over the rest, summed."""
    if weights.ndim <= 4:
        return convolve(x, weights, bias, windows)
    _, *others = windows.padding(x.shape)
    inner = Windows(windows.kernel[1:], windows.strides[1:], windows.dilations[1:], tuple(others), "NOTSET")
    terms = []
    for tap, pixels in enumerate(volumes.tap_planes(x.moveaxis(1, -1), windows.slides(x.shape)[0])):
        planes = pixels.moveaxis(-1, 2)
        batch = arrangement.reshape(planes, (x.shape[0] * planes.shape[1], *planes.shape[2:]))
        terms.append(by_planes(batch, weights[:, :, tap], None if tap else bias, inner, convolve))
    y = arithmetic.total(*terms)
    return arrangement.reshape(y, (*planes.shape[:2], *y.shape[1:])).moveaxis(1, 2)


@operator("Conv", types=NEURAL, forwards_to=windows_of)
def conv(
    x: Tensor, weights: Tensor, bias: Tensor | None = None, *, group: int = 1, **geometry: Any
) -> Tensor:
    def convolve(x: Tensor, weights: Tensor, bias: Tensor | None, windows: Windows) -> Tensor:
        return fused_conv(x, layer=conv_layer(weights, bias, windows, group), windows=windows)

    windows = windows_of(weights.shape, **geometry)
    if weights.ndim != 5:
        return by_planes(x, weights, bias, windows, convolve)
    arithmetic.require_one_type(x, weights, bias)
    options = {"stride": windows.strides, "padding": windows.padding(x.shape), "dilation": windows.dilations}
    return volumes.convolve(x, weights, bias, "NCDHW", group, None, **options)
