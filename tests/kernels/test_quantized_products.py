"""The integer tiles, their gather and output stage, and depthwise convolution, bit for bit."""

import itertools
import pickle
from functools import partial

import numpy as np
import pytest
from support import EMULATED, assert_identical, assert_same_on_any_threads, covers
from support.quantized import BYTES, centered, convolved, finished, fitting, random_qtensor, values_of

import acl
from acl.core import registry

tiles = covers("gemm", dtypes=["qs8"])
MIXTURES = list(itertools.product(BYTES, BYTES))


def check_matmul(a, b, dtype=None):
    sums = centered(a) @ centered(b)
    info = dtype and fitting(sums, a, b, dtype)
    assert_identical(values_of(acl.matmul(a, b, requantize=info)), finished(sums, a, b, info=info))


def check_convolution(rng, x, weights, dtype, **geometry):
    sums = convolved(centered(x), centered(weights), **geometry)
    bias, info = (
        rng.integers(-999, 999, weights.shape[0], np.int32),
        dtype and fitting(sums, x, weights, dtype),
    )
    result = acl.conv2d(x, weights, bias, requantize=info, **geometry)
    assert_identical(values_of(result), finished(sums, x, weights, bias, info))


@tiles
def test_every_height_and_ragged_edges(row, rng):
    depths, widths = [1, 2, 7, 8, 16, 19, 33, 70, 5], [1, 3, 8, 15, 16, 17, 40, 67, 130]
    for rows, depth, columns, types in zip(range(1, 10), depths, widths, MIXTURES * 3, strict=False):
        a = random_qtensor(rng, (rows, depth), types[0])
        check_matmul(a, random_qtensor(rng, (depth, columns), types[1], 1, symmetric=rows % 3 == 0))


@tiles
def test_several_whole_tiles(row, rng):
    for (rows, depth, columns), types in zip(
        [(5, 8, 16), (16, 16, 33), (33, 36, 17), (70, 87, 49)], MIXTURES, strict=True
    ):
        a = random_qtensor(rng, (rows, depth), types[0])
        check_matmul(a, random_qtensor(rng, (depth, columns), types[1], 1, symmetric=rows % 2 == 0))


@tiles
@pytest.mark.parametrize("types", MIXTURES)
def test_extremes_do_not_saturate(row, types):
    ends = [np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype) for dtype in types]
    left, right = np.repeat(ends[0][:, None], 250, 1), np.repeat(ends[1][None], 250, 0)
    for zero_points in itertools.product(*ends):
        check_matmul(acl.QTensor(left, 1, zero_points[0]), acl.QTensor(right, 1, zero_points[1]))


@tiles
def test_the_deepest_sum_is_exact(row):
    a, b = np.full((1, 33025), 255, np.uint8), np.full((33025, 1), -128, np.int8)
    check_matmul(acl.QTensor(a, 1), acl.QTensor(b, 1, 127))


def check_each_output_stage(rng, apply, sums, x, weights):
    """Arm's kernels have a form for plain signed bytes, one for bounds and one for huge biases."""
    bias = rng.integers(-999, 999, weights.shape[0], np.int32)
    huge = np.where(np.arange(bias.size) % 5 == 1, np.int32(2**31 - 7), bias)
    for dtype, activation, offsets in [
        (np.int8, None, bias),
        (np.uint8, None, bias),
        (np.int8, "relu", bias),
        (np.uint8, "relu", huge),
    ]:
        info, bounds = fitting(sums, x, weights, dtype), (0 if activation else -np.inf, np.inf)
        result = apply(x, weights, offsets, activation=activation, requantize=info)
        assert_identical(result.values, finished(sums, x, weights, offsets, info, bounds))


@tiles
def test_tiles_that_store_bytes(row, rng):
    shapes = [(1, 4, 8), (2, 20, 24), (3, 16, 16), (4, 7, 40), (5, 48, 32), (13, 36, 160), (8, 12, 256)]
    for (rows, depth, columns), edge in zip(shapes, itertools.cycle(["end", "start"])):
        x = random_qtensor(rng, (rows, depth), edge=edge)
        weights = random_qtensor(rng, (columns, depth), axis=0, symmetric=True)
        check_each_output_stage(rng, acl.linear, centered(x) @ centered(weights).T, x, weights)


@tiles
def test_blocks_and_threads(row, rng):
    a, b = random_qtensor(rng, (19 if EMULATED else 211, 21), np.uint8), random_qtensor(rng, (21, 83), axis=1)
    assert_identical(
        assert_same_on_any_threads(lambda: acl.matmul(a, b)), finished(centered(a) @ centered(b), a, b)
    )


@covers("pack_weights")
@pytest.mark.parametrize("dtype", BYTES)
def test_packing_from_any_strides(row, rng, dtype):
    a, values = random_qtensor(rng, (3, 21)), random_qtensor(rng, (42, 42), dtype).values
    for view in values[:21], values[:, :21].T, values[::2, ::-2]:
        check_matmul(a, acl.QTensor(view, 0.5, 7))


