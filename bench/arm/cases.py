"""The work whose instructions are counted, as lists of layers that every library can be given."""

import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))
from tflite_models import STAGES

# Plain data, since the emulated Python reads it too. Layer 0 is the input, and the last is the result.
Layer = dict[str, Any]
# The scale and the zero point of 8-bit activations: of either sign, and after ReLU or ReLU6.
SIGNED, RECTIFIED = (1 / 16, 0), (6 / 255, -128)


class Network:
    """Square NHWC images or matrices, with random weights. A tensor is the number of its layer."""

    def __init__(self, shape: tuple[int, ...], dtype: str) -> None:
        self.layers: list[Layer] = []
        self.is_quantized, self.rng = dtype == "int8", np.random.default_rng(0)
        x = self.rng.standard_normal(shape, np.float32)
        self._append("input", [], shape, values=np.int8(x / SIGNED[0]) if self.is_quantized else x)

    def _append(self, kind: str, inputs: list[int], shape: tuple[int, ...], **fields: Any) -> int:
        """`ceiling` is 6 for ReLU6, infinity for ReLU, and otherwise 0."""
        steps = RECTIFIED if fields.get("ceiling") else SIGNED
        layer = {"kind": kind, "inputs": inputs, "shape": shape, "steps": steps, "ceiling": 0}
        self.layers.append(layer | fields)
        return len(self.layers) - 1

    def _parameters(self, x: int, shape: tuple[int, ...], axis: int | None) -> Layer:
        """In int8, the weights have a scale for each entry of `axis`, or else one in all."""
        outputs = shape[axis or 0]
        spread = math.sqrt(outputs / math.prod(shape))
        bias = self.rng.normal(0, 0.2, outputs)
        if not self.is_quantized:
            return {"weights": spread * self.rng.standard_normal(shape, np.float32), "bias": np.float32(bias)}
        scales = np.float32(spread / 73 * self.rng.uniform(0.8, 1.2, 1 if axis is None else outputs))
        units = scales * np.float32(self.layers[x]["steps"][0])
        weights = self.rng.integers(-127, 128, shape, np.int8)
        return {"weights": weights, "bias": np.int32(bias / units), "scales": scales, "units": units}

    def _slide(self, kind: str, x: int, channels: int, kernel: int, stride: int, **fields: Any) -> int:
        """With TensorFlow's SAME padding."""
        size = self.layers[x]["shape"][1]
        output = -(-size // stride)
        total = max(0, (output - 1) * stride + kernel - size)
        window = {"kernel": kernel, "stride": stride, "padding": (total // 2, total - total // 2)}
        return self._append(kind, [x], (1, output, output, channels), **window, **fields)

    def channels(self, x: int) -> int:
        return self.layers[x]["shape"][-1]

    def conv(self, x: int, outputs: int, kernel: int, stride: int = 1, ceiling: float = 0) -> int:
        parameters = self._parameters(x, (outputs, kernel, kernel, self.channels(x)), 0)
        return self._slide("conv", x, outputs, kernel, stride, ceiling=ceiling, **parameters)

    def depthwise(self, x: int, kernel: int, stride: int, ceiling: float = 0) -> int:
        parameters = self._parameters(x, (1, kernel, kernel, self.channels(x)), 3)
        return self._slide("depthwise", x, self.channels(x), kernel, stride, ceiling=ceiling, **parameters)

    def dense(self, x: int, outputs: int) -> int:
        parameters = self._parameters(x, (outputs, self.channels(x)), None)
        return self._append("dense", [x], (self.layers[x]["shape"][0], outputs), **parameters)

    def pool(self, x: int, kind: str, kernel: int, stride: int) -> int:
        return self._slide(kind, x, self.channels(x), kernel, stride, steps=self.layers[x]["steps"])

    def average(self, x: int) -> int:
        size = self.layers[x]["shape"][1]
        return self.pool(x, "average", size, size)

    def add(self, x: int, y: int, ceiling: float = 0) -> int:
        return self._append("add", [x, y], self.layers[x]["shape"], ceiling=ceiling)

    def softmax(self, x: int) -> int:
        return self._append("softmax", [x], self.layers[x]["shape"])


def resnet18(net: Network, x: int) -> int:
    x = net.pool(net.conv(x, 64, 7, 2, math.inf), "maximum", 3, 2)
    for channels in 64, 64, 128, 128, 256, 256, 512, 512:
        stride = channels // net.channels(x)
        y = net.conv(net.conv(x, channels, 3, stride, math.inf), channels, 3)
        x = net.add(y, net.conv(x, channels, 1, 2) if stride == 2 else x, math.inf)
    return net.conv(net.average(x), 1000, 1)


def mobilenet_v2(net: Network, x: int) -> int:
    x = net.conv(x, 32, 3, 2, 6)
    for expansion, channels, blocks, stride in STAGES:
        for block in range(blocks):
            y = net.conv(x, expansion * net.channels(x), 1, 1, 6) if expansion > 1 else x
            y = net.conv(net.depthwise(y, 3, 1 if block else stride, 6), channels, 1)
            x = net.add(x, y) if block else y
    return net.conv(net.average(net.conv(x, 1280, 1, 1, 6)), 1000, 1)


Work = tuple[str, tuple[int, ...], Callable[[Network, int], int]]


def gemm(rows: int, columns: int, depth: int) -> Work:
    return f"GEMM {rows}x{columns}x{depth}", (rows, depth), partial(Network.dense, outputs=columns)


def conv(size: int, inputs: int, outputs: int, kernel: int, stride: int = 1) -> Work:
    build = partial(Network.conv, outputs=outputs, kernel=kernel, stride=stride)
    return (
        f"conv {kernel}x{kernel}/{stride} {size}x{size}x{inputs} to {outputs}",
        (1, size, size, inputs),
        build,
    )


def depthwise(size: int, channels: int, stride: int = 1) -> Work:
    build = partial(Network.depthwise, kernel=3, stride=stride)
    return f"depthwise 3x3/{stride} {size}x{size}x{channels}", (1, size, size, channels), build


IN_BOTH_TYPES: list[Work] = [
    *(gemm(256, 256, 256), gemm(1, 1000, 1280)),
    *(conv(56, 64, 64, 3), conv(56, 64, 128, 3, 2), conv(14, 1024, 256, 1)),
    *(conv(224, 3, 32, 3, 2), conv(112, 16, 96, 1), conv(56, 144, 24, 1), conv(7, 960, 160, 1)),
    *(depthwise(112, 32), depthwise(112, 96, 2), depthwise(56, 144), depthwise(14, 384), depthwise(7, 960)),
    (
        "max pool 3x3/2 112x112x64",
        (1, 112, 112, 64),
        partial(Network.pool, kind="maximum", kernel=3, stride=2),
    ),
    ("average pool 7x7x1280", (1, 7, 7, 1280), Network.average),
    ("ResNet-18 at 64x64", (1, 64, 64, 3), resnet18),
    ("MobileNetV2 at 96x96", (1, 96, 96, 3), mobilenet_v2),
]
IN_FP32: list[Work] = [
    conv(14, 256, 256, 3),
    ("softmax 1x1000", (1, 1000), Network.softmax),
    ("softmax 1536x128", (1536, 128), Network.softmax),
]


def layers_of(work: Work, dtype: str) -> list[Layer]:
    network = Network(work[1], dtype)
    work[2](network, 0)
    return network.layers


def cases() -> Iterator[tuple[str, Callable[[], list[Layer]]]]:
    for dtype, works in ("fp32", IN_BOTH_TYPES + IN_FP32), ("int8", IN_BOTH_TYPES):
        for work in works:
            yield f"{dtype} {work[0]}", partial(layers_of, work, dtype)
