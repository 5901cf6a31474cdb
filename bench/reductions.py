"""Reductions of 262,144 fp32 elements: of all, along rows, and across them."""

from collections.abc import Iterable, Iterator
from typing import Any

import harness
from contest import Spelling, contest, onnx
from harness import Case

# Each name has its spellings in PyTorch, ONNX and OpenCV's reduce.
REDUCTIONS = {
    "sum": ("sum", "ReduceSum", "REDUCE_SUM"),
    "mean": ("mean", "ReduceMean", "REDUCE_AVG"),
    "prod": ("prod", "ReduceProd", None),
    "min": ("amin", "ReduceMin", "REDUCE_MIN"),
    "max": ("amax", "ReduceMax", "REDUCE_MAX"),
}


def along(name: str, axis: Any) -> Spelling:
    return name if axis is None else lambda library, x: getattr(library, name)(x, axis)


def reductions(shape: tuple[int, ...], axis: Any, names: Iterable[str]) -> Iterator[Case]:
    x, label = 1 + harness.random(*shape) / 1024, f"{shape} axis {axis}"
    axes = [] if axis is None else [[axis] if isinstance(axis, int) else axis]
    for name in names:
        torch, node, mode = REDUCTIONS[name]

        def opencv(cv: Any, x: Any, mode: Any = mode) -> Any:
            return cv.reduce(x, axis, getattr(cv, mode))

        spellings = along(name, axis), along(name, axis), along(torch, axis), onnx(node, *axes)
        yield contest(f"{name} {label}", [x], *spellings, opencv if mode and axis in (0, 1) else None)


def others(x: Any, axis: int) -> Iterator[Case]:
    label = f"{x.shape} axis {axis}"
    yield contest(
        f"sum_of_squares {label}",
        [x],
        along("sum_of_squares", axis),
        lambda np, x: np.vecdot(x, x, axis=axis),
        lambda torch, x: torch.linalg.vecdot(x, x, dim=axis),
        onnx("ReduceSumSquare", [axis]),
    )
    for name, node in ("argmin", "ArgMin"), ("argmax", "ArgMax"):
        yield contest(f"{name} {label}", [x], *[along(name, axis)] * 3, onnx(node, axis=axis))
    for name, flags in ("any", x > 9), ("all", x < 9):  # No early exit is possible.
        yield contest(f"{name} {label}", [flags], *[along(name, axis)] * 3)
    spellings = along("cumulative_sum", axis), along("cumsum", axis), along("cumsum", axis)
    yield contest(f"cumulative_sum {label}", [x], *spellings, onnx("CumSum", axis))
    for k in 1, 5, 100:

        def by_partition(np: Any, x: Any, k: int) -> Any:
            best = np.argpartition(x, -k, axis).take(range(-k, 0), axis)
            return np.flip(np.sort(np.take_along_axis(x, best, axis), axis), axis)

        yield contest(
            f"top_k {k} of {label}",
            [x, k],
            lambda acl, x, k: acl.top_k(x, k, axis),
            by_partition,
            lambda torch, x, k: torch.topk(x, k, axis),
            lambda x, k: onnx("TopK", [k], axis=axis, outputs=2)(x),
        )


def cases() -> Iterator[Case]:
    for axis in None, 1, 0:
        yield from reductions((512, 512), axis, REDUCTIONS)
    for shape, axis in [
        ((87381, 3), 0),
        ((87381, 3), 1),
        ((8192, 32), 1),
        ((1, 64, 64, 64), (1, 2)),
        ((4, 1337, 7, 7), (2, 3)),
        ((8, 32, 32, 32), (0, 2, 3)),
    ]:
        yield from reductions(shape, axis, ["mean", "max"])
    yield from others(harness.random(262144), 0)
    for axis in 1, 0:
        yield from others(harness.random(512, 512), axis)
        x = harness.random(65536, 4)
        spellings = *[along("argmax", axis)] * 3, onnx("ArgMax", axis=axis)
        yield contest(f"argmax {x.shape} axis {axis}", [x], *spellings)


if __name__ == "__main__":
    harness.main(__file__)
