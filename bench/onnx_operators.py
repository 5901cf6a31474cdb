"""Loops, random numbers, sampling and the rarer operators, each as a model of one node beside onnxruntime."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import harness
import numpy as np
from harness import Case, random

import acl

Inputs = Callable[[], list[np.ndarray]]


def on_acl(op: str, *inputs: np.ndarray, **options: Any) -> Callable[[], Any]:
    model, feeds = harness.one_node(op, *inputs, **options)
    run = acl.load(model).run
    return lambda: run(feeds)["y0"]


def node(name: str, inputs: Inputs, tolerance: float | None = 1e-4, **options: Any) -> Case:
    """The name starts with the operator's."""
    op = name.split()[0]
    contestants = {
        "acl": lambda: on_acl(op, *inputs(), **options),
        "onnxruntime": lambda: harness.onnxruntime_op(op, *inputs(), **options),
    }
    return Case(name, contestants, 0.8, tolerance)


def uniform(low: float, high: float, *shape: int) -> np.ndarray:
    return np.random.default_rng(shape).uniform(low, high, shape).astype(np.float32)


def flow(*shape: int) -> list[np.ndarray]:
    """Images, and a grid that moves each pixel by a few."""
    axes = np.meshgrid(*(np.linspace(-1, 1, size, dtype=np.float32) for size in shape[2:]), indexing="ij")
    grid = np.stack(axes[::-1], -1)[None]
    return [random(*shape), grid + random(*grid.shape) * 4 / shape[-1]]


def boxes(count: int, side: int) -> np.ndarray:
    corners = uniform(0, 0.6 * side, count, 2)
    return np.hstack([corners, corners + uniform(4, min(0.4 * side, 32), 2, count).T])


def regions(count: int, side: int) -> list[np.ndarray]:
    return [random(1, 256, side, side), boxes(count, side), np.zeros(count, np.int64)]


def deformable(channels: int, side: int, groups: int) -> list[np.ndarray]:
    weights, offsets = random(channels, channels, 3, 3), random(1, 18 * groups, side, side)
    return [
        random(1, channels, side, side),
        weights,
        offsets,
        random(channels),
        random(1, 9 * groups, side, side),
    ]


def pooled(channels: int, side: int) -> list[np.ndarray]:
    corners = np.arange(channels * side * side * 4).reshape(1, channels, 2 * side, 2 * side)[..., ::2, ::2]
    return [x := random(1, channels, side, side), corners + (x > 0)]


def columns(channels: int, side: int, block: int, positions: int) -> list[np.ndarray]:
    return [random(1, channels * block**2, positions**2), np.array([side] * 2), np.array([block] * 2)]


def labels(count: int, kinds: int) -> list[np.ndarray]:
    return [np.random.default_rng(0).integers(kinds, size=count)]


def detections(limit: int) -> list[np.ndarray]:
    scores = uniform(0, 1, 1, 80, 8400) ** 2000
    return [boxes(8400, 640)[None], scores, np.array([limit]), np.float32([0.5]), np.float32([0.25])]


def sampling() -> Iterator[Case]:
    for mode in "nearest", "linear", "cubic":
        yield node(f"GridSample {mode} 3x512x512", partial(flow, 1, 3, 512, 512), mode=mode)
    yield node("GridSample reflection 3x512x512", partial(flow, 1, 3, 512, 512), padding_mode="reflection")
    yield node("GridSample 64x128x128", partial(flow, 1, 64, 128, 128))
    yield node("GridSample 32x16x64x64", partial(flow, 1, 32, 16, 64, 64))
    yield node("GridSample attention", lambda: [random(8, 32, 80, 80), uniform(-1, 1, 8, 300, 4, 2)])
    yield node("GridSample correlation", lambda: [random(2852, 1, 23, 31), uniform(-1, 1, 2852, 9, 9, 2)])
    for count, side, mode, ratio in (
        (300, 50, "avg", 2),
        (300, 50, "avg", 0),
        (300, 50, "max", 2),
        (20, 200, "avg", 2),
    ):
        options = {"output_height": 7, "output_width": 7, "mode": mode, "sampling_ratio": ratio}
        yield node(
            f"RoiAlign {count} of 256x{side}x{side} {mode} {ratio}", partial(regions, count, side), **options
        )
    yield node(
        "MaxRoiPool 300 of 512x50x50",
        lambda: [random(1, 512, 50, 50), np.pad(boxes(300, 50), ((0, 0), (1, 0)))],
        pooled_shape=[7, 7],
    )
    for channels, side, groups in (128, 40, 1), (64, 64, 8):
        inputs = partial(deformable, channels, side, groups)
        options = {"pads": [1] * 4, "offset_group": groups, "constants": (1, 3)}
        yield node(f"DeformConv {channels}x{side}x{side} in {groups}", inputs, **options)


