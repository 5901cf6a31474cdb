"""Resize to sizes that come from shapes."""

import numpy as np
import pytest

pytest.importorskip("onnx")
from support.onnx_text import by_reference, floats, model

import acl
from acl.graph.execution.stages import Builder


@pytest.mark.parametrize(
    "options",
    [
        'mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="round_prefer_ceil"',
        'mode="linear", coordinate_transformation_mode="half_pixel_symmetric"',
        'mode="linear", antialias=1, keep_aspect_ratio_policy="not_larger"',
        'mode="cubic", exclude_outside=1',
        'mode="linear", coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=7.0',
    ],
)
def test_new_sizes_are_not_planned_again(rng, monkeypatch, options):
    traces, build = [], Builder.build
    monkeypatch.setattr(Builder, "build", lambda *args: traces.append(1) or build(*args))
    body = f's = Shape(like) y = Resize<axes=[1, 2], {options}>(x, roi, "", s)'
    text = f"(float[2, h, w] x, float[a, b] like) => (y) {{ {body} }}"
    proto = model(text, 19, roi=np.float32([-0.13, 0.21, 0.87, 1.09]))
    network = acl.load(proto)
    for _ in range(12):
        # Odd outputs of even inputs, whose positions are never ties.
        x, like = floats(rng, 2, *2 * rng.integers(2, 7, 2)), floats(rng, *2 * rng.integers(2, 7, 2) + 1)
        y = network(x, like)
        np.testing.assert_allclose(y, by_reference(proto, {"x": x, "like": like})[0], atol=1e-4)
    assert len(traces) <= 4
