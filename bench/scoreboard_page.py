"""The text of docs/scoreboard.md, from the parts that scoreboard.py measured."""

import importlib.metadata
import statistics
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import harness
import language
import new_shapes
import scaling
from harness import Result
from scoreboard import OPERATOR_SCRIPTS, SWEEP, THREADS

Board = dict[str, Any]

PEERS = ("onnxruntime", "openvino", "ncnn", "ai-edge-litert", "onnxruntime-genai", "numpy", "scipy", "torch")
SLOW = 0.8
EXAMPLES = (
    "size 300000 exp",
    "1080p preprocess",
    "1080p convert nv12 to rgb",
    "1080p warp_affine uint8 x3 bilinear",
)
RATES = {
    "prompt 128": "A prompt of 128",
    "prompt 1024": "A prompt of 1,024",
    "decode 16": "Decoding after 16",
    "decode 2000": "Decoding after 2,000",
}
NAMES = {
    "resnet18": "ResNet-18",
    "resnet50": "ResNet-50",
    "mobilenetv2_100": "MobileNetV2",
    "mobilenetv3_small_100": "MobileNetV3-small",
    "efficientnet_b0": "EfficientNet-B0",
    "regnety_008": "RegNetY-800MF",
    "convnext_tiny": "ConvNeXt-tiny",
    "densenet121": "DenseNet-121",
    "deit_tiny_patch16_224": "DeiT-tiny",
    "vit_base": "ViT-base",
    "minilm": "MiniLM",
    "whisper_encoder": "Whisper's encoder",
    ".u8": ", uint8",
    ".s8": ", int8",
    ".dynamic": ", dynamic int8",
    ", inexact peers": "",
    "other: ": "",
    "int8: ": "",
}


