"""When a convolution goes by Winograd's algorithm, and its transformed weights."""

from __future__ import annotations

from acl.core.dtypes import FP32
from acl.kernels.image.sliding import Slide
from acl.kernels.product import winograd_1d
from acl.kernels.product.gemm import CpuGemmKernel
from acl.kernels.product.tiles import tile_for
from acl.kernels.product.winograd import SIDES, Work, filter_transform
from acl.plan.tensor import Tensor, emit

# With fewer channels the transforms take longer than the products that they save.
_FEWEST_CHANNELS = 16
# Transformed weights take memory and cost accuracy, so they must save at least this share of the time.
_LEAST_GAIN = 0.1
# Cycles to compute and store one transformed weight, where the weights are not constant.
_TRANSFORM_COST = 1.5
# A shorter row would wait for its transformed weights, which are larger. One length holds for all layers, so
# that a network needs few templates.
_SHORTEST_ROW = 32
# Each block also transforms the tiles that its later groups of taps reach.
_MOST_FOLLOWING_TILES = 64


def may_suit(slides: tuple[Slide, Slide], groups: int, channels: int) -> bool:
    """Whether either form could, at some size."""
    return bool(
        groups == 1 and channels >= _FEWEST_CHANNELS and slides[1].kernel >= 3 and slides[1].stride == 1
    )


def best_side(
    images: int, slides: tuple[Slide, Slide], channels: int, outputs: int, is_constant: bool
) -> int | None:
    """The side of the transformed tile that is fastest, or None if direct convolution is."""
    if any((axis.kernel, axis.stride, axis.dilation) != (3, 1, 1) for axis in slides):
        return None
    if min(channels, outputs) < _FEWEST_CHANNELS or not images:
        return None
    weights, pixels = channels * outputs, images * slides[0].output * slides[1].output
    best, least = None, tile_for(FP32).cost * pixels * 9 * weights / 8
    for side in SIDES:
        cycles = Work.of(side, images, slides, channels, outputs).cycles()
        cycles += 0 if is_constant else _TRANSFORM_COST * side**2 * weights
        if cycles < least * (1 - _LEAST_GAIN):
            best, least = side, cycles
    return best


def transformed(packed: Tensor, side: int) -> Tensor:
    """From (panels, 9 * channels, panel width) to (positions, panels, channels, panel width)."""
    panels, depth, width = packed.shape
    taps = packed.view(panels, 9, depth // 9 * width)
    result = Tensor.empty((side**2, panels, depth // 9, width), FP32)
    by_panel = result.view(side**2, panels, taps.shape[2]).transpose(1, 0, 2)
    transform = Tensor.constant(filter_transform(side))
    emit(CpuGemmKernel.configure(transform.info, taps.info, dst=by_panel.info), transform, taps, dst=by_panel)
    return result


def suits_rows(slides: tuple[Slide, Slide], channels: int) -> bool:
    """Whether constant filters gain by the form along one axis."""
    v, h = slides
    if (v.kernel, v.stride, v.before, v.after, h.stride) != (1, 1, 0, 0, 1) or channels < _FEWEST_CHANNELS:
        return False
    return bool(
        3 <= h.kernel <= winograd_1d.MOST_TAPS
        and (winograd_1d.groups_by_position(h.kernel)[0] - 1) * h.dilation <= _MOST_FOLLOWING_TILES
        and h.output >= max(_SHORTEST_ROW, 4 * h.dilation)
    )


def transformed_rows(packed: Tensor, taps: int) -> Tensor:
    """From (panels, taps * channels, panel width) to (panels, products, channels, panel width)."""
    panels, depth, width = packed.shape
    given = packed.view(panels, taps, depth // taps * width)
    transform = Tensor.constant(winograd_1d.filter_transform(taps))
    result = emit(CpuGemmKernel.configure(transform.info, given.info), transform, given)
    return result.view(panels, transform.shape[0], depth // taps, width)
