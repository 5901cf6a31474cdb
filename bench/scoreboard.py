"""Measures every figure of docs/scoreboard.md in one run of half an hour, and writes it and its chart.

python bench/export_models.py build/models      # once, as are the next three
python bench/export_models.py build/models resnet50.u8 efficientnet_b0.u8 whisper_encoder.dynamic
python bench/language_models.py build/models
pip install --no-deps -r .ci/models.txt
python bench/scoreboard.py
"""

# Every timed process imports this file again, so each part imports what it needs for itself.
import argparse
import importlib
import os
import pickle
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import harness
from harness import Result

HERE = Path(__file__).parent
THREADS = [1, 2]
OPERATOR_SCRIPTS = ("elementwise", "reductions", "movement", "neural", "vision", "signals", "onnx_operators")
# No kernel was tuned on the shapes of this seed. Take another once that is no longer so.
SWEEP = {"ACL_BENCH_SEED": "21", "ACL_BENCH_DRAWS": "16"}
AVX2 = {"ACL_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


def script(name: str, rounds: int, pattern: str = "", without: str = "", **environment: str) -> list[Result]:
    os.environ.update(environment)
    return harness.run(str(HERE / f"{name}.py"), pattern, THREADS, rounds, without)


def jobs() -> list[Result]:
    import workloads

    return workloads.run(workloads.JOBS, THREADS, 3)


def language_model() -> dict[tuple[str, int], dict[str, Any]]:
    import language
    from runtimes import models

    found = {}
    for threads in THREADS:
        harness.use_threads(threads)
        found |= {(name, threads): language.best_figures(name, models(), threads) for name in language.JOBS}
    return found


def perplexity() -> tuple[float, float, float]:
    import language
    from runtimes import models

    return language.perplexities(models())


def loads() -> dict[str, dict[str, dict[str, float]]]:
    import loading
    from runtimes import models, read_into_cache

    harness.use_threads(THREADS[-1])
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in loading.MODELS:
            read_into_cache(name)
            found[name] = loading.compare(models() / f"{name}.onnx", 3, Path(scratch))
    return found


def shapes() -> dict[str, list[float]]:
    from new_shapes import FIGURES

    found: dict[str, list[float]] = {name: [] for name in FIGURES}
    for threads in THREADS:
        harness.use_threads(threads)
        for name, figure in FIGURES.items():
            found[name].append(harness.in_fresh_process(figure.measure, "acl", figure.count)[0])
    return found


def called(module: str, function: str) -> Any:
    return getattr(importlib.import_module(module), function)()


PARTS: dict[str, Callable[[], Any]] = {
    "limits": partial(called, "machine", "measure"),
    "networks": partial(script, "networks", 9),
    "int8": partial(script, "quantized", 7, "minilm.dynamic, inexact|^other"),
    "avx2": partial(script, "networks", 7, r"^int8.*\.u8", "onnxruntime", **AVX2),
    "fp16": partial(script, "half_networks", 7),
    "tflite": partial(script, "tflite_models", 5),
    "loads": loads,
    "sweep": partial(script, "sweep", 3, **SWEEP),
    "gemm": partial(script, "gemm", 7),
    **{name: partial(script, name, 3) for name in OPERATOR_SCRIPTS},
    "engine": partial(script, "scheduling", 5, "^(call|squashing|mws)"),
    "process": partial(called, "process", "figures"),
    "scaling": partial(called, "scaling", "estimates"),
    "shapes": shapes,
    "language": language_model,
    "perplexity": perplexity,
    "jobs": jobs,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--into", type=Path, default=HERE.parent / "docs", metavar="FOLDER")
    parser.add_argument(
        "--parts", type=Path, default=Path("build/scoreboard"), help="keeps each part's figures"
    )
    parser.add_argument("--resume", action="store_true", help="measure only the parts that are not kept")
    options = parser.parse_args()
    options.parts.mkdir(parents=True, exist_ok=True)
    paths = {name: options.parts / f"{name}.pickle" for name in PARTS}
    for path in () if options.resume else paths.values():
        path.unlink(missing_ok=True)
    for name, path in paths.items():
        if not path.exists():
            begin = time.monotonic()
            path.write_bytes(pickle.dumps(harness.in_fresh_process(PARTS[name])))
            print(f"{name} took {time.monotonic() - begin:.0f} s\n", flush=True)

    import scoreboard_chart
    import scoreboard_page

    board = {name: pickle.loads(path.read_bytes()) for name, path in paths.items()}
    scoreboard_chart.draw(board, options.into / "scoreboard.svg")
    (options.into / "scoreboard.md").write_text(scoreboard_page.page(board))


if __name__ == "__main__":
    main()
