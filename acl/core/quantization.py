"""Quantized tensors. An integer q stands for `scale * (q - zero_point)`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from acl.core import arguments
from acl.core.dtypes import FP32, S8, S16, U8, Array, DType
from acl.core.tensor_info import Shape

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

BYTES = (S8, U8)


def _checked_type(op: str, dtype: DTypeLike, zero_point: Any) -> DType:
    dtype = np.dtype(dtype)
    if dtype not in (*BYTES, S16):
        raise TypeError(f"{op} supports int8, uint8 and int16, not {dtype}")
    if dtype == S16 and np.any(zero_point):
        raise ValueError(f"{op}: int16 is symmetric, so the zero point must be 0, not {zero_point}")
    return dtype


def _checked_scale(op: str, scale: ArrayLike) -> Array:
    given = np.asarray(scale)
    if given.dtype.kind not in "fiu":
        raise ValueError(f"{op}: the scale must be a number, not {scale!r}")
    with np.errstate(over="ignore", under="ignore"):
        rounded = given.astype(FP32)
    is_valid = np.isfinite(rounded) & (rounded > 0)
    if not is_valid.all():
        raise ValueError(f"{op}: a scale must be positive and finite in float32, not {given[~is_valid][0]}")
    return rounded


def _checked_zero_point(op: str, zero_point: ArrayLike, dtype: DType) -> Array:
    given, limits = np.asarray(zero_point), np.iinfo(dtype)
    if given.dtype.kind not in "iu" and given.size:
        raise ValueError(f"{op}: the zero point must be an integer that {dtype} holds, not {zero_point!r}")
    is_valid = (given >= limits.min) & (given <= limits.max)
    if not is_valid.all():
        raise ValueError(
            f"{op}: a zero point of {dtype} must be from {limits.min} to {limits.max}, "
            f"not {given[~is_valid][0]}"
        )
    return given.astype(np.int32)


class Quantization:
    """An integer type with checked scales and zero points: one of each, or one for each index of `axis`."""

    __slots__ = ("_key", "axis", "dtype", "scale", "zero_point")

    def __init__(
        self,
        op: str,
        dtype: DType,
        scale: ArrayLike,
        zero_point: ArrayLike = 0,
        axis: int | None = None,
        shape: Shape = (),
    ) -> None:
        self.dtype = dtype
        self.axis = None if axis is None else arguments.axis_index(op, axis, len(shape))
        wanted = () if self.axis is None else (shape[self.axis],)

        def spread(name: str, values: Array) -> Array:
            if values.shape not in (wanted, (), (1,)):
                raise ValueError(
                    f"{op}: the {name} must be one number, not shape {values.shape}, unless axis= is given"
                    if axis is None
                    else f"{op}: axis {axis} of shape {shape} needs a {name} of {wanted}, not {values.shape}"
                )
            values = values if values.shape == wanted else np.full(wanted, values.item(), values.dtype)
            values.flags.writeable = False
            return values

        self.scale = spread("scale", _checked_scale(op, scale))
        self.zero_point = spread("zero point", _checked_zero_point(op, zero_point, dtype))
        self._key = dtype.char, self.axis, self.scale.tobytes(), self.zero_point.tobytes()

    @classmethod
    def public(
        cls,
        op: str,
        dtype: DTypeLike,
        scale: ArrayLike,
        zero_point: ArrayLike,
        axis: int | None = None,
        shape: Shape = (),
    ) -> Quantization:
        """Networks may hold more kinds than a QTensor does."""
        return cls(op, _checked_type(op, dtype, zero_point), scale, zero_point, axis, shape)

    def attach(self, arrays: Sequence[Array]) -> QTensor:
        """The only array as a QTensor, without checks."""
        tensor = object.__new__(QTensor)
        [tensor._values], tensor._quantization = arrays, self
        return tensor

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantization) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        along = "" if self.axis is None else f" along axis {self.axis}"
        return f"{self.dtype} with scale {self.scale!s} and zero point {self.zero_point}{along}"


class QTensor:
    """Integers that stand for `scale * (values - zero_point)`.

    `values` are int8 or uint8, or int16 with a zero point of 0, and are not copied. With `axis`, the
    scale and the zero point have one entry for each index of that axis.

    Examples:
        >>> q = acl.QTensor(np.int8([[2, 4], [2, 4]]), scale=[0.5, 10], zero_point=[0, 0], axis=0)
        >>> acl.dequantize(q)
        array([[ 1.,  2.],
               [20., 40.]], dtype=float32)
    """

    __module__ = "acl"
    __slots__ = ("_quantization", "_values")
    _values: Array

    def __init__(
        self, values: ArrayLike, scale: ArrayLike, zero_point: ArrayLike = 0, *, axis: int | None = None
    ) -> None:
        if isinstance(values, np.ndarray) and hasattr(values, "mask"):
            raise TypeError("QTensor: a masked array would lose its mask; pass x.filled(...) or x.data")
        array = np.asarray(values)
        self._quantization = Quantization.public("QTensor", array.dtype, scale, zero_point, axis, array.shape)
        self._values = array

    @property
    def values(self) -> Array:
        """The integers."""
        return self._values

    @property
    def scale(self) -> Any:
        """A float32, or with an axis a read-only array of them."""
        return self._quantization.scale[()]

    @property
    def zero_point(self) -> Any:
        """An int, or with an axis a read-only array of int32."""
        zero_point = self._quantization.zero_point
        return int(zero_point) if self.axis is None else zero_point

    @property
    def axis(self) -> int | None:
        """The axis along which the scale varies, counted from 0, or None."""
        return self._quantization.axis

    @property
    def shape(self) -> Shape:
        """The shape of the values."""
        return tuple(self._values.shape)

    @property
    def dtype(self) -> DType:
        """The type of the values."""
        return self._values.dtype

    def _values_and_key(self) -> tuple[Array, object]:
        return self._values, self._quantization._key

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("a QTensor is not a plain array; use acl.dequantize(q), or q.values for its integers")

    def __getstate__(self) -> dict[str, Any]:
        return {"values": self.values, "scale": self.scale, "zero_point": self.zero_point, "axis": self.axis}

    def __setstate__(self, state: dict[str, Any]) -> None:
        QTensor.__init__(self, **state)

    def __repr__(self) -> str:
        axis = "" if self.axis is None else f", axis={self.axis}"
        return f"QTensor({self.values!r}, scale={self.scale!s}, zero_point={self.zero_point}{axis})"


class QuantInfo:
    """How a result is quantized, for `requantize=`. A `dtype` of None means the first input's.

    Examples:
        >>> q = acl.quantize([1.0, 2.0], scale=0.5)
        >>> acl.add(q, q, requantize=acl.QuantInfo(0.25)).values
        array([ 8, 16], dtype=int8)
    """

    __module__ = "acl"
    __slots__ = ("_fields",)

    def __init__(self, scale: float, zero_point: int = 0, dtype: DTypeLike | None = None) -> None:
        element = None if dtype is None else _checked_type("QuantInfo", dtype, zero_point)
        checked = Quantization("QuantInfo", S16 if element is None else element, scale, zero_point)
        self._fields = float(checked.scale), int(checked.zero_point), element

    @property
    def scale(self) -> np.float32:
        """The size of one step."""
        return np.float32(self._fields[0])

    @property
    def zero_point(self) -> int:
        """The integer that stands for 0."""
        return self._fields[1]

    @property
    def dtype(self) -> DType | None:
        """int8, uint8, int16 or None."""
        return self._fields[2]

    @property
    def _cache_key(self) -> object:
        """Comparing it runs no Python, during which another thread could change the cache."""
        return self._fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, QuantInfo) and self._fields == other._fields

    def __hash__(self) -> int:
        return hash(self._fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return QuantInfo, self._fields

    def __repr__(self) -> str:
        return f"QuantInfo(scale={self.scale!s}, zero_point={self.zero_point}, dtype={self.dtype})"


def requested(op: str, requantize: object, first_input: DType) -> Quantization | None:
    """What a `requantize=` argument asks for."""
    if requantize is None:
        return None
    if not isinstance(requantize, QuantInfo):
        raise TypeError(f"{op}: requantize must be an acl.QuantInfo, not {type(requantize).__name__}")
    dtype = first_input if requantize.dtype is None else requantize.dtype
    return Quantization.public(f"{op}: requantize", dtype, requantize.scale, requantize.zero_point)
