"""Small ONNX networks with seeded weights. Importing this skips the test where onnx is missing."""

import numpy as np
import pytest

from support.arrays import sample

onnx = pytest.importorskip("onnx")
node = onnx.helper.make_node


def network(nodes, shape, **constants):
    """From the float32 input "x" to the output "y"."""
    x, y = (onnx.helper.make_tensor_value_info(*spec) for spec in [("x", 1, shape), ("y", 1, None)])
    tensors = [onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = onnx.helper.make_graph(nodes, "network", [x], [y], tensors)
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 21)], ir_version=10)


def classifier():
    """For images of (n, 3, h, w). It has what the passes fuse: a normalisation, activations, a residual."""
    nodes = [
        node("Conv", ["x", "stem", "bias"], ["a"], pads=[1, 1, 1, 1], strides=[2, 2], dilations=[1, 1]),
        node("BatchNormalization", ["a", "bias", "bias", "bias", "variance"], ["b"], epsilon=1e-3),
        node("Relu", ["b"], ["c"]),
        node("Conv", ["c", "depthwise"], ["d"], pads=[1, 1, 1, 1], group=16),
        node("Sigmoid", ["d"], ["e"]),
        node("Mul", ["d", "e"], ["f"]),
        node("Conv", ["f", "pointwise"], ["g"]),
        node("Add", ["g", "c"], ["h"]),
        node("Clip", ["h", "low", "high"], ["i"]),
        node("MaxPool", ["i"], ["j"], kernel_shape=[2, 2], strides=[2, 2], pads=[0, 0, 1, 1], ceil_mode=0),
        node("Concat", ["j", "j"], ["k"], axis=1),
        node("GlobalAveragePool", ["k"], ["l"]),
        node("Flatten", ["l"], ["m"], axis=1),
        node("Gemm", ["m", "head"], ["y"], transB=1, alpha=0.5),
    ]
    shapes = {
        "stem": (16, 3, 3, 3),
        "depthwise": (16, 1, 3, 3),
        "pointwise": (16, 16, 1, 1),
        "head": (10, 32),
    }
    weights = {name: sample(shape) / 4 for name, shape in {**shapes, "bias": 16}.items()}
    bounds = {"low": np.float32(0), "high": np.float32(6)}
    return network(nodes, ["n", 3, "h", "w"], variance=np.abs(sample(16)), **bounds, **weights)


def encoder():
    """For sequences of (n, length, 8): attention in two heads, and a normalisation written out."""
    nodes = [
        node("MatMul", ["x", "weights"], ["a"]),
        node("Add", ["a", "bias"], ["b"]),
        node("Reshape", ["b", "heads"], ["c"]),
        node("Transpose", ["c"], ["q"], perm=[0, 2, 1, 3]),
        node("Transpose", ["c"], ["k"], perm=[0, 2, 3, 1]),
        node("MatMul", ["q", "k"], ["d"]),
        node("Div", ["d", "two"], ["e"]),
        node("Softmax", ["e"], ["f"], axis=-1),
        node("MatMul", ["f", "q"], ["g"]),
        node("Transpose", ["g"], ["h"], perm=[0, 2, 1, 3]),
        node("Shape", ["x"], ["shape"]),
        node("Reshape", ["h", "shape"], ["i"]),
        node("Add", ["i", "x"], ["j"]),
        node("ReduceMean", ["j", "last"], ["mean"], keepdims=1),
        node("Sub", ["j", "mean"], ["l"]),
        node("Pow", ["l", "two"], ["m"]),
        node("ReduceMean", ["m", "last"], ["n"], keepdims=1),
        node("Add", ["n", "epsilon"], ["o"]),
        node("Sqrt", ["o"], ["p"]),
        node("Div", ["l", "p"], ["r"]),
        node("Mul", ["r", "bias"], ["y"]),
    ]
    constants = {"heads": [0, 0, 2, 4], "last": [-1], "two": np.float32(2), "epsilon": np.float32(1e-5)}
    return network(nodes, ["n", "length", 8], weights=sample((8, 8)) / 3, bias=sample(8), **constants)


def chain(layers, width):
    """Identity layers on (n, width), which take as long as any others."""
    names = ["x", *map(str, range(1, layers)), "y"]
    nodes = [node("MatMul", [names[i], "weights"], [names[i + 1]]) for i in range(layers)]
    return network(nodes, ["n", width], weights=np.eye(width, dtype=np.float32))
