"""A list of layers as a TFLite or an ONNX file."""

import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
from cases import Layer
from onnx import helper, numpy_helper

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.tflite_files import File, Stored, options

# TFLite's operator and its table of options, and ONNX's operator.
NAMES = {
    "conv": ("CONV_2D", "Conv2D", "Conv"),
    "depthwise": ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", "Conv"),
    "dense": ("FULLY_CONNECTED", "FullyConnected", "Gemm"),
    "maximum": ("MAX_POOL_2D", "Pool2D", "MaxPool"),
    "average": ("AVERAGE_POOL_2D", "Pool2D", "GlobalAveragePool"),
    "add": ("ADD", "Add", "Add"),
    "softmax": ("SOFTMAX", "Softmax", "Softmax"),
}
TFLITE_ACTIVATIONS = {0: 0, math.inf: 1, 6: 3}


def as_tflite(layers: list[Layer]) -> bytes:
    file, dtype = File(), layers[0]["values"].dtype
    main = file.main

    def stored(values: np.ndarray, *quantization: Any) -> Any:
        return Stored(values, *quantization) if dtype == np.int8 else values

    results = [stored(np.zeros(layer["shape"], dtype), *layer["steps"]) for layer in layers]
    tensors = [main.input(results[0])]
    for layer, result in zip(layers[1:], results[1:], strict=True):
        kind, inputs = layer["kind"], [tensors[x] for x in layer["inputs"]]
        if "weights" in layer:
            weights = stored(layer["weights"], layer.get("scales"), 0, 3 * (kind == "depthwise"))
            inputs += main.constant(weights), main.constant(stored(layer["bias"], layer.get("units")))
        table = options(NAMES[kind][1])
        fields = {
            "fusedActivationFunction": TFLITE_ACTIVATIONS[layer["ceiling"]],
            "beta": 1,
            "depthMultiplier": 1,
        }
        fields |= dict.fromkeys(("strideH", "strideW"), layer.get("stride"))
        fields |= dict.fromkeys(("filterHeight", "filterWidth"), layer.get("kernel"))
        vars(table).update({name: value for name, value in fields.items() if hasattr(table, name)})
        tensors.append(main.op(NAMES[kind][0], inputs, result, options=table))
    main.give(tensors[-1])
    return bytes(file)


def as_onnx(layers: list[Layer]) -> bytes:
    """Floats are NCHW. Bytes are in QDQ form, and NHWC at both ends, so that the Transposes cancel."""
    x, nodes, constants = layers[0]["values"], [], []
    is_quantized, is_image = x.dtype == np.int8, x.ndim == 4

    def node(op: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else constant(each) for each in inputs]
        nodes.append(helper.make_node(op, names, [f"t{len(nodes) + 1}"], **attributes))
        return nodes[-1].output[0]

    def constant(values: np.ndarray) -> str:
        constants.append(numpy_helper.from_array(np.asarray(values), f"c{len(constants)}"))
        return constants[-1].name

    def real(values: Any, scales: Any, zero_point: np.generic) -> Any:
        if not is_quantized:
            return values
        scales = np.float32(scales).squeeze()
        return node("DequantizeLinear", values, scales, np.full(scales.shape, zero_point), axis=0)

    tensors = [node("Transpose", "t0", perm=[0, 3, 1, 2]) if is_quantized and is_image else "t0"]
    for layer in layers[1:]:
        kind, (scale, zero_point) = layer["kind"], layer["steps"]
        inputs = [
            real(tensors[i], layers[i]["steps"][0], np.int8(layers[i]["steps"][1])) for i in layer["inputs"]
        ]
        attributes: dict[str, Any] = {"transB": 1} if kind == "dense" else {}
        if "weights" in layer:
            order = {"conv": (0, 3, 1, 2), "depthwise": (3, 0, 1, 2), "dense": (0, 1)}[kind]
            inputs.append(real(layer["weights"].transpose(order), layer.get("scales"), np.int8(0)))
            inputs.append(real(layer["bias"], layer.get("units"), np.int32(0)))
        if kind in ("conv", "depthwise", "maximum"):
            attributes = {"kernel_shape": [layer["kernel"]] * 2, "strides": [layer["stride"]] * 2}
            attributes["pads"] = np.repeat(layer["padding"], 2).tolist()
        if kind == "depthwise":
            attributes["group"] = layer["shape"][-1]
        y = node(NAMES[kind][2], *inputs, **attributes)
        if is_quantized:  # Saturation does the activation's work.
            y = node("QuantizeLinear", y, np.float32(scale), np.int8(zero_point))
        elif layer["ceiling"]:
            y = node("Clip", y, np.float32(0), np.float32(6)) if layer["ceiling"] == 6 else node("Relu", y)
        tensors.append(y)
    y = node("Transpose", tensors[-1], perm=[0, 2, 3, 1]) if is_quantized and is_image else tensors[-1]
    shape = x.transpose(0, 3, 1, 2).shape if is_image and not is_quantized else x.shape
    source = helper.make_tensor_value_info("t0", helper.np_dtype_to_tensor_dtype(x.dtype), shape)
    graph = helper.make_graph(nodes, "layers", [source], [helper.make_empty_tensor_value_info(y)], constants)
    opsets = [helper.make_opsetid("", 19)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
