"""Sampling at points and pooling of boxes, beside float64 NumPy."""

import itertools
import math

import numpy as np
import pytest
from support import assert_close, assert_identical, covers, dtype_of, guarded, sample
from support.lowered import lowered

import acl
from acl.graph.lowerings import sampling

KERNELS = {
    "linear": (range(2), lambda d: 1 - d),
    "cubic": (
        range(-1, 3),
        lambda d: np.where(d <= 1, 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d - 1) * (d - 2) ** 2),
    ),
}


def weights_along(coordinates, size, mode, padding, corners):
    """(points, size), with the border taken from np.pad."""
    positions = (coordinates.astype(float) + 1) / 2 * (size - corners) - 0.5 * (not corners)
    style = {"zeros": "constant", "border": "edge", "reflection": "reflect" if corners else "symmetric"}
    pixels = np.pad(np.eye(size), ((99, 99), (0, 0)), style[padding])
    if mode == "nearest":
        return pixels[np.rint(positions).astype(int) + 99]
    (taps, kernel), low = KERNELS[mode], np.floor(positions).astype(int)
    return sum(kernel(np.abs(low + tap - positions))[:, None] * pixels[low + tap + 99] for tap in taps)


def sampled(x, grid, *options):
    """Of one (C, ...) image, at a list of points."""
    y = np.broadcast_to(x.astype(float), (len(grid), *x.shape))
    for axis, size in enumerate(x.shape[:0:-1]):
        y = np.einsum("p...i,pi->p...", y, weights_along(grid[:, axis], size, *options))
    return y.T


@covers("sample")
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_every_border(row, rng, mode):
    shapes = itertools.cycle([(2, 5, 7), (19, 4, 3), (9, 6), (1, 3, 1, 4), (8, 2, 3, 4)])
    borders = itertools.product(["zeros", "border", "reflection"], [0, 1])
    for (padding, corners), shape, points in zip(borders, shapes, [131, 17, 5, 67, 3, 16], strict=False):
        x, rank = sample((2, *shape), dtype_of(row), rng), len(shape) - 1
        grid = rng.uniform(-1.3, 1.3, (2, points, rank)).astype(x.dtype)
        grid[:, ::5] *= 3
        options = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        y = lowered(sampling.grid_sample, x, grid.reshape(2, *[1] * (rank - 1), points, rank), **options)
        expected = [sampled(*pair, mode, padding, corners) for pair in zip(x, grid, strict=True)]
        assert_close(y.reshape(2, -1, points), expected)


@covers("sample", dtypes=["fp32"])
@pytest.mark.parametrize("channels", [1, 5])
def test_special_values_at_points(row, channels):
    x = guarded(np.full((2, 2, channels), np.nan, np.float32))
    grid = np.float32([[[9, 0], [0, -9], [3e38, 0], [0, 0]]]) / 2
    assert_identical(acl.grid_sample(x, grid)[0, :, 0], np.float32([0, 0, 0, np.nan]))
    x[...], wild = 1, np.float32([[[np.nan, 0], [0, np.nan], [1e30, -1e30], [np.inf, -np.inf]]])
    for mode, padding in itertools.product(
        ["nearest", "bilinear", "bicubic"], ["zeros", "border", "reflection"]
    ):
        y = acl.grid_sample(x, wild, mode=mode, padding_mode=padding)[0, :, 0]
        assert np.isnan(y[:2]).all()
        assert y[2] == pytest.approx(float(padding != "zeros"), abs=1e-6)


def samples_along(start, end, bins, ratio, size, aligned):
    """For each bin and each sample, its two pixels and their weights."""
    extent = end - start if aligned else max(end - start, 1)
    count = ratio or max(0, math.ceil(extent / bins))
    at = start - 0.5 * aligned + extent / bins * (np.arange(bins)[:, None] + (np.arange(count) + 0.5) / count)
    inside = np.clip(at, 0, size - 1)
    low, counts = inside.astype(int), (at >= -1) & (at <= size)
    return np.stack([low, np.minimum(low + 1, size - 1)], -1), np.stack(
        [(1 - inside + low) * counts, (inside - low) * counts], -1
    )


