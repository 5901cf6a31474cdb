"""When a convolution goes with its vectors along the pixels."""

from __future__ import annotations

from acl.core.dtypes import FP32
from acl.core.sizes import minimum
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import Slide
from acl.kernels.product import planar_conv
from acl.kernels.product.planar_conv import TRANSPOSE_COST, CpuPlanarConv2dKernel, is_planar
from acl.plan.tensor import Tensor, emit, info_of

# Cycles for each pixel of a group on a GEMM tile of one vector, for each of its taps, and for each step of
# their depth. Measured on Ice Lake.
_PIXEL_COST, _TAP_COST, _STEP_COST = 15, 4, 0.9
# The depthwise kernel runs along a row's pixels by itself with so many taps, if it skips none. It is
# slow at the ends, so rows must be so many windows long.
_MOST_FLAT_TAPS, _FLAT_ROW = 81, 8
# On a smaller image the two kernels are too close for the choice to be worth a template.
_FEWEST_PIXELS = 128


def lanes() -> int:
    return planar_conv.planar_row().vector_bytes // FP32.itemsize


def suit(x: Tensor, slides: tuple[Slide, Slide], groups: int, filters: int, is_depthwise: bool) -> bool:
    """Whether planes beat vectors along the channels, of which a group's filters leave part empty."""
    (v, h), depth = slides, x.shape[3] // groups
    if not 0 < filters < lanes() or not x.size:
        return False
    taps, channels = v.kernel * h.kernel, groups * filters
    if is_depthwise and (
        (channels >= lanes() and not is_planar(x.info)) or v.output * h.output < _FEWEST_PIXELS
    ):
        return False
    if not is_depthwise:
        usual = _PIXEL_COST + taps * (_TAP_COST + _STEP_COST * depth)
    elif (
        channels < lanes()
        and h.stride == 1
        and (channels == 1 or taps <= _MOST_FLAT_TAPS)
        and h.input >= _FLAT_ROW * h.reach
    ):
        usual = filters * taps * _STEP_COST / lanes()
    else:
        usual = filters * taps * _STEP_COST / minimum(channels, lanes())
    moved = depth * v.stride * h.stride
    usual += TRANSPOSE_COST * moved * filters * (is_depthwise and filters > 1)
    usual += TRANSPOSE_COST * (moved * (x.shape[3] > 1) + filters * (channels > 1)) * is_planar(x.info)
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
    is_pointwise = all(axis == Slide(axis.input, axis.input) for axis in slides)
    if is_pointwise and (row := x.try_reshape((shape[0], 1, pixels, x.shape[3]))):  # Then copies are longer.
        x, y, slides = row, y.view(shape[0], 1, pixels, shape[3]), (Slide(1, 1), Slide(pixels, pixels))
    kernel = CpuPlanarConv2dKernel.configure(
        x.info, weights.info, dst=y.info, bias=info_of(bias), slides=slides, activation=activation
    )
    emit(kernel, x, weights, bias, dst=y)
    return result
