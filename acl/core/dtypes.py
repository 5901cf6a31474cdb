"""The element types, and their tokens in selector names."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = np.ndarray[Any, DType]

BOOL: DType = np.dtype(np.bool_)
U8: DType = np.dtype(np.uint8)
S8: DType = np.dtype(np.int8)
S16: DType = np.dtype(np.int16)
S32: DType = np.dtype(np.int32)
S64: DType = np.dtype(np.int64)
U64: DType = np.dtype(np.uint64)
FP16: DType = np.dtype(np.float16)
FP32: DType = np.dtype(np.float32)
FP64: DType = np.dtype(np.float64)

INTEGERS: tuple[DType, ...] = tuple(np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "ui")
FLOATS = (FP32, FP16, FP64)
NEURAL = (FP32, FP16)
NUMBERS = (*FLOATS, *INTEGERS)
ALL = (*NUMBERS, BOOL)
# Only Fourier transforms take these, and kernels see them as pairs of floats.
COMPLEX: tuple[DType, ...] = (np.dtype(np.complex64), np.dtype(np.complex128))


def is_bf16(dtype: DType) -> bool:
    """The type of ml_dtypes, which is recognised without importing that package."""
    return dtype.type.__name__ == "bfloat16"


def is_half(dtype: DType) -> bool:
    return dtype == FP16 or is_bf16(dtype)


def token(dtype: DType) -> str:
    if is_bf16(dtype):
        return "bf16"
    return {"f": "fp", "i": "s", "u": "u", "b": "b"}[dtype.kind] + str(8 * dtype.itemsize)


def size_token(dtype: DType) -> str:
    """The token of kernels that only move elements."""
    return f"x{8 * dtype.itemsize}"


def require(operator: str, dtype: DType, supported: Collection[DType]) -> None:
    """For the type of an array."""
    if dtype not in supported:
        names = [choice.name for choice in supported]
        is_numeric = dtype.kind in "biufc" or is_bf16(dtype)
        fix = f"convert that array with .astype(np.{names[0]})" if is_numeric else "pass an array of numbers"
        raise TypeError(f"{operator} supports {', '.join(names)}, not {dtype}; {fix}")


def argument(operator: str, value: Any, supported: Collection[DType] = ALL) -> DType:
    """A `dtype` argument."""
    dtype: DType = np.dtype(value)
    if dtype not in supported:
        raise TypeError(f"{operator}: dtype must be one of {', '.join(map(str, supported))}, not {dtype}")
    return dtype


def optional_argument(operator: str, value: Any) -> DType | None:
    return None if value is None else argument(operator, value)


def require_movable(operator: str, dtype: DType) -> None:
    """For kernels that only move elements."""
    if not is_bf16(dtype) and dtype.name not in ("int4", "uint4", "int2", "uint2"):  # Those of ml_dtypes.
        require(operator, dtype, ALL)