@covers("requantize")
def test_output_stage(row, rng):
    for rows, columns, dtype in (1, 1, np.int8), (4, 31, np.uint8), (5, 64, np.int8), (3, 13, None):
        check_matmul(random_qtensor(rng, (rows, 3)), random_qtensor(rng, (3, columns), axis=1), dtype)


@covers("requantize")
def test_ties_go_to_even_and_large_values_saturate(row):
    a, b = acl.QTensor(np.ones((1, 1), np.int8), 1), acl.QTensor(np.int8([[-5, -3, -1, 1, 3, 5] * 7]), 1)
    assert acl.matmul(a, b, requantize=acl.QuantInfo(2, 1)).values.tolist() == [[-1, -1, 1, 1, 3, 3] * 7]
    assert acl.matmul(a, b, requantize=acl.QuantInfo(1e-30, 1)).values.tolist() == [
        ([-128] * 3 + [127] * 3) * 7
    ]


@covers("requantize")
@pytest.mark.parametrize("depth", [9, 258, 700])  # The deepest sums are not exact as floats.
def test_a_bias_at_the_end_of_int32_does_not_wrap(row, rng, depth):
    x = acl.QTensor(rng.integers(253, 256, (3, depth), np.uint8), 0.1)
    weights = acl.QTensor(rng.integers(125, 128, (18, depth), np.int8), 0.3, -128)
    bias, sums = (
        np.int32([2**31 - 1, -(2**31), 2**24 + 1, 2**31 - 77, -(2**25) - 3, 5] * 3),
        centered(x) @ centered(weights).T,
    )
    for info in None, acl.QuantInfo(x.scale * weights.scale * 2**25):
        result = acl.linear(x, weights, bias, requantize=info)
        assert_identical(values_of(result), finished(sums, x, weights, bias, info))


