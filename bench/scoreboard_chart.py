"""The chart of the scoreboard and the README."""

from pathlib import Path

import matplotlib.pyplot as plt
from scoreboard_page import RATES, Board, float_networks, language_rows, quantized_networks, rows

COLOURS = {1: "#1f6f8b", 2: "#99c4d1"}
TFLITE_MODELS = "MobileNetV2, int8", "face_detection_short_range", "pose_landmark_full"


def draw(board: Board, path: Path) -> None:
    tokens = {job: f"SmolLM2 4-bit: {RATES[job].lower()}" for job in ("prompt 128", "decode 16")}
    unsigned = [run for run in quantized_networks(board) if "uint8" in run.name]
    tflite = [run._replace(name=f"TFLite: {run.name}") for run in rows(board["tflite"], *TFLITE_MODELS)]
    panels = {
        "Changing shapes": rows(board["jobs"]) + language_rows(board, tokens, "rate"),
        "A repeated shape": float_networks(board) + unsigned + tflite,
    }
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "acl", "font.size": 9})
    figure, both = plt.subplots(1, 2, figsize=(11, 5.5), layout="constrained", sharex=True)
    for axes, (title, shown) in zip(both, panels.items(), strict=True):
        names = list(dict.fromkeys(run.name for run in shown))
        for threads, colour in COLOURS.items():
            runs = [run for run in shown if run.threads == threads]
            places = [names.index(run.name) + 0.42 * (threads - 1.5) for run in runs]
            label = f"{threads} thread{'s' * (threads > 1)}"
            bars = axes.barh(places, [run.ratio for run in runs], 0.42, color=colour, label=label)
            axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=7)
        axes.axvline(1, color="0.3", linewidth=1, linestyle="--")
        axes.set_yticks(range(len(names)), names)
        axes.set_title(title)
        axes.margins(x=0.1, y=0.02)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.supxlabel(f"Fastest peer's time over acl's (higher is better), on {board['limits'].cpu}")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
