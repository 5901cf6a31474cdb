"""Depthwise convolution."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    assert_close,
    assert_identical,
    assert_same_on_any_threads,
    covers,
    guarded,
    sample,
    windows,
)

import acl
from acl.kernels import CpuDepthwiseConv2dKernel

fp32_rows = covers("depthwise", dtypes=["fp32"])


def depthwise(row, x, weights, bias=None, edge="end", **options):
    """Runs the row itself, on (height, width, channels) weights between guard pages."""
    arrays = {acl.Slot(i): guarded(a, edge) for i, a in enumerate((x, weights, bias)) if a is not None}
    src, filters, *offsets = map(acl.TensorInfo.of, arrays.values())
    kernel = CpuDepthwiseConv2dKernel.configure(
        src, filters, bias=offsets[0] if offsets else None, ukernel=row.name, **options
    )
    out = guarded(np.full(kernel.dst.shape, np.nan, np.float32), edge)
    pack = acl.TensorPack({**arrays, acl.Slot.DST: out})
    acl.get_scheduler().schedule_op(kernel, acl.Hints(kernel.split_dimension), kernel.window, pack)
    return out


def exact(x, weights, bias=None, **options):
    return windows.conv2d(x, np.moveaxis(weights, 2, 0)[..., None], bias, groups=x.shape[-1], **options)


@fp32_rows
@given(windows.geometries(), st.sampled_from([1, 3, 8, 19, 67]), st.sampled_from(["start", "end"]))
def test_any_geometry(row, geometry, channels, edge):
    size, kernel, options = geometry
    operands = sample((2, *size, channels), seed=1), sample((*kernel, channels), seed=2), sample(channels)
    result = assert_same_on_any_threads(lambda: depthwise(row, *operands, edge, **options))
    assert_close(result, exact(*operands, **options))


@fp32_rows
@pytest.mark.parametrize(("side", "stride"), [(2, 1), (3, 1), (3, 2), (5, 1), (5, 2), (7, 1), (7, 2)])
def test_the_usual_filters_at_every_width(row, side, stride):
    """Each length of block, and rows of unequal blocks, with a last vector that overlaps."""
    channels = 2 * row.vector_bytes // 4 + 3
    weights, bias = sample((side, side, channels), seed=2), sample(channels)
    options = {"stride": stride, "padding": ((side // 2,) * 2, (side // 2, (side - 1) // 2))}
    for outputs in *range(1, 10), 23:
        width, edge = outputs * stride - outputs % stride, ("start", "end")[outputs % 2]
        x = sample((1, side if outputs == 9 else 2, width, channels), seed=1)
        assert_close(depthwise(row, x, weights, bias, edge, **options), exact(x, weights, bias, **options))


@fp32_rows
@pytest.mark.parametrize("channels", [1, 2, 3, 5, 7])
def test_long_rows_of_a_few_channels(row, channels):
    """Vectors then run along the row. The form for many channels must agree to the bit."""
    width = 11 * row.vector_bytes // 4 // channels + 21
    for kernel, dilation, padding in [
        ((3, 3), 1, 1),
        ((2, 4), 2, ((0, 3), (7, 2))),
        ((1, 1), 1, 0),
        ((9, 10), 1, 4),
    ]:
        x, weights = (
            sample((1, 9 if kernel[0] == 9 else 3, width, channels), seed=1),
            sample((*kernel, channels), seed=2),
        )
        options, bias = {"dilation": dilation, "padding": padding}, sample(channels)
        result = depthwise(row, x, weights, bias, "start" if dilation == 2 else "end", **options)
        assert_close(result, exact(x, weights, bias, **options))
        wide = [np.tile(operand, 64 // channels + 1) for operand in (x, weights, bias)]
        assert_identical(result, depthwise(row, *wide, **options)[..., :channels].copy())


@fp32_rows
@pytest.mark.parametrize(("side", "stride"), [(3, 1), (5, 2)])
def test_a_channel_does_not_depend_on_its_neighbours(row, side, stride):
    """The number of channels picks the form, and a thread may get only the last few."""
    channels = 2 * row.vector_bytes // 4 + 1
    x, weights = sample((1, 4, 11, channels), seed=1), sample((side, side, channels), seed=2)
    weights[0, 0, -1] = np.inf
    options = {"stride": stride, "padding": side // 2}
    whole = depthwise(row, x, weights, **options)
    for few in 1, channels // 2 + 1:
        part = depthwise(row, x[..., -few:].copy(), weights[..., -few:].copy(), **options)
        assert_identical(part, whole[..., -few:])


@fp32_rows
@pytest.mark.parametrize(("activation", "formula"), [("relu6", lambda y: y.clip(0, 6)), ("tanh", np.tanh)])
def test_activation_keeps_nan(row, activation, formula):
    x, weights = sample((1, 6, 13, 11), seed=1), sample((3, 3, 11), seed=2)
    x[0, 0, 0, 0] = x[0, 3, 6, 10] = np.nan
    result, expected = (
        depthwise(row, x, weights, padding=1, activation=activation),
        exact(x, weights, padding=1),
    )
    assert_identical(np.isnan(result), np.isnan(expected))
    assert_close(result, formula(expected))


@fp32_rows
@pytest.mark.parametrize("side", [2, 3, 4, 5, 7])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), ((1, 2), 1), ((2, 1), (2, 1))])
def test_a_row_does_not_depend_on_being_paired(row, side, stride, dilation):
    options = {"stride": stride, "dilation": dilation, "padding": side // 2}
    x, weights = sample((1, 2 * side + 5, 15, 35), seed=1), sample((side, side, 35), seed=2)
    result = assert_same_on_any_threads(lambda: depthwise(row, x, weights, activation="tanh", **options))
    assert_close(result, np.tanh(exact(x, weights, **options)))