def shown(value: float) -> str:
    """Three figures, and all the whole ones."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


class Row(NamedTuple):
    """One piece of work on one number of threads. Ours is the first figure."""

    name: str
    threads: int
    figures: dict[str, float]
    is_rate: bool = False

    @property
    def peer(self) -> str:
        return (max if self.is_rate else min)(list(self.figures)[1:], key=self.figures.__getitem__)

    @property
    def ours(self) -> float:
        return next(iter(self.figures.values()))

    @property
    def ratio(self) -> float:
        """Of the figures as they are shown, so that a reader gets the same."""
        ours, theirs = float(shown(self.ours)), float(shown(self.figures[self.peer]))
        return ours / theirs if self.is_rate else theirs / ours


def titled(name: str) -> str:
    for old, new in NAMES.items():
        name = name.replace(old, new)
    return name


def rows(results: Iterable[Result], *starts: str, unit: float = 1e-3) -> list[Row]:
    """Those whose names have one of these starts, if any is given."""
    return [
        Row(titled(result.name), result.threads, {key: time / unit for key, time in result.seconds.items()})
        for result in results
        if result.name.startswith(starts or "")
    ]


def float_networks(board: Board) -> list[Row]:
    return rows(result for result in board["networks"] if not result.name.startswith(("int8", "other")))


def quantized_networks(board: Board) -> list[Row]:
    return rows(board["networks"], "int8") + rows(board["int8"])


def language_rows(board: Board, titles: dict[str, str], field: str, scale: float = 1) -> list[Row]:
    return [
        Row(
            titles[job],
            threads,
            {key: scale * getattr(best, field) for key, best in found.items()},
            field == "rate",
        )
        for (job, threads), found in board["language"].items()
        if job in titles
    ]


def table(headings: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    rule = ["---"] * len(headings)
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in (headings, rule, *lines))


def grouped(runs: Iterable[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for run in runs:
        groups.setdefault(run.name, []).append(run)
    return groups


def both(values: Iterable[float]) -> str:
    return " / ".join(map(shown, values))


def ratios(values: Iterable[float]) -> str:
    return " / ".join(f"{value:.2f}" for value in values)


def beside_each(heading: str, runs: list[Row]) -> str:
    libraries = list(dict.fromkeys(library for run in runs for library in run.figures))
    lines = [
        [
            name,
            *(both(run.figures[key] for run in group if key in run.figures) for key in libraries),
            f"**{ratios(run.ratio for run in group)}**",
        ]
        for name, group in grouped(runs).items()
    ]
    return table([heading, *libraries, "Ratio"], lines)


def beside_fastest(heading: str, runs: list[Row]) -> str:
    lines = [
        [
            name + f", on {group[0].threads} threads" * (len(group) == 1),
            both(run.ours for run in group),
            both(run.figures[run.peer] for run in group),
            " / ".join(dict.fromkeys(run.peer for run in group)),
            f"**{ratios(run.ratio for run in group)}**",
        ]
        for name, group in grouped(runs).items()
    ]
    return table([heading, "acl", "Fastest other", "Which is", "Ratio"], lines)


def summary(heading: str, families: dict[str, list[Row]]) -> str:
    lines = []
    for name, runs in families.items():
        columns = [[run.ratio for run in runs if run.threads == threads] for threads in THREADS]
        slow = " / ".join(str(sum(ratio < SLOW for ratio in column)) for column in columns)
        lines.append([name, len(columns[0]), ratios(map(statistics.median, columns)), slow])
    return table([heading, "Cases", "Median ratio", f"Below {SLOW}"], lines)


def slow_cases(runs: list[Row]) -> str:
    slow = {run.name for run in runs if run.ratio < SLOW}
    if not slow:
        return f"No case is below {SLOW}."
    return beside_fastest(f"Every case below {SLOW}, µs", [run for run in runs if run.name in slow])


def by_kind(runs: list[Row]) -> dict[str, list[Row]]:
    kinds: dict[str, list[Row]] = {}
    for run in runs:
        kinds.setdefault(run.name.partition(":")[0], []).append(run)
    return kinds


def loads(board: Board) -> str:
    columns = {
        "first": "To the first result, ms",
        "cold": "The same with imports, ms",
        "peak": "Peak memory, MiB",
    }
    lines = [
        [titled(model), *(" / ".join(f"{best[key]:.0f}" for best in found.values()) for key in columns)]
        for model, found in board["loads"].items()
    ]
    return table(["Model", *columns.values()], lines)


def shapes(board: Board) -> str:
    lines = []
    for name, values in board["shapes"].items():
        figure = new_shapes.FIGURES[name]
        scale, digits, unit = (1e6, 0, "µs") if figure.unit == "s" else (1, 1, figure.unit)
        lines.append(
            [figure.title, f"{' / '.join(f'{value * scale:.{digits}f}' for value in values)} {unit}"]
        )
    return table(["Measure", "Figure"], lines)


def page(board: Board) -> str:
    limits = board["limits"]
    versions = ", ".join(f"{peer} {importlib.metadata.version(peer)}" for peer in PEERS)
    error = max(run.error for run in board["networks"] if not run.name.startswith(("int8", "1080p")))
    operators = {f"`bench/{name}.py`": rows(board[name], unit=1e-6) for name in OPERATOR_SCRIPTS}
    every_operator = [run for runs in operators.values() for run in runs]
    sweep = rows(board["sweep"], unit=1e-6)
    starts = {"first token": "To the first token after a prompt of 128, ms", "64 tokens": "To the 64th, ms"}
    peaks = {
        "prompt 128": "Peak memory with that prompt, MiB",
        "decode 2000": "Peak memory at 2,000 tokens, MiB",
    }
    whole = language_rows(board, starts, "first_line_seconds", 1e3) + language_rows(board, peaks, "peak_mib")
    ours, theirs, _ = board["perplexity"]
    estimates = ([name, *(f"{value:.1f}" for value in values)] for name, values in board["scaling"].items())
    return f"""# Scoreboard

`python bench/scoreboard.py` measures everything on this page in one run, and writes it.
[Performance](performance.md) gives the method, and says why the slow cases are slow. Figures for Arm are
modelled, and have [their own page](arm.md).

