"""Convolution with vectors along the pixels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_close, assert_same_on_any_threads, covers, guarded, sample, windows

import acl
from acl.kernels.image.sliding import Sliding
from acl.kernels.product.planar_conv import CpuPlanarConv2dKernel


def laid_out(x, is_planar, edge):
    return np.moveaxis(guarded(np.moveaxis(x, 3, 1), edge), 1, 3) if is_planar else guarded(x, edge)


def check(size, kernel, options, groups, depth, filters, planar, edge="end"):
    x, bias = sample((2, *size, groups * depth), seed=1), sample(groups * filters)
    weights = sample((groups * filters, *kernel, depth), seed=2)
    expected = windows.conv2d(x, weights, bias, groups=groups, **options)
    by_filter = np.moveaxis(weights, 3, 1).reshape(groups, filters, depth, -1)
    arrays = [laid_out(x, planar[0], edge), guarded(by_filter, edge), guarded(bias, edge)]
    slides = Sliding.parse("conv2d", kernel, options["stride"], options["padding"], options["dilation"])

    names = set()

    def run():
        out = laid_out(np.full(expected.shape, np.nan, np.float32), planar[1], edge)
        src, taps, offsets, dst = map(acl.TensorInfo.of, (*arrays, out))
        convolution = CpuPlanarConv2dKernel.configure(
            src, taps, dst, bias=offsets, slides=slides.over("conv2d", *size), activation=None
        )
        names.add(convolution.name)
        pack = acl.TensorPack({**{acl.Slot(i): a for i, a in enumerate(arrays)}, acl.Slot.DST: out})
        acl.get_scheduler().schedule_op(
            convolution, acl.Hints(convolution.split_dimension), convolution.window, pack
        )
        return out

    assert_close(assert_same_on_any_threads(run), expected)
    return names.pop()


@covers("planar_conv")
@given(
    windows.geometries(),
    st.sampled_from([(1, 1, 1), (1, 19, 2), (3, 2, 5), (11, 3, 3), (2, 1, 13)]),
    st.tuples(st.booleans(), st.booleans()),
    st.sampled_from(["start", "end"]),
)
def test_any_geometry(row, geometry, channels, planar, edge):
    check(*geometry, *channels, planar, edge)


@covers("planar_conv")
@pytest.mark.parametrize(
    ("size", "kernel", "stride"), [((70, 90), (3, 3), 1), ((1, 9000), (1, 9), 2), ((2, 7000), (1, 5), 1)]
)
@pytest.mark.parametrize("planar", [(False, True), (True, False)])
def test_several_blocks(row, size, kernel, stride, planar):
    check(size, kernel, {"stride": stride, "padding": (0, 2), "dilation": 1}, 2, 2, 3, planar)


@covers("stacked_conv")
@pytest.mark.parametrize(
    ("size", "kernel", "stride", "dilation"),
    [
        ((13, 21), (5, 3), 1, 1),
        ((5, 40), (6, 1), 1, 1),
        ((37, 270), (5, 2), 1, 1),
        ((30, 50), (13, 3), 2, 1),
        ((62, 45), (9, 2), (2, 1), 3),
    ],
)
def test_stacks_of_rows(row, size, kernel, stride, dilation):
    options = {"stride": stride, "padding": (2, 1), "dilation": dilation}
    for channels, planar, edge in ((3, 1, 1), (True, True), "end"), ((1, 2, 2), (False, False), "start"):
        assert row.name in check(size, kernel, options, *channels, planar, edge)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_small_groups_take_it_and_stay_apart(isa, layout, activation):
    x, weights = sample((1, 24, 24, 8), seed=1), sample((8, 3, 3, 2), seed=2)
    sums = windows.conv2d(x, weights, None, groups=4, padding=1)
    x[..., 0] = np.nan
    order = (0, 1, 2, 3) if layout == "NHWC" else (0, 3, 1, 2)
    layer = acl.ops.Conv2d(
        weights.transpose(order), groups=4, padding=1, activation=activation, layout=layout
    )
    with acl.profile() as profile:
        y = layer(np.ascontiguousarray(x.transpose(order))).transpose(np.argsort(order))
    assert "planar_conv" in str(profile)
    assert np.isnan(y[..., :2]).all()
    assert_close(y[..., 2:], (np.maximum(sums, 0) if activation == "relu" else np.tanh(sums))[..., 2:])
