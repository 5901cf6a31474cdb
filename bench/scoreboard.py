"""Measures the jobs, the networks and the machine in one run, and writes the table and chart in docs/.

python bench/export_models.py build/models      # once, as are the next two
python bench/language_models.py build/models
pip install --no-deps -r .ci/models.txt
python bench/scoreboard.py
"""

import argparse
import importlib.metadata
import statistics
from pathlib import Path
from typing import NamedTuple

import harness
import language
import machine
import matplotlib.pyplot as plt
import runtimes
import workloads
from harness import Result
from jobs import JOBS

HERE = Path(__file__).parent
PEERS = ("onnxruntime", "openvino", "ncnn", "ai-edge-litert", "onnxruntime-genai")
COLOURS = {1: "#1f6f8b", 2: "#99c4d1"}
TFLITE_CASES = "^(MobileNetV2, int8|face_detection_short_range|pose_landmark_full|selfie_segmentation)$"
LANGUAGE_JOBS = {"prompt 128": "SmolLM2 4-bit, prompt of 128", "decode 16": "SmolLM2 4-bit, 64 new tokens"}


class Board(NamedTuple):
    jobs: list[Result]
    language: list[Result]
    networks: list[Result]
    tflite: list[Result]
    others: list[Result]


def milliseconds(seconds: float) -> str:
    """Three figures, and all the whole ones."""
    return f"{seconds * 1e3:.0f}" if seconds >= 0.09995 else f"{seconds * 1e3:#.3g}"


def ratio(result: Result) -> float:
    """Of the times as they are shown, so that a reader gets the same."""
    ours, *theirs = (float(milliseconds(seconds)) for seconds in result.seconds.values())
    return min(theirs) / ours


def table(results: list[Result]) -> str:
    libraries = list(dict.fromkeys(library for result in results for library in result.seconds))
    lines = [f"| Work | {' | '.join(libraries)} | Ratio |", "|---" * (len(libraries) + 2) + "|"]
    for name in dict.fromkeys(result.name for result in results):
        runs = [result for result in results if result.name == name]
        times = [
            " / ".join(milliseconds(run.seconds[key]) for run in runs if key in run.seconds)
            for key in libraries
        ]
        ratios = " / ".join(f"{ratio(run):.2f}" for run in runs)
        lines.append(f"| {name.removeprefix('other: ')} | {' | '.join(times)} | **{ratios}** |")
    return "\n".join(lines)


def page(board: Board, limits: machine.Limits) -> str:
    versions = ", ".join(f"{peer} {importlib.metadata.version(peer)}" for peer in PEERS)
    versions += f", opencv {harness.opencv().__version__}"
    floats = [run for run in board.networks + board.others if not run.name.startswith(("int8", "1080p"))]
    return f"""# Scoreboard

`python bench/scoreboard.py` measures everything on this page in one run, and writes it.
[Performance](performance.md) gives the method.

Measured on {limits.cpu}. One core's limits there: {limits.gflops:.0f} GFLOP/s of fp32 FMA, and
{limits.gigabytes_per_second:.0f} GB/s from memory. Peers: {versions}, and Debian's llama.cpp.

Times are in ms, on one / two threads, and are the medians of their rounds. The batch is 1 unless a row gives
another. The ratio is the fastest peer's time over `acl`'s, from the times shown.

![Speed relative to the fastest peer](scoreboard.svg)

## Whole jobs

Inputs keep changing shape. Each job is timed from a fresh load, with all its planning.

{table(board.jobs)}

## A language model

SmolLM2-135M in 4 bits, once it is loaded. llama.cpp runs it as Q4_0, and does not choose tokens.

{table(board.language)}

## Networks on a repeated shape

Here and in the last table, the fp32 networks' outputs are within {max(run.error for run in floats):.0e} of a
peer's, relative to the largest. The int8 rows set `acl`'s exact arithmetic against the peers' fastest modes,
which can saturate. In the 1080p row onnxruntime works with OpenCV and NumPy.

{table(board.networks)}

## TFLite models

LiteRT runs with XNNPACK. [Performance](performance.md#tflite-models) has more, and where it is faster.

{table(board.tflite)}

## Other networks and shapes

{table(board.others)}
"""


def draw(board: Board, limits: machine.Limits, path: Path) -> None:
    panels = {
        "Changing shapes": board.jobs + board.language,
        "A repeated shape": board.networks + [r._replace(name=f"TFLite: {r.name}") for r in board.tflite],
    }
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "acl", "font.size": 9})
    figure, both = plt.subplots(1, 2, figsize=(11, 5.5), layout="constrained", sharex=True)
    for axes, (title, shown) in zip(both, panels.items(), strict=True):
        names = list(dict.fromkeys(result.name for result in shown))
        for threads, colour in COLOURS.items():
            runs = [result for result in shown if result.threads == threads]
            places = [names.index(run.name) + 0.42 * (threads - 1.5) for run in runs]
            label = f"{threads} thread{'s' * (threads > 1)}"
            bars = axes.barh(places, [*map(ratio, runs)], 0.42, color=colour, label=label)
            axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=7)
        axes.axvline(1, color="0.3", linewidth=1, linestyle="--")
        axes.set_yticks(range(len(names)), names)
        axes.set_title(title)
        axes.margins(x=0.1, y=0.02)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.supxlabel(f"Fastest peer's time over acl's (higher is better), on {limits.cpu}")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def language_result(name: str, threads: int, rounds: int) -> Result:
    job = language.JOBS[name]
    turns = [
        {key: language.measure(key, runtimes.models(), threads, job).rate for key in language.LIBRARIES}
        for _ in range(min(rounds, job.rounds))
    ]
    rates = {key: statistics.median(turn[key] for turn in turns) for key in language.LIBRARIES}
    seconds = {key: (job.new or job.prompt) / rate for key, rate in rates.items()}
    peer = max(language.LIBRARIES[1:], key=rates.__getitem__)
    result = Result(LANGUAGE_JOBS[name], threads, seconds, peer, rates["acl"] / rates[peer], None, 0, None)
    harness.report(result)
    return result


def measure_into(board: Board, threads: int, rounds: int) -> None:
    # The short parts come first, so that a file that they lack is noticed early.
    board.tflite.extend(harness.run(str(HERE / "tflite_models.py"), TFLITE_CASES, [threads], rounds))
    board.language.extend(language_result(name, threads, rounds) for name in LANGUAGE_JOBS)
    board.jobs.extend(workloads.run(JOBS, [threads], rounds))
    for result in harness.run(str(HERE / "networks.py"), "", [threads], rounds):
        (board.others if result.name.startswith("other") else board.networks).append(result)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the networks, and write scoreboard.md and .svg.")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--into", type=Path, default=HERE.parent / "docs", metavar="FOLDER")
    options = parser.parse_args()
    # A shared machine has slow spells, so its limits are the best of several measurements.
    samples, board = [machine.measure()], Board([], [], [], [], [])
    for threads in COLOURS:
        measure_into(board, threads, options.rounds)
        samples.append(machine.measure())
    limits = machine.Limits(*map(max, zip(*samples, strict=True)))
    draw(board, limits, options.into / "scoreboard.svg")
    (options.into / "scoreboard.md").write_text(page(board, limits))


if __name__ == "__main__":
    main()
