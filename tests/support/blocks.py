"""Weights that are quantized in blocks: models that hold them, and the formulas for them in NumPy."""

from typing import NamedTuple

import numpy as np


def packed(values, bits):
    """Along the last axis, lowest bits first. Each row is filled out to whole bytes."""
    count = 8 // bits
    values = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % count)])
    groups = values.reshape(*values.shape[:-1], -1, count).astype(np.uint8) & (1 << bits) - 1
    return (groups << np.arange(0, 8, bits, dtype=np.uint8)).sum(-1, dtype=np.uint8)


class Matrix(NamedTuple):
    values: np.ndarray  # (columns, blocks, block)
    scales: np.ndarray
    zero_points: np.ndarray | None
    depth: int
    bits: int

    @classmethod
    def random(cls, columns, depth, bits=4, block=32, zero_points=None, scales=np.float32, seed=0):
        """`zero_points` is None, "whole" or "float". The scales are float32 that the given type holds."""
        rng, shape = np.random.default_rng(seed), (columns, -(-depth // block))
        values = rng.integers(0, 1 << bits, (*shape, block), np.uint8)
        sizes = (rng.standard_normal(shape) / (1 << bits)).astype(scales).astype(np.float32)
        zeros = {
            None: None,
            "whole": rng.integers(0, 1 << bits, shape, np.uint8),
            "float": rng.uniform(0, 1 << bits, shape).astype(scales).astype(np.float32),
        }
        return cls(values, sizes, zeros[zero_points], depth, bits)

    @property
    def zeros(self):
        middle = np.full(self.scales.shape, 1 << self.bits - 1)
        return (middle if self.zero_points is None else self.zero_points).astype(np.float32)

    @property
    def dequantized(self):
        """(columns, depth), in float32."""
        weights = (self.values - self.zeros[..., None]) * self.scales[..., None].astype(np.float32)
        return weights.reshape(len(weights), -1)[:, : self.depth]

    def times_rounded(self, a):
        """The formula of docs/quantization.md, one float32 operation at a time."""
        columns, blocks, block = self.values.shape
        x = np.pad(a.astype(np.float32), [(0, 0), (0, blocks * block - self.depth)]).reshape(
            -1, blocks, block
        )
        largest, middle = np.maximum(np.abs(x).max(-1), np.float32(2**-100)), 1 << self.bits - 1
        q = np.rint(x * (127 / largest)[..., None]).astype(np.int64)
        total = np.zeros((len(a), columns), np.float32)
        for b in range(blocks):
            sums = (q[:, b] @ (self.values[:, b].astype(np.int64) - middle).T).astype(np.float32)
            sums -= (self.zeros[:, b] - middle) * q[:, b].sum(-1, keepdims=True).astype(np.float32)
            total += sums * self.scales[:, b] * (largest[:, b, None] / 127)
        return total

    def initializers(self, name="w"):
        """Under the names that `inputs` lists."""
        found = {f"{name}_b": packed(self.values, self.bits), f"{name}_s": self.scales}
        if (zeros := self.zero_points) is not None:
            found[f"{name}_z"] = packed(zeros, self.bits) if zeros.dtype == np.uint8 else zeros
        return found

    def product(self, x="x", name="w", accuracy=0, bias=""):
        """A MatMulNBits in ONNX's text form."""
        columns, _, block = self.values.shape
        inputs = [x, f"{name}_b", f"{name}_s", '""' if self.zero_points is None else f"{name}_z"]
        attributes = (
            f"K={self.depth}, N={columns}, bits={self.bits}, block_size={block}, accuracy_level={accuracy}"
        )
        inputs += ['""', bias] if bias else []
        return f"com.microsoft.MatMulNBits<{attributes}>({', '.join(inputs)})"
