"""Matrix products: `matmul` with its packing, and `ops.Linear` with constant weights."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import harness
import numpy as np
from harness import Case

import acl

# (M, N, K) and the target. After the first three: small, skinny, odd-sized and single-row.
SHAPES = {
    (256, 256, 256): 0.95,
    (1024, 1024, 1024): 0.95,
    (128, 1536, 384): 0.95,
    (700, 900, 500): 1.0,
    (16, 16, 16): 1.0,
    (64, 64, 64): 1.0,
    (16, 1536, 384): 1.0,
    (4, 1024, 1024): 1.0,
    (4096, 16, 64): 1.0,
    (1024, 1, 1024): 1.0,
    (127, 253, 131): 1.0,
    (1, 1000, 2048): 1.0,
    (1, 384, 384): 1.0,
}


def on_torch(a: np.ndarray, b: np.ndarray) -> Callable[[], Any]:
    torch = harness.torch()
    return partial(torch.matmul, torch.from_numpy(a), torch.from_numpy(b))


def products(m: int, n: int, k: int, target: float) -> Iterator[Case]:
    a, b = harness.random(m, k), harness.random(k, n, seed=1)
    plain = {
        "acl": lambda: partial(acl.matmul, a, b),
        "numpy": lambda: partial(np.matmul, a, b),
        "torch": lambda: on_torch(a, b),
    }
    packed = {
        "acl": lambda: partial(acl.ops.Linear(b.T), a),
        "onnxruntime": lambda: harness.onnxruntime_op("MatMul", a, b, constants=(1,)),
    }
    yield Case(f"matmul {m}x{n}x{k}", plain, target, flops=2 * m * n * k)
    yield Case(f"Linear {m}x{n}x{k}", packed, target, flops=2 * m * n * k)


def cases() -> Iterator[Case]:
    for shape, target in SHAPES.items():
        yield from products(*shape, target)


if __name__ == "__main__":
    harness.main(__file__)
