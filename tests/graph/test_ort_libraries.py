"""Libraries written for onnxruntime run unchanged on `acl.ort`. `.ci/models.txt` names their packages."""

import pickle

import numpy as np
import pytest
from support import assert_close
from support.processes import run_python

for name in "onnxruntime", "huggingface_hub", "PIL":
    pytest.importorskip(name)

WITHOUT_ONNXRUNTIME = """
    import sys
    sys.modules["onnxruntime"] = None
    import acl.ort
    acl.ort.install()
"""
SAVE = """
    import pathlib, pickle
    pathlib.Path("result").write_bytes(pickle.dumps(result))
"""
# Without its noise Piper is deterministic.
SPEAK = """
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig
    path = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", path + end) for end in ("", ".json")))
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    chunks = voice.synthesize("Yes. The boats come home at dusk.", steady)
    result = [chunk.audio_float_array for chunk in chunks]
"""


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """What a script leaves in `result` on acl.ort, and on onnxruntime."""

    def run(script, **arrays):
        folder = tmp_path_factory.mktemp("library")
        for name, array in arrays.items():
            np.save(folder / name, array)
        for preamble in WITHOUT_ONNXRUNTIME, "":
            run_python(preamble, script, SAVE, cwd=folder, ORT_DISABLE_TELEMETRY="1")
            yield pickle.loads((folder / "result").read_bytes())

    return run


@pytest.fixture(scope="module")
def spoken(both):
    pytest.importorskip("piper")
    return [*both(SPEAK)]


def test_piper(spoken):
    assert len(spoken[0]) == 2
    for ours, theirs in zip(*spoken, strict=True):
        assert_close(ours, theirs, 2e-3)


def test_silero_vad(both, spoken):
    pytest.importorskip("torch")
    script = """
        import numpy as np, silero_vad, torch
        sound = torch.from_numpy(np.load("sound.npy"))
        model, sequence = silero_vad.load_silero_vad(onnx=True), silero_vad.load_silero_vad(sequence=True)
        spans = [silero_vad.get_speech_timestamps(sound, model)]
        spans.append(silero_vad.get_speech_timestamps_sequence(sound, sequence))
        result = spans, [model.audio_forward(sound[::step], 16000 // step).numpy() for step in (1, 2)]
    """
    sound = np.concatenate([np.pad(sentence, 8000) for sentence in spoken[1]])
    ours, theirs = both(script, sound=sound)
    assert ours[0] == theirs[0] and [*map(len, ours[0])] == [2, 2]
    for probabilities in zip(ours[1], theirs[1], strict=True):
        assert_close(*probabilities, 1e-4)


def test_rapidocr(both):
    pytest.importorskip("rapidocr_onnxruntime")
    from PIL import Image, ImageDraw, ImageFont

    lines, page = ["Harbour", "Departures at 10:45", "Tickets"], Image.new("RGB", (400, 260), "white")
    ImageDraw.Draw(page).text((20, 20), "\n".join(lines), "black", ImageFont.load_default(32), spacing=40)
    script = """
        import numpy as np, rapidocr_onnxruntime
        result, _ = rapidocr_onnxruntime.RapidOCR(det_limit_side_len=256)(np.load("page.npy"))
    """
    (boxes, texts, scores), theirs = ([*zip(*found, strict=True)] for found in both(script, page=page))
    assert [boxes, texts] == theirs[:2]
    assert "".join(texts).replace(" ", "") == "".join(lines).replace(" ", "")
    np.testing.assert_allclose(scores, theirs[2], atol=1e-4)


def test_fastembed(both):
    pytest.importorskip("fastembed")
    script = """
        import os, fastembed, huggingface_hub, numpy as np
        settings = "config.json", "special_tokens_map.json", "tokenizer_config.json", "tokenizer.json"
        for name in "onnx/model.onnx", *settings:
            folder = os.path.dirname(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", name))
        from fastembed.common.model_description import ModelSource, PoolingType
        source = ModelSource(hf="Xenova/all-MiniLM-L6-v2")
        fastembed.TextEmbedding.add_custom_model("minilm", PoolingType.MEAN, True, source, 384)
        model = fastembed.TextEmbedding("minilm", cache_dir=".", specific_model_path=folder)
        texts = ["A cat sleeps.", "The kitten is having a nap on the sofa.", "Interest rates rose again."]
        result = np.array([*model.embed(texts, batch_size=2)])
    """
    ours, theirs = both(script)
    assert_close(ours, theirs, 1e-4)
    assert ours[0] @ ours[1] > ours[0] @ ours[2] + 0.3
