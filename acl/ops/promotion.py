"""Which type a call computes in, and how Python numbers and lists take it."""

from __future__ import annotations

import numpy as np

from acl.core import dtypes
from acl.core.dtypes import FP32, Array, DType
from acl.core.status import shown_as
from acl.core.tensor_info import TensorInfo
from acl.plan.tensor import Storage, Tensor


@shown_as(ValueError)
class NumberOutOfRange(ValueError, OverflowError):
    """A Python integer does not fit the type of the arrays beside it. NumPy raises OverflowError."""


class Literal(Tensor):
    """A Python number or list, which can still take the type of the arrays beside it."""

    __slots__ = ("example",)

    def __init__(self, example: int | float | Array, info: TensorInfo | None = None) -> None:
        """`info` describes a list's array, in sizes."""
        if isinstance(example, np.ndarray):
            info = info or TensorInfo.of(example)
        else:
            info = TensorInfo((), np.float64 if isinstance(example, float) else np.int64)
        super().__init__(info, Storage(0))
        self.example = example

    @property
    def is_number(self) -> bool:
        return not isinstance(self.example, np.ndarray)

    def adopt(self, dtype: DType) -> None:
        """Must come before any use of the tensor."""
        self.info = TensorInfo(self.shape, dtype)

    def needs_conversion(self, op: str) -> bool:
        """Whether each call's value must be made into an array of the adopted type."""
        if isinstance(self.example, np.ndarray):
            return self.dtype != self.example.dtype
        if (
            self.dtype.kind in "iu"
            and not np.iinfo(self.dtype).min <= self.example <= np.iinfo(self.dtype).max
        ):
            raise NumberOutOfRange(
                f"{op}: {self.example} does not fit {self.dtype}; convert to a wider type with acl.cast first"
            )
        return True


def promote(op: str, *tensors: Tensor) -> DType:
    """NumPy 2's common type, in which Python numbers are weak."""
    for tensor in tensors:
        dtypes.require(op, tensor.dtype, dtypes.ALL)
    return np.result_type(*map(_weak_or_strong, tensors))


def _weak_or_strong(tensor: Tensor) -> DType | float:
    if isinstance(tensor, Literal) and tensor.is_number:
        return 0.0 if isinstance(tensor.example, float) else 0
    return tensor.dtype


def is_number(tensor: Tensor) -> bool:
    return isinstance(tensor, Literal) and tensor.is_number


def adopt_numbers(dtype: DType, *tensors: Tensor) -> None:
    for tensor in tensors:
        if isinstance(tensor, Literal) and tensor.is_number:
            tensor.adopt(dtype)


def neural_type(op: str, *tensors: Tensor | None, default: DType | None = None, bf16: bool = False) -> DType:
    """The one float type of a neural function's arrays, which lists and numbers adopt. `bf16` allows it."""
    given = [tensor for tensor in tensors if tensor is not None]
    types = [tensor.dtype for tensor in given if not isinstance(tensor, Literal)]
    types += [] if default is None else [default]
    for dtype in types:
        if not (bf16 and dtypes.is_bf16(dtype)):
            dtypes.require(op, dtype, dtypes.NEURAL)
    if len(set(types)) > 1:
        raise TypeError(
            f"{op} needs one type, but has both {' and '.join(sorted({str(dtype) for dtype in types}))}; "
            f"convert with .astype({'ml_dtypes' if dtypes.is_bf16(types[-1]) else 'np'}.{types[-1]})"
        )
    for tensor in given:
        if isinstance(tensor, Literal):
            tensor.adopt(types[0] if types else FP32)
    return types[0] if types else FP32
