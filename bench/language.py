"""SmolLM2-135M in 4 bits, beside llama.cpp (Q4_0) and onnxruntime-genai (the same ONNX file).

    python bench/language.py FOLDER [PATTERN]      FOLDER is what bench/language_models.py wrote

PATTERN picks among the jobs. `--rounds 1 --threads 2` shortens them.

    prompt 128, prompt 1024     tokens a second, after a warm-up
    decode 16, decode 2000      the same for new tokens, after a prompt of that length
    first token, 64 tokens      from the start of the process, with a prompt of 128
    perplexity                  beside onnxruntime's; also a stream's logits beside those of `net.run`

Each measurement is a fresh process. The libraries take turns, and a figure is the best of the rounds.
llama.cpp is measured by llama-bench, which does not choose tokens, and its cache is float16.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import harness
import machine
import numpy as np
from language_models import GGUF, LLAMA, ONNX

WORKER = Path(__file__).with_name("language_worker.py")
GENAI = "onnxruntime-genai"
LIBRARIES = ["acl", "llama.cpp", GENAI]
# Perplexity is over so many texts of this many tokens, which go in pieces.
TEXTS, TEXT_LENGTH, PIECE, SINGLES = 3, 1024, 128, 16


class Job(NamedTuple):
    kind: str
    prompt: int
    new: int
    target: float
    rounds: int


JOBS = {
    "prompt 128": Job("prompt", 128, 0, 1.5, 3),
    "prompt 1024": Job("prompt", 1024, 0, 1.5, 1),
    "decode 16": Job("decode", 16, 64, 1.2, 5),
    "decode 2000": Job("decode", 2000, 32, 1.2, 1),
    "first token": Job("start", 128, 0, 1, 3),
    "64 tokens": Job("start", 128, 63, 1, 3),
}


class Figures(NamedTuple):
    rate: float
    peak_mib: float
    first_line_seconds: float


def command(library: str, folder: Path, threads: int, job: Job) -> list[str]:
    if library != "llama.cpp":
        return [*map(str, (sys.executable, WORKER, library, folder / ONNX, threads, *job[:3]))]
    sizes = {
        "prompt": ("-p", job.prompt, "-n", 0),
        "decode": ("-p", 0, "-d", job.prompt, "-n", job.new),
        "start": ("-p", 0, "-n", 0, "-pg", f"{job.prompt},{job.new}", "--no-warmup"),
    }
    options = "-m", folder / GGUF, "-t", threads, "-r", 1, "-o", "jsonl", *sizes[job.kind]
    return [*map(str, (folder / LLAMA / "run", "llama-bench", *options))]


def measure(library: str, folder: Path, threads: int, job: Job) -> Figures:
    begin, errors = time.perf_counter(), subprocess.DEVNULL if library == "llama.cpp" else None
    process = subprocess.Popen(command(library, folder, threads, job), stdout=subprocess.PIPE, stderr=errors)
    with process.stdout:
        line, seconds = process.stdout.readline(), time.perf_counter() - begin
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"this failed: {' '.join(process.args)}")
    result = json.loads(line)
    return Figures(result["avg_ts"] if library == "llama.cpp" else result, usage.ru_maxrss / 1024, seconds)


def decoder_of(folder: Path) -> dict[str, int]:
    return json.loads((folder / ONNX / "genai_config.json").read_bytes())["model"]["decoder"]


def bytes_for_a_token(folder: Path, job: Job) -> float:
    """The file's weights, and a float32 cache at its average length."""
    decoder = decoder_of(folder)
    position = 2 * 4 * decoder["num_hidden_layers"] * decoder["num_key_value_heads"] * decoder["head_size"]
    return (folder / ONNX / "model.onnx.data").stat().st_size + position * (job.prompt + job.new / 2)


def show(name: str, cells: dict[str, float], ratio: float, target: float, note: str = "") -> None:
    figures = "".join(f"{cells[library]:>19.0f}" for library in LIBRARIES)
    print(f"{name:<26}{figures}{ratio:>7.2f}{target:>7.1f}{' MISS' * (ratio < target):<5} {note}", flush=True)


def best_figures(name: str, folder: Path, threads: int, rounds: int | None = None) -> dict[str, Figures]:
    job, found = JOBS[name], {library: [] for library in LIBRARIES}
    for _ in range(rounds or job.rounds):
        for library in LIBRARIES:
            found[library].append(measure(library, folder, threads, job))
    columns = {library: zip(*figures, strict=True) for library, figures in found.items()}
    return {
        key: Figures(max(rates), min(peaks), min(times)) for key, (rates, peaks, times) in columns.items()
    }