def pooled(image, box, size, ratio, aligned, mode):
    """Of one (C, H, W) image. ONNX's maximum is that of the weighted pixels, and not of the samples."""
    (ys, wy), (xs, wx) = (
        samples_along(*box[1 - axis :: 2].astype(float), size[axis], ratio, image.shape[1 + axis], aligned)
        for axis in range(2)
    )
    terms = image[:, ys][..., xs] * np.multiply.outer(wy, wx)
    if not terms.size:
        return np.zeros((len(image), *size))
    return terms.max((2, 3, 5, 6)) if mode == "max" else terms.sum((3, 6)).mean((2, 4))


def boxes_over(rng, dtype):
    """Also one that is empty, one that is inside out, and one whose bins reach far beyond the image."""
    boxes = np.sort(rng.uniform(-4, 15, (5, 2, 2)), axis=1).reshape(-1, 4)
    odd = [[2.2, 3.1, 2.2, 3.1], [7.3, 8.1, 1.2, 0.3], [-90.25, 1.1, 130.5, 6.3], [30, 30, 40, 40]]
    return np.vstack([boxes, odd]).astype(dtype)


@covers("region_mean", "region_max", dtypes=["fp32", "fp64"])
@pytest.mark.parametrize(("channels", "ratio", "aligned"), [(1, 0, 1), (3, 2, 0), (5, 0, 0), (67, 3, 1)])
def test_boxes(row, rng, channels, ratio, aligned):
    x, boxes = sample((2, channels, 9, 11), dtype_of(row), rng), boxes_over(rng, dtype_of(row))
    images, mode = rng.integers(2, size=len(boxes)), "max" if row.op == "region_max" else "avg"
    options = {"output_height": 3, "output_width": 2, "sampling_ratio": ratio, "mode": mode}
    options["coordinate_transformation_mode"] = "half_pixel" if aligned else "output_half_pixel"
    expected = [pooled(x[i], box, (3, 2), ratio, aligned, mode) for i, box in zip(images, boxes, strict=True)]
    assert_close(
        lowered(sampling.roi_align, x, boxes, images, **options),
        expected,
        2e-5 if row.dtype == "fp32" else None,
    )


@covers("region_mean", dtypes=["u8", "fp32"])
@pytest.mark.parametrize(
    ("channels", "layout"), [(1, "NHWC"), (3, "NHWC"), (4, "NHWC"), (19, "NHWC"), (6, "NCHW")]
)
def test_crops_of_a_frame(row, rng, channels, layout):
    x, boxes = (
        sample((channels, 37, 41), np.uint8, rng).astype(dtype_of(row)),
        boxes_over(rng, np.float32) * 3,
    )
    given = guarded(x if layout == "NCHW" else x.transpose(1, 2, 0))
    y = acl.roi_align(given, boxes, (4, 7), aligned=True, layout=layout)
    expected = [pooled(x, box, (4, 7), 0, True, "avg") for box in boxes]
    assert y.dtype == x.dtype
    assert np.abs((y if layout == "NCHW" else y.transpose(0, 3, 1, 2)) - np.array(expected)).max() < (
        0.51 if row.dtype == "u8" else 0.01
    )


@covers("region_mean", dtypes=["fp32"])
@pytest.mark.parametrize("channels", [2, 5])
def test_wild_boxes_take_no_time(row, channels):
    boxes = np.float32(
        [[-1e30, -1e30, 1e30, 1e30], [0, 0, 3e38, 1e9], [np.nan, 50, 1, 60], [0, 0, 1, np.inf]]
    )
    y = acl.roi_align(guarded(np.ones((4, 4, channels), np.float32)), boxes, 3)
    assert (np.abs(y[:2]) < 1e-9).all()
    assert np.isnan(y[2:]).all()


@covers("region_max")
def test_whole_pixels(row):
    x = (np.arange(30).reshape(1, 1, 5, 6) - 20).astype(dtype_of(row))
    boxes = np.array([[0, 0.6, 0, 7, 8], [0, 8, 6, 24, 6]], x.dtype)
    y = lowered(sampling.max_roi_pool, x, boxes, pooled_shape=[2, 2], spatial_scale=0.5)
    assert y[:, 0].tolist() == [[[-6, -4], [6, 8]], [[3, 0], [3, 0]]]
