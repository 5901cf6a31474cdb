"""Whole jobs whose inputs keep changing shape. Every contestant runs the same code on the same inputs."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import harness
import numpy as np
import samples
from runtimes import Feeds, Network, models

# Silero takes 32 ms at a time, after the last 4 ms of the frame before.
FRAME, CONTEXT = 512, 64
# Start of transcript, English, transcribe, no timestamps.
_WHISPER_PROMPT = [50258, 50259, 50359, 50363]


class Job(NamedTuple):
    title: str
    model: str | None  # The file's stem; None for resizing, which loads nothing.
    count: int  # Of inputs, or of tokens.
    prepare: Callable[[int], Any]  # From the count to the inputs, outside the clock.
    work: Callable[[Any, Any], Iterator[np.ndarray]]  # From what was loaded and the inputs, to results.
    target: float
    tolerance: float = 1e-3
    peer: str = "onnxruntime"
    compared: Callable[[np.ndarray], np.ndarray] = np.asarray  # Of each result, outside the clock.


def _token_ids(tokenizer: str, texts: list[str]) -> list[np.ndarray]:
    from tokenizers import Tokenizer

    encoder = Tokenizer.from_file(str(models() / f"{tokenizer}.tokenizer.json"))
    encoder.no_padding()  # MiniLM's file asks for 128 tokens.
    return [np.array([encoder.encode(text).ids], np.int64) for text in texts]


def minilm_feeds(ids: np.ndarray) -> Feeds:
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def _minilm_sentences(count: int) -> list[Feeds]:
    return [minilm_feeds(ids) for ids in _token_ids("minilm", samples.sentences(count))]


def _gru_sentences(count: int) -> list[Feeds]:
    return [{"input_ids": ids} for ids in _token_ids("minilm", samples.sentences(count))]


def _lines(count: int) -> list[Feeds]:
    return [{"x": line} for line in samples.printed_lines(count)]


def voice_frames(count: int, seed: int = 0) -> np.ndarray:
    sound = samples.sound(count * FRAME + CONTEXT, seed)
    return np.lib.stride_tricks.sliding_window_view(sound, FRAME + CONTEXT)[::FRAME].copy()


def _clips(count: int) -> list[Feeds]:
    lengths, state = np.random.default_rng(0).permutation(range(40, 901)), np.zeros((1, 1, 128), np.float32)
    return [{"input": voice_frames(n, n), "h": state, "c": state} for n in lengths[:count]]


def _symbols(model: str) -> Any:
    return json.loads((models() / f"{model}.tokenizer.json").read_text("utf-8"))


def _piper_feeds(texts: Callable[[int], list[str]], count: int) -> list[Feeds]:
    """Letters stand for phonemes. The scales of the noise are 0, so that results can be compared."""
    table, feeds = _symbols("piper")["phoneme_id_map"], []
    for text in texts(count):
        ids = np.array([[table[symbol][0] for symbol in "_".join(f"^{text.lower()}$")]])
        feeds.append({"input": ids, "input_lengths": np.array([ids.size]), "scales": np.float32([0, 1, 0])})
    return feeds


def _kokoro_phrases(count: int) -> list[Feeds]:
    """Letters stand for phonemes, and a seeded vector for a voice."""
    table, rng = _symbols("kokoro")["model"]["vocab"], np.random.default_rng(0)
    voice = {"style": 0.1 * rng.standard_normal((1, 256), np.float32), "speed": np.float32([1])}
    pairs = zip(samples.sentences(count), rng.permutation(range(10, 60)), strict=False)
    phrases = ([table[c] for c in text.lower()[:length] if c in table] for text, length in pairs)
    return [{"input_ids": np.array([[0, *ids, 0]]), **voice} for ids in phrases]


def _duration(waveform: np.ndarray) -> np.ndarray:
    """Kokoro's samples follow the phases of bins that hold only rounding errors, so no two runtimes agree."""
    return np.array([np.isfinite(waveform).sum()])


def _frames(count: int) -> list[Feeds]:
    return [{"image": frame[None]} for frame in samples.scenes(count)]


def _each(output: str, network: Network, inputs: list[Feeds]) -> Iterator[np.ndarray]:
    for feeds in inputs:
        yield network(feeds)[output]


def _detect(network: Network, inputs: list[Feeds]) -> Iterator[np.ndarray]:
    for feeds in inputs:
        yield from network(feeds).values()


def _carried(outputs: Feeds, part: str = "") -> Feeds:
    present = (name for name in outputs if name.startswith("present.") and part in name)
    return {name.replace("present", "past_key_values"): outputs[name] for name in present}


def _empty_cache(names: list[str], heads: int) -> Feeds:
    return {f"past_key_values.{name}": np.zeros((1, heads, 0, 64), np.float32) for name in names}


