"""Transposed convolution."""

from typing import Any

from acl.core.dtypes import NEURAL
from acl.core.tensor_info import Shape
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.windows import Windows, per_axis, windows_of
from acl.graph.schema import Ints, Packing, operator
from acl.ops.layers.transposed import TransposedConvolution
from acl.plan.tensor import Tensor


def _transposed_layer(
    weights: Tensor,
    bias: Tensor | None,
    windows: Windows,
    groups: int,
    output_padding: Ints | None,
    sizes: tuple[Shape, Ints] | None = None,
) -> TransposedConvolution:
    """In 1-D or 2-D. `sizes` are the input's and the output's, if the node fixes the latter."""
    if weights.ndim not in (3, 4):
        raise ValueError("only 1-D and 2-D transposed convolutions are supported")
    arithmetic.require_one_type(weights, bias)
    extras = per_axis("output_padding", output_padding, weights.ndim - 2, 0)
    # How much longer than input * stride the uncropped result is.
    excess = [
        sum(terms) for terms in zip(windows.reaches, extras, (-s for s in windows.strides), strict=True)
    ]
    if sizes:
        axes = zip(excess, windows.strides, sizes[0], sizes[1][2 - weights.ndim :], strict=True)
        totals = [more + stride * size - wanted for more, stride, size, wanted in axes]
        crop = [windows.halves(total) if total > 0 else (0, total) for total in totals]
    else:
        is_same = windows.auto_pad.startswith("SAME")
        crop = [windows.halves(t) if t > 0 else (0, t) for t in excess] if is_same else list(windows.pads)
    flat, lead = windows.as_2d(), 4 - weights.ndim
    return TransposedConvolution(
        weights[:, :, None] if lead else weights,
        bias,
        weights.dtype,
        stride=flat.strides,
        output_padding=(0,) * lead + extras,
        dilation=flat.dilations,
        groups=groups,
        layout="NCHW",
        crop=[(0, 0)] * lead + crop,
    )


@operator("acl.ConvTranspose", packing=Packing(_transposed_layer, slice(1, 3)))
def transposed(x: Tensor, *, layer: TransposedConvolution, windows: Windows) -> Tensor:
    if x.ndim != 2 + len(windows.kernel):
        raise ValueError(f"the input must have {2 + len(windows.kernel)} axes, as the weights do")
    return layer.lower(x) if x.ndim == 4 else layer.lower(x[:, :, None])[:, :, 0]


@operator("ConvTranspose", types=NEURAL, forwards_to=windows_of)
def conv_transpose(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    group: int = 1,
    output_padding: Ints | None = None,
    output_shape: Ints | None = None,
    **geometry: Any,
) -> Tensor:
    sizes = (x.shape[2:], output_shape) if output_shape else None
    windows = windows_of(weights.shape, **geometry)
    layer = _transposed_layer(weights, bias, windows, group, output_padding, sizes)
    return transposed(x, layer=layer, windows=windows)
