"""The part of the evidence that runs in the emulated Python.

guest.py rows
guest.py run LIBRARY FILE
guest.py generate MODEL PROMPT COUNT
"""

import ctypes
import gc
import json
import os
import pickle
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import acl
from acl.core import _native, registry


class RowStart(ctypes.Structure):
    """The first fields of acl_ukernel."""

    _fields_ = (("names", ctypes.c_char_p * 5), ("features", ctypes.c_uint32), ("function", ctypes.c_size_t))


def print_rows() -> None:
    """Each row, with its function's address within the library."""
    maps = Path("/proc/self/maps").read_text().splitlines()
    base = min(int(line.partition("-")[0], 16) for line in maps if line.endswith(_native.__file__))
    rows = [
        row._asdict()
        | {"name": row.name, "features": sorted(row.features)}
        | {"address": RowStart.from_address(row.address).function - base}
        for row in registry.compiled_rows()
    ]
    print(json.dumps(rows))


def counted(call: Callable[[], Any]) -> Any:
    """The plugin prints a count at each getppid, so the second is that of one warm call."""
    call()
    os.getppid()
    result = call()
    os.getppid()
    return result


def on_acl(model: bytes, x: np.ndarray) -> np.ndarray:
    acl.set_num_threads(1)
    return counted(partial(acl.load(model), x))


def on_litert(model: bytes, x: np.ndarray) -> np.ndarray:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=model, num_threads=1)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    counted(interpreter.invoke)
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def on_onnxruntime(model: bytes, x: np.ndarray) -> np.ndarray:
    """Its float kernels take NCHW, and its integer ones NHWC."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = 1, 1, 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    order = (0, 3, 1, 2) if x.ndim == 4 and x.dtype == np.float32 else range(x.ndim)
    [y] = counted(partial(session.run, None, {"t0": x.transpose(order).copy()}))
    return y.transpose(np.argsort(order))


def on_compute_library(layers: list[dict[str, Any]], x: np.ndarray) -> np.ndarray:
    """Through compute_library.cpp."""
    library = ctypes.CDLL(os.environ["COMPUTE_LIBRARY_SHIM"])
    held = []

    def pointer(array: np.ndarray) -> Any:
        held.append(array)
        return array.ctypes

    def tensor(values: np.ndarray, scales: Any = (), zero_point: int = 0) -> int:
        scales = np.float32(scales if values.dtype == np.int8 else ()).ravel()
        shape = pointer(np.int32(values.shape[::-1])), values.ndim
        kind = ctypes.c_char(values.dtype.char.encode())
        return library.tensor(pointer(values), kind, *shape, pointer(scales), len(scales), zero_point)

    results = [x, *(np.zeros(layer["shape"], x.dtype) for layer in layers[1:])]
    for values, layer in zip(results, layers, strict=True):
        tensor(values, *layer["steps"])
    for number, layer in enumerate(layers[1:], 1):
        operands = list(layer["inputs"])
        if "weights" in layer:
            operands += tensor(layer["weights"], layer.get("scales", ())), tensor(layer["bias"])
        window = layer.get("kernel", 1), layer.get("stride", 1), *layer.get("padding", (0, 0))
        ceiling = ctypes.c_float(layer["ceiling"])
        library.layer(layer["kind"].encode(), pointer(np.int32(operands)), number, *window, ceiling)
    library.allocate()
    counted(library.run)
    library.finish(len(layers) - 1)
    return results[-1]


def run(library: str, file: Path) -> None:
    """Replaces the file's models and inputs by their results."""
    gc.disable()
    results = [globals()[f"on_{library}"](*job) for job in pickle.loads(file.read_bytes())]
    file.write_bytes(pickle.dumps(results))


def generate(model: str, prompt: list[int], count: int) -> None:
    """The second count is of the prompt and the first token, and the third of the other tokens."""
    network = acl.load(model, num_threads=1)
    list(acl.generate(network, prompt, max_new_tokens=2))
    os.getppid()
    tokens = acl.generate(network, prompt, max_new_tokens=count)
    first = next(tokens)
    os.getppid()
    others = list(tokens)
    os.getppid()
    print(json.dumps([[first, *others], os.environ["QEMU_CPU"]]))


if __name__ == "__main__":
    if sys.argv[1] == "rows":
        print_rows()
    elif sys.argv[1] == "generate":
        generate(sys.argv[2], *map(json.loads, sys.argv[3:]))
    else:
        run(sys.argv[2], Path(sys.argv[3]))
