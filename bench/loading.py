"""Agreement, load time and peak memory of networks, beside onnxruntime, OpenVINO and ncnn.

    python bench/loading.py FOLDER [NAME...]      FOLDER is what bench/export_models.py wrote

Each measurement is a fresh process that imports its library, loads the model and runs it three times.
Times are the best of the rounds. Only the third counts the library's import.
The error is against onnxruntime.
"""

import argparse
import compileall
import importlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import harness
import numpy as np
import runtimes
from runtimes import Feeds

import acl

MODELS = ["resnet18", "resnet50", "mobilenetv2_100", "mobilenetv3_small_100", "vit_base", "minilm"]
# What a user's script does. The model stays alive, so that the clock leaves out freeing it.
FIRST_RESULTS = {
    "acl": "import acl; network = acl.load(path); network.run(feeds)",
    "onnxruntime": "import onnxruntime as ort; options = ort.SessionOptions(); "
    "options.intra_op_num_threads = threads; "
    "session = ort.InferenceSession(path, options, ['CPUExecutionProvider']); session.run(None, feeds)",
}
COMPARED = tuple(FIRST_RESULTS)
COLUMNS = {
    "load": ("load, ms", 1e3),
    "first": ("first result, ms", 1e3),
    "cold": ("with imports, ms", 1e3),
    "peak": ("peak, MiB", 1),
    "added": ("over imports, MiB", 1),
}
# Batch sizes and lengths. Times and memory are for the first.
TEXT_SHAPES = [(1, 128), (1, 7), (4, 33), (8, 64), (2, 512)]


def inputs(model: Path) -> Iterator[Feeds]:
    if not model.name.startswith("minilm"):
        photos = np.load(model.parent / "photos.npy", mmap_mode="r")
        yield from ({"input": np.array(photos[index : index + 1])} for index in range(3))
        return
    rng = np.random.default_rng(0)
    for batch, length in TEXT_SHAPES:
        lengths = [length, *rng.integers(1, length, batch - 1)]
        mask = (np.arange(length) < np.array(lengths)[:, None]).astype(np.int64)
        tokens = rng.integers(1000, 30000, mask.shape) * mask
        yield {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(mask)}


def loader(library: str, first: Feeds) -> Callable[[Path], Callable[[Feeds], Any]]:
    if library in COMPARED:
        return runtimes.loader(library)
    runtimes.keep_openvino_offline()
    importlib.import_module(library)

    def load(path: Path) -> Callable[[Feeds], Any]:
        run = runtimes.RUNTIMES[library](path, first)
        return lambda _: run()

    return load


def peak_mib() -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM"))


def measure(library: str, model: Path, outputs: str) -> None:
    feeds = list(inputs(model))
    started = time.perf_counter()
    load = loader(library, feeds[0])
    idle, begin = peak_mib(), time.perf_counter()
    run = load(model)
    loaded = time.perf_counter()
    run(feeds[0])
    end = time.perf_counter()
    figures = {"load": loaded - begin, "first": end - begin, "cold": end - started}
    for _ in range(2):
        run(feeds[0])
    print(json.dumps(figures | {"peak": peak_mib(), "added": peak_mib() - idle}))
    if outputs:
        results = map(run, feeds)
        np.savez(outputs, *(next(iter(r.values())) for r in results))


def time_as_users_import(library: str, model: Path, scratch: Path) -> float:
    """`measure` imports ahead all that acl could need, and modules that either library would import."""
    (feeds := scratch / "feeds").write_bytes(pickle.dumps(next(inputs(model))))
    code = f"""
import pickle, time
path, threads, feeds = {str(model)!r}, {harness.threads()}, pickle.load(open({str(feeds)!r}, "rb"))
begin = time.perf_counter()
{FIRST_RESULTS[library]}
print(time.perf_counter() - begin)"""
    return float(subprocess.check_output([sys.executable, "-c", code]))


def compare(model: Path, rounds: int, scratch: Path) -> dict[str, dict[str, float]]:
    """Prints and returns each library's best figures, in the units of COLUMNS."""
    # As pip does. An editable install may have no bytecode.
    compileall.compile_dir(Path(acl.__file__).parent, quiet=2)
    is_convolutional = model.name.startswith(("resnet", "mobilenet"))
    libraries = [*COMPARED, "openvino", *["ncnn"] * is_convolutional]
    figures: dict[str, list[dict[str, float]]] = {library: [] for library in libraries}
    for index in range(rounds):
        for library in libraries:
            outputs = str(scratch / library) if library in COMPARED and not index else ""
            command = [sys.executable, __file__, "--measure", library, str(model), outputs]
            figures[library].append(json.loads(subprocess.check_output(command)))
        for library in COMPARED:
            figures[library][-1]["cold"] = time_as_users_import(library, model, scratch)
    with np.load(scratch / "acl.npz") as ours, np.load(scratch / "onnxruntime.npz") as theirs:
        error = max(harness.disagreement(ours[key], theirs[key]) for key in theirs)
    print(f"{model.stem}: error {error:.1e}{' MISS' * (error > 1e-4)}")
    best = {
        library: {key: unit * min(entry[key] for entry in entries) for key, (_, unit) in COLUMNS.items()}
        for library, entries in figures.items()
    }
    for library, cells in best.items():
        print(f"  {library:<12}{''.join(f'{cell:20.0f}' for cell in cells.values())}", flush=True)
    return best


def main() -> None:
    if sys.argv[1:2] == ["--measure"]:
        measure(sys.argv[2], Path(sys.argv[3]), sys.argv[4])
        return
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=MODELS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    print(f"{'':14}{''.join(f'{heading:>20}' for heading, _ in COLUMNS.values())}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names:
            compare(options.folder / f"{name}.onnx", options.rounds, Path(scratch))


if __name__ == "__main__":
    main()
