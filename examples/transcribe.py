"""Turn a recording into text with Whisper. The resampling and the mel front end run on `acl` too.

pip install "acl-kernels[speech]"
python examples/transcribe.py hello.wav
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import acl

Floats = NDArray[np.float32]

REPOSITORY = "Xenova/whisper-tiny"
# Whisper hears 30 s at 16 kHz, as 80 bands every 10 ms.
SECONDS, RATE, BANDS, FRAME, HOP = 30, 16000, 80, 400, 160
# A longer recording is cut at the quietest fifth of a second among the last few.
CUT_SECONDS, PAUSES_PER_SECOND = 8, 5
# Above this probability of its token for "no speech", Whisper would only make words up.
NO_SPEECH = 0.6


def pieces(recording: soundfile.SoundFile) -> Iterator[Floats]:
    """Mono pieces of at most 30 s, which end between words. Only one is in memory at a time."""
    longest, pause = SECONDS * recording.samplerate, max(1, recording.samplerate // PAUSES_PER_SECOND)
    searched = CUT_SECONDS * PAUSES_PER_SECOND * pause
    samples = np.empty(0, np.float32)
    while True:
        fresh = recording.read(longest - len(samples), "float32", always_2d=True)
        samples = np.concatenate([samples, fresh.mean(1)])
        if len(samples) < longest:
            break
        quietest = samples[-searched:].reshape(-1, pause).var(1).argmin()
        cut = longest - searched + quietest * pause + pause // 2
        yield samples[:cut]
        samples = samples[cut:]
    if len(samples):
        yield samples


def resampled(samples: Floats, rate: int) -> Floats:
    """Padded to 30 s, at 16 kHz. Cutting the spectrum short leaves nothing to alias."""
    spectrum = acl.fft.rfft(samples, SECONDS * rate, norm="forward")
    return acl.fft.irfft(spectrum, SECONDS * RATE, norm="forward")


def mel_filters() -> Floats:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz (15 mels), then logarithmic."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, BANDS + 2)
    corners = 1000 * np.where(mels < 15, mels / 15, np.exp(step * (mels - 15)))
    frequencies = np.linspace(0, RATE / 2, FRAME // 2 + 1)
    triangles = np.lib.stride_tricks.sliding_window_view(corners, 3)
    return np.array([np.interp(frequencies, t, (0, 2 / (t[2] - t[0]), 0)) for t in triangles], np.float32)


def log_mel(samples: Floats) -> Floats:
    """(bands, frames), over a range of 80 dB."""
    spectrum = acl.stft(samples, FRAME, HOP, np.hanning(FRAME + 1)[:-1].astype(np.float32))[:, :-1]
    power = acl.add(acl.square(spectrum.real), acl.square(spectrum.imag))
    bels = acl.log(acl.maximum(acl.matmul(mel_filters(), power), 1e-10)) / np.float32(np.log(10))
    return acl.maximum(bels, bels.max() - 8) / 4 + 1


class Whisper:
    def __init__(self) -> None:
        encoder, decoder, tokenizer, settings = (
            hf_hub_download(REPOSITORY, name)
            for name in (
                "onnx/encoder_model.onnx",
                "onnx/decoder_model_merged.onnx",
                "tokenizer.json",
                "generation_config.json",
            )
        )
        # The file also offers 216 MB of attention maps.
        self.encoder = acl.load(encoder, outputs=["last_hidden_state"])
        self.decoder = acl.load(decoder).stream()
        self.tokenizer = Tokenizer.from_file(tokenizer)
        self.settings = json.loads(Path(settings).read_text(encoding="utf-8"))

    def __call__(self, features: Floats) -> str:
        """The likeliest words, one token at a time, in the language that it hears."""
        heard, settings = self.encoder(features[None]), self.settings
        self.decoder.reset()

        def logits_after(token: int) -> Floats:
            return self.decoder.run({"input_ids": [[token]], "encoder_hidden_states": heard})["logits"][0, -1]

        logits = logits_after(settings["decoder_start_token_id"])
        no_speech = settings["no_timestamps_token_id"] - 1
        if acl.softmax(logits)[no_speech] > NO_SPEECH:
            return ""
        logits_after(max(settings["lang_to_id"].values(), key=lambda token: logits[token]))
        logits_after(settings["task_to_id"]["transcribe"])
        tokens, end = [settings["no_timestamps_token_id"]], settings["eos_token_id"]
        while tokens[-1] != end and len(tokens) < settings["max_length"] - 3:
            logits = logits_after(tokens[-1])[: end + 1]  # Later tokens are not text.
            logits[[token for token in settings["suppress_tokens"] if token < end]] = -np.inf
            tokens.append(int(logits.argmax()))
        return self.tokenizer.decode([token for token in tokens if token < end]).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description="Print what is said in a recording, a line for each 30 s.")
    parser.add_argument("recording", type=Path, help="WAV, FLAC, Ogg or MP3, of any rate and length")
    path = parser.parse_args().recording
    if not path.exists():
        parser.error(f"cannot read {path}: there is no such file")
    try:
        with soundfile.SoundFile(path) as recording:
            whisper = Whisper()
            for piece in pieces(recording):
                if text := whisper(log_mel(resampled(piece, recording.samplerate))):
                    print(text, flush=True)
    except soundfile.LibsndfileError as error:
        parser.error(f"cannot read {path}: {error.error_string}")


if __name__ == "__main__":
    main()
