"""Movement of about 262,144 fp32 elements. Where a peer returns a view, its copy is timed."""

from collections.abc import Callable, Iterator
from typing import Any

import harness
import numpy as np
from contest import Spelling, contest, onnx
from harness import Case


def permutation(
    name: str, x: Any, axes: tuple[int, ...], target: float | None = 0.8, opencv: Spelling = None
) -> Case:
    return contest(
        f"{name} {x.shape}",
        [x],
        lambda acl, x: acl.permute_dims(x, axes),
        lambda _, x: x.transpose(axes).copy(),
        lambda _, x: x.permute(axes).contiguous(),
        onnx("Transpose", perm=axes),
        opencv,
        target,
    )


def permutations() -> Iterator[Case]:
    def as_matrix(cv: Any, x: Any) -> Any:
        return cv.transpose(x.reshape(x.shape[1], -1))

    for shape in (1, 64, 64, 64), (1, 32, 112, 112), (1, 256, 14, 14):
        yield permutation("NCHW to NHWC", harness.random(*shape), (0, 2, 3, 1), 1.0, as_matrix)
    image = harness.random(1, 3, 224, 224)
    yield permutation("NCHW to NHWC", image, (0, 2, 3, 1), 1.0, lambda cv, x: cv.merge(x[0]))
    yield permutation("NHWC to NCHW", harness.random(1, 64, 64, 64), (0, 3, 1, 2))
    yield permutation("NHWC to NCHW", harness.random(1, 224, 224, 3), (0, 3, 1, 2))
    yield permutation("heads to front", harness.random(2, 128, 16, 64), (0, 2, 1, 3))
    for dtype in "float32", "float16", "uint8", "float64":
        x, target = abs(harness.random(512, 512)).astype(dtype), 0.8 if dtype == "float32" else None
        yield permutation(f"transpose {dtype}", x, (1, 0), target, "transpose")


def along(axis: int) -> Iterator[Case]:
    x, halves = harness.random(512, 512), [harness.random(512, 256, seed=seed) for seed in (0, 1)]
    join = [
        lambda library, *parts, name=name: getattr(library, name)(parts, axis) for name in ("concat", "cat")
    ]
    yield contest(f"concat axis {axis}", halves, join[0], *join, onnx("Concat", axis=axis))
    yield contest(f"stack axis {-axis}", halves, *[lambda library, *parts: library.stack(parts, -axis)] * 3)
    yield contest(
        f"split axis {axis}",
        [x],
        lambda acl, x: acl.split(x, 2, axis),
        lambda np, x: [part.copy() for part in np.split(x, 2, axis)],
        lambda torch, x: torch.split_copy(x, 256, axis),
        onnx("Split", axis=axis, num_outputs=2, outputs=2),
    )
    yield contest(
        f"flip axis {axis}",
        [x],
        lambda acl, x: acl.flip(x, axis),
        lambda np, x: np.flip(x, axis).copy(),
        lambda torch, x: torch.flip(x, [axis]),
        onnx("Slice", [-1], [-513], [axis], [-1]),
        lambda cv, x: cv.flip(x, axis),
    )
    key = (slice(None),) * axis + (slice(None, None, 2),)
    yield contest(
        f"strided_slice axis {axis}",
        [np.concatenate([x, x], axis)],
        lambda acl, x: acl.strided_slice(x, None, None, 2, axes=axis),
        lambda _, x: x[key].copy(),
        lambda _, x: x[key].contiguous(),
        onnx("Slice", [0], [1024], [axis], [2]),
    )
    each = np.argsort(x, axis)
    take = lambda library, x, picks: library.take(x, picks, axis)  # noqa: E731
    select = lambda _, x, picks: x.index_select(axis, picks)  # noqa: E731
    yield contest(f"take axis {axis}", [x, each[0].copy()], take, take, select, onnx("Gather", axis=axis))
    gather = lambda library, x, each: library.take_along_axis(x, each, axis)  # noqa: E731
    peers = lambda _, x, each: x.gather(axis, each), onnx("GatherElements", axis=axis)
    yield contest(f"take_along_axis {axis}", [x, each], gather, gather, *peers)
    for reduction, method in (None, "scatter"), ("add", "scatter_add"):
        yield contest(
            f"{method} axis {axis}",
            [x, each, x],
            lambda acl, *arrays, reduction=reduction: acl.scatter(*arrays, axis, reduction=reduction),
            torch=lambda _, x, *arrays, method=method: getattr(x, method)(axis, *arrays),
            onnxruntime=onnx("ScatterElements", axis=axis, reduction=reduction or "none"),
        )


def blocks(layout: str) -> Iterator[Case]:
    x = harness.random(1, 64, 64, 64)

    def on_torch(name: str, count: int) -> Callable[..., Any]:
        def call(torch: Any, x: Any) -> Any:
            if layout == "NCHW":
                return getattr(torch, name)(x, count)
            return getattr(torch, name)(x.permute(0, 3, 1, 2), count).permute(0, 2, 3, 1).contiguous()

        return call

    for name, torch, node in [
        ("depth_to_space", "pixel_shuffle", onnx("DepthToSpace", blocksize=2, mode="CRD")),
        ("space_to_depth", "pixel_unshuffle", onnx("SpaceToDepth", blocksize=2)),
    ]:
        ours = lambda acl, x, name=name: getattr(acl, name)(x, 2, mode="CRD", layout=layout)  # noqa: E731
        yield contest(f"{name} {layout}", [x], ours, None, on_torch(torch, 2), layout == "NCHW" and node)
    shuffle = lambda acl, x: acl.channel_shuffle(x, 4, layout=layout)  # noqa: E731
    yield contest(f"channel_shuffle {layout}", [x], shuffle, torch=on_torch("channel_shuffle", 4))


def cases() -> Iterator[Case]:
    yield from permutations()
    for axis in 0, 1:
        yield from along(axis)
    for layout in "NCHW", "NHWC":
        yield from blocks(layout)
    x = harness.random(512, 512)
    copies = (lambda _, x, s: x.reshape(s).copy()), (lambda _, x, s: x.reshape(s).clone())
    yield contest("reshape", [x, (256, 1024)], "reshape", *copies)
    yield contest(
        "tile",
        [x[:128, :128].copy(), (4, 4)],
        "tile",
        "tile",
        "tile",
        "Tile",
        lambda cv, x, n: cv.repeat(x, *n),
    )
    for width in 4, 32:
        rows = x.reshape(-1, width)
        picks = np.random.default_rng(0).permutation(len(rows))
        take = lambda library, x, picks: library.take(x, picks, 0)  # noqa: E731
        select = lambda _, x, picks: x.index_select(0, picks)  # noqa: E731
        yield contest(f"take rows of {width}", [rows, picks], take, take, select, "Gather")
    yield contest("tril", [x], "tril", "tril", "tril", onnx("Trilu", upper=0))
    yield contest("triu", [x], "triu", "triu", "triu", "Trilu")

    def fp32(library: Any) -> Any:
        return getattr(library, "float32", np.float32)

    yield contest("full", [], *[lambda library: library.full((512, 512), 1.5, dtype=fp32(library))] * 3)
    yield contest("arange", [], *[lambda library: library.arange(262144, dtype=fp32(library))] * 3)


if __name__ == "__main__":
    harness.main(__file__)
