"""Speed, accuracy and memory of quantized networks, beside onnxruntime's exact and inexact modes.

    ACL_BENCH_MODELS=FOLDER python bench/quantized.py [PATTERN]      FOLDER is what export_models.py wrote

The pattern "accuracy" times nothing. A signed model must beat onnxruntime on the unsigned file too.
On CPUs with VNNI or Arm's dot product the peers' default mode is exact too.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import harness
import loading
import networks
import numpy as np
import runtimes
from harness import Case

import acl

FOLDER = runtimes.models()
MODELS = ["resnet18.u8", "resnet18.s8", "mobilenetv2_100.u8", "mobilenetv2_100.s8", "minilm.dynamic"]
# export_models.py writes these when they are named.
OTHERS = {"resnet50.u8": 1.0, "efficientnet_b0.u8": 1.0, "whisper_encoder.dynamic": 1.15}
EXACT = {"session.x64quantprecision": "1"}


def path(name: str) -> Path:
    return FOLDER / f"{name}.onnx"


def ours(name: str) -> Callable[[loading.Feeds], Any]:
    network = acl.load(path(name))
    return lambda feeds: next(iter(network.run(feeds).values()))


def onnxruntime(name: str, config: dict[str, str] | None = None) -> Callable[[loading.Feeds], Any]:
    session = harness.onnxruntime_session(path(name), config)
    return lambda feeds: session.run(None, feeds)[0]


def unoptimised(name: str) -> Callable[[loading.Feeds], Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path(name), options, ["CPUExecutionProvider"])
    return lambda feeds: session.run(None, feeds)[0]


def timed(load: Callable[..., Any], name: str, *options: Any) -> Callable[[], Callable[[], Any]]:
    return lambda: partial(load(name, *options), next(loading.inputs(path(name))))


def cases() -> Iterator[Case]:
    inexact_target = runtimes.int8_target()
    for name in MODELS:
        unsigned, us = name.replace(".s8", ".u8"), {"acl": timed(ours, name)}
        exact = {
            f"onnxruntime {n.partition('.')[2]}": timed(onnxruntime, n, EXACT)
            for n in sorted({name, unsigned})
        }
        yield Case(f"{name}, exact peer", us | exact, 1.0, None)
        if name == unsigned:
            inexact = {
                peer: partial(runtimes.RUNTIMES[peer], path(name), next(loading.inputs(path(name))))
                for peer in ("onnxruntime", "openvino")
            }
            yield Case(
                f"{name}, inexact peers", us | inexact, None if "minilm" in name else inexact_target, None
            )
        else:
            yield Case(f"{name}, our unsigned", us | {"acl unsigned": timed(ours, unsigned)}, 1 / 1.1, None)
    for name, target in OTHERS.items():
        is_speech = name.startswith("whisper")
        feeds = {"input_features": 0.3 * harness.random(1, 80, 3000)} if is_speech else networks.photo()
        contestants = {
            key: partial(runtimes.RUNTIMES[key], path(name), feeds)
            for key in ("acl", "onnxruntime", "openvino")
        }
        yield Case(f"other: {name}", contestants, target, None)


def report_accuracy() -> None:
    print("\nRMS error from the float model:  acl, onnxruntime unoptimised, ratio (1.1 at most), its default")
    for name in MODELS:
        feeds = list(loading.inputs(path(name)))[:4]
        if "input" in feeds[0]:
            feeds = [{"input": photo[None]} for photo in np.load(FOLDER / "photos.npy")]
        runs = onnxruntime(name.partition(".")[0]), ours(name), unoptimised(name), onnxruntime(name)
        exact, *results = (np.concatenate([run(feed).ravel() for feed in feeds]) for run in runs)
        us, plain, default = (np.linalg.norm(result - exact) / np.linalg.norm(exact) for result in results)
        verdict = "MISS" if us > 1.1 * plain else ""
        print(f"{name:<32}{us:8.4f}{plain:8.4f}{us / plain:6.2f} {verdict:4}{default:8.4f}")


def report_memory() -> None:

    def added(name: str) -> float:
        command = [sys.executable, loading.__file__, "--measure", "acl", str(path(name)), ""]
        return float(json.loads(subprocess.check_output(command))["added"])

    print("\nPeak MiB over imports:  quantized, float, ratio (0.5 at most)")
    whole = added("resnet18")
    for name in MODELS[:2]:
        part = added(name)
        print(f"{name:<32}{part:8.1f}{whole:8.1f}{part / whole:6.2f} {'MISS' * (part > whole / 2)}")


if __name__ == "__main__":
    if not path(MODELS[0]).exists():
        sys.exit(__doc__)
    harness.main(__file__)
    if sys.argv[1:2] in ([], ["accuracy"]) or sys.argv[1].startswith("-"):
        report_accuracy()
        report_memory()
