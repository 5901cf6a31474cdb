"""Padding."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from acl.core import arguments, dtypes
from acl.core.dtypes import Array, DType
from acl.core.records import Record
from acl.core.sizes import maximum, varies
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.movement._loops import PAD_MODES, PadLoop
from acl.kernels.movement.copy import copy_row
from acl.kernels.squash import dims
from acl.runtime.native_kernel import NativeKernel, in_slots

_CYCLES_PER_PLANE = 60


class _Axis(Record):
    size: int
    src_stride: int = 0
    dst_stride: int = 0
    before: int = 0
    after: int = 0
    position: int = 0

    @property
    def is_padded(self) -> bool:
        """Widths that vary count even where they are zero, so that one template serves all."""
        return varies(self.before, self.after) or bool(self.before + self.after)

    def continues(self, inner: _Axis) -> bool:
        run = inner.size * inner.src_stride, inner.size * inner.dst_stride
        return (self.src_stride, self.dst_stride) == run


def _boxed(value: Any) -> Any:
    """NumPy would pin a size that it could see."""
    if isinstance(value, list | tuple):
        return [*map(_boxed, value)]
    return SimpleNamespace(size=value) if varies(value) else value


def _pairs(name: str, value: Any, ndim: int) -> list[list[Any]]:
    try:
        pairs = np.broadcast_to(np.array(_boxed(value), dtype=object), (ndim, 2)).tolist()
    except ValueError:
        raise ValueError(
            f"pad: {name} must be a number, (before, after), or {ndim} such pairs, not {value!r}"
        ) from None
    return [[entry.size if isinstance(entry, SimpleNamespace) else entry for entry in pair] for pair in pairs]


def pad_widths(pad_width: Any, ndim: int) -> list[tuple[int, ...]]:
    return [
        arguments.integers("pad", "pad_width", pair, 2, 0) for pair in _pairs("pad_width", pad_width, ndim)
    ]


def element_array(op: str, values: Any, dtype: DType) -> Array:
    try:
        given = np.array(values, dtype=object)
        if any(value is None or isinstance(value, str | bytes) for value in given.flat):
            raise TypeError("not a number")
        # NumPy checks the range of Python's numbers, but wraps its own.
        numbers = [value.item() if isinstance(value, np.generic) else value for value in given.flat]
        return np.array(numbers, dtype).reshape(given.shape)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{op}: the value {values!r} does not fit {dtype} ({error})") from None


def _merged(axes: list[_Axis]) -> list[_Axis]:
    """Innermost first, with every run of unpadded axes as one."""
    merged = [_Axis(1)]
    for axis in reversed(axes):
        last = merged[-1]
        if not last.is_padded and last.size == 1:
            merged[-1] = axis
        elif axis.is_padded or last.is_padded or not (axis.continues(last) or axis.size == 1):
            merged.append(axis)
        else:
            merged[-1] = last._replace(size=last.size * axis.size)
    return merged


class CpuPadKernel(NativeKernel, PadLoop):
    """Pads, as `acl.pad` does.

    `configure(src, dst=None, *, pad_width, mode="constant", constant_values=0, ukernel=None)`

    Examples:
        >>> acl.kernels.CpuPadKernel.configure(acl.TensorInfo((4, 8), np.float32), pad_width=1).dst.shape
        (6, 10)
    """

    _needs_alignment = False

    def __init__(
        self,
        src: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        pad_width: Any,
        mode: str = "constant",
        constant_values: Any = 0,
        ukernel: str | None = None,
    ) -> None:
        self._require_infos(src)
        dtypes.require_movable("pad", src.dtype)
        arguments.choice("pad", "mode", mode, tuple(PAD_MODES))
        widths = pad_widths(pad_width, src.ndim)
        values = element_array(
            "pad", _pairs("constant_values", constant_values, src.ndim) or [[0, 0]], src.dtype
        )
        if mode != "constant" and values.any():
            raise ValueError(f"pad: constant_values needs mode 'constant', not {mode!r}")
        if mode != "constant" and any(
            size == 0 and sum(w) > 0 for size, w in zip(src.shape, widths, strict=True)
        ):
            raise ValueError(f"pad: an empty axis of shape {src.shape} can only be padded in mode 'constant'")
        shape = tuple(size + sum(width) for size, width in zip(src.shape, widths, strict=True))
        dst = self._destination("pad", dst, shape, src.dtype)
        axes = _merged(
            [
                _Axis(src.shape[i], src.strides[i], dst.strides[i], widths[i][0], widths[i][1], i)
                for i in range(src.ndim)
            ]
        )
        row = copy_row(src.dtype, ukernel)
        window = Window((0, axis.before + axis.size + axis.after, 1) for axis in axes)
        planes = dst.size // maximum(1, window[0].end * window[1].end)
        self._configure(
            {
                "mode": PAD_MODES[mode],
                "element_size": src.dtype.itemsize,
                "src_shape": dims((axis.size for axis in axes), 1),
                "before": dims(axis.before for axis in axes),
                "src_strides": dims(axis.src_stride for axis in axes),
                "dst_strides": dims(axis.dst_stride for axis in axes),
            },
            [row],
            in_slots(dst, src=src) | {"constants": values[[axis.position for axis in axes]]},
            window,
            cycles=row.cost * dst.size / 8 + _CYCLES_PER_PLANE * planes,
        )
