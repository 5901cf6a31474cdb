"""Instructions executed by one warm call on an emulated Neoverse N1, beside onnxruntime's."""

import pickle
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from emulator import HERE, TOOLS, output_of, run_guest, tool
from onnx import TensorProto, helper, numpy_helper

Case = dict[str, Any]


def random(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def model(op: str, x: np.ndarray, *constants: np.ndarray, **attributes: Any) -> bytes:
    weights = [numpy_helper.from_array(array, f"w{index}") for index, array in enumerate(constants)]
    shape = x.transpose(0, 3, 1, 2).shape if x.ndim == 4 else x.shape
    graph = helper.make_graph(
        [helper.make_node(op, ["x", *(tensor.name for tensor in weights)], ["y"], **attributes)],
        op,
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_empty_tensor_value_info("y")],
        weights,
    )
    opsets = [helper.make_opsetid("", 21)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def case(name: str, onnx: bytes, function: str, x: np.ndarray, *constants: Any, **keywords: Any) -> Case:
    return dict(name=name, model=onnx, function=function, x=x, constants=constants, keywords=keywords)  # noqa: C408


def linear(rows: int, columns: int, depth: int) -> Case:
    x, weights = random(rows, depth), random(columns, depth)
    return case(f"GEMM {rows}x{columns}x{depth}", model("MatMul", x, weights.T), "Linear", x, weights)


def convolution(size: int, inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> Case:
    x, bias = random(1, size, size, inputs), random(outputs)
    weights, padding = random(outputs, kernel, kernel, inputs // groups), kernel // 2
    attributes = {"pads": [padding] * 4, "strides": [stride] * 2, "group": groups}
    onnx = model("Conv", x, weights.transpose(0, 3, 1, 2), bias, **attributes)
    kind, result = ("depthwise", "") if groups > 1 else ("conv", f" to {outputs}")
    name = f"{kind} {kernel}x{kernel}/{stride} {size}x{size}x{inputs}{result}"
    return case(name, onnx, "Conv2d", x, weights, bias, stride=stride, padding=padding, groups=groups)


def cases() -> Iterator[Case]:
    yield from (linear(256, 256, 256), linear(128, 1536, 384), linear(1, 1000, 1280))
    # ResNet.
    yield from (convolution(56, 64, 64, 3), convolution(14, 256, 256, 3), convolution(56, 64, 128, 3, 2))
    yield from (convolution(56, 64, 256, 1), convolution(14, 1024, 256, 1))
    # MobileNet.
    yield convolution(224, 3, 32, 3, 2)
    yield from (convolution(112, 16, 96, 1), convolution(56, 144, 24, 1), convolution(7, 960, 160, 1))
    for size, channels, stride in (112, 32, 1), (112, 96, 2), (56, 144, 1), (14, 384, 1), (7, 960, 1):
        yield convolution(size, channels, channels, 3, stride, channels)
    x = random(1, 112, 112, 64)
    onnx = model("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    yield case("max pool 3x3/2 112x112x64", onnx, "max_pool2d", x, kernel_size=3, stride=2, padding=1)
    x = random(1, 7, 7, 1280)
    yield case("average pool 7x7x1280", model("GlobalAveragePool", x), "avg_pool2d", x, kernel_size=7)
    for x in random(1, 1000), random(1536, 128):
        yield case("softmax {}x{}".format(*x.shape), model("Softmax", x), "softmax", x)


def build_plugin(folder: str) -> Path:
    qemu = re.search(r"version (\d+)", output_of(tool("qemu-aarch64", "qemu-user"), "--version"))
    plugin, version = Path(folder, "count.so"), 1 if int(qemu[1]) < 9 else 2
    flags = "-O2", "-shared", "-fPIC", f"-DPLUGIN_VERSION={version}"
    output_of(tool("gcc", "gcc"), *flags, HERE / "count_instructions.c", "-o", plugin)
    return plugin


def report(wheel: Path, pattern: str) -> int:
    """Print the table, and return the number of misses."""
    chosen = [case for case in cases() if re.search(pattern, case["name"])]
    if not chosen:
        return 0
    output_of(TOOLS / "make-sysroot", "onnxruntime")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cases.pickle")
        file.write_bytes(pickle.dumps(chosen))
        plugin = str(build_plugin(folder))
        text = run_guest(wheel, "run", file, QEMU_PLUGIN=plugin, ORT_DISABLE_TELEMETRY="1")
    counts = np.int64(re.findall(r"^instructions (\d+)", text, re.MULTILINE)).reshape(len(chosen), 4)
    peer = re.search("onnxruntime .*", text)[0]
    print(f"{'Instructions on Neoverse N1':<36}{'acl':>12}{peer:>20}{'ratio':>7}")
    for case, (_, ours, _, theirs) in zip(chosen, counts, strict=True):
        print(
            f"{case['name']:<36}{ours:>12,}{theirs:>20,}{ours / theirs:>7.2f}",
            "MISS" if ours > theirs else "",
        )
    return int(np.sum(counts[:, 1] > counts[:, 3]))
