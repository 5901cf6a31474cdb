"""The tables with which uint8 is resized in fixed point. csrc/loops/scale.h describes them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from acl.core.dtypes import Array
from acl.kernels.image.resampling import Taps
from acl.runtime.arrays import aligned_empty

_SEGMENT = 16  # Bytes that one shuffle can reach.
_NO_BYTE = 0x80
_LARGEST_WORD, _LARGEST_SUM = 32_000, 2_100_000_000  # A little short of the types', for rounding.
# Fractional bits between the passes, of which a long second filter takes some for its weights.
_MOST_BETWEEN, _LEAST_BETWEEN, _LONG_FILTER = 6, 2, 256

_UNGROUPED = dict.fromkeys(("group_size", "groups", "inner_groups", "tail_start", "is_deep"), 0)
UNFIXED = _UNGROUPED | dict.fromkeys(("horizontal_shift", "vertical_shift", "ceiling"), 0)


def _bits(limit: int, largest: float) -> int:
    return math.floor(math.log2(limit / max(largest, 1e-9)))


def _words(taps: Taps, bits: int) -> Array:
    """An even number of weights. Rounding the running sum keeps the total exact, however many there are."""
    totals = np.rint(taps.weights.cumsum(axis=1) * 2.0**bits)
    words = np.zeros((len(totals), taps.width + taps.width % 2), np.int16)
    words[:, 0], words[:, 1 : taps.width] = totals[:, 0], totals[:, 1:] - totals[:, :-1]
    return words


def _precisions(first: Taps, second: Taps) -> tuple[int, int, int]:
    """The fractional bits of the first pass's weights, of its results, and of the second's weights."""
    early, late = np.abs(first.weights), np.abs(second.weights)
    reach = 255 * max(1, early.sum(axis=1).max())
    between = min(
        _LEAST_BETWEEN if second.width > _LONG_FILTER else _MOST_BETWEEN, _bits(_LARGEST_WORD, reach)
    )
    before = min(_bits(_LARGEST_WORD, early.max()), _bits(_LARGEST_SUM, reach))
    after = min(
        _bits(_LARGEST_WORD, late.max()),
        _bits(_LARGEST_SUM, reach * max(1, late.sum(axis=1).max())) - between,
    )
    if between < 0 or min(before, after) <= between:
        raise ValueError("resize: this filter's weights are too large for uint8; convert to float32")
    return before, between, after


def _groups(first: Array, channels: int, item: int) -> tuple[int, Array, Array]:
    """The largest size of group that fits a segment, each group's four outputs, and their first bytes."""
    count = len(first) * channels
    bytes_at = (first.astype(np.int64)[:, None] * channels + np.arange(channels)).ravel() * item
    for size in 4, 3, 2, 1:
        groups = -(-count // (4 * size)) * 4
        outputs = np.minimum(
            np.arange(groups) * size + np.minimum(np.arange(4), size - 1)[:, None], count - 1
        )
        starts = bytes_at[outputs]
        if (starts.max(axis=0) - starts.min(axis=0)).max() + (channels + 1) * item <= _SEGMENT:
            break
    return size, outputs.T, starts.T


def has_groups(channels: int, is_vertical_first: bool) -> bool:
    """Whether two pixels' values of a channel fit a segment. Only then can the columns come first."""
    return 0 < channels < _SEGMENT // (1 + is_vertical_first)


class FixedTaps(NamedTuple):
    params: dict[str, int]
    tables: dict[str, Array]
    tail_bytes: int

    @classmethod
    def of(
        cls, rows: Taps, columns: Taps, width: int, channels: int, is_vertical_first: bool, saturates: bool
    ) -> FixedTaps:
        if is_vertical_first:
            vertical, between, horizontal = _precisions(rows, columns)
        else:
            horizontal, between, vertical = _precisions(columns, rows)
        carried = between if is_vertical_first else -between
        params = {
            "horizontal_shift": horizontal + carried,
            "vertical_shift": vertical - carried,
            "ceiling": saturates * 255 << between,
        }
        weights = _words(columns, horizontal)
        tables = {"rows": rows.spans, "row_weights": _words(rows, vertical)}
        if not has_groups(channels, is_vertical_first):
            return cls(params | _UNGROUPED, tables | {"columns": columns.spans, "column_weights": weights}, 0)

        item = 1 + is_vertical_first
        pixel, length = channels * item, width * channels * item
        size, outputs, starts = _groups(columns.first, channels, item)
        offsets = starts.min(axis=1)
        places = [0, 1, pixel, pixel + 1] if is_vertical_first else [0, _NO_BYTE, pixel, _NO_BYTE]
        shuffles = np.add((starts - offsets[:, None])[..., None], places, order="C").astype(np.uint8)
        pairs = weights.view(np.int32)[outputs // channels].reshape(-1, 4, 4, weights.shape[1] // 2)
        ends = offsets + (weights.shape[1] - 2) * pixel + _SEGMENT
        inner = 0 if is_vertical_first else int(np.append(ends > length, True).argmax()) & -4
        tail_start = 0 if is_vertical_first else int(offsets[inner:].min(initial=length))
        params |= {
            "group_size": size,
            "groups": len(offsets),
            "inner_groups": inner,
            "tail_start": tail_start,
        }
        params["is_deep"] = int((starts - offsets[:, None]).max()) + 3 * pixel + item <= _SEGMENT
        weights = _aligned(pairs.transpose(0, 3, 1, 2))
        tables |= {"columns": offsets, "column_weights": weights, "shuffles": _aligned(shuffles)}
        return cls(params, tables, max(int(ends.max()), length) - tail_start)


def _aligned(table: Array) -> Array:
    """A copy in which no vector lies across two cache lines."""
    copy = aligned_empty(table.shape, table.dtype)
    copy[...] = table
    return copy
