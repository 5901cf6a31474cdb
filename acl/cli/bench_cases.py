"""What `acl bench` times: each operator, and the same work in NumPy."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import acl
from acl.core.dtypes import Array


class Case(NamedTuple):
    name: str
    ours: Callable[[], Any]
    numpy: Callable[[], Any]
    flops: int = 0
    tolerance: float = 1e-4  # Relative to the largest output.
    shows_scaling: bool = False


def _random(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)


def _taps(x: Array, stride: int = 1, fill: float = 0) -> Array:
    """The 3x3 neighbourhoods of a padded (H, W, C) image, as (H, W, 3, 3, C)."""
    padded = np.pad(x, ((1, 1), (1, 1), (0, 0)), constant_values=fill)
    windows: Array = sliding_window_view(padded, (3, 3), axis=(0, 1))  # type: ignore[call-overload,unused-ignore]
    return np.moveaxis(windows[::stride, ::stride], 2, -1)


def _softmax(x: Array) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def _halve(x: Array) -> Any:
    """Bilinear resizing to half the size is the mean of each 2x2 block."""
    rows = x[::2] + x[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) * 0.25


def _into_arrays(name: str, ours: Callable[..., Any], numpy: Callable[..., Any], *inputs: Array) -> Case:
    """With `out=` on both sides, so that the allocator is not what is timed."""
    first, second = (np.empty_like(inputs[0]) for _ in range(2))
    return Case(name, partial(ours, *inputs, out=first), partial(numpy, *inputs, out=second))


def _elementwise() -> list[Case]:
    x, y = _random(1 << 18), _random(1 << 18, seed=1)
    return [
        _into_arrays("floor 256K", acl.floor, np.floor, x),
        _into_arrays("subtract 256K", acl.subtract, np.subtract, x, y),
        _into_arrays("subtract 16", acl.subtract, np.subtract, x[:16], y[:16]),
        _into_arrays("relu 256K", acl.relu, partial(np.maximum, np.float32(0)), x),
        _into_arrays("exp 256K", acl.exp, np.exp, x),
    ]


def _matrices() -> list[Case]:
    a, b = _random(512, 512), _random(512, 512, seed=1)
    x, weights, bias = _random(128, 384), _random(1536, 384), _random(1536)
    linear, scores = acl.ops.Linear(weights, bias), _random(256, 1000)
    return [
        Case(
            "matmul 512x512x512",
            partial(acl.matmul, a, b),
            partial(np.matmul, a, b),
            2 * 512**3,
            shows_scaling=True,
        ),
        Case("linear 128x1536x384", partial(linear, x), lambda: x @ weights.T + bias, 2 * 128 * weights.size),
        Case("softmax 256x1000", partial(acl.softmax, scores), partial(_softmax, scores)),
    ]


def _narrow_products(rows: int, inputs: int, outputs: int) -> list[Case]:
    """NumPy has no fast product in these types, so it takes the same values in float32.

    They are numbers that every type holds, with both ends of the range in each block, so that
    quantizing loses nothing and results can be compared closely.
    """
    rng = np.random.default_rng(0)
    x = rng.integers(-127, 128, (rows, inputs)).astype(np.float32)
    weights = rng.integers(-7, 8, (outputs, inputs), np.int8).astype(np.float32)
    x[:, ::16], x[:, 1::16], weights[:, ::16], weights[:, 1::16] = 127, 127, -8, 7
    x /= 128  # So that the sums fit float16.
    layers = {
        "int8": partial(acl.ops.Linear(acl.quantize(weights, 1.0)), acl.quantize(x, 1 / 128)),
        "4-bit": partial(acl.ops.Linear(weights, bits=4, fast_math=True), x),
        "fp16": partial(acl.ops.Linear(weights.astype(np.float16)), x.astype(np.float16)),
    }
    numpy = partial(np.matmul, x, weights.T)
    return [
        Case(f"linear {kind} {rows}x{outputs}x{inputs}", call, numpy, 2 * rows * weights.size, 1e-3, True)
        for kind, call in layers.items()
    ]


def _images() -> list[Case]:
    x, photo = _random(56, 56, 64), _random(448, 448, 3)
    dense, by_channel = _random(64, 3, 3, 64), _random(3, 3, 64)
    convolution = acl.ops.Conv2d(dense, padding=1)
    depthwise = acl.ops.Conv2d(np.moveaxis(by_channel, 2, 0)[..., None], padding=1, groups=64)
    return [
        Case(
            "conv2d 3x3 56x56x64",
            partial(convolution, x),
            lambda: np.tensordot(_taps(x), dense, ((2, 3, 4), (1, 2, 3))),
            2 * 56 * 56 * dense.size,
            shows_scaling=True,
        ),
        Case(
            "depthwise 3x3 56x56x64",
            partial(depthwise, x),
            lambda: np.einsum("hwijc,ijc->hwc", _taps(x), by_channel),
            2 * 56 * 56 * by_channel.size,
            shows_scaling=True,
        ),
        Case(
            "max_pool2d 3x3 56x56x64",
            partial(acl.max_pool2d, x, 3, stride=2, padding=1),
            lambda: _taps(x, 2, -np.inf).max((2, 3)),
        ),
        Case("resize 448 to 224", partial(acl.resize, photo, (224, 224)), partial(_halve, photo)),
    ]


def cases() -> list[Case]:
    # Many rows are bound by arithmetic, and one row, as for each token of a language model, by memory.
    narrow = [*_narrow_products(128, 384, 1536), *_narrow_products(1, 2048, 2048)]
    return [*_elementwise(), *_matrices(), *_images(), *narrow]
