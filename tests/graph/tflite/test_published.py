"""MediaPipe's models and micro-wake-word's, beside LiteRT. `.ci/models.txt` names their packages."""

import numpy as np
import pytest

import acl

pytest.importorskip("tflite")
pytest.importorskip("ai_edge_litert")

from support.tflite_files import MEDIAPIPE, File, LiteRT, path_of, schema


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
    """Noise scores about zero, so the logits are compared too. LiteRT's kernels differ by 4 steps there."""
    model = schema.ModelT.InitFromPackedBuf(path_of("pymicro_wakeword", name).read_bytes())
    file, main = File(), model.subgraphs[0]
    file.model, main.outputs = model, [*main.outputs, main.operators[-2].inputs[0]]
    network, oracle = acl.load(bytes(file)), LiteRT(bytes(file), xnnpack=True)
    stream, frames = network.stream(), rng.integers(-128, 128, (150, *network.inputs[0].shape), np.int8)
    found, expected = (np.int32([run(frame) for frame in frames]).reshape(-1, 2) for run in (stream, oracle))
    assert np.ptp(expected[:, 1]) > 20
    assert (np.abs(found - expected) <= [1, 4]).all()
    assert np.array_equal(np.ravel(network(frames[0])), found[0])
