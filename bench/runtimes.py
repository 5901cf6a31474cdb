"""One ONNX file on each runtime, in fp32, with the harness's thread count."""

import importlib.util
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness
import numpy as np

import acl
from acl.core import registry

Feeds = dict[str, np.ndarray]
Run = Callable[[], Any]
Network = Callable[[Feeds], Feeds]


def models() -> Path:
    """The folder that bench/export_models.py filled."""
    return Path(os.environ.get("ACL_BENCH_MODELS", "build/models"))


def int8_target() -> float:
    """Without a dot product, the peers' fastest int8 saturates, and so multiplies more at once."""
    return 1.1 if registry.select("gemm", "qs8").left_size == 1 else 1.0


def read_into_cache(stem: str) -> None:
    """So that whoever loads the model first does not wait for the disk."""
    for path in models().glob(f"{stem}.onnx*"):
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass


def loader(library: str) -> Callable[[Path], Network]:
    """Imports acl or onnxruntime now, so that a clock around the load leaves that out."""
    if library == "acl":
        importlib.import_module("acl.graph.network").import_reader()
        return lambda model: acl.load(model).run
    importlib.import_module("onnxruntime")

    def load(model: Path) -> Network:
        session = harness.onnxruntime_session(model)
        names = [output.name for output in session.get_outputs()]
        return lambda feeds: dict(zip(names, session.run(names, feeds), strict=True))

    return load


def on_acl(model: Path, feeds: Feeds) -> Run:
    network = acl.load(model)
    first = network.outputs[0].name
    return lambda: network.run(feeds)[first]


def on_onnxruntime(model: Path, feeds: Feeds) -> Run:
    session = harness.onnxruntime_session(model)
    return lambda: session.run(None, feeds)[0]


def keep_openvino_offline() -> None:
    sys.modules["openvino.tools.ovc"] = None  # It would send telemetry.


def on_openvino(model: Path, feeds: Feeds) -> Run:
    keep_openvino_offline()
    import openvino

    core = openvino.Core()
    graph = core.read_model(model)
    graph.reshape({name: list(array.shape) for name, array in feeds.items()})
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(
        graph, "CPU", {**settings, "INFERENCE_NUM_THREADS": harness.threads()}
    ).create_infer_request()
    return lambda: request.infer(feeds, share_inputs=True, share_outputs=True)[0]


def converted_for_ncnn(model: Path, shape: tuple[int, ...]) -> Path:
    """The stem of ncnn's two files, made by its own converter the first time."""
    stem = model.parent / "ncnn" / model.stem
    if not Path(f"{stem}.ncnn.bin").exists():
        import onnx

        stem.parent.mkdir(exist_ok=True)
        onnx.save(onnx.load(model), f"{stem}.onnx")
        converter = Path(importlib.util.find_spec("pnnx").origin).with_name("pnnx")
        command = [converter, f"{stem.name}.onnx", f"inputshape=[{','.join(map(str, shape))}]", "fp16=0"]
        subprocess.run(command, cwd=stem.parent, check=True, capture_output=True)
    return stem


def on_ncnn(model: Path, feeds: Feeds) -> Run:
    import ncnn

    [images] = feeds.values()
    stem, network = converted_for_ncnn(model, images.shape), ncnn.Net()
    options = network.opt
    options.num_threads, options.use_vulkan_compute = harness.threads(), False
    options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
    options.use_bf16_storage = False
    network.load_param(f"{stem}.ncnn.param")
    network.load_model(f"{stem}.ncnn.bin")

    def run() -> np.ndarray:
        with network.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(images[0]))
            return np.array(extractor.extract("out0")[1])

    return run


RUNTIMES = {"acl": on_acl, "onnxruntime": on_onnxruntime, "openvino": on_openvino, "ncnn": on_ncnn}
