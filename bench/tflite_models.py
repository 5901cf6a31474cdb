"""TFLite files beside LiteRT with XNNPACK: pip install --no-deps -r .ci/models.txt"""

import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import Case
from runtimes import Run

import acl

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.tflite_files import MEDIAPIPE, File, LiteRT, Stored, options, published, quantized

SAME, VALID, RELU6 = 0, 1, 3
# Each stage of MobileNetV2: the expansion, the channels, the blocks and the first block's stride.
STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)
# The scale and the zero point of activations after ReLU6, and of the others.
CLAMPED, SIGNED = (6 / 255, -128), (1 / 16, 0)


def mobilenet_v2(dtype: type) -> bytes:
    """With random weights. In int8 they have a scale for each channel, and in the older uint8 one in all."""
    file, rng = File(), np.random.default_rng(0)
    main = file.main

    def activations(shape: list[int], steps: tuple[float, int]) -> Stored:
        return Stored(np.zeros(shape, dtype), steps[0], steps[1] + 128 * (dtype == np.uint8))

    def parameters(x: int, shape: tuple[int, ...], axis: int) -> list[int]:
        spread = math.sqrt(shape[axis] / math.prod(shape))
        form = (axis, True) if dtype == np.int8 else ()
        weights = quantized(rng.normal(0, spread, shape), dtype, *form)
        unit = main.table.tensors[x].quantization.scale * weights.scale
        bias = Stored(np.int32(rng.normal(0, 0.2, shape[axis]) / unit), unit)
        return [main.constant(weights), main.constant(bias)]

    def convolve(
        x: int,
        channels: int | None,
        taps: int = 1,
        stride: int = 1,
        padding: int = SAME,
        activation: int = RELU6,
    ) -> int:
        """Without `channels` it is depthwise."""
        _, size, _, depth = main.table.tensors[x].shape
        kind, table = ("CONV_2D", "Conv2D") if channels else ("DEPTHWISE_CONV_2D", "DepthwiseConv2D")
        fields = {
            "padding": padding,
            "strideH": stride,
            "strideW": stride,
            "fusedActivationFunction": activation,
        }
        fields |= {} if channels else {"depthMultiplier": 1}
        operands = parameters(x, (channels or 1, taps, taps, depth), 0 if channels else 3)
        y = activations([1, *[size // stride] * 2, channels or depth], CLAMPED if activation else SIGNED)
        return main.op(kind, [x, *operands], y, options=options(table, **fields))

    def padded(x: int) -> int:
        """As Keras does before a stride."""
        widths = np.int32([[0, 0], [0, 1], [0, 1], [0, 0]])
        y = activations(widths.sum(1) + main.table.tensors[x].shape, CLAMPED)
        return main.op("PAD", [x, main.constant(widths)], y)

    x = convolve(main.input(activations([1, 224, 224, 3], (1 / 128, 0))), 32, 3, 2)
    for expansion, channels, blocks, stride in STAGES:
        for block in range(blocks):
            shape = main.table.tensors[x].shape
            y = convolve(x, expansion * shape[3]) if expansion > 1 else x
            y = convolve(y, None, 3) if block or stride == 1 else convolve(padded(y), None, 3, stride, VALID)
            y = convolve(y, channels, activation=0)
            x = main.op("ADD", [x, y], activations(shape, SIGNED), options=options("Add")) if block else y
    operands = [convolve(x, 1280), main.constant([1, 2])]
    x = main.op("MEAN", operands, activations([1, 1280], CLAMPED), options=options("Reducer"))
    operands, logits = [x, *parameters(x, (1000, 1280), 0)], activations([1, 1000], SIGNED)
    main.give(main.op("FULLY_CONNECTED", operands, logits, options=options("FullyConnected")))
    return bytes(file)


def sample(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    values = np.random.default_rng(0).random(shape, np.float32)
    return values if dtype == np.float32 else (256 * values + np.iinfo(dtype).min).astype(dtype)


def on_acl(read: Callable[[], bytes]) -> Run:
    network = acl.load(read())
    [spec] = network.inputs
    return partial(network, sample(spec.shape, spec.dtype))


def stream_on_acl(read: Callable[[], bytes]) -> Run:
    stream = acl.load(read()).stream()
    [spec] = stream.inputs
    return partial(stream, sample(spec.shape, spec.dtype))


def on_litert(read: Callable[[], bytes]) -> Run:
    runner = LiteRT(read(), xnnpack=True, threads=harness.threads())
    [details] = runner.interpreter.get_input_details()
    return partial(runner, sample(tuple(details["shape"]), details["dtype"]))


def contest(
    name: str,
    read: Callable[[], bytes],
    target: float | None,
    tolerance: float,
    ours: Callable[..., Run] = on_acl,
) -> Case:
    return Case(name, {"acl": partial(ours, read), "litert": partial(on_litert, read)}, target, tolerance)


def loading(make: Callable[..., Run], path: Path) -> Run:
    return lambda: make(path.read_bytes)()


def cases() -> Iterator[Case]:
    # Each layer may round a step apart, and those add up.
    for dtype in np.int8, np.uint8:
        yield contest(f"MobileNetV2, {dtype.__name__}", partial(mobilenet_v2, dtype), 1.0, 0.05)
    for name, path in published("mediapipe").items():
        if name in MEDIAPIPE:
            yield contest(name, path.read_bytes, 1.1, 1e-3)
    for name, path in published("pymicro_wakeword").items():
        yield contest(f"wake word: {name}", path.read_bytes, None, 1e-3, stream_on_acl)
    for name, path in published("mediapipe").items():
        if name in ("hand_recrop", "pose_landmark_full"):
            loads = {"acl": partial(loading, on_acl, path), "litert": partial(loading, on_litert, path)}
            yield Case(f"to the first result: {name}", loads, None, 1e-3)


if __name__ == "__main__":
    harness.main(__file__)
