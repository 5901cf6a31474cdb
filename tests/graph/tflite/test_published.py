"""MediaPipe's models and micro-wake-word's, beside LiteRT. `.ci/models.txt` names their packages."""

import numpy as np
import pytest

import acl

pytest.importorskip("tflite")
pytest.importorskip("ai_edge_litert")

from support.tflite_files import MEDIAPIPE, LiteRT, path_of


@pytest.mark.parametrize("name", MEDIAPIPE)
def test_mediapipe(name, rng):
    path = path_of("mediapipe", name)
    network = acl.load(path)
    [spec] = network.inputs
    image = rng.random(spec.shape, np.float32)
    results = network.run({spec.name: image}).values()
    for found, expected in zip(results, LiteRT(path.read_bytes(), xnnpack=True)(image), strict=True):
        assert found.shape == expected.shape
        np.testing.assert_allclose(found, expected, 0, 1e-3 * np.abs(expected).max())


def test_mediapipes_own_operators_are_listed_together():
    with pytest.raises(acl.ModelError) as refusal:
        acl.load(path_of("mediapipe", "face_landmark_with_attention"))
    for name in "Landmarks2TransformMatrix", "TransformTensorBilinear", "TransformLandmarks":
        assert f"the custom operator {name} is not supported" in str(refusal.value)


@pytest.mark.parametrize("name", ["alexa", "hey_jarvis", "hey_mycroft", "okay_nabu"])
def test_wake_word_scores_over_a_stream(name, rng):
    path = path_of("pymicro_wakeword", name)
    network, oracle = acl.load(path), LiteRT(path.read_bytes())
    stream, frames = network.stream(), rng.integers(-128, 128, (150, *network.inputs[0].shape), np.int8)
    found, expected = [stream(frame) for frame in frames], [oracle(frame)[0] for frame in frames]
    np.testing.assert_allclose(np.int32(found), np.int32(expected), 0, 1)
    assert np.array_equal(network(frames[0]), found[0])
