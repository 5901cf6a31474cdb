"""1-D convolution and pooling, on sequences seen as images one row high."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from acl.core import arguments
from acl.core.options import PaddingName
from acl.ops.image import pool2d
from acl.ops.image.layout import SEQUENCE_LAYOUTS
from acl.ops.layers.convolution import Convolution
from acl.ops.promotion import neural_type
from acl.plan.tensor import Tensor

Padding1d: TypeAlias = int | PaddingName | Sequence[int]


def _as_images(op: str, x: Tensor, layout: str) -> Tensor:
    arguments.choice(op, "layout", layout, SEQUENCE_LAYOUTS)
    if x.ndim not in (2, 3):
        raise ValueError(f"{op}: expected {layout} or {layout[1:]} sequences, not shape {x.shape}")
    return x[..., None, :, :] if layout == "NLC" else x[..., None, :]


def _as_sequences(y: Tensor, layout: str) -> Tensor:
    return y.along(-3 if layout == "NLC" else -2, 0)


def _in_2d(op: str, name: str, value: Any) -> tuple[int, int]:
    return 1, arguments.integers(op, name, value, 1, 1)[0]


def _geometry(op: str, stride: Any, padding: Any, dilation: Any) -> dict[str, Any]:
    if not isinstance(padding, str):
        is_single = arguments.is_sequence(padding) and len(padding) == 1
        padding = (0, 0), arguments.integers(op, "padding", padding[0] if is_single else padding, 2, 0)
    return {
        "stride": _in_2d(op, "stride", stride),
        "padding": padding,
        "dilation": _in_2d(op, "dilation", dilation),
    }


def convolve(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    layout: str,
    stride: Any,
    padding: Any,
    dilation: Any,
    **options: Any,
) -> Tensor:
    op = "conv1d"
    dtype = neural_type(op, x, weights, bias, bf16=True)
    rows = _as_images(op, x, layout)
    if weights.ndim != 3:
        order = "(O, K, I/groups)" if layout == "NLC" else "(O, I/groups, K)"
        raise ValueError(f"{op}: with layout {layout} the weights must be {order}, not shape {weights.shape}")
    axis, groups = -1 if layout == "NLC" else -2, arguments.integer(op, "groups", options["groups"], 1)
    if x.shape[axis] != groups * weights.shape[axis]:
        raise ValueError(
            f"{op}: the {layout} input of shape {x.shape} has {x.shape[axis]} channels, but weights of shape "
            f"{weights.shape} with groups={groups} need {groups * weights.shape[axis]}"
        )
    options |= _geometry(op, stride, padding, dilation)
    layer = Convolution(
        _as_images(op, weights, layout), bias, dtype, layout=SEQUENCE_LAYOUTS[layout], op=op, **options
    )
    return _as_sequences(layer.lower(rows), layout)


def pool(
    kind: str, x: Tensor, layout: str, size: Any, stride: Any, padding: Any, dilation: Any = 1, **options: Any
) -> Tensor:
    op = f"{kind}_pool1d"
    neural_type(op, x)
    rows = _as_images(op, x, layout)
    options |= _geometry(op, size if stride is None else stride, padding, dilation)
    try:
        y = pool2d.pool(
            kind, rows, SEQUENCE_LAYOUTS[layout], kernel_size=_in_2d(op, "kernel_size", size), **options
        )
    except ValueError as error:
        raise ValueError(str(error).replace("pool2d", "pool1d")) from None
    return _as_sequences(y, layout)
