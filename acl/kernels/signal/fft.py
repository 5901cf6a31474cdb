"""Discrete Fourier transforms, and the tables that they read. fft.h describes the parameters."""

from __future__ import annotations

import itertools
import math
from typing import Any

from acl.core import dtypes, registry, sizes
from acl.core.dtypes import FP64, U8, DType
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.sizes import maximum, select
from acl.core.tensor_info import TensorInfo, round_up
from acl.core.window import Window
from acl.kernels.signal._loops import CONVOLUTION_QUARTERS, LARGEST_RADIX, PLAN_BYTES, FftLoop
from acl.kernels.squash import Axis, dims, squash
from acl.runtime.arrays import ALIGNMENT
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

LONGEST_TRANSFORM = 1 << 24
# A length that divides this needs no convolution. The test is arithmetic, so a size stays open.
_SMALL_FACTORS = LONGEST_TRANSFORM * 3**6 * 5**6 * 7**2 * 11 * 13
# Up to this many points, a line has no two factors that are worth a vector each.
_SHORT_LINE = 32
# Beyond this many points, lines abreast leave L2.
_LONGEST_ABREAST = 4096
# Lines abreast need fewer shuffles. That pays while their strip has fewer bytes than this, and always
# where vectors have so few lanes that one line spends much of its time between passes. Measured on Zen 4.
_CACHED_STRIP, _FEW_LANES = 1 << 15, 4
_CYCLES_PER_LINE = 60


