"""Seeded inputs whose sizes vary as they do in use: sentences, lines of print, sound and scenes."""

import random

import numpy as np

_SUBJECTS = (
    "she",
    "nobody",
    "the committee",
    "my neighbour",
    "a tired engineer",
    "the harbour's oldest pilot",
    "one of the visiting paediatricians",
    "the woman who runs the bakery on the corner",
    "a student with no experience of bookkeeping",
)
_DEEDS = (
    "agreed",
    "missed the train",
    "asked for a refund",
    "repaired the leaking roof",
    "could not remember the password",
    "translated the contract into Portuguese",
    "measured 14.5 millimetres of rain",
    "wondered whether the results would ever be published",
    "explained why the bridge had been closed to heavy lorries",
    "planted tomatoes, beans and a row of sunflowers behind the shed",
)
_SETTINGS = (
    "yesterday",
    "after lunch",
    "without telling anyone",
    "on the third of November",
    "despite the thunderstorm",
    "while the rest of the town was asleep",
    "shortly before the quarterly figures were announced",
)
_LINKS = (", and ", ", but ", " because ", ", although ", "; meanwhile ")
_REPLIES = (
    "Good morning.",
    "The kitchen light is now on.",
    "Done.",
    "It is twelve degrees outside, with a chance of rain later in the afternoon.",
    "Your timer is finished.",
    "Sorry, I did not catch that.",
    "I have added milk, eggs and a loaf of bread to your shopping list, and moved the dentist to Friday.",
    "The next bus leaves at ten.",
)


def replies(count: int) -> list[str]:
    """What a voice assistant says: from one word to a long line."""
    return [_REPLIES[index % len(_REPLIES)] for index in range(count)]


def sentences(count: int) -> list[str]:
    """Mostly of one or two clauses, with a tail of long ones."""
    rng = random.Random(0)

    def clause() -> str:
        return " ".join([rng.choice(_SUBJECTS), rng.choice(_DEEDS), *rng.sample(_SETTINGS, rng.randrange(2))])

    def sentence() -> str:
        [more] = rng.choices(range(4), (10, 6, 2, 1))
        text = clause() + "".join(link + clause() for link in rng.sample(_LINKS, more))
        return f"{text[0].upper()}{text[1:]}."

    return [sentence() for _ in range(count)]


def printed_lines(count: int) -> list[np.ndarray]:
    """As RapidOCR's recogniser takes them: NCHW, 48 high, from -1 to 1. No two have one width."""
    from PIL import Image, ImageDraw, ImageFont

    rng, font = random.Random(0), ImageFont.load_default(32)
    lines: dict[int, np.ndarray] = {}
    for sentence in sentences(count):
        text = " ".join(sentence.split()[: rng.randint(2, 10)])
        width = int(font.getlength(text)) + 16
        while width in lines:
            width += 1
        image = Image.new("RGB", (width, 48), "white")
        ImageDraw.Draw(image).text((8, 4), text, "black", font)
        lines[width] = (
            np.ascontiguousarray(np.asarray(image, np.float32).transpose(2, 0, 1)[None]) / 127.5 - 1
        )
    return list(lines.values())


def sound(samples: int, seed: int = 0) -> np.ndarray:
    """Bursts of a voice-like buzz over faint noise, at 16 kHz."""
    rng, seconds = np.random.default_rng(seed), np.arange(samples) / 16000
    phase = 2 * np.pi * np.cumsum(rng.uniform(100, 220) + 30 * np.sin(5 * seconds)) / 16000
    buzz = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 9))
    loudness = np.maximum(np.sin(rng.uniform(4, 12) * seconds), 0)
    return (0.2 * loudness * buzz + rng.normal(0, 0.005, samples)).astype(np.float32)


def scenes(count: int, seed: int = 0) -> np.ndarray:
    """NCHW frames of 320 x 320, each with 1 to 30 coloured boxes. The grain keeps scores from tying."""
    rng = np.random.default_rng(seed)
    frames = np.full((count, 3, 320, 320), 0.5, np.float32)
    for frame in frames:
        for _ in range(rng.integers(1, 31)):
            (top, left), (height, width) = rng.integers(0, 290, 2), rng.integers(12, 70, 2)
            frame[:, top : top + height, left : left + width] = rng.random((3, 1, 1))
    return 0.9 * frames + 0.1 * rng.random(frames.shape, np.float32)
