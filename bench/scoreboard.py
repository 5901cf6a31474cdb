"""Measures the jobs, the networks and the machine in one run, and writes the table and chart in docs/.

python bench/export_models.py build/models      # once
python bench/scoreboard.py
"""

import argparse
import importlib.metadata
from pathlib import Path

import harness
import machine
import matplotlib.pyplot as plt
import workloads
from harness import Result
from jobs import JOBS

HERE = Path(__file__).parent
PEERS = ("onnxruntime", "openvino", "ncnn")
COLOURS = {1: "#1f6f8b", 2: "#99c4d1"}


def table(results: list[Result]) -> str:
    peers = [peer for peer in (*PEERS, "opencv") if any(peer in result.seconds for result in results)]
    lines = [f"| Work | acl | {' | '.join(peers)} | Ratio | Target |", "|---" * (len(peers) + 4) + "|"]
    for name in dict.fromkeys(result.name for result in results):
        runs = [result for result in results if result.name == name]
        times = [
            " / ".join(
                f"{run.seconds[key] * 1e3:.{1 if run.seconds[key] > 0.01 else 2}f}"
                for run in runs
                if key in run.seconds
            )
            for key in ("acl", *peers)
        ]
        ratios = " / ".join(f"{run.ratio:.2f}" + " (missed)" * (run.ratio < run.target) for run in runs)
        lines.append(
            f"| {name.removeprefix('other: ')} | {' | '.join(times)} | **{ratios}** | {runs[0].target} |"
        )
    return "\n".join(lines)


def page(results: list[Result], limits: machine.Limits) -> str:
    versions = ", ".join(f"{peer} {importlib.metadata.version(peer)}" for peer in PEERS)
    versions += f", opencv {harness.opencv().__version__}"
    jobs = {job.title for job in JOBS.values()}
    fixed = [result for result in results if result.name not in jobs]
    others = [result for result in results if result.name.startswith("other")]
    error = max(result.error for result in fixed if not result.name.startswith(("int8", "1080p")))
    return f"""# Scoreboard

`python bench/scoreboard.py` measures everything on this page in one run, and writes it.
[Performance](performance.md) gives the method.

Measured on {limits.cpu}. One core's limits there: {limits.gflops:.0f} GFLOP/s of fp32 FMA, and
{limits.gigabytes_per_second:.0f} GB/s from memory. Peers: {versions}.

Times are in ms, at batch 1, on one / two threads. The ratio is the fastest peer's time over `acl`'s.
The first {len(jobs)} rows are whole jobs on inputs of changing shape, timed from a fresh load with all their
planning. The rest are single runs on a repeated shape.
There the fp32 networks' outputs are within {error:.0e} of a peer's, relative to the largest. The int8 rows
set `acl`'s exact arithmetic against the peers' fastest modes, which can saturate. In the 1080p row
onnxruntime works with OpenCV and NumPy.

![Speed relative to the fastest peer](scoreboard.svg)

{table([result for result in results if result not in others])}

## Other networks and shapes

{table(others)}
"""


def draw(results: list[Result], limits: machine.Limits, path: Path) -> None:
    shown = [result for result in results if not result.name.startswith("other")]
    names = list(dict.fromkeys(result.name for result in shown))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "acl"})
    figure, axes = plt.subplots(figsize=(8, 0.42 * len(names) + 1.2), layout="constrained")
    for threads, colour in COLOURS.items():
        runs = [result for result in shown if result.threads == threads]
        places = [names.index(run.name) + 0.38 * (threads - 1.5) for run in runs]
        label = f"{threads} thread{'s' * (threads > 1)}"
        bars = axes.barh(places, [run.ratio for run in runs], 0.38, color=colour, label=label)
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    axes.axvline(1, color="0.3", linewidth=1, linestyle="--")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Fastest peer's time over acl's (higher is better)", title=limits.cpu)
    axes.margins(x=0.08, y=0.02)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the networks, and write scoreboard.md and .svg.")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--into", type=Path, default=HERE.parent / "docs", metavar="FOLDER")
    options = parser.parse_args()
    # A shared machine has slow spells, so its limits are the best of several measurements.
    samples, results = [machine.measure()], []
    for threads in COLOURS:
        results += workloads.run(JOBS, [threads], options.rounds)
        results += harness.run(str(HERE / "networks.py"), "", [threads], options.rounds)
        samples.append(machine.measure())
    limits = machine.Limits(*map(max, zip(*samples, strict=True)))
    draw(results, limits, options.into / "scoreboard.svg")
    (options.into / "scoreboard.md").write_text(page(results, limits))


if __name__ == "__main__":
    main()
