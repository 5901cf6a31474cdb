"""ONNX's element types as a graph has them.

An integer of 4 or 2 bits takes a byte. Its type equals int8 or uint8, and only `narrow_bits` tells it apart.
"""

from __future__ import annotations

import importlib

import numpy as np

from acl.core import lazy
from acl.core.dtypes import DType
from acl.graph.errors import Unsupported
from acl.graph.onnx.messages import pb

_BFLOAT16 = 16
_TYPES: dict[int, DType] = {
    number: np.dtype(code)
    for number, code in zip((1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13), "fBbHhil?edIL", strict=True)
} | {
    number: np.dtype(code, metadata={"bits": bits})
    for number, code, bits in ((21, "B", 4), (22, "b", 4), (25, "B", 2), (26, "b", 2))
}


def _from_ml_dtypes(name: str) -> DType:
    try:
        with lazy.importing:
            dtype: DType = np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    except (ImportError, AttributeError):
        raise Unsupported(f"the type {name} needs the ml_dtypes package: pip install -U ml_dtypes") from None
    return dtype


def element_type(number: int) -> DType:
    if number == _BFLOAT16:
        return _from_ml_dtypes("bfloat16")
    if number not in _TYPES:
        types = pb.TensorProto.DataType
        name = types.Name(number).lower() if number in types.values() else f"number {number}"
        raise Unsupported(f"the type {name} is not supported")
    return _TYPES[number]


def narrow_bits(dtype: DType | None) -> int:
    """4 or 2, or 0 for any other type."""
    return 0 if dtype is None or dtype.metadata is None else int(dtype.metadata.get("bits", 0))


def plain(dtype: DType) -> DType:
    return np.dtype(dtype.char) if narrow_bits(dtype) else dtype


def callers_type(dtype: DType) -> DType:
    """That of the arrays which a network takes and returns."""
    bits = narrow_bits(dtype)
    return _from_ml_dtypes(f"{dtype.name.removesuffix('8')}{bits}") if bits else dtype