def compare(name: str, folder: Path, threads: int, rounds: int | None) -> None:
    job, found = JOBS[name], best_figures(name, folder, threads, rounds)
    if job.kind == "start":
        times = {key: 1e3 * best.first_line_seconds for key, best in found.items()}
        show(f"{name}, ms", times, times[GENAI] / times["acl"], job.target, f"beside {GENAI}")
        return
    rates, note = {key: best.rate for key, best in found.items()}, ""
    if job.kind == "decode":
        bandwidth = harness.in_fresh_process(machine.bandwidth, threads)
        note = (
            f"{rates['acl'] * bytes_for_a_token(folder, job) / bandwidth / 1e9:.0%} of {bandwidth:.0f} GB/s"
        )
    show(
        f"{name}, tokens/s", rates, rates["acl"] / max(rates[key] for key in LIBRARIES[1:]), job.target, note
    )
    peaks = {key: best.peak_mib for key, best in found.items()}
    show("  peak memory, MiB", peaks, min(peaks[key] for key in LIBRARIES[1:]) / peaks["acl"], 1)


def perplexities(folder: Path) -> tuple[float, float, float]:
    """Ours through a stream, and onnxruntime's, on Python's own documentation. Last comes the largest
    difference between the stream's logits and those of `net.run` with the cache fed by hand."""
    from pydoc_data.topics import topics

    from scipy.special import log_softmax
    from tokenizers import Tokenizer

    import acl

    tokenizer, decoder = Tokenizer.from_file(str(folder / ONNX / "tokenizer.json")), decoder_of(folder)
    tokens = tokenizer.encode("".join(topics[key] for key in sorted(topics))[:50_000]).ids
    path = folder / ONNX / "model.onnx"
    network, session = acl.load(path), harness.onnxruntime_session(path)
    empty = np.zeros((1, decoder["num_key_value_heads"], 0, decoder["head_size"]), np.float32)
    pasts = [spec.name for spec in network.inputs if spec.name.startswith("past")]
    presents = [name.replace("past_key_values", "present") for name in pasts]
    # Each text ends a token at a time, which takes the kernels for decoding.
    ends = [*range(0, TEXT_LENGTH - SINGLES, PIECE), *range(TEXT_LENGTH - SINGLES, TEXT_LENGTH + 1)]
    losses, difference = np.zeros(2), 0.0
    for text in np.array(tokens[: TEXTS * (TEXT_LENGTH + 1)]).reshape(TEXTS, -1):
        stream, cache, own_cache = network.stream(), [empty] * len(pasts), dict.fromkeys(pasts, empty)
        for start, end in itertools.pairwise(ends):
            feeds = {"input_ids": text[None, start:end], "attention_mask": np.ones((1, end), np.int64)}
            theirs, *cache = session.run(["logits", *presents], feeds | dict(zip(pasts, cache, strict=True)))
            ours, by_hand = stream(**feeds), network.run(feeds | own_cache)
            own_cache = {past: by_hand[present] for past, present in zip(pasts, presents, strict=True)}
            difference = max(difference, np.abs(ours - by_hand["logits"]).max())
            for index, logits in enumerate([ours, theirs]):
                losses[index] -= log_softmax(logits[0], -1)[
                    range(end - start), text[start + 1 : end + 1]
                ].sum()
    return *np.exp(losses / TEXTS / TEXT_LENGTH).tolist(), difference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--rounds", type=int, help="by default, from 1 to 5 by the length of the job")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    if missing := [name for name in (ONNX, GGUF, LLAMA) if not (options.folder / name).exists()]:
        parser.error(f"{missing} are missing; run python bench/language_models.py {options.folder}")
    names = [name for name in JOBS if re.search(options.pattern, name)]
    for threads in options.threads:
        harness.use_threads(threads)
        if names:
            print(f"{f'{threads} thread(s)':<26}{''.join(f'{key:>19}' for key in LIBRARIES)}  ratio target")
        for name in names:
            compare(name, options.folder, threads, options.rounds)
    if re.search(options.pattern, "perplexity"):
        ours, theirs, difference = harness.in_fresh_process(perplexities, options.folder)
        verdict = f"{ours / theirs - 1:+.2%}{' MISS' * (abs(ours / theirs - 1) > 0.01)}"
        print(f"perplexity of {TEXTS * TEXT_LENGTH} tokens: {ours:.3f}, onnxruntime {theirs:.3f}, {verdict}")
        print(f"a stream's logits differ from those of net.run by at most {difference:.1g}")


if __name__ == "__main__":
    main()