Measured on a shared virtual {limits.cpu}. One core's limits there: {limits.gflops:.0f} GFLOP/s of fp32 FMA,
{limits.int8_gops:.0f} GOP/s of int8 dot products, and {limits.gigabytes_per_second:.0f} GB/s from memory.
Peers: {versions}, opencv {harness.opencv().__version__}, and Debian's llama.cpp.

Pairs of figures are on one / two threads. The batch is 1 unless a row gives another. A ratio sets `acl`
against the best of the others, from the figures shown; above 1, `acl` is better.

![Speed relative to the fastest peer](scoreboard.svg)

## Whole jobs

Inputs keep changing shape. Each job is timed from a fresh load, with all its planning.

{beside_each("Job, ms", rows(board["jobs"]))}

## Language models

SmolLM2-135M-Instruct in 4 bits. onnxruntime-genai reads the same file as `acl`. llama.cpp runs it as Q4_0,
and does not choose tokens. Perplexity over {language.TEXTS * language.TEXT_LENGTH:,} tokens of Python's
documentation is {ours:.2f}, and onnxruntime's {theirs:.2f}.

{beside_each("Tokens a second", language_rows(board, RATES, "rate"))}

{beside_each("The whole process", whole)}

## Networks on a repeated shape

The fp32 outputs are within {error:.0e} of a peer's, relative to the largest. In the 1080p row onnxruntime
works with OpenCV and NumPy.

{beside_each("Network, ms", float_networks(board))}

{beside_each("Other networks and shapes, ms", rows(board["networks"], "other"))}

{beside_each("In fp16, ms", rows(board["fp16"]))}

## Quantized networks

{beside_each("Network, ms", quantized_networks(board))}

Held to AVX2, OpenVINO multiplies with an instruction that saturates, while `acl` stays exact.

{beside_each("With AVX2 alone, ms", rows(board["avx2"]))}

## TFLite models

LiteRT runs with XNNPACK. The MobileNets have random weights; the others are MediaPipe's and microWakeWord's.

{beside_each("Model, ms", rows(board["tflite"]))}

## Loading

On two threads, as `acl` / onnxruntime / OpenVINO / ncnn. ncnn reads files converted beforehand, and runs
only the convolutional networks.

{loads(board)}

## Changing shapes

A new shape's cost is the median of its first call less its later ones, once a few other shapes have been
seen. For SmolLM2 that is within the noise of a step, and can be negative.

{shapes(board)}

## Matrix products

Sizes are M x N x K. `matmul` includes its packing; `ops.Linear` and onnxruntime have constant weights.

{beside_fastest("Product, µs", rows(board["gemm"], unit=1e-6))}

## Operators

Beside the fastest of NumPy, SciPy, PyTorch, onnxruntime and OpenCV. Most cases have 262,144 elements.

{summary("Script", operators)}

{beside_fastest("Examples, µs", [run for run in every_operator if run.name.startswith(EXAMPLES)])}

{slow_cases(every_operator)}

## Random shapes

Models of one node, drawn by `bench/sweep.py` with seed {SWEEP["ACL_BENCH_SEED"]}, on which nothing was
tuned. They run beside onnxruntime, so a convolution's time includes any change from and to NCHW. In a name,
k, s, d, p and g are the kernel, stride, dilation, padding and groups.

{summary("Kind", by_kind(sweep))}

{slow_cases(sweep)}

## The engine

A call on 16 elements; squashing a subtraction's axes, beside a call for each row; and the measured minimum
workload for a thread (MWS) beside fixed ones, at four sizes.

{beside_fastest("Case, µs", rows(board["engine"], unit=1e-6))}

{table(["The process", "Figure"], ([title, shown(value)] for title, value in board["process"].items()))}

## Scaling, estimated

These speed-ups are not measured. `bench/scaling.py` takes each step's time on one core, divides it as the
plan would, and adds a barrier. It leaves out memory bandwidth and the work that parts repeat, so they are
upper bounds.

{table(["Model", *(f"{cores} cores" for cores in scaling.THREADS)], estimates)}
"""
