"""3-D layers, unpooling and sampling, beside PyTorch in both layouts."""

import itertools

import numpy as np
import pytest
from support import assert_close, assert_identical, sample

import acl

torch = pytest.importorskip("torch")
functional = torch.nn.functional


def draw(rng, low, high, count=3):
    return tuple(rng.integers(low, high + 1, count).tolist())


def last(x):
    return np.ascontiguousarray(np.moveaxis(x, 1, -1))


def by_torch(name, *arguments, **options):
    tensors = [torch.from_numpy(x).double() if isinstance(x, np.ndarray) else x for x in arguments]
    return getattr(functional, name)(*tensors, **options).numpy()


@pytest.mark.parametrize("name", ["conv3d", "conv_transpose3d"])
@pytest.mark.parametrize(("inputs", "outputs", "groups"), [(1, 5, 1), (17, 18, 1), (4, 6, 2), (3, 3, 3)])
def test_convolutions(rng, name, inputs, outputs, groups):
    for dtype, batch in (np.float32, 2), (np.float32, 1), (np.float16, 1):
        options = {"stride": draw(rng, 1, 3), "padding": draw(rng, 0, 1), "dilation": draw(rng, 1, 2)}
        sides = (outputs, inputs // groups) if name == "conv3d" else (inputs, outputs // groups)
        if name != "conv3d":
            options["output_padding"] = tuple(int(rng.integers(step)) for step in options["stride"])
        shapes = (batch, inputs, *draw(rng, 5, 7)), (*sides, *draw(rng, 1, 3)), outputs
        x, weights, bias = (sample(shape, dtype, rng) for shape in shapes)
        expected = np.maximum(0, by_torch(name, x, weights, bias, groups=groups, **options))
        options |= {"groups": groups, "activation": "relu"}
        assert_close(getattr(acl, name)(x, weights, bias, layout="NCDHW", **options), expected)
        assert_close(getattr(acl, name)(last(x)[0], last(weights), bias, **options), last(expected)[0])


def test_same_padding():
    x, weights = sample((1, 5, 4, 3, 2)), sample((2, 3, 2, 4, 2))
    assert acl.conv3d(x, weights, padding="same", stride=2).shape == (1, 3, 2, 2, 2)
    assert acl.conv_transpose3d(x, weights, padding="same", stride=2).shape == (1, 10, 8, 6, 2)


@pytest.mark.parametrize("name", ["max_pool3d", "avg_pool3d"])
@pytest.mark.parametrize("ceil_mode", [False, True])
def test_pools(rng, name, ceil_mode):
    for channels, width, flag in (1, 40, True), (5, 6, False), (2, 31, False):
        options = {"stride": draw(rng, 1, 3), "padding": draw(rng, 0, 1), "ceil_mode": ceil_mode}
        options |= {"dilation": draw(rng, 1, 2)} if name == "max_pool3d" else {"count_include_pad": flag}
        x, size = sample((2, channels, 7, 6, width), seed=rng), draw(rng, 2, 3)
        expected = by_torch(name, x, size, **options)
        assert_close(getattr(acl, name)(x, size, layout="NCDHW", **options), expected)
        assert_close(getattr(acl, name)(last(x), size, **options), last(expected))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8])
def test_pooling_and_unpooling(rng, dtype):
    x, options = rng.integers(1, 5, (2, 3, 7, 9)).astype(dtype), {"stride": (2, 3), "padding": (1, 0)}
    pair = functional.max_pool2d(torch.from_numpy(x).float(), 3, return_indices=True, **options)
    for size in None, (8, 10):
        expected = functional.max_unpool2d(*pair, 3, output_size=size, **options).numpy().astype(dtype)
        for layout, arranged in ("NCHW", np.asarray), ("NHWC", last):
            values, indices = acl.max_pool2d(arranged(x), 3, return_indices=True, layout=layout, **options)
            assert_identical(indices, arranged(pair[1].numpy()))
            y = acl.max_unpool2d(values, indices, 3, output_size=size, layout=layout, **options)
            assert_identical(y, arranged(expected))


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_grid_sample(rng, mode):
    """Eighths put many points on ties and edges."""
    for padding, corners in itertools.product(["zeros", "border", "reflection"], [False, True]):
        options = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        for sizes, layout in [((4, 8), "NCHW"), ((2, 4, 4), "NCDHW")][: 1 + (mode != "bicubic")]:
            x = sample((2, 3, *(size + corners for size in sizes)), seed=rng)
            grid = np.float32(rng.integers(-24, 25, (2, *[5] * len(sizes), len(sizes))) / 8)
            expected = by_torch("grid_sample", x, grid, **options)
            assert_close(acl.grid_sample(x, grid, layout=layout, **options), expected)
            y = acl.grid_sample(last(x)[1], grid[1], layout=f"N{layout[2:]}C", **options)
            assert_close(y, last(expected)[1])


def test_the_forms_of_boxes():
    x, boxes = sample((2, 9, 8, 3), np.uint8), [[1, 2, 5, 8], [4, 0, 8, 6]]
    crops = np.stack([x[:, 2:8, 1:5], x[:, :6, 4:]], 1)
    assert_identical(acl.roi_align(x, [boxes, boxes], (6, 4), aligned=True), crops.reshape(4, 6, 4, 3))
    assert_identical(acl.roi_align(x[1], np.array(boxes), (6, 4), aligned=True), crops[1])
    assert_identical(acl.roi_align(x, [[1, *box] for box in boxes], (6, 4), aligned=True), crops[1])
    assert acl.roi_align(x, [], 2).shape == (0, 2, 2, 3)


X = np.ones((2, 4, 4, 3), np.float32)
INDICES = np.zeros(X.shape, np.int64)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *(
            (lambda image=image: acl.roi_align(X, [[image, 0, 0, 1, 1]], 2), "from 0 to 1")
            for image in (2, -1, 0.5, np.nan)
        ),
        (lambda: acl.roi_align(X, [[0, 0, 1, 1]], 2), r"\(K, 5\)"),
        (lambda: acl.grid_sample(X, X), "the grid must be"),
        (lambda: acl.grid_sample(X[:, :0], X[..., :2]), "from 1 to"),
        (lambda: acl.grid_sample(X, X[..., :2], mode="linear"), "mode must be one of"),
        (lambda: acl.max_unpool2d(X, INDICES - 1, 2), "from 0 to 63"),
        (lambda: acl.max_unpool2d(X, INDICES[0], 2), "the values' shape"),
        (lambda: acl.max_unpool2d(X, INDICES, 2, padding="same"), "give the output_size"),
        (lambda: acl.max_pool2d(X, 1, return_indices=True, out=X.copy()), "cannot take out"),
        (lambda: acl.conv3d(X, X[None, ..., :2]), "has 3 channels, but the weights need 2"),
        (lambda: acl.conv3d(X[:1], X[None]), "conv3d: a window that spans"),
        (lambda: acl.conv_transpose3d(X, X), r"\(I, D, H, W, O/groups\)"),
        (lambda: acl.max_pool3d(X, 2, padding=(1, 1)), r"\(d, h, w\)"),
        (lambda: acl.avg_pool3d(X, 1, padding=1), "avg_pool3d: with padding"),
        (lambda: acl.non_max_suppression([[0, 0, 1, 1]], [1], 0.5, classes=[0, 1]), "the scores' shape"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
