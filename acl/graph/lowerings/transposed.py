"""Transposed convolution."""

from __future__ import annotations

from typing import Any

from acl.core.dtypes import NEURAL
from acl.core.tensor_info import Shape
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.windows import per_axis, windows_of
from acl.graph.schema import Ints, operator
from acl.ops.layers.transposed import TransposedConvolution
from acl.plan.tensor import Tensor


class TransposedLayer:
    """A 1-D or 2-D ConvTranspose. `sizes` are the input's and the output's, if the node fixes the latter."""

    def __init__(
        self,
        weights: Tensor,
        bias: Tensor | None,
        sizes: tuple[Shape, Ints] | None = None,
        *,
        group: int = 1,
        output_padding: Ints | None = None,
        **geometry: Any,
    ) -> None:
        if weights.ndim not in (3, 4):
            raise ValueError("only 1-D and 2-D transposed convolutions are supported")
        arithmetic.require_one_type(weights, bias)
        self.ndim, windows = weights.ndim, windows_of(weights.shape, **geometry)
        extras = per_axis("output_padding", output_padding, self.ndim - 2, 0)
        # How much longer than input * stride the uncropped result is.
        excess = [
            sum(terms) for terms in zip(windows.reaches, extras, (-s for s in windows.strides), strict=True)
        ]
        if sizes:
            axes = zip(excess, windows.strides, sizes[0], sizes[1][2 - self.ndim :], strict=True)
            totals = [more + stride * size - wanted for more, stride, size, wanted in axes]
            crop = [windows.halves(total) if total > 0 else (0, total) for total in totals]
        else:
            is_same = windows.auto_pad.startswith("SAME")
            crop = [windows.halves(t) if t > 0 else (0, t) for t in excess] if is_same else list(windows.pads)
        flat, lead = windows.as_2d(), 4 - self.ndim
        self.convolution = TransposedConvolution(
            weights[:, :, None] if lead else weights,
            bias,
            weights.dtype,
            stride=flat.strides,
            output_padding=(0,) * lead + extras,
            dilation=flat.dilations,
            groups=group,
            layout="NCHW",
            crop=[(0, 0)] * lead + crop,
        )

    def lower(self, x: Tensor, addend: Tensor | None = None) -> Tensor:
        assert addend is None
        if x.ndim != self.ndim:
            raise ValueError(f"the input must have {self.ndim} axes, as the weights do")
        return self.convolution.lower(x) if x.ndim == 4 else self.convolution.lower(x[:, :, None])[:, :, 0]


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
    return TransposedLayer(
        weights, bias, sizes, group=group, output_padding=output_padding, **geometry
    ).lower(x)
