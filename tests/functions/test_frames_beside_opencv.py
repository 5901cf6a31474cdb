"""Colour conversion, warps and `preprocess` as users call them."""

import itertools

import numpy as np
import pytest
from support import assert_identical, guarded
from support.bounds import COLOR_LEVELS
from support.frames import SOURCES, TARGETS, converted, frame_of, turn

import acl

cv2 = pytest.importorskip("cv2")

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
METHODS = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}


def levels(a, b):
    assert (a.shape, a.dtype) == (b.shape, b.dtype)
    return np.abs(a.astype(np.float64) - b)


def by_opencv(x, source, target):
    code = f"{source}2{target}" if source in TARGETS else f"yuv2{target}_{source}"
    return x if source == target else cv2.cvtColor(x, getattr(cv2, f"COLOR_{code.upper()}"))


def with_padded_rows(x):
    wide = np.zeros((len(x), x.shape[1] + 11, *x.shape[2:]), x.dtype)
    wide[:, 4:-7] = x
    return wide[:, 4:-7]


@pytest.mark.parametrize("source", SOURCES)
def test_colours_of_padded_rows_regions_and_batches(source):
    x = frame_of(source, 38, 70)
    for target in TARGETS:
        y = acl.convert_color(with_padded_rows(x), source, target)
        assert levels(y, by_opencv(x, source, target)).max() <= 1
        assert_identical(acl.convert_color(np.stack([x * 0, x]), source, target)[1], y)
        for x1, y1, x2, y2 in (3, 5, 68, 38), (2, 0, 3, 1), (0, 1, 70, 7):
            assert_identical(acl.convert_color(x, source, target, region=(x1, y1, x2, y2)), y[y1:y2, x1:x2])


@pytest.mark.parametrize("source", TARGETS)
def test_colours_of_floats(source):
    x = frame_of(source, 5, 7) / np.float32(255)
    for target in TARGETS:
        assert levels(acl.convert_color(x, source, target), by_opencv(x, source, target)).max() < 1e-6


def test_greys_stay_as_they_are():
    ramp = np.arange(256, dtype=np.uint8)[None].repeat(2, 0)
    for matrix in "bt601", "bt709":
        rgb = acl.convert_color(np.vstack([ramp, ramp[:1] * 0 + 128]), "nv12", matrix=matrix, full_range=True)
        assert_identical(rgb, np.stack([ramp] * 3, -1))
        assert_identical(acl.convert_color(rgb, "rgb", "gray", matrix=matrix), ramp)


@pytest.mark.parametrize(
    ("source", "shape", "message"),
    [
        ("nv12", (8, 4), r"nv12 must be \(H \* 3 / 2, W\) with an even H and W.*\(8, 4\)"),
        ("i420", (6, 5), "i420 must be.*even H and W"),
        ("nv21", (6, 4, 3), "nv21 must be"),
        ("yuyv", (4, 5, 2), r"yuyv must be \(H, W, 2\) with an even W"),
        ("rgb", (4, 4, 4), r"rgb must be \(H, W, 3\)"),
        ("gray", (4,), "gray must be"),
        ("gray", (4, 4, 3), "gray must be"),
        ("yuv", (6, 4), "source must be one of"),
    ],
)
def test_impossible_frames_are_refused(source, shape, message):
    x = np.zeros(shape, np.uint8)
    with pytest.raises(ValueError, match=f"convert_color: {message}"):
        acl.convert_color(x, source)
    with pytest.raises(ValueError, match=f"preprocess: {message}"):
        acl.preprocess(x, 4, source=source)


def test_other_refusals():
    x = frame_of("nv12", 4, 6)
    for region in (0, 0, 6, 5), (-1, 0, 2, 2), (2, 2, 2, 3):
        with pytest.raises(ValueError, match=r"region.*6 wide and 4 high"):
            acl.convert_color(x, "nv12", region=region)
    with pytest.raises(TypeError, match=r"from nv12.*uint8"):
        acl.convert_color(x.astype(np.float32), "nv12")
    with pytest.raises(ValueError, match="preprocess: a frame of 0x6 has no pixels"):
        acl.preprocess(x[:0], 4, source="nv12", fit="crop")
    with pytest.raises(ValueError, match=r"warp_affine: the matrix must be \(2, 3\)"):
        acl.warp_affine(x, np.eye(3), 4)
    with pytest.raises(ValueError, match="warp_affine: fill must be one number or 1"):
        acl.warp_affine(x, turn(0), 4, fill=(1, 2))