@covers("gather_windows", "gemm", dtypes=["qs8"])
@pytest.mark.parametrize(
    ("channels", "kernel", "geometry"),
    [
        (3, (3, 3), {"stride": (2, 2), "padding": ((1, 1), (1, 1))}),
        (17, (2, 3), {"padding": ((0, 3), (4, 0))}),
        (9, (3, 2), {"dilation": (2, 3), "padding": ((2, 2), (3, 1))}),
        (16, (1, 1), {"stride": (2, 3)}),
        (10, (3, 3), {"groups": 2, "padding": ((1, 1), (1, 1))}),
    ],
)
def test_convolution(row, rng, channels, kernel, geometry):
    for dtype, edge in zip(BYTES, ["start", "end"], strict=True):
        x = random_qtensor(rng, (2, 4, 5, channels), dtype, edge=edge)
        weights = random_qtensor(rng, (6, *kernel, channels // geometry.get("groups", 1)), dtype, 0)
        check_convolution(rng, x, weights, dtype, **geometry)


@covers("gather_windows", dtypes=["qs8"])
@pytest.mark.parametrize(
    ("channels", "side", "stride"), [(3, 3, 2), (3, 7, 2), (1, 5, 1), (24, 1, 1), (40, 1, 2), (21, 3, 1)]
)
def test_windows_inside_a_wide_image(row, rng, channels, side, stride):
    for dtype, edge, padding in (np.int8, "end", 0), (np.uint8, "start", side // 2):
        x = random_qtensor(rng, (1, side + 1, 45, channels), dtype, edge=edge)
        weights = random_qtensor(rng, (2, side, side, channels), axis=0)
        check_convolution(rng, x, weights, dtype, stride=(stride, stride), padding=((padding, padding),) * 2)


@tiles
@pytest.mark.parametrize(("kernel", "stride", "groups"), [((3, 3), 1, 1), ((2, 5), 2, 2), ((1, 3), 2, 1)])
def test_overlapping_windows_in_several_blocks(row, rng, kernel, stride, groups):
    x, padding = random_qtensor(rng, (2, 9, 23, 17 * groups)), ((1, 2), (3, 1))
    weights = random_qtensor(rng, (66 * groups, *kernel, 17), axis=0)
    sums = convolved(centered(x), centered(weights), stride=(1, stride), padding=padding, groups=groups)
    layer = acl.ops.Conv2d(weights, stride=(1, stride), padding=padding, groups=groups)
    assert_identical(assert_same_on_any_threads(lambda: layer(x)), finished(sums, x, weights))
    assert_identical(pickle.loads(pickle.dumps(layer))(x), finished(sums, x, weights))


@covers("stacked_depthwise")
@pytest.mark.parametrize("kernel", [(3, 3), (5, 5), (2, 3), (7, 5)])
@pytest.mark.parametrize("stride", [1, 2])
def test_stacked_depthwise(row, rng, kernel, stride):
    for dtype, edge, shape, result, dilation, padding in [
        (np.int8, "start", (2, 3, 1, 16), None, 1, ((8, 2), (2, 6))),
        (np.uint8, "end", (1, 13, 12, 21), np.int8, 2, ((0, 0), (0, 0))),
        (np.int8, "end", (1, 4, 7, 67), np.uint8, 1, ((2, 1), (1, 2))),
    ]:
        x, channels = random_qtensor(rng, shape, dtype, edge=edge), shape[3]
        values = random_qtensor(rng, (channels, *kernel, 1), dtype).values
        values[0], values[1] = np.iinfo(dtype).min, np.iinfo(dtype).max
        weights = acl.QTensor(values, 0.01, 128 * (dtype == np.uint8))
        geometry = {"stride": (stride, stride), "dilation": (dilation, 1), "padding": padding}
        with acl.profile() as profile:
            check_convolution(rng, x, weights, result, groups=channels, **geometry)
        assert row.name in str(profile)


@covers("stacked_depthwise")
@pytest.mark.parametrize("side", [3, 5])
@pytest.mark.parametrize("stride", [1, 2])
def test_stacked_depthwise_that_stores_bytes(row, rng, side, stride):
    for dtype, width, padding in (np.int8, 27, (6, 1)), (np.uint8, 23, (1, 7)), (np.int8, side * 3, (0, 0)):
        x = random_qtensor(rng, (1, 3, width, 19), dtype)
        weights = random_qtensor(rng, (19, side, side, 1), axis=0, symmetric=True)
        geometry = {"stride": (stride, stride), "padding": ((2, 2), padding), "groups": 19}
        sums = convolved(centered(x), centered(weights), **geometry)
        check_each_output_stage(rng, partial(acl.conv2d, **geometry), sums, x, weights)


@covers("depthwise", dtypes=["qs8"])
@pytest.mark.parametrize(
    ("size", "stride", "dilation"), [(3, 1, 1), (3, 2, 1), (5, 1, 1), (5, 2, 1), (2, 3, 1), (3, 1, 2)]
)
def test_depthwise(row, rng, size, stride, dilation):
    geometry = {"stride": (stride, stride), "dilation": (dilation, dilation), "padding": ((2, 1), (1, 2))}
    for dtype, channels, result in (np.int8, 3, None), (np.uint8, 37, np.int8), (np.int8, 64, np.uint8):
        x = random_qtensor(rng, (1 + (channels == 3), 4, 9, channels), dtype)
        weights = random_qtensor(rng, (channels, size, size, 1), dtype, 0)
        check_convolution(rng, x, weights, result, groups=channels, **geometry)


@covers("depthwise", dtypes=["qs8"])
def test_depthwise_sums_stay_exact_beyond_float32(row, rng):
    for taps in 258, 259, 301:
        x = acl.QTensor(np.full((1, 1, taps, 2), 255, np.uint8), 1)
        weights = acl.QTensor(np.full((2, 1, taps, 1), 127, np.int8), 1, -128)
        bias = np.full(2, 5 - taps * 255 * 255, np.int32)
        assert acl.conv2d(x, weights, bias, groups=2).tolist() == [[[[5, 5]]]]


@covers("depthwise", "stacked_depthwise", dtypes=["qs8"])
def test_depthwise_on_any_threads(row, rng):
    x = random_qtensor(rng, (1, 5, 4, 35))
    weights = random_qtensor(rng, (70, 3, 3, 1), axis=0, symmetric=row.op != "depthwise")
    sums = convolved(centered(x), centered(weights), padding=((1, 1), (1, 1)), groups=35)
    result = assert_same_on_any_threads(lambda: acl.conv2d(x, weights, padding=1, groups=35))
    assert_identical(result, finished(sums, x, weights))


@covers("gemm", "transform_tiles", "transform_sums", dtypes=["qs16"])
def test_winograd_is_exact(row, rng):
    for dtype, shape, padding in (np.uint8, (1, 11, 13, 16), 1), (np.int8, (2, 10, 11, 18), 0):
        x, pads = random_qtensor(rng, shape, dtype), ((padding, padding),) * 2
        weights = random_qtensor(rng, (17 if EMULATED else 83, 3, 3, shape[3]), axis=0, symmetric=True)
        x.values[:, :5], weights.values[0], weights.values[1] = np.iinfo(dtype).max, -128, 127
        sums, bias = (
            convolved(centered(x), centered(weights), padding=pads),
            np.full(weights.shape[0], -7, np.int32),
        )
        info = fitting(sums, x, weights) if padding else None
        # Only CPUs without a dot product take this route by themselves.
        with registry.restricted_to(row._replace(dtype="qs8", op="gemm").name):
            layer = acl.ops.Conv2d(weights, bias, padding=padding, requantize=info)
        result = assert_same_on_any_threads(lambda: values_of(layer(x)))  # noqa: B023
        assert_identical(result, finished(sums, x, weights, bias, info))