def windows() -> Iterator[Case]:
    halving = {"kernel_shape": [2, 2], "strides": [2, 2]}
    for shape in (1, 64, 180, 240), (1, 3, 512, 512):
        yield node(f"MaxPool with indices {shape}", lambda s=shape: [random(*s)], outputs=2, **halving)
    yield node("MaxUnpool 64x90x90", partial(pooled, 64, 90), **halving)
    yield node("Col2Im 3x3 64x56x56", partial(columns, 64, 56, 3, 56), constants=(1, 2), pads=[1] * 4)
    yield node(
        "Col2Im 3x3/2 192x28x28",
        partial(columns, 192, 28, 3, 14),
        constants=(1, 2),
        pads=[1] * 4,
        strides=[2, 2],
    )
    yield node(
        "Col2Im 16x16/16 3x224x224", partial(columns, 3, 224, 16, 14), constants=(1, 2), strides=[16, 16]
    )
    for side, pad in (2, 0), (4, 1):
        yield node(
            f"ConvTranspose {side}x{side}x{side}/2 64x16x16x16",
            lambda k=side: [random(1, 64, 16, 16, 16), random(64, 32, k, k, k)],
            constants=(1,),
            strides=[2] * 3,
            pads=[pad] * 6,
        )


def others() -> Iterator[Case]:
    for axis in 0, 1:
        inputs = lambda a=axis: [uniform(0.95, 1.05, 1024, 192), np.array(a)]  # noqa: E731
        yield node(f"CumProd 1024x192 along {axis}", inputs, constants=(1,), opset=26)
    for count, side in (4096, 3), (64, 16), (1, 128):
        yield node(
            f"Det {count} of {side}x{side}", lambda n=count, s=side: [random(n, s, s) * 1.6 / s**0.5], 1e-3
        )
    for count, kinds in (1000, 80), (100_000, 20), (100_000, 50_000):
        yield node(f"Unique {count} of {kinds}", partial(labels, count, kinds), outputs=4)
    yield node("Unique 20000 rows", lambda: [labels(60_000, 20)[0].reshape(-1, 3)], outputs=4, axis=0)
    for limit in 200, 2**63 - 1:
        yield node(
            f"NonMaxSuppression 80x8400 to {limit:.0e}", partial(detections, limit), constants=(2, 3, 4)
        )


def elementwise() -> Iterator[Case]:
    for op in "Asin", "Acos", "Atan":
        yield node(f"{op} 262144", lambda: [uniform(-1, 1, 262144)])
    for shape in (1, 2, 60), (1, 192, 400):
        for op in "RandomNormalLike", "RandomUniformLike", "Bernoulli":
            yield node(f"{op} {shape}", lambda s=shape: [uniform(0, 1, *s)], None)
    training = [np.array(0.5, np.float32), np.array(True)]
    yield node("Dropout training 128x768", lambda: [random(128, 768), *training], None, constants=(1, 2))
    for rows, classes, draws in (1, 50000, 1), (64, 256, 16):
        name = f"Multinomial {draws} of {rows}x{classes}"
        yield node(name, lambda s=(rows, classes): [random(*s)], None, sample_size=draws)


def weights(*shapes: tuple[int, ...]) -> list[np.ndarray]:
    return [random(*shape, seed=seed) / shape[0] ** 0.5 for seed, shape in enumerate(shapes)]


def fused(name: str, inputs: Inputs, fed: int = 1, count: int = 0, **options: Any) -> Case:
    """The inputs from `fed` up to `count` are constants."""
    return node(f"com.microsoft.{name}", inputs, constants=tuple(range(fed, count)), **options)


def quantized(*shape: int) -> np.ndarray:
    return uniform(-60, 60, *shape).astype(np.int8)


def microsoft() -> Iterator[Case]:
    """At the sizes of BERT's layers on 128 tokens."""
    x, wide, row = partial(random, 1, 128, 768), partial(random, 1, 128, 3072), (768,)
    for op in "Gelu", "QuickGelu":
        yield fused(op, lambda: [wide()])
    for op in "BiasGelu", "FastGelu":
        yield fused(op, lambda: [wide(), random(3072)], 1, 2)
    yield fused("SkipLayerNormalization", lambda: [x(), x(seed=1), *weights(row, row, row)], 2, 5)
    yield fused("SkipSimplifiedLayerNormalization", lambda: [x(), x(seed=1), *weights(row)], 2, 3)
    ids, tables = np.arange(128, dtype=np.int32)[None], [(3000, 768), (512, 768), (2, 768), row, row]
    yield fused("EmbedLayerNormalization", lambda: [ids * 9, ids % 2, *weights(*tables)], 2, 7, outputs=2)
    yield fused("Attention", lambda: [x(), *weights((768, 2304), (2304,))], 1, 3, num_heads=12)
    yield fused("MultiHeadAttention", lambda: [x(), x(seed=1), x(seed=2)], num_heads=12)
    yield fused("FusedMatMul", lambda: [random(12, 128, 64, seed=n) for n in (0, 1)], alpha=0.125, transB=1)
    yield fused("FusedGemm", lambda: [x()[0], *weights((768, 768), row)], 1, 3, activation="Relu")
    options = {"activation": "Relu", "pads": [1] * 4}
    yield fused(
        "FusedConv", lambda: [random(1, 64, 56, 56), *weights((64, 64, 3, 3), (64,))], 1, 3, **options
    )
    scale = np.array(0.01, np.float32)
    yield fused("DynamicQuantizeMatMul", lambda: [x(), quantized(768, 768), scale], 1, 3)
    yield fused(
        "QAttention",
        lambda: [
            quantized(1, 128, 768).view(np.uint8),
            quantized(768, 2304),
            random(2304),
            scale / 99,
            scale,
        ],
        1,
        5,
        num_heads=12,
    )


