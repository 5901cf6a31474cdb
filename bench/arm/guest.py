"""The part of the evidence that runs in the emulated Python.

guest.py rows
guest.py run FILE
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


def run(cases: list[dict[str, Any]]) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = 1, 1, 3
    acl.set_num_threads(1)
    gc.disable()
    for case in cases:
        x, name, constants, keywords = case["x"], case["function"], case["constants"], case["keywords"]
        if constants:
            ours = counted(partial(getattr(acl.ops, name)(*constants, **keywords), x))
        else:
            ours = counted(partial(getattr(acl, name), x, **keywords))
        # Each library gets images in its own layout.
        order = (0, 3, 1, 2) if x.ndim == 4 else range(x.ndim)
        session = onnxruntime.InferenceSession(case["model"], options, ["CPUExecutionProvider"])
        [theirs] = counted(partial(session.run, ["y"], {"x": x.transpose(order).copy()}))
        np.testing.assert_allclose(ours.transpose(order), theirs, atol=1e-4 * np.abs(theirs).max())
    print("onnxruntime", onnxruntime.__version__)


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
        run(pickle.loads(Path(sys.argv[2]).read_bytes()))
