"""Arithmetic on boxes."""

from __future__ import annotations

from collections.abc import Sequence

from acl.core import arguments
from acl.core.dtypes import FP32
from acl.core.tensor_info import broadcast_shapes
from acl.ops import elementwise
from acl.ops.movement import arrangement, memory
from acl.ops.promotion import neural_type
from acl.plan.tensor import Tensor


def decode(op: str, deltas: Tensor, anchors: Tensor, weights: Sequence[float], max_growth: float) -> Tensor:
    dtype = neural_type(op, deltas, anchors)
    if deltas.shape[-1:] != (4,) or anchors.shape[-1:] != (4,):
        raise ValueError(f"{op}: deltas and anchors must be (..., 4), not {deltas.shape} and {anchors.shape}")
    broadcast_shapes(op, deltas.shape, anchors.shape)
    divisors = [arguments.real(op, "a weight", w) for w in weights] if arguments.is_sequence(weights) else []
    if len(divisors) != 4 or min(*divisors, arguments.real(op, "max_growth", max_growth)) <= 0:
        raise ValueError(
            f"{op}: four weights and max_growth must be positive, not {weights!r} and {max_growth}"
        )

    def apply(name: str, *operands: Tensor | float) -> Tensor:
        tensors = (x if isinstance(x, Tensor) else memory.scalar(x, FP32) for x in operands)
        return elementwise.apply(name, FP32, *tensors)

    def edges(axis: int) -> tuple[Tensor, Tensor]:
        shift, growth, low, high = (
            memory.contiguous(memory.widened(x[..., axis + half]))
            for x in (deltas, anchors)
            for half in (0, 2)
        )
        side = apply("sub", high, low)
        centre = apply("add", low, apply("mul", side, apply("add", apply("div", shift, divisors[axis]), 0.5)))
        growth = apply("minimum", apply("exp", apply("div", growth, divisors[axis + 2])), max_growth)
        reach = apply("mul", apply("mul", side, 0.5), growth)
        return apply("sub", centre, reach), apply("add", centre, reach)

    (x1, x2), (y1, y2) = edges(0), edges(1)
    return memory.cast(arrangement.stack([x1, y1, x2, y2], -1), dtype)
