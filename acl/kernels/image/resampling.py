"""Which inputs each output of a resize reads along one axis, and with what weights."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from acl.core.dtypes import Array

METHODS = ("nearest", "bilinear", "bicubic", "area")
SAMPLINGS = ("center", "top_left", "align_corners")
_OPENCV_CUBIC, _PILLOW_CUBIC = -0.75, -0.5


class Taps(NamedTuple):
    """Output i is the sum over t < counts[i] of weights[i, t] * input[first[i] + t]."""

    first: Array
    counts: Array
    weights: Array

    @property
    def width(self) -> int:
        return int(self.weights.shape[1])

    @property
    def spans(self) -> Array:
        spans = np.empty((len(self.first), 2), np.int32)
        spans[:, 0], spans[:, 1] = self.first, self.counts
        return spans


class Filter(NamedTuple):
    radius: int
    weigh: Callable[[Array], Array]  # Of a distance that is not negative.


TRIANGLE = Filter(1, lambda d: np.maximum(0, 1 - d))


def cubic(a: float) -> Filter:
    def weigh(d: Array) -> Array:
        return np.where(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a * (d < 2))

    return Filter(2, weigh)


def picking(indices: Array, size: int) -> Taps:
    first = np.clip(indices, 0, size - 1).astype(np.int64)
    return Taps(first, np.ones_like(first), np.ones((len(first), 1)))


def _gathered(indices: Array, weights: Array, size: int) -> Taps:
    """Normalised taps within the image; one beyond an edge adds to the edge's weight."""
    indices = np.clip(indices, 0, size - 1)
    is_used = weights != 0
    first = np.where(is_used, indices, size - 1).min(axis=1)
    counts = np.maximum(np.where(is_used, indices, 0).max(axis=1) - first + 1, 1)
    width = int(counts.max())
    if width == 2 or width == 4 == indices.shape[1]:  # The micro-kernels are faster with equal counts.
        first, counts = np.minimum(first, size - width), np.full_like(counts, width)
    places = np.clip(indices - first[:, None], 0, width - 1) + width * np.arange(len(indices))[:, None]
    table = np.bincount(places.ravel(), weights.ravel(), len(indices) * width).reshape(-1, width)
    totals = table.sum(axis=1, keepdims=True)
    return Taps(first, counts, table / np.where(totals == 0, 1, totals))


def filtering(
    positions: Array, size: int, shape: Filter, stretch: float = 1, inside_only: bool = False
) -> Taps:
    """Taps of a filter, widened by `stretch`, centred on each of the input positions."""
    reach = math.ceil(shape.radius * stretch)
    indices = np.floor(positions).astype(np.int64)[:, None] + np.arange(1 - reach, reach + 1)
    weights = shape.weigh(np.abs(indices - positions[:, None]) / stretch)
    return _gathered(indices, weights * ((indices >= 0) & (indices < size)) if inside_only else weights, size)


def _covering(size: int, output: int) -> Taps:
    """Each input weighs as much as the output covers of it, in exact units of 1 / output."""
    starts = np.arange(output, dtype=np.int64)[:, None] * size
    indices = starts // output + np.arange(-(-size // output) + 1)
    overlaps = np.minimum((indices + 1) * output, starts + size) - np.maximum(indices * output, starts)
    return _gathered(indices, np.maximum(overlaps, 0).astype(np.float64), size)


def taps_for(size: int, output: int, method: str, sampling: str, antialias: bool) -> Taps:
    if method == "area":
        return _covering(size, output)
    steps, ratio = np.arange(output), size / output
    if sampling == "align_corners":
        ratio = (size - 1) / max(output - 1, 1)
    if method == "nearest":
        # Ties fall as they do in Pillow, which adds up its steps, and in OpenCV, which inverts a ratio.
        if sampling == "center":
            return picking(np.floor(np.cumsum(np.where(steps, ratio, ratio / 2))), size)
        return picking(
            np.floor(steps * (1 / (output / size)) if sampling == "top_left" else steps * ratio + 0.5), size
        )
    shift = 0.5 if sampling == "center" else 0
    shape = TRIANGLE if method == "bilinear" else cubic(_PILLOW_CUBIC if antialias else _OPENCV_CUBIC)
    return filtering(
        (steps + shift) * ratio - shift, size, shape, max(ratio, 1) if antialias else 1, antialias
    )