def integers() -> Iterator[Case]:
    import ml_dtypes

    scale, zero = np.array(0.01, np.float32), np.array(128, np.uint8)

    def unsigned(*shape: int) -> np.ndarray:
        return quantized(*shape).view(np.uint8)

    def lstm(steps: int, width: int, hidden: int) -> list[Any]:
        matrices = [quantized(2, depth, 4 * hidden) for depth in (width, hidden)]
        parameters = [np.full(2, 0.001, np.float32), np.zeros(2, np.int8)]
        return [random(steps, 1, width), *matrices, random(2, 8 * hidden), *[None] * 4, *parameters * 2]

    for sizes in (100, 640, 256), (100, 128, 128), (50, 512, 512):
        options = {"hidden_size": sizes[2], "direction": "bidirectional", "tolerance": 0.05}
        yield fused(f"DynamicQuantizeLSTM {sizes}", partial(lstm, *sizes), 1, 12, **options)
    yield fused("MatMulIntegerToFloat", lambda: [unsigned(128, 768), quantized(768, 768), scale, scale], 1, 4)
    yield fused(
        "QLinearWhere",
        lambda: [random(128, 768) > 0, unsigned(128, 768), scale, zero, unsigned(1, 768), *[scale, zero] * 2],
        2,
        9,
    )
    yield node(
        "ConvInteger 3-D", lambda: [unsigned(1, 32, 16, 16, 16), unsigned(32, 32, 3, 3, 3)], constants=(1,)
    )
    nibble = np.array(1, ml_dtypes.int4)
    yield node(
        "DequantizeLinear of int4",
        lambda: [quantized(768, 768).astype(nibble.dtype), scale],
        constants=(0,),
    )


def repeated(name: str, inputs: Inputs, body: str, **options: Any) -> Case:
    """The body may read the node's inputs, which are x0, x1 and so on, and a square matrix w."""
    from onnx import numpy_helper, parser

    graph = parser.parse_graph(f"body {body}")
    [matrix] = weights((int(name.rpartition("x")[2]),) * 2)
    graph.initializer.append(numpy_helper.from_array(matrix, "w"))
    return node(name, inputs, body=graph, **options)


def loops() -> Iterator[Case]:
    head, step = (
        "(int64 i, bool c, float[?, ?] h) => (bool go, float[?, ?] g)",
        "m = MatMul(h, w) g = Tanh(m)",
    )
    attention = "l = Constant<value_ints=[-1]>() r = Gather(h, l) q = MatMul(r, w) k = Transpose(h)"
    attention += " s = MatMul(q, k) f = Constant<value_float=0.01>() z = Mul(s, f) p = Softmax(z)"
    attention += " a = MatMul(p, h) n = Add(a, q) u = Tanh(n) t = Mul(u, f)"
    bodies = {
        "counted": f"go = Identity(c) {step}",
        "conditional": f"{step} top = ReduceMax<keepdims=0>(g) low = Constant<value_float=-2.0>()"
        " go = Less(low, top)",
        "growing": f"go = Identity(c) {attention} g = Concat<axis=0>(h, t)",
    }
    cell = "(float[?, ?] h, float[?, ?] x) => (float[?, ?] g, float[?, ?] o)"
    cell += " { m = MatMul(h, w) a = Add(m, x) g = Tanh(a) o = Identity(g) }"
    for width in 64, 512:
        for kind, nodes in bodies.items():
            inputs = lambda n=width: [np.array(100), np.array(True), random(1, n)]  # noqa: E731
            yield repeated(f"Loop {kind} 100x{width}", inputs, f"{head} {{ {nodes} }}")
        inputs = lambda n=width: [random(1, n), random(100, 1, n)]  # noqa: E731
        yield repeated(f"Scan 100x{width}", inputs, cell, outputs=2, num_scan_inputs=1)


def cases() -> Iterator[Case]:
    yield from (*sampling(), *windows(), *others(), *elementwise(), *microsoft(), *integers(), *loops())


if __name__ == "__main__":
    harness.main(__file__)
