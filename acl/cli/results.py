"""What networks return, and how far two results are apart."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from acl.core.dtypes import Array


def arrays_among(results: Mapping[str, Array | list[Array] | None]) -> Iterator[tuple[str, Array]]:
    """A sequence's elements are numbered, and an empty optional is left out."""
    for name, result in results.items():
        if isinstance(result, list):
            yield from ((f"{name}.{index}", array) for index, array in enumerate(result))
        elif result is not None:
            yield name, result


def class_scores(array: Array) -> Array | None:
    """As (entries, classes), if the array has such a shape."""
    batch = np.atleast_2d(array)
    return batch.reshape(len(batch), -1) if array.size and sum(n > 1 for n in batch.shape[1:]) == 1 else None


class Difference:
    """The root mean square of the differences between pairs of arrays, relative to that of the first ones."""

    def __init__(self, pairs: Iterable[tuple[Any, Any]] = ()) -> None:
        self._noise = self._signal = 0.0
        self.shapes_differ = False
        for pair in pairs:
            self.add(*pair)

    def add(self, expected: Array, actual: Array | None) -> None:
        if actual is None or np.shape(expected) != np.shape(actual):
            self.shapes_differ = True
            return
        # Masked scores are infinite, and say nothing of the others.
        kept = np.isfinite(expected)
        expected, actual = expected[kept].astype(np.float64), actual[kept]
        self._noise += float(np.square(expected - actual).sum())
        self._signal += float(np.square(expected).sum())

    @property
    def share(self) -> float:
        if not self._noise:
            return 0.0
        return math.sqrt(self._noise / self._signal) if self._signal and self._noise > 0 else math.inf

    def __str__(self) -> str:
        return "another shape" if self.shapes_differ else f"{self.share:.2%}"
