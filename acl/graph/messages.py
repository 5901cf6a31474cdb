"""ONNX's protobuf classes, without the rest of its package.

`import onnx` takes over a second, most of it for types that `acl` does not have, and few models need it.
"""

from __future__ import annotations

import importlib.util
import sys
from importlib.machinery import PathFinder
from types import ModuleType
from typing import TYPE_CHECKING

_GENERATED = "onnx.onnx_ml_pb2"


def _generated_module() -> ModuleType:
    """It stays out of `sys.modules`, so a later `import onnx` runs as usual."""
    package = importlib.util.find_spec("onnx")
    spec = package and PathFinder.find_spec(_GENERATED, package.submodule_search_locations)
    if spec is None or spec.loader is None:
        raise ImportError('reading models needs the onnx package: pip install "acl-kernels[onnx]"')
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    import onnx as pb
else:
    pb = sys.modules.get(_GENERATED) or _generated_module()

__all__ = ["pb"]