@pytest.mark.parametrize("border", ["constant", "replicate", "reflect", "reflect_101"])
@pytest.mark.parametrize("method", METHODS)
def test_warps(method, border):
    theirs = {"flags": METHODS[method], "borderMode": getattr(cv2, f"BORDER_{border.upper()}")}
    affine = turn(0.31, 1.23)
    for (source, dtype), (ours, peer, matrix) in itertools.product(
        [("gray", "u1"), ("rgb", "u1"), ("rgba", "f4"), ("gray", "u2")],
        [
            (acl.warp_affine, cv2.warpAffine, affine),
            (acl.warp_perspective, cv2.warpPerspective, np.vstack([affine, [7e-4, -4e-4, 1]]) * 1e3),
        ],
    ):
        # Smooth, since OpenCV before version 5 rounds positions to a 32nd of a pixel.
        x = cv2.GaussianBlur(frame_of(source, 71, 153), (0, 0), 2).astype(dtype)
        fill = (130, 120, 125, 135)[: x[0, 0].size]
        y = ours(with_padded_rows(x), matrix, (67, 201), method=method, border=border, fill=fill)
        errors = levels(y, peer(x, matrix, (201, 67), borderValue=fill, **theirs))
        assert (errors > 1).mean() <= (0.003 if method == "nearest" else 0)


def test_warps_of_batches_planes_and_labels():
    x, matrices = frame_of("rgb", 20, 90, 2), np.stack([turn(0.1), turn(-0.2)])
    y = acl.warp_affine(x, matrices, (21, 80), fill=(1, 2, 300))
    assert_identical(y[1], acl.warp_affine(x[1], matrices[1], (21, 80), fill=(1, 2, 255)))
    planes = acl.warp_affine(
        x.transpose(0, 3, 1, 2).copy(), matrices, (21, 80), fill=(1, 2, 255), layout="NCHW"
    )
    assert_identical(planes, y.transpose(0, 3, 1, 2))
    labels = np.arange(6).reshape(2, 3) + 2**60
    moved = acl.warp_affine(labels, [[1, 0, 1], [0, 1, 0]], (2, 3), method="nearest", fill=-1)
    assert_identical(moved, np.hstack([[[-1], [-1]], labels[:, :2]]))


@pytest.mark.parametrize("border", ["constant", "replicate", "reflect"])
def test_a_horizon_and_wild_matrices_stay_within_the_image(border):
    x = guarded(np.full((9, 70), 7, np.uint8))
    for matrix in [[1, 0, -8], [0, 1, 0], [1, 0, -8]], np.diag([1e300, 1, 1e-300]), np.zeros((3, 3)):
        assert (acl.warp_perspective(x, matrix, (9, 70), inverse=True, border=border, fill=7) == 7).all()
    assert (
        acl.warp_affine(x, np.full((2, 3), 1e300), (9, 70), inverse=True, border=border, fill=7) == 7
    ).all()


def test_a_singular_matrix_is_refused_and_nothing_is_written():
    x, out = frame_of("gray", 8, 8), np.ones((8, 8), np.uint8)
    acl.warp_affine(x, turn(0), 8, out=out.copy())
    for matrix in [[0.1, 0.2, 5], [0.3, 0.6, 1]], np.zeros((2, 3)), turn(np.nan), turn(0, 1, (np.inf, 0)):
        with pytest.raises(ValueError, match="warp_affine: the matrix is singular or not finite"):
            acl.warp_affine(x, matrix, 8, out=out)
    with pytest.raises(ValueError, match="warp_perspective: the matrix is singular"):
        acl.warp_perspective(x, np.arange(9).reshape(3, 3) / 10, 8, out=out)
    assert (out == 1).all()


# Of a frame of 90 x 160: the size, the fit, what is taken, and what it covers.
FITTINGS = [
    ((50, 47), "stretch", np.s_[:, :], np.s_[:, :]),
    ((64, 64), "crop", np.s_[:, 35:125], np.s_[:, :]),
    ((40, 200), "crop", np.s_[29:61, :], np.s_[:, :]),
    ((64, 64), "letterbox", np.s_[:, :], np.s_[14:50, :]),
    ((135, 251), "letterbox", np.s_[:, :], np.s_[:, 5:245]),
    ((45, 80), "letterbox", np.s_[:, :], np.s_[:, :]),
]


