"""`acl bench MODEL --peers`: the same file and inputs on the other runtimes that are installed."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import acl
from acl.cli import timing
from acl.cli.results import Difference
from acl.graph.network import Network

Feeds = dict[str, Any]
# Gives the outputs in the file's order.
Run = Callable[[], Sequence[Any]]


def _on_onnxruntime(model: str, feeds: Feeds) -> Run:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = acl.get_num_threads(), 4
    return partial(onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]).run, None, feeds)


def _on_openvino(model: str, feeds: Feeds) -> Run:
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]  # It would send telemetry.
    import openvino

    core, arrays = openvino.Core(), list(feeds.values())
    graph = core.read_model(model)
    graph.reshape({index: list(array.shape) for index, array in enumerate(arrays)})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": acl.get_num_threads(),
    }
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    return lambda: request.infer(arrays, share_inputs=True, share_outputs=True).to_tuple()


def _on_litert(model: str, feeds: Feeds) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model, num_threads=acl.get_num_threads())
    inputs = {
        entry["index"]: x for entry, x in zip(interpreter.get_input_details(), feeds.values(), strict=True)
    }
    for index, array in inputs.items():
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    outputs = [entry["index"] for entry in interpreter.get_output_details()]

    def run() -> list[Any]:
        for index, array in inputs.items():
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [*map(interpreter.get_tensor, outputs)]

    return run


# By the name of their module.
_FOR_ONNX = {"onnxruntime": _on_onnxruntime, "openvino": _on_openvino}
_FOR_TFLITE = {"ai_edge_litert": _on_litert, "openvino": _on_openvino}


def show(network: Network, model: str, feeds: Feeds) -> dict[str, dict[str, Any]]:
    """Prints the table, and returns its figures."""
    runs: dict[str, timing.Call] = {"acl": partial(network.run, feeds)}
    ours, differences, absent = list(network.run(feeds).values()), {"acl": ""}, {}
    for name, start in (_FOR_TFLITE if network._model.files.is_tflite else _FOR_ONNX).items():
        if importlib.util.find_spec(name) is None:
            absent[name] = "not installed"
            continue
        try:
            run = start(model, feeds)
            difference = Difference(zip(run(), ours, strict=True))
        except Exception as error:  # Each has classes of its own, and the others are still worth timing.
            absent[name] = f"failed: {' '.join(str(error).split())}"
            continue
        runs[name], differences[name] = run, str(difference)
    times = dict(zip(runs, timing.networks_in_turns(list(runs.values())), strict=True))
    line = "{:<16}{:>11}{:>16}  {}".format
    print("\n" + line("runtime", "best time", "acl's speed-up", "difference in results"))
    for name, seconds in times.items():
        print(
            line(name, timing.duration(seconds), f"{seconds / times['acl']:.2f}x", differences[name]).rstrip()
        )
    for name, cause in absent.items():
        print(f"{name:<16}{cause}"[:100])
    return {name: {"seconds": seconds, "difference": differences[name]} for name, seconds in times.items()}
