"""What `speak.py` says, `transcribe.py` must hear."""

import re
import runpy
import sys

import numpy as np
import pytest
from support.processes import ROOT, run_python

for name in "huggingface_hub", "piper", "tokenizers":
    pytest.importorskip(name)
soundfile = pytest.importorskip("soundfile")
signal = pytest.importorskip("scipy.signal")

SPEAK, TRANSCRIBE = (str(ROOT / "examples" / name) for name in ("speak.py", "transcribe.py"))
TEXT = "Many children walked to school in the morning. They talked about the weather."


def words(text):
    return re.findall(r"\w+", text.lower())


def speak(*arguments):
    """In a process of its own, since it replaces onnxruntime. The seed fixes the voice's noise."""
    script = f"""
        import functools, runpy, sys, acl.ort
        acl.ort._Network = functools.partial(acl.ort._Network, seed=0)
        sys.argv[1:] = {[*map(str, arguments)]}
        runpy.run_path({SPEAK!r}, run_name="__main__")
    """
    return run_python(script)


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    speak(TEXT, path := tmp_path_factory.mktemp("speech") / "spoken.wav")
    return path


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(TRANSCRIBE)


@pytest.fixture
def transcribe(example, monkeypatch, capsys):
    def run(path):
        monkeypatch.setattr(sys, "argv", [TRANSCRIBE, str(path)])
        example["main"]()
        return capsys.readouterr().out

    return run


def test_what_is_spoken_is_heard(spoken, transcribe):
    assert words(transcribe(spoken)) == words(TEXT)


def test_a_long_recording_in_stereo_at_another_rate(spoken, transcribe, tmp_path):
    """The first piece is silent, and the second would end in the middle of the speech."""
    speech = signal.resample_poly(soundfile.read(spoken)[0], 320, 147) / 2
    right = np.pad(speech, (51 * 48000, 0))
    soundfile.write(path := tmp_path / "long.wav", np.stack([0 * right, right], 1), 48000, "PCM_24")
    assert words(transcribe(path)) == words(TEXT)


def test_pieces_end_in_pauses_and_lose_nothing(example, rng, tmp_path):
    sound = rng.uniform(-1, 1, (70, 1000)).astype(np.float32)
    sound[[26, 50]] = 0
    soundfile.write(path := tmp_path / "noise.wav", sound.ravel(), 1000, "FLOAT")
    with soundfile.SoundFile(path) as recording:
        pieces = [*example["pieces"](recording)]
    np.testing.assert_array_equal(np.concatenate(pieces), sound.ravel())
    assert [*np.cumsum([*map(len, pieces)]) // 1000] == [26, 50, 70]


@pytest.mark.parametrize("rate", [8000, 44100])
def test_resampling_keeps_a_tone_and_does_not_alias(example, rate):
    def tone(hertz, rate):
        return np.sin(2 * np.pi * hertz * np.arange(30 * rate) / rate)

    sound = tone(440, rate) + (tone(9000, rate) if rate > 18000 else 0)
    np.testing.assert_allclose(example["resampled"](np.float32(sound), rate), tone(440, 16000), atol=1e-5)


@pytest.mark.parametrize(("name", "reason"), [("absent.wav", "no such file"), ("text.wav", "Format")])
def test_a_bad_recording_is_named(transcribe, capsys, tmp_path, name, reason):
    (tmp_path / "text.wav").write_text(TEXT)
    with pytest.raises(SystemExit, match="2"):
        transcribe(tmp_path / name)
    assert re.search(f"cannot read .*{name}: .*{reason}", capsys.readouterr().err)


def test_an_empty_text_writes_nothing(tmp_path):
    with pytest.raises(AssertionError, match="the text has nothing to say"):
        speak(" ", tmp_path / "silence.wav")
    assert not [*tmp_path.iterdir()]
