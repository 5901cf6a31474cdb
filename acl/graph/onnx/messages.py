"""ONNX's protobuf classes, from the descriptor that the build took from the `onnx` package.

They live in a pool of their own, so that any version of that package can be imported beside them.
"""

from __future__ import annotations

import functools
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

from google.protobuf import descriptor_pool, message_factory  # type: ignore[import-untyped, unused-ignore]

LINEAR_ATTENTION = "com.microsoft.LinearAttention"  # It is defined by the standard's one.
INSTALL_ONNX = 'needs the onnx package: pip install "acl-kernels[onnx]"'
_FOLDER = Path(__file__).with_name("from_onnx")


def _classes() -> SimpleNamespace:
    file = descriptor_pool.DescriptorPool().AddSerializedFile((_FOLDER / "descriptor.pb").read_bytes())
    messages = file.message_types_by_name.items()
    return SimpleNamespace(**{name: message_factory.GetMessageClass(entry) for name, entry in messages})


@functools.cache
def defined_as_functions() -> frozenset[str]:
    """The standard's operators that the `onnx` package can spell out in others."""
    return frozenset((_FOLDER / "functions.txt").read_text().split())


if TYPE_CHECKING:
    import onnx as pb
else:
    pb = _classes()

__all__ = ["INSTALL_ONNX", "LINEAR_ATTENTION", "defined_as_functions", "pb"]
