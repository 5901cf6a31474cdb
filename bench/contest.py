"""One operator in every library that has it, as a case for the harness."""

from collections.abc import Callable
from functools import partial
from typing import Any

import harness
import numpy as np
from harness import Case

import acl

# A function's name in its library, or a function of the library and the arrays.
Spelling = str | Callable[..., Any] | None


def _bound(library: Any, spelling: Spelling, arrays: list[Any]) -> Callable[[], Any]:
    if callable(spelling):
        return partial(spelling, library, *arrays)
    return partial(getattr(library, spelling, None) or getattr(library.nn.functional, spelling), *arrays)


def _as_tensor(value: Any) -> Any:
    return harness.torch().from_numpy(value) if isinstance(value, np.ndarray) else value


def onnx(op: str, *constants: Any, **attributes: Any) -> Callable[..., Callable[[], Any]]:
    """An ONNX operator whose inputs are the case's arrays and then some constants."""

    def make(*arrays: Any) -> Callable[[], Any]:
        inputs = [np.asarray(np.float32(a) if isinstance(a, float) else a) for a in (*arrays, *constants)]
        fixed = tuple(range(len(arrays), len(inputs)))
        return harness.onnxruntime_op(op, *inputs, constants=fixed, **attributes)

    return make


def contest(
    name: str,
    arrays: list[Any],
    ours: Spelling,
    numpy: Spelling = None,
    torch: Spelling = None,
    onnxruntime: str | Callable[..., Callable[[], Any]] | None = None,
    opencv: Spelling = None,
    target: float | None = 0.8,
) -> Case:
    """Every contestant allocates its result."""
    node = onnx(onnxruntime) if isinstance(onnxruntime, str) else onnxruntime
    entries = [
        ("acl", ours, lambda: _bound(acl, ours, arrays)),
        ("numpy", numpy, lambda: _bound(np, numpy, arrays)),
        ("torch", torch, lambda: _bound(harness.torch(), torch, [*map(_as_tensor, arrays)])),
        ("onnxruntime", node, lambda: node(*arrays)),
        ("opencv", opencv, lambda: _bound(harness.opencv(), opencv, arrays)),
    ]
    return Case(name, {library: make for library, given, make in entries if given}, target, 1e-3)
