"""Seeded random convolutions, products, poolings and reductions, each a model of one node beside onnxruntime.

ACL_BENCH_SEED chooses the configurations, and ACL_BENCH_DRAWS how many there are of each kind.
"""

import itertools
import math
import os
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random

import harness
from harness import Case, Result, random
from onnx_operators import node

# Of multiply-adds, and of a tensor's elements. Less would time the call, and more would make a run long.
_PRODUCTS, _ELEMENTS = range(500_000, 300_000_000), range(20_000, 2_000_000)
_SIDES = {1: (100, 50_000), 2: (7, 300), 3: (4, 48)}


def size(rng: Random, low: int, high: int) -> int:
    """Even on a logarithmic scale. Half are multiples of 8, as most are in networks."""
    drawn = round(math.exp(rng.uniform(math.log(low), math.log(high))))
    return drawn // 8 * 8 if drawn > 8 and rng.random() < 0.5 else drawn


def image(rng: Random, rank: int, channels: int) -> list[int]:
    return [rng.choice([1, 1, 1, 2, 4]), channels, *(size(rng, *_SIDES[rank]) for _ in range(rank))]


def text(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


def convolution(
    rng: Random,
    ranks: Sequence[int] = (2,),
    groups: tuple[int, int] = (1, 1),
    inputs: tuple[int, int] = (8, 512),
    outputs: tuple[int, int] = (8, 512),
    kernels: Sequence[int] = (1, 1, 3, 3, 3, 5, 7),
    strides: Sequence[int] = (1, 1, 2),
    dilations: Sequence[int] = (1,),
    op: str = "Conv",
) -> Case | None:
    """`inputs` and `outputs` bound the channels of a group."""
    rank, kernel, stride, dilation = map(rng.choice, (ranks, kernels, strides, dilations))
    group, depth, filters = (size(rng, *bounds) for bounds in (groups, inputs, outputs))
    x, reach = image(rng, rank, group * depth), (kernel - 1) * dilation + 1
    pad = rng.choice([0, (reach - 1) // 2, (reach - 1) // 2])
    if op == "Conv":
        weights = group * filters, depth, *[kernel] * rank
        sides = positions = [(side + 2 * pad - reach) // stride + 1 for side in x[2:]]
    else:
        weights = group * depth, filters, *[kernel] * rank
        sides, positions = [(side - 1) * stride + reach - 2 * pad for side in x[2:]], x[2:]
    largest = max(math.prod(x), math.prod([x[0], group * filters, *sides]))
    if min(sides) < 1 or largest not in _ELEMENTS or math.prod([x[0], *positions, *weights]) not in _PRODUCTS:
        return None
    return node(
        f"{op} {text(x)} to {group * filters} k{kernel} s{stride} d{dilation} p{pad} g{group}",
        lambda: [random(*x), random(*weights), random(group * filters)],
        constants=(1, 2),
        group=group,
        strides=[stride] * rank,
        dilations=[dilation] * rank,
        pads=[pad] * 2 * rank,
    )


def product(rng: Random, batches: tuple[int, int]) -> Case | None:
    batch, (rows, depth, columns) = size(rng, *batches), (size(rng, 1, 4096) for _ in range(3))
    is_constant = batch == 1 and rng.random() < 0.5
    a, b = (batch, rows, depth), (batch, depth, columns)[batch == 1 :]
    largest = batch * max(rows * depth, depth * columns, rows * columns)
    if largest not in _ELEMENTS or math.prod(a) * columns not in _PRODUCTS:
        return None
    name = f"MatMul {text(a)} by {'constant ' * is_constant}{text(b)}"
    return node(name, lambda: [random(*a), random(*b, seed=1)], constants=(1,) * is_constant)


def pooling(rng: Random) -> Case | None:
    op = rng.choice(["MaxPool", "AveragePool"] * 3 + ["GlobalMaxPool", "GlobalAveragePool"])
    rank, kernel = rng.choice([1, 2, 2, 2, 3]), rng.choice([2, 2, 3, 3, 3, 5, 7, 9, 13])
    x, stride, pad = (
        image(rng, rank, size(rng, 1, 512)),
        rng.choice([1, 2, kernel]),
        rng.choice([0, kernel // 2]),
    )
    if math.prod(x) not in _ELEMENTS or min(x[2:]) < kernel or math.prod(x) * (kernel / stride) ** rank > 3e7:
        return None
    if op.startswith("Global"):
        return node(f"{op} {text(x)}", lambda: [random(*x)])
    window = {"kernel_shape": [kernel] * rank, "strides": [stride] * rank, "pads": [pad] * 2 * rank}
    return node(f"{op} {text(x)} k{kernel} s{stride} p{pad}", lambda: [random(*x)], **window)


def reduction(rng: Random) -> Case | None:
    op = rng.choice(
        ["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2", "ArgMax", "Softmax", "LogSoftmax"]
    )
    x = [size(rng, 2, 4096) for _ in range(rng.randint(2, 4))]
    axes = sorted(rng.sample(range(len(x)), rng.randint(1, len(x) - 1) if op.startswith("Reduce") else 1))
    if math.prod(x) not in _ELEMENTS:
        return None
    name, operand = f"{op} {text(x)} along {','.join(map(str, axes))}", lambda: [random(*x)]
    if not op.startswith("Reduce"):
        return node(name, operand, axis=axes[0])
    return node(name, operand, opset=12, axes=axes)


KINDS: dict[str, Callable[[Random], Case | None]] = {
    "dense": convolution,
    "grouped": partial(convolution, groups=(2, 64), inputs=(2, 32), outputs=(1, 32)),
    "depthwise": partial(
        convolution,
        ranks=(1, 2, 2),
        groups=(2, 512),
        inputs=(1, 1),
        outputs=(1, 2),
        kernels=(3, 3, 5, 7, 9, 15, 31),
        dilations=(1, 1, 1, 2),
    ),
    "few-inputs": partial(convolution, inputs=(1, 7), outputs=(1, 64)),
    "few-outputs": partial(convolution, inputs=(4, 256), outputs=(1, 7)),
    "dilated": partial(
        convolution, ranks=(1, 2), kernels=(2, 3, 3, 5), strides=(1,), dilations=(2, 3, 4, 6, 12)
    ),
    "long": partial(
        convolution,
        ranks=(1,),
        inputs=(1, 128),
        outputs=(1, 256),
        kernels=(9, 15, 31, 64, 127, 251, 512),
        strides=(1, 1, 2, 5, 16),
    ),
    "transposed": partial(
        convolution,
        ranks=(1, 2, 2, 3),
        groups=(1, 2),
        outputs=(1, 256),
        kernels=(2, 3, 4, 5, 8, 16),
        strides=(1, 2, 2, 4, 8),
        op="ConvTranspose",
    ),
    "3-D": partial(convolution, ranks=(3,), inputs=(1, 128), outputs=(1, 128), kernels=(1, 3, 3, 5)),
    "product": partial(product, batches=(1, 1)),
    "batched": partial(product, batches=(2, 2048)),
    "pooling": pooling,
    "reduction": reduction,
}


def cases() -> Iterator[Case]:
    seed, draws = os.environ.get("ACL_BENCH_SEED", "0"), int(os.environ.get("ACL_BENCH_DRAWS", "8"))
    for kind, draw in KINDS.items():
        drawn = filter(None, map(draw, itertools.repeat(Random(f"{seed} {kind}"))))
        for case in itertools.islice(drawn, draws):
            yield case._replace(name=f"{kind}: {case.name}")


def summarize(results: list[Result]) -> None:
    for (threads, kind), run in itertools.groupby(results, lambda r: (r.threads, r.name.partition(":")[0])):
        ranked = sorted(run, key=lambda result: result.ratio)
        median, worst = statistics.median(result.ratio for result in ranked), ranked[0]
        case = worst.name.partition(": ")[2]
        print(f"{kind:<12} {threads}t median {median:5.2f}, worst {worst.ratio:5.2f} {case}")


if __name__ == "__main__":
    summarize(harness.main(__file__))
