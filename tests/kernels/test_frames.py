"""The micro-kernels of colour conversion and warps, against float64 NumPy."""

import itertools

import numpy as np
import pytest
from support import assert_identical, covers, guarded, sample
from support.bounds import COLOR_LEVELS
from support.frames import SOURCES, TARGETS, converted, frame_of, turn, warped

import acl


@covers("convert_color")
def test_every_pair_of_formats(row):
    for source, target in itertools.product(SOURCES, TARGETS):
        for width, matrix, full_range in (2, "bt601", False), (14, "bt709", True), (530, "bt709", False):
            x = frame_of(source, 6, width if source not in TARGETS else width + 1)
            expected = converted(x, source, target, matrix, full_range)
            out = guarded(np.zeros(expected.shape, np.uint8))
            acl.convert_color(guarded(x), source, target, matrix=matrix, full_range=full_range, out=out)
            assert np.abs(out - expected).max() < COLOR_LEVELS, (source, target, width)


@covers("warp")
def test_every_method_border_and_width_of_pixel(row):
    dtype = np.float32 if row.dtype == "fp32" else np.uint8
    methods = ["nearest"] if row.dtype == "x8" else ["bilinear", "bicubic"]
    borders = itertools.cycle(["constant", "replicate", "constant", "reflect", "reflect_101"])
    # Positions are exact and never halfway. Runs lie inside, across an edge, and outside.
    inverse = np.array([[0.5, 0.25, -3.0625], [0.125, 1.5, -8.1875]])
    for channels, method, size in itertools.product(range(1, 8), methods, [(50, 90), (1, 1), (2, 3)]):
        x = np.random.default_rng(channels).integers(0, 256, (*size, channels)).astype(dtype)
        options = {"method": method, "border": next(borders), "fill": 30 * np.arange(channels)}
        out = guarded(np.zeros((35, 260, channels), dtype))
        acl.warp_affine(guarded(x), inverse, out.shape[:2], inverse=True, out=out, **options)
        expected = warped(x, inverse, out.shape[:2], **options)
        assert np.abs(out - expected).max() < (0.501 if dtype == np.uint8 else 1e-3), (
            channels,
            size,
            options,
        )


@covers("warp", dtypes=["fp32"])
@pytest.mark.parametrize("method", ["bilinear", "bicubic"])
def test_a_fill_is_exact_and_reaches_no_further_than_its_weight(row, method):
    fill = np.float32([np.nan, np.inf, -9999.9])
    x, options = sample((5, 70, 3)), {"method": method, "fill": fill, "inverse": True}
    expected = np.tile(fill, (9, 80, 1))
    expected[2:7, 3:73] = x
    assert_identical(acl.warp_affine(x, [[1, 0, -3], [0, 1, -2]], (9, 80), **options), expected)
    # Rounding leaves these positions all of their weight on the later tap.
    assert_identical(acl.warp_affine(x[:1, :1], [[1, 0, -1e-9], [0, 1, -1e-9]], 1, **options), x[:1, :1])
    turned = acl.warp_affine(x, [[0.9, 0.1, 0.3], [-0.01, 0.9, 0.4]], (9, 140), **options)
    assert_identical(turned[:, 80:], np.tile(fill, (9, 60, 1)))
    assert np.isfinite(turned[2, 2:60]).all()


@pytest.mark.parametrize("method", ["nearest", "bilinear", "bicubic"])
def test_the_last_pixel_is_read_and_nothing_after_it(method):
    for channels, shift in itertools.product((1, 2, 3, 5), range(-2, 3)):
        x = np.random.default_rng(0).integers(0, 256, (5, 64 + shift + 2, channels), np.uint8)
        for left in range(4):
            matrix = np.array([[1, 0, left], [0, 1, 0]])
            y = acl.warp_affine(guarded(x), matrix, (5, 64), method=method, inverse=True)
            assert_identical(y, np.pad(x, ((0, 0), (0, 4), (0, 0)))[:, left : left + 64])


def test_every_instruction_set_gives_the_same_bytes():
    rgb, nv12 = frame_of("rgb", 90, 200), frame_of("nv12", 20, 300)
    matrix = np.vstack([turn(0.2, 1.3), [3e-4, 2e-4, 1]])

    def results():
        yield acl.convert_color(nv12, "nv12")
        yield acl.convert_color(rgb, "rgb", "gray")
        yield from (acl.warp_perspective(rgb, matrix, (70, 190), method=m) for m in ("bilinear", "bicubic"))

    expected = list(results())
    for isa in {name.split("_")[0] for name in acl.registry.names() if name.endswith("u8_warp")}:
        with acl.use_isa(isa):
            for result, reference in zip(results(), expected, strict=True):
                assert_identical(result, reference)


@covers("max_pool", dtypes=["u8", "s8"])
def test_max_pooling_along_rows_of_narrow_pixels(row):
    dtype = np.dtype(row.dtype.replace("u8", "uint8").replace("s8", "int8"))
    for channels, width, (side, stride, dilation) in itertools.product(
        (1, 3, 7), (40, 4200), [(3, 1, 1), (2, 2, 1), (3, 2, 2), (5, 1, 1)]
    ):
        x = np.random.default_rng(side).integers(0, 256, (6, width, channels), np.uint8).view(dtype)
        margin, reach = side // 2, (side - 1) * dilation + 1
        padded = np.pad(x, [(margin, margin)] * 2 + [(0, 0)], constant_values=np.iinfo(dtype).min)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (reach, reach), (0, 1))
        expected = windows[::stride, ::stride, :, ::dilation, ::dilation].max((3, 4))
        options = {"stride": stride, "padding": margin, "dilation": dilation}
        assert_identical(acl.max_pool2d(guarded(x), side, **options), expected)
        planes = acl.max_pool2d(guarded(x.transpose(2, 0, 1).copy()), side, layout="NCHW", **options)
        assert_identical(planes, expected.transpose(2, 0, 1))


@covers("lookup")
def test_take_as_a_look_up_table(row):
    indices = np.random.default_rng(0).permutation(np.arange(777) % 256).astype(np.uint8).reshape(21, 37)
    for dtype, length in (np.uint8, 256), (np.int16, 300), (np.float32, 256):
        table = guarded(np.random.default_rng(1).permutation(length).astype(dtype))
        assert_identical(acl.take(table, guarded(indices)), table[indices])
        assert_identical(acl.take(table[::-1], indices.T), table[::-1][indices.T])
    with pytest.raises(IndexError, match="take"):
        acl.take(table[:255], indices)
