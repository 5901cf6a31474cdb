"""Speak a text into a WAV file with a published Piper voice.

pip install "acl-kernels[speech]"
python examples/speak.py "Hello there." hello.wav

Piper's own package turns the text into phonemes. It was written for onnxruntime, and runs here on `acl.ort`.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

import acl.ort

acl.ort.install()
from piper import PiperVoice  # noqa: E402

PAUSE_SECONDS = 0.15  # On each side of a sentence; the voice itself starts abruptly.


def published_voice(name: str) -> PiperVoice:
    locale, speaker, quality = name.split("-")
    path = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", path + end) for end in ("", ".json")))


def main() -> None:
    parser = argparse.ArgumentParser(description="Speak a text into a WAV file.")
    parser.add_argument("text")
    parser.add_argument("output", type=Path)
    parser.add_argument("--voice", default="en_US-ljspeech-medium", help="from rhasspy/piper-voices")
    options = parser.parse_args()
    if options.voice.count("-") != 2:
        parser.error(f"a voice is named like {parser.get_default('voice')}, not {options.voice}")
    try:
        voice = published_voice(options.voice)
    except (EntryNotFoundError, HfHubHTTPError) as error:
        parser.error(f"cannot fetch the voice {options.voice}: {error}")
    rate = voice.config.sample_rate
    pause = round(PAUSE_SECONDS * rate)
    sentences = [np.pad(chunk.audio_int16_array, pause) for chunk in voice.synthesize(options.text)]
    if not sentences:
        parser.error("the text has nothing to say")
    samples = np.concatenate(sentences)
    try:
        with options.output.open("wb") as file:
            soundfile.write(file, samples, rate, format="WAV")
    except OSError as error:
        parser.error(f"cannot write {options.output}: {error.strerror}")
    print(f"{options.output}: {len(samples) / rate:.1f} s at {rate} Hz")


if __name__ == "__main__":
    main()