@pytest.mark.parametrize("source", SOURCES)
def test_preprocess_and_the_way_back(source):
    x = frame_of(source, 90, 160)
    rgb = by_opencv(x, source, "rgb")
    for size, fit, taken, covered in FITTINGS:
        canvas = np.full((*size, 3), (114, 0, 255), np.uint8)
        canvas[covered] = cv2.resize(rgb[taken], canvas[covered].shape[1::-1])
        options = {"source": source, "fit": fit, "fill": (114, 0, 255)}
        pixels = acl.preprocess(with_padded_rows(x), size, dtype=np.uint8, **options)
        assert levels(pixels, canvas).max() <= 1 + (source not in TARGETS)
        y = acl.preprocess(x[None], size, mean=MEAN, std=STD, layout="NCHW", **options)
        assert levels(y[0], ((pixels / np.float32(255) - MEAN) / STD).transpose(2, 0, 1)).max() < 1e-5
        signed = acl.preprocess(x, size, mean=128, dtype=np.int8, **options)
        assert_identical(signed, (pixels ^ 128).view(np.int8))

        def corners(part, shape):
            (y1, y2, _), (x1, x2, _) = (axis.indices(n) for axis, n in zip(part, shape, strict=True))
            return [x1, y1, x2, y2]

        boxes = [corners(covered, size), [-9, -9, 999, 999]]
        back = acl.boxes_to_frame(boxes, (90, 160), size, fit=fit)
        np.testing.assert_allclose(back, [corners(taken, (90, 160))] * 2, atol=1e-4)


@pytest.mark.parametrize("source", ["nv12", "i420", "yuyv"])
def test_converting_only_the_rows_that_are_read_changes_nothing(source):
    x, colors = guarded(frame_of(source, 300, 84)), {"matrix": "bt709", "full_range": True}
    filters = [(m, False) for m in (*METHODS, "area")] + [("bilinear", True), ("bicubic", True)]
    for region, size, (method, antialias), target in zip(
        itertools.cycle([None, (3, 5, 80, 299), None, (0, 1, 84, 298), None]),
        *zip(*itertools.product([(150, 42), (100, 28), (7, 90), (1, 1), (900, 20)], filters), strict=True),
        itertools.cycle(["rgb", "gray", "bgra", "bgr", "gray", "rgb", "gray"]),
    ):
        whole = acl.convert_color(x, source, target, region=region, **colors)
        options = {"method": method, "antialias": antialias}
        y = acl.preprocess(
            x, size, source=source, target=target, region=region, dtype="u1", **colors, **options
        )
        assert_identical(y, np.atleast_3d(acl.resize(whole, size, **options)))
    assert (
        np.abs(acl.convert_color(x, source, **colors) - converted(x, source, "rgb", **colors)).max()
        < COLOR_LEVELS
    )


def test_points_of_a_region():
    points = acl.boxes_to_frame(
        [[0, 0, 10, 15, 20, 20]], (90, 160), 20, fit="letterbox", region=(100, 10, 140, 30), clip=False
    )
    assert_identical(points, np.float32([[100, 0, 120, 30, 140, 40]]))


def test_padding_with_a_colour():
    x = frame_of("rgb", 9, 11)
    for top, left in (2, 3), (0, 1), (4, 0):
        y = acl.pad(x, ((top, 1), (left, 0), (0, 0)), constant_values=(9, 8, 7))
        assert_identical(y, cv2.copyMakeBorder(x, top, 1, left, 0, cv2.BORDER_CONSTANT, value=(9, 8, 7)))
    with pytest.raises(ValueError, match="pad: with a colour the last axis cannot be padded"):
        acl.pad(x, 1, constant_values=(9, 8, 7))


@pytest.mark.parametrize("name", ["convert_color", "preprocess", "warp_affine", "boxes_to_frame"])
def test_changing_sizes_and_matrices_share_a_few_templates(name, monkeypatch):
    function, rng, lowered = getattr(acl, name), np.random.default_rng(0), []
    lower = function._lower
    monkeypatch.setattr(function, "_lower", lambda *a, **k: lowered.append(1) or lower(*a, **k))
    for _ in range(60):
        height, width, left = (2 * rng.integers(20, 90, 3)).tolist()
        x, region = frame_of("nv12", height, width), (left // 9, 1, width - 2, height)
        arguments, options = {
            "convert_color": ((x, "nv12"), {"region": region}),
            "preprocess": ((x, (64, 64)), {"source": "nv12", "fit": "letterbox", "region": region}),
            "warp_affine": ((x, turn(rng.random()).tolist(), (left, width)), {"fill": left}),
            "boxes_to_frame": ((np.ones((left, 4)), (height, width), (64, 64)), {"fit": "letterbox"}),
        }[name]
        function(*arguments, **options)
    assert 0 < len(lowered) <= 8
