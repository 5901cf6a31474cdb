"""Transposed convolution of any rank, as a product and col2im."""

from __future__ import annotations

import math
from collections.abc import Sequence

from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import Slide
from acl.kernels.movement.col2im import CpuCol2ImKernel
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.ops.product import planes
from acl.ops.product.matmul import matmul
from acl.plan.tensor import Tensor, emit, info_of

# Cycles for a vector of multiply-adds, for a pixel's share of a tap, and for an element of the input and
# of the result. Then the same for a convolution for each phase, from planes and to them. Fitted on Ice Lake.
_FOLDING_COSTS, _PHASE_COSTS = (0.58, 1.65, 0.55, 0.63), (0.56, 0, 2, 2.5)


def by_tap(filters: Tensor, groups: int, is_constant: bool) -> Tensor:
    """From (I, kernel..., O/groups) to (groups, O/groups * taps, I/groups)."""
    inputs, *others = filters.shape
    weights = memory.copy(filters.view(groups, inputs // groups, *others).moveaxis(1, -1).moveaxis(-2, 1))
    weights = memory.frozen(weights) if is_constant else weights
    return weights.view(groups, math.prod(others), inputs // groups)


def pays_on_planes(x: Tensor, groups: int, filters: int, slides: Sequence[Slide]) -> bool:
    """Whether (N, C, ...) lies in that order, and folding it beats a convolution for each phase."""
    if not (x.size and filters and x.strides[-1] == x.dtype.itemsize) or any(
        axis.before < 0 for axis in slides
    ):
        return False
    depth, pixels = x.shape[1] // groups, math.prod(x.shape[2:])
    rows, results = (
        filters * math.prod(a.kernel for a in slides),
        filters * math.prod(a.input for a in slides),
    )

    def cycles(costs: Sequence[float], positions: int, copies: int) -> float:
        counts = positions * rows * depth / planes.lanes(), pixels * rows, pixels * depth * copies, results
        return sum(cost * count for cost, count in zip(costs, counts, strict=True))

    # Phases also work on a border, and stack the planes of a volume that lie under their taps.
    bordered = math.prod(axis.output + (axis.kernel - 1) // axis.stride for axis in slides)
    stacked = math.prod(axis.kernel for axis in slides[:-2])
    return bool(cycles(_FOLDING_COSTS, pixels, 1) < cycles(_PHASE_COSTS, bordered, stacked))


def fold(
    x: Tensor, weights: Tensor, bias: Tensor | None, slides: Sequence[Slide], activation: ActivationLike
) -> Tensor:
    """Of (N, C, ...). The product gives what each pixel adds to each tap. The slides run over the result."""
    (groups, rows, depth), count, pixels = weights.shape, x.shape[0], math.prod(x.shape[2:])
    taps = math.prod(axis.kernel for axis in slides)
    columns, outputs = memory.reshape(x, (count, groups, depth, pixels)), groups * rows // taps
    shares = memory.contiguous(matmul(weights, columns)).view(count * outputs, taps, pixels)
    bias = bias and memory.contiguous(bias)
    y = emit(CpuCol2ImKernel.configure(shares.info, tuple(slides), info_of(bias)), shares, bias)
    y = y.view(count, outputs, *y.shape[1:])
    return y if activation is None else elementwise.activate(y, activation)
