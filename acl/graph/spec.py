"""What a network says of its inputs and outputs, and the checks on what it is given."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from acl.core.dtypes import Array, DType
from acl.core.records import Record
from acl.core.status import shown_as
from acl.core.tensor_info import Shape
from acl.runtime._call import as_array


@dataclass(frozen=True)
class TensorSpec:
    """A network's input or output. A size that varies is a name or None; an unknown shape is None.

    Where the file says that the integers are quantized, a value is `scale * (q - zero_point)`.

    Examples:
        >>> [spec] = acl.load("model.onnx").inputs
        >>> spec.name, spec.dtype, spec.shape
        ('input', dtype('float32'), ('n', 3, 'h', 'w'))
    """

    __module__ = "acl"

    name: str
    dtype: DType
    shape: tuple[int | str | None, ...] | None
    scale: float | None = None
    zero_point: int | None = None

    def __str__(self) -> str:
        sizes = ["..."] if self.shape is None else ["?" if size is None else size for size in self.shape]
        return f"{self.dtype}[{', '.join(map(str, sizes))}]"


class Variable(Record):
    """State that a file keeps to itself, as an input and an output that users do not see.

    A stream carries it, and any other run starts from `initial`, which is contiguous and owns its memory.
    """

    input: str
    output: str
    initial: Array


@dataclass(frozen=True, kw_only=True)
class ContainerSpec(TensorSpec):
    """A sequence, which is a list of such arrays; or an optional, which may be None; or both."""

    is_sequence: bool
    is_optional: bool

    def __str__(self) -> str:
        return "optional " * self.is_optional + "sequence of " * self.is_sequence + super().__str__()


def is_optional(spec: TensorSpec) -> bool:
    return isinstance(spec, ContainerSpec) and spec.is_optional


def is_sequence(spec: TensorSpec) -> bool:
    return isinstance(spec, ContainerSpec) and spec.is_sequence


@shown_as(TypeError)
class _InputTypeError(TypeError, ValueError):
    """An input has the wrong element type. Either base class catches it."""


def _mismatch(spec: TensorSpec, dtype: DType, shape: Shape) -> str:
    return f"the input {spec.name!r} must be {spec}, not {dtype}{list(shape)}"


def fixed_shape(spec: TensorSpec) -> Shape | None:
    sizes = tuple(size for size in spec.shape or () if isinstance(size, int))
    return sizes if sizes == spec.shape and not isinstance(spec, ContainerSpec) else None


def _fits(spec: TensorSpec, shape: Shape) -> bool:
    if spec.shape is None or shape == spec.shape:
        return True
    pairs = zip(shape, spec.shape, strict=False)
    return len(shape) == len(spec.shape) and all(a == b for a, b in pairs if isinstance(b, int))


def check_shape(spec: TensorSpec, shape: Shape) -> None:
    if not _fits(spec, shape):
        raise ValueError(_mismatch(spec, spec.dtype, shape))


def _converted(numbers: Array, dtype: DType) -> Array:
    """NumPy checks the range only of Python's own integers, and not of arrays inside a list."""
    converted = numbers.astype(dtype)
    if dtype.kind in "iu" and (strays := numbers[converted != numbers]).size:
        raise ValueError(f"{strays[0]} is out of bounds for {dtype}")
    return converted


def input_array(spec: TensorSpec, value: Any) -> Array:
    """Lists and Python numbers take the input's type, unless that would turn floats into integers."""
    if type(value) is np.ndarray and value.dtype is spec.dtype and value.flags.carray:
        return value
    try:
        array = as_array(value)
        if type(value) in (list, tuple, int, float) and (array.dtype.kind in "iu" or spec.dtype.kind == "f"):
            array = _converted(array, spec.dtype) if array.dtype.kind in "iuf" else array
    except (ValueError, OverflowError) as error:
        raise ValueError(f"the input {spec.name!r} must be {spec}: {error}") from None
    if array.dtype != spec.dtype:
        if value is None or isinstance(value, str | os.PathLike):
            raise _InputTypeError(f"the input {spec.name!r} must be an array, {spec}, not {value!r:.60}")
        means = "astype"
        if spec.scale is not None and array.dtype.kind == "f":
            means = f"acl.quantize(x, {spec.scale:.9g}, {spec.zero_point}, dtype=np.{spec.dtype}).values"
        both = (
            ""
            if is_sequence(spec) or _fits(spec, array.shape)
            else ", and mend its shape, which is wrong too"
        )
        raise _InputTypeError(f"{_mismatch(spec, array.dtype, array.shape)}; convert it with {means}{both}")
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy()


def checked_input(spec: TensorSpec, value: Any) -> Array | list[Array] | None:
    """For any kind of input. As in onnxruntime, a sequence's elements may have any shapes."""
    if value is None and is_optional(spec):
        return None
    if not is_sequence(spec):
        check_shape(spec, (array := input_array(spec, value)).shape)
        return array
    if not isinstance(value, list | tuple):
        raise _InputTypeError(f"the input {spec.name!r}, {spec}, must be a list, not {type(value).__name__}")
    return [input_array(spec, item) for item in value]