class Transform(Record):
    """What a table depends on."""

    length: int
    is_real: bool  # Forward from real numbers, or back to them.
    dtype: DType

    @property
    def points(self) -> int:
        return select(self.length % 2, self.length, self.length // 2) if self.is_real else self.length

    @property
    def most_points(self) -> int:
        """With the padding of a convolution, if the table's kernel might choose one."""
        is_direct = (_SMALL_FACTORS % self.points == 0) | (self.points <= LARGEST_RADIX)
        return select(is_direct, self.points, self.points * CONVOLUTION_QUARTERS // 4)


class _Geometry:
    """The table's layout and the scratch, which have room for any plan of the transform."""

    def __init__(self, op: str, transform: Transform) -> None:
        self.row: Row = registry.select(op, dtypes.token(transform.dtype))
        self.size, self.points, self.most = transform.dtype.itemsize, transform.points, transform.most_points
        self.lanes = lanes = self.row.vector_bytes // self.size
        root = math.ceil(sizes.sqrt(self.most))
        # Two factors can always be found whose ratio is at most the largest radix.
        self.side = math.ceil(math.sqrt(LARGEST_RADIX)) * root + lanes
        self.has_whole = self.most <= _LONGEST_ABREAST
        regions = {
            "whole": select(self.has_whole, self.most, 0),
            "first": root,
            "second": self.side,
            "twist": self.most + lanes * root,
            "turns": self.points // 2 + lanes + 1 if transform.is_real else 0,
            "chirp": select(self.most > self.points, self.points + lanes, 0),
            "filter": select(self.most > self.points, self.most + lanes, 0),
        }
        *places, total = itertools.accumulate(map(self.bytes_of, regions.values()), initial=PLAN_BYTES)
        self.table = TensorInfo((total,), U8)
        self.params: dict[str, Any] = {
            "length": transform.length,
            "points": self.points,
            "side": self.side,
            "size": self.size,
            "has_whole": self.has_whole,
            "places": dict(zip(regions, places, strict=True)),
        }

    def bytes_of(self, points: int) -> int:
        return round_up(2 * self.size * points, ALIGNMENT)

    def scratch(self, line_points: int = 0, circle_bytes: int = 0) -> dict[str, int]:
        middle = self.most + (self.lanes + 1) * (self.side + 1)
        regions = dict.fromkeys(("line", "spare"), line_points) | {"middle": middle}
        regions |= dict.fromkeys(("strip", "other_strip"), self.side * self.lanes)
        return {name: self.bytes_of(points) for name, points in regions.items()} | {"circle": circle_bytes}


class CpuFftTableKernel(NativeKernel, FftLoop):
    def __init__(self, transform: Transform) -> None:
        geometry = _Geometry("fft_table", transform)
        unused = {"parts": 0, "length": 0, "stride": 0, "line_strides": []}
        self._configure(
            geometry.params | {"is_inverse": 0, "is_abreast": 0, "scale": 1, "src": unused, "dst": unused},
            [geometry.row],
            in_slots(geometry.table),
            Window([(0, 1, 1)]),
            cycles=geometry.row.cost * geometry.most / 8,
            scratch_bytes=geometry.scratch(circle_bytes=2 * geometry.side * FP64.itemsize),
        )


def has_adjacent_parts(info: TensorInfo) -> bool:
    return info.shape[-1] == 1 or info.size == 0 or info.strides[-1] == info.dtype.itemsize


class CpuFftKernel(NativeKernel, FftLoop):
    """Along `axis`. The last axis has a number's real part, and its imaginary part if there is one.

    The result has `count` points: all of them, or the first half of a real line's spectrum.
    """

    def __init__(
        self,
        src: TensorInfo,
        taper: TensorInfo | None,
        transform: Transform,
        *,
        axis: int,
        count: int,
        is_inverse: bool,
        scale: float,
        dst: TensorInfo | None = None,
    ) -> None:
        parts = 1 if transform.is_real and is_inverse else 2
        shape = (*src.shape[:axis], count, *src.shape[axis + 1 : -1], parts)
        dst = self._destination("fft", dst, shape, transform.dtype)
        if not (has_adjacent_parts(src) and has_adjacent_parts(dst)):
            raise UnsupportedStrides("fft: the two parts of a complex number must be adjacent")
        geometry = _Geometry("fft", transform)
        size, lanes, points = geometry.size, geometry.lanes, geometry.points

        def others(values: tuple[int, ...]) -> tuple[int, ...]:
            return values[:axis] + values[axis + 1 : -1]

        axes = squash(others(shape), [others(src.strides), others(dst.strides)]) or [Axis(1, (0, 0))]
        src_side, dst_side = (
            {
                "parts": info.shape[-1],
                "length": info.shape[axis],
                "stride": info.strides[axis] // size,
                "line_strides": dims(entry.strides[index] // size for entry in axes),
            }
            for index, info in enumerate((src, dst))
        )
        lines = axes[0].size
        are_neighbours = (axes[0].strides[0] == src.shape[-1] * size) | (axes[0].strides[1] == parts * size)
        is_cached = (2 * size * lanes * points < _CACHED_STRIP) | (lanes <= _FEW_LANES)
        is_full = 4 * lines >= 3 * round_up(lines, lanes)
        suits = (are_neighbours & (2 * lines > lanes)) | (is_cached & is_full)
        is_abreast = (suits & geometry.has_whole) | (points <= _SHORT_LINE)
        width = select(is_abreast, lanes, 1)
        line_points = (maximum(geometry.most, count if parts == 2 else 0) + 1) * width + 2 * lanes
        # The fourth root stands in for the logarithm, which sizes do not have.
        doublings = 4 + sizes.sqrt(sizes.sqrt(points))
        line_cycles = geometry.row.cost * geometry.most * doublings / 8 + _CYCLES_PER_LINE
        total = math.prod(entry.size for entry in axes)
        self._configure(
            geometry.params
            | {"is_inverse": is_inverse, "is_abreast": is_abreast, "scale": scale}
            | {"src": src_side, "dst": dst_side},
            [geometry.row],
            in_slots(dst, src=src, table=geometry.table, taper=taper),
            Window([(0, lines, width), *((0, entry.size, 1) for entry in axes[1:])]),
            cycles=line_cycles * total,
            flops=5 * points * doublings * total,
            scratch_bytes=geometry.scratch(line_points),
        )
