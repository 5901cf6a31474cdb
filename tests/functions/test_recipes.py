"""The manual's table of Compute Library's functions, and its recipes against independent oracles."""

import functools
import itertools
import re
from types import SimpleNamespace

import numpy as np
import pytest
from support import assert_close, assert_identical
from support.processes import ROOT

import acl

torch = pytest.importorskip("torch")
F = torch.nn.functional

TABLE, CODE = (
    (ROOT / "docs/from-compute-library.md").read_text().split("## Every function")[1].split("## Recipes")
)
_names = {"acl": acl, "np": np}
exec(CODE.split("```")[1].removeprefix("python"), _names)
recipes = SimpleNamespace(**_names)


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def planar(x):
    return torch.from_numpy(x).permute(0, 3, 1, 2)


def test_every_row_names_calls_that_exist():
    rows = dict(re.findall(r"^\| `(NE\w+)` \| (.*) \|$", TABLE, re.MULTILINE))
    assert f"the {len(rows)} headers" in TABLE
    for name, text in rows.items():
        calls = [
            functools.reduce(getattr, path.split("."), acl) for path in re.findall(r"`acl\.([\w.]+)`", text)
        ]
        calls += [getattr(recipes, recipe) for recipe in re.findall(r"#recipes\) `(\w+)`", text)]
        assert calls and all(map(callable, calls)), name


def test_add_mul_add_and_the_output_stage():
    a, b, scale, shift = floats(2, 3, 5), floats(2, 3, 5, seed=1), floats(5), floats(5, seed=1)
    total, y = recipes.add_mul_add(a, b, scale, shift)
    assert_identical(total, a + b)
    assert_close(y, (a + b) * scale + shift)
    sums, bias = (9000 * a).astype(np.int32), np.arange(5, dtype=np.int32)
    expected = np.clip(np.rint((sums + bias) / 64) + 3, -128, 127).astype(np.int8)
    assert_identical(recipes.output_stage(sums, bias, 1 / 64, 3), expected)


def test_space_to_batch_and_back():
    x = floats(2, 4, 9, 5)
    expected = np.concatenate([x[:, row::2, column::3] for row in range(2) for column in range(3)])
    assert_identical(recipes.space_to_batch(x, 2, 3), expected)
    assert_identical(recipes.batch_to_space(expected, 2, 3), x)


def test_converted_and_fused_weights_give_the_same_results():
    x, weights = floats(2, 4, 5, 3), floats(7, 60)
    assert_close(x.reshape(2, -1) @ recipes.for_nhwc(weights, 3).T, planar(x).flatten(1).numpy() @ weights.T)
    filters, (bias, mean, variance, gamma, beta) = floats(6, 3, 3, 3), np.abs(floats(5, 6))
    y = F.conv2d(planar(x), planar(filters), torch.from_numpy(bias))
    y = F.batch_norm(y, *map(torch.from_numpy, (mean, variance, gamma, beta)))
    fused = recipes.fused(filters, bias, mean, variance, gamma, beta)
    assert_close(acl.conv2d(x, *fused), y.permute(0, 2, 3, 1).numpy())


def test_in_map_norm_and_fft_filter():
    x, taps = floats(1, 12, 15, 2), floats(5, 8)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2)
    )
    assert_close(
        recipes.in_map_norm(x, 3, 0.5, 0.75, 2), x / (2 + 0.5 / 9 * (windows**2).sum((4, 5))) ** 0.75
    )
    planes = planar(x)[0]
    expected = F.conv2d(planes[:, None], torch.from_numpy(taps)[None, None])[:, 0]
    assert_close(recipes.fft_filter(planes.numpy(), taps), expected.numpy())


SIZES = [(30, 30), (42, 21)]
ANCHORS = np.float32(
    [
        [x - w / 2, y - h / 2, x + w / 2, y + h / 2]
        for y, x, (w, h) in itertools.product(range(8, 80, 16), range(8, 112, 16), SIZES)
    ]
)


def decoded(deltas, weights=(1, 1, 1, 1)):
    deltas, sides = deltas / np.float64(weights), ANCHORS[:, 2:] - ANCHORS[:, :2]
    centres = ANCHORS[:, :2] + sides / 2 + deltas[..., :2] * sides
    sides = sides * np.exp(np.minimum(deltas[..., 2:], np.log(1000 / 16)))
    return np.concatenate([centres - sides / 2, centres + sides / 2], -1).astype(np.float32)


def survivors(boxes, candidates, most_overlap):
    def overlap(a, b):
        shared = np.prod(np.maximum(0, np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])))
        return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)

    kept = []
    for index in candidates:
        kept += [index] * all(overlap(boxes[index], boxes[other]) <= most_overlap for other in kept)
    return kept


def test_prior_boxes_and_decoding():
    assert_identical(recipes.prior_boxes((5, 7), 16, SIZES), ANCHORS)
    deltas = 3 * floats(2, len(ANCHORS), 4)
    assert_close(acl.decode_boxes(deltas, ANCHORS, weights=(4, 3, 2, 1)), decoded(deltas, (4, 3, 2, 1)))
    assert np.isnan(acl.decode_boxes([0, 0, np.nan, 0], ANCHORS[0])).tolist() == [True, False, True, False]
    with pytest.raises(ValueError, match=r"decode_boxes: deltas and anchors must be \(\.\.\., 4\)"):
        acl.decode_boxes(deltas[..., :2], ANCHORS)
    with pytest.raises(ValueError, match="decode_boxes: four weights"):
        acl.decode_boxes(deltas, ANCHORS, weights=(1, 0, 1, 1))


def test_detections_and_proposals():
    deltas, scores = floats(len(ANCHORS), 4), floats(len(ANCHORS), 3)
    boxes, best = decoded(deltas, (10, 10, 5, 5)), scores.max(1)
    kept = survivors(boxes, [i for i in np.argsort(-best) if best[i] > 0.5], 0.3)[:12]
    found = recipes.detections(deltas, scores, ANCHORS, 0.5, 0.3, 12)
    assert_close(found[0], boxes[kept])
    assert (found[1].tolist(), found[2].tolist()) == (scores.argmax(1)[kept].tolist(), best[kept].tolist())
    boxes = np.clip(decoded(deltas / 8), 0, np.float32([112, 80, 112, 80]))
    kept = survivors(boxes, np.argsort(-best)[:40], 0.3)[:15]
    found = recipes.proposals(deltas / 8, best, ANCHORS, 80, 112, 40, 15, 0.3)
    assert_close(found[0], boxes[kept])
    assert_identical(found[1], best[kept])


def test_roi_pool_is_adaptive_pooling_of_each_box():
    x, boxes = floats(2, 12, 16, 5), [[1, 2, 4, 24.8, 18.2], [0, 0, 0, 4, 2], [0, 50, 50, 60, 60]]
    crops = planar(x)[1, :, 2:10, 1:13], planar(x)[0, :, :2, :3], torch.zeros(5, 1, 1)
    expected = torch.stack([F.adaptive_max_pool2d(crop, (2, 4)) for crop in crops])
    assert_identical(acl.roi_pool(x, boxes, (2, 4), spatial_scale=0.5), expected.permute(0, 2, 3, 1).numpy())
