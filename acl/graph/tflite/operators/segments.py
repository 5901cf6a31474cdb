"""Operators that group elements by an index or by their values."""

import numpy as np

from acl.core.dtypes import FP32, S32, S64
from acl.graph.tflite.translation import Site, translates

_REDUCTIONS = {"SUM": "add", "PROD": "mul", "MAX": "max", "MIN": "min"}


@translates("SEGMENT_SUM", *(f"UNSORTED_SEGMENT_{kind}" for kind in _REDUCTIONS))
def reduce_segments(site: Site) -> None:
    """Entries with a negative index go to a spare first row, which is dropped."""
    x, reduction = site.raw(0), _REDUCTIONS[site.kind.rpartition("_")[2]]
    ids = site.emit("Cast", site.raw(1), to=S64)
    rows = site.emit("Max", site.emit("Add", ids, np.ones((), S64)), np.zeros((), S64))
    if site.kind == "SEGMENT_SUM":
        count = site.emit("ReduceMax", site.emit("Concat", [0], rows, axis=0))
    else:
        count = site.emit("Reshape", site.emit("Cast", site.raw(2), to=S64), [1])
    limits = np.finfo(site.dtype(x)) if site.dtype(x).kind == "f" else np.iinfo(site.dtype(x))
    empty = site.number({"add": 0, "mul": 1, "max": limits.min, "min": limits.max}[reduction], x)
    shape = site.emit(
        "Concat", site.emit("Add", count, [1]), site.emit("Shape", x, start=site.rank(1)), axis=0
    )
    places = site.emit("Unsqueeze", rows, [-1])
    y = site.emit("ScatterND", site.emit("Expand", empty, shape), places, x, reduction=reduction)
    site.give_raw(site.emit("Slice", y, [1], [np.iinfo(S64).max]))


@translates("BUCKETIZE")
def bucketize(site: Site, *, boundaries: list[float] | None = None) -> None:
    """It counts the boundaries that an element is not below, which for NaN is all of them."""
    x = site.raw(0) if site.tensor(0).type == "float64" else site.emit("Cast", site.raw(0), to=FP32)
    is_below = site.emit("Less", site.emit("Unsqueeze", x, [-1]), np.array(boundaries or [], site.dtype(x)))
    passed = site.emit("Cast", site.emit("Not", is_below), to=S32)
    site.give_raw(site.emit("ReduceSum", passed, [-1], keepdims=0))


@translates("UNIQUE")
def unique(site: Site) -> None:
    values, _, places = site.emit_all(3, "Unique", site.raw(0), sorted=0)
    site.give_raw(values)
    site.give_cast(places, 1)
