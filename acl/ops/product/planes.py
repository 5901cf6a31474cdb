"""When a convolution goes with its vectors along the pixels."""

from __future__ import annotations

from acl.core.dtypes import FP32
from acl.core.sizes import maximum, minimum
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import Slide
from acl.kernels.product import planar_conv
from acl.kernels.product.planar_conv import TRANSPOSE_COST, CpuPlanarConv2dKernel, is_planar
from acl.ops.product import winograd
from acl.plan.tensor import Tensor, emit, info_of

# Cycles for each pixel of a group on a GEMM tile of one vector, for each of its taps, and for each step of
# their depth. A wider tile takes the last for each vector of a step. Measured on Ice Lake.
_PIXEL_COST, _TAP_COST, _STEP_COST, _VECTOR_COST = 15, 4, 0.9, 0.55
# The depthwise kernel runs along a row's pixels by itself with so many taps, if it skips none. It is
# slow at the ends, so rows must be so many windows long.
_MOST_FLAT_TAPS, _FLAT_ROW, _FLAT_LANES = 81, 8, 5
# With full vectors of channels, it shares loads among neighbouring windows unless they are dilated.
_DENSE_FACTOR, _DILATED_FACTOR = 0.75, 1.4
# On a smaller image the two kernels are too close for the choice to be worth a template.
_FEWEST_PIXELS = 128
# Many filters read the planes again and again, which beyond so many steps costs more than two transpositions.
_MOST_STEPS, _MANY_FILTERS = 128, 40


def lanes() -> int:
    return planar_conv.planar_row().vector_bytes // FP32.itemsize


def _depthwise_cycles(slides: tuple[Slide, Slide], channels: int) -> float:
    """For an element of the result."""
    v, h = slides
    taps = v.kernel * h.kernel
    is_flat = channels < lanes() and h.stride == 1 and (channels == 1 or taps <= _MOST_FLAT_TAPS)
    if is_flat and h.input >= _FLAT_ROW * h.reach:
        # Each product has its own load, and the wider that is, the more often it crosses a cache line.
        # Under a small window, staging planes would cost as much.
        return taps * _STEP_COST / (min(lanes(), _FLAT_LANES) if v.kernel > 3 else lanes())
    factor = 1 if channels < lanes() else _DILATED_FACTOR if h.dilation > 1 else _DENSE_FACTOR
    rows = minimum(v.kernel, -(-v.input // v.dilation))  # The others are padding, which it skips.
    return rows * h.kernel * _STEP_COST * factor * -(-channels // lanes()) / channels


def _is_pointwise(slides: tuple[Slide, Slide]) -> bool:
    return all(axis == Slide(axis.input, axis.input) for axis in slides)


def are_a_matrix(x: Tensor, slides: tuple[Slide, Slide], groups: int, filters: int) -> bool:
    """Whether the planes are read so often that packing them for a plain product pays."""
    if groups > 1 or x.shape[3] <= _MOST_STEPS or filters < _MANY_FILTERS or slides[1].kernel > 1:
        return False
    return _is_pointwise(slides) and is_planar(x.info) and x.shape[1] * x.shape[2] >= _FEWEST_PIXELS


def suit(
    x: Tensor,
    slides: tuple[Slide, Slide],
    groups: int,
    filters: int,
    is_depthwise: bool,
    ends_in_planes: bool,
) -> bool:
    """Whether planes beat vectors along the channels, which few filters leave part empty, and which need a
    transposition from planes and another back to them."""
    (v, h), depth, channels = slides, x.shape[3] // groups, groups * filters
    taps, starts_in_planes = v.kernel * h.kernel, is_planar(x.info)
    if not (x.size and filters):
        return False
    if ends_in_planes and x.dtype == FP32 and are_a_matrix(x, slides, groups, filters):
        return True
    if is_depthwise:
        if (channels >= lanes() and not starts_in_planes) or v.output * h.output < _FEWEST_PIXELS:
            return False
        usual = filters * (_depthwise_cycles(slides, channels) + TRANSPOSE_COST * (filters > 1))
    elif filters < lanes() or (
        ends_in_planes
        and starts_in_planes
        and x.dtype == FP32
        and (
            taps * depth <= _MOST_STEPS
            or (filters < _MANY_FILTERS and not winograd.may_suit(slides, groups, depth))
        )
    ):
        step = maximum(_STEP_COST, _VECTOR_COST * -(-filters // lanes()))
        usual = _PIXEL_COST + taps * (_TAP_COST + step * depth)
    else:
        return False
    if starts_in_planes:
        inputs = depth * v.input * h.input / (v.output * h.output)
        usual += TRANSPOSE_COST * (inputs * (x.shape[3] > 1) + filters * (channels > 1))
    return bool(planar_conv.cycles_for_a_pixel(x.info, slides, groups, filters) < usual)


def convolve(
    x: Tensor, weights: Tensor, bias: Tensor | None, slides: tuple[Slide, Slide], activation: ActivationLike
) -> Tensor:
    """The weights are (groups, filters, channels, taps). The result is planar if `x` is."""
    shape = x.shape[0], slides[0].output, slides[1].output, weights.shape[0] * weights.shape[1]
    y = Tensor.empty(shape, FP32)
    if is_planar(x.info):
        y = y.view(shape[0], shape[3], *shape[1:3]).moveaxis(1, 3)
    result, pixels = y, shape[1] * shape[2]
    # As one row, its copies are longer.
    if _is_pointwise(slides) and (row := x.try_reshape((shape[0], 1, pixels, x.shape[3]))):
        x, y, slides = row, y.view(shape[0], 1, pixels, shape[3]), (Slide(1, 1), Slide(pixels, pixels))
    kernel = CpuPlanarConv2dKernel.configure(
        x.info, weights.info, dst=y.info, bias=info_of(bias), slides=slides, activation=activation
    )
    emit(kernel, x, weights, bias, dst=y)
    return result