def _whisper_start(count: int) -> tuple[Feeds, int]:
    encoder = harness.onnxruntime_session(models() / "whisper_encoder.onnx")
    [heard] = encoder.run(["last_hidden_state"], {"input_features": 0.3 * harness.random(1, 80, 3000)})
    names = [
        f"{i}.{side}.{kind}" for i in range(4) for side in ("decoder", "encoder") for kind in ("key", "value")
    ]
    feeds = {"input_ids": np.array([_WHISPER_PROMPT]), "encoder_hidden_states": heard}
    return feeds | _empty_cache(names, 6) | {"use_cache_branch": np.array([False])}, count


def _transcribe(network: Network, start: tuple[Feeds, int]) -> Iterator[np.ndarray]:
    feeds, count = start
    for step in range(count):
        outputs = network(feeds)
        logits = outputs["logits"][0, -1]
        # Only the first step returns the encoder's keys and values.
        feeds = feeds | _carried(outputs, ".decoder." if step else "")
        feeds |= {"input_ids": np.array([[logits.argmax()]]), "use_cache_branch": np.array([True])}
        yield logits


def smollm2_start(count: int) -> tuple[np.ndarray, int]:
    return _token_ids("smollm2", ["Here is a long story about a lighthouse keeper and her dog."])[0], count


def generate(network: Network, start: tuple[np.ndarray, int]) -> Iterator[np.ndarray]:
    (ids, count), length = start, 0
    cache = _empty_cache([f"{layer}.{kind}" for layer in range(30) for kind in ("key", "value")], 3)
    for _ in range(count):
        positions = np.arange(length, length + ids.size)[None]
        length += ids.size
        mask = np.ones((1, length), np.int64)
        outputs = network({"input_ids": ids, "attention_mask": mask, "position_ids": positions, **cache})
        logits = outputs["logits"][0, -1]
        ids, cache = np.array([[logits.argmax()]]), _carried(outputs)
        yield logits


def _crops(count: int) -> tuple[np.ndarray, list[tuple[slice, slice]]]:
    rng, sides = np.random.default_rng(0), range(32, 481)
    boxes = []
    for index in rng.choice(len(sides) ** 2, count, replace=False):
        height, width = (sides[i] for i in divmod(index, len(sides)))
        top, left = int(rng.integers(1080 - height)), int(rng.integers(1920 - width))
        boxes.append((slice(top, top + height), slice(left, left + width)))
    return rng.integers(0, 256, (1080, 1920, 3), np.uint8), boxes


def _resize(resize: Callable[..., np.ndarray], crops: tuple[np.ndarray, list[Any]]) -> Iterator[np.ndarray]:
    frame, boxes = crops
    for box in boxes:
        yield resize(frame[box], (224, 224))


_embed = partial(_each, "last_hidden_state")
_piper = partial(Job, model="piper", work=partial(_each, "output"), target=1.3, tolerance=0.02)
_kokoro = partial(
    Job, count=3, prepare=_kokoro_phrases, work=partial(_each, "waveform"), target=1.3, compared=_duration
)
JOBS = {
    "minilm": Job("MiniLM, 200 sentences", "minilm", 200, _minilm_sentences, _embed, 1.15),
    # A rounding that falls the other way grows from layer to layer, and the peer's products can saturate.
    "minilm-int8": Job(
        "MiniLM int8, 200 sentences", "minilm.dynamic", 200, _minilm_sentences, _embed, 1.1, 0.25
    ),
    "whisper": Job("Whisper-tiny, 100 tokens", "whisper_decoder", 100, _whisper_start, _transcribe, 1.1),
    "smollm2": Job("SmolLM2-135M, 100 tokens", "smollm2", 100, smollm2_start, generate, 1.1),
    "ocr": Job("OCR, 80 lines", "ch_PP-OCRv4_rec_infer", 80, _lines, partial(_each, "softmax_11.tmp_0"), 1.2),
    "lstm": Job(
        "Silero LSTM, 60 clips", "silero_vad_16k_sequence", 60, _clips, partial(_each, "speech_probs"), 1.2
    ),
    "gru": Job("GRU, 200 sentences", "gru", 200, _gru_sentences, partial(_each, "logits"), 1.2),
    "detector": Job("Detector, 60 frames", "detector", 60, _frames, _detect, 1.1),
    "piper": _piper("Piper, 5 sentences", count=5, prepare=partial(_piper_feeds, samples.sentences)),
    "piper-short": _piper("Piper, 8 short replies", count=8, prepare=partial(_piper_feeds, samples.replies)),
    "kokoro": _kokoro("Kokoro, 3 phrases", "kokoro"),
    # Roundings that fall the other way lengthen or shorten some sounds by a frame.
    "kokoro-int8": _kokoro("Kokoro int8, 3 phrases", "kokoro.dynamic", tolerance=0.1),
    # The two resizes may differ by one level.
    "resize": Job("Resize, 1,000 crops", None, 1000, _crops, _resize, 1.0, 0.005, "opencv"),
}
