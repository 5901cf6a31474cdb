"""Products with weights that are quantized in blocks, beside onnxruntime's MatMulNBits.

After the table come the shares of one core's limits: of its int8 or float multiply-adds for a prompt, and of
its memory bandwidth for decoding, where so many matrices take turns that none stays in a cache.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import harness
import machine
import numpy as np
from harness import Case

import acl

# More than a last-level cache holds, in bytes.
_UNCACHED = 96 << 20


class Product(NamedTuple):
    rows: int
    columns: int
    depth: int
    bits: int = 4
    block: int = 32
    accuracy: int = 4
    has_zero_points: bool = False

    @property
    def name(self) -> str:
        form = f"q{self.bits}/{self.block}{'z' * self.has_zero_points} {'int8' if self.accuracy else 'float'}"
        return f"{'decode' if self.is_decoding else 'prompt'} {self.rows}x{self.columns}x{self.depth} {form}"

    @property
    def is_decoding(self) -> bool:
        return self.rows <= 4

    @property
    def nbytes(self) -> int:
        """Of one matrix, with its scales and zero points in 16 bits."""
        return (
            self.columns
            * self.depth
            // self.block
            * (self.block * self.bits // 8 + 2 + 2 * self.has_zero_points)
        )

    @property
    def pairs(self) -> int:
        return math.ceil(_UNCACHED / 2 / self.nbytes) if self.is_decoding else 1


PRODUCTS = [
    Product(128, 1536, 576),
    Product(1024, 2048, 512),
    Product(16, 896, 896),
    Product(128, 3072, 4096),
    Product(128, 1024, 1024, block=128, has_zero_points=True),
    Product(128, 1024, 1024, bits=8),
    Product(128, 1024, 1024, accuracy=0),
    Product(1, 1536, 576),
    Product(1, 384, 384),
    Product(1, 4096, 4096),
    Product(4, 2048, 1024),
    Product(1, 2048, 1024, block=128, has_zero_points=True),
    Product(1, 2048, 1024, bits=8),
    Product(1, 2048, 1024, accuracy=0),
]


def model_of(product: Product) -> bytes:
    """A chain of products, to the number of columns and back."""
    from onnx import TensorProto, helper, numpy_helper

    rng, nodes, weights = np.random.default_rng(0), [], []
    for index in range(2 * product.pairs):
        columns, depth = product[1:3][:: -1 if index % 2 else 1]
        shape = columns, depth // product.block
        # These keep the size of the values, and have few bits, as those made from 16-bit weights do.
        scales = (rng.choice([-1, 1], shape) * math.sqrt(12 / depth) / 2**product.bits).astype(np.float16)
        arrays = [
            np.frombuffer(rng.bytes(columns * depth * product.bits // 8), np.uint8).reshape(*shape, -1),
            scales.astype(np.float32),
            *[np.full((columns, -(-shape[1] * product.bits // 8)), 0x78, np.uint8)] * product.has_zero_points,
        ]
        names = [f"{kind}{index}" for kind in "bsz"[: len(arrays)]]
        weights += map(numpy_helper.from_array, arrays, names)
        attributes = {"bits": product.bits, "block_size": product.block, "accuracy_level": product.accuracy}
        inputs, outputs = [f"x{index}", *names], [f"x{index + 1}"]
        nodes.append(
            helper.make_node(
                "MatMulNBits", inputs, outputs, domain="com.microsoft", K=depth, N=columns, **attributes
            )
        )
    ends = [
        [helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, (product.rows, product.depth))]
        for i in (0, len(nodes))
    ]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "blocks", *ends, weights)
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())


def on_acl(product: Product, x: np.ndarray) -> Callable[[], Any]:
    return partial(acl.load(model_of(product)), x)


def on_onnxruntime(product: Product, x: np.ndarray) -> Callable[[], Any]:
    return partial(harness.onnxruntime_session(model_of(product)).run, None, {"x0": x})


def cases() -> Iterator[Case]:
    for product in PRODUCTS:
        x = harness.random(product.rows, product.depth)
        yield Case(
            product.name,
            {"acl": partial(on_acl, product, x), "onnxruntime": partial(on_onnxruntime, product, x)},
            target=1.2 if product.is_decoding else 1.5 if product.accuracy else 1.0,
            # A value that rounds the other way moves all the later ones, at each of a long chain's products.
            tolerance=1e-4 if not product.accuracy else 0.01 * math.sqrt(2 * product.pairs),
            flops=4 * product.pairs * math.prod(product[:3]),
        )


def report_shares(results: list[harness.Result]) -> None:
    limits, products = machine.measure(), {product.name: product for product in PRODUCTS}
    print(
        f"\nOne core of {limits.cpu}: {limits.gigabytes_per_second:.1f} GB/s, {limits.gflops:.0f} GFLOP/s, ",
        end="",
    )
    print(f"{limits.int8_gops:.0f} GOP/s of int8 dot products")
    for result in results:
        product, seconds = products[result.name], result.seconds["acl"]
        if product.is_decoding:
            rate, limit, unit = 2 * product.pairs * product.nbytes, limits.gigabytes_per_second, "GB/s"
        else:
            rate, limit, unit = (
                int(result.flops),
                limits.int8_gops if product.accuracy else limits.gflops,
                "GOP/s",
            )
        share = f"{rate / seconds / 1e9 / limit / result.threads:.0%}" if limit else "-"
        print(f"{result.name:<40} {result.threads}t {rate / seconds / 1e9:7.1f} {unit:<6}{share:>5}")


if __name__ == "__main__":
    report_shares(harness.main(__file__))
