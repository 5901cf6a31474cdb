"""The calls into onnxruntime, with the settings that `acl` runs best."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace

import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.quantization.onnx_model import ONNXModel

from acl.cli.outline import with_branches
from acl.cli.quantize.selection import nodes_in
from acl.core.dtypes import Array
from acl.graph.files import ModelFiles
from acl.graph.lowerings.blocks import INT8_ACCURACY

# The first with a scale for each channel, and with DynamicQuantizeLinear.
_OLDEST_OPSET = {"static": 13, "dynamic": 11, "4bit": 11}
_IR_OF_OPSET_13 = 7
_BLOCK_SIZE = 32
_QUANTIZED_OPS = ("Quantize", "Dequantize", "QLinear", "Integer", "NBits", "Bnb4", "QGemm", "QAttention")
_FATAL = 4


@contextlib.contextmanager
def _in_onnxruntime(task: str) -> Iterator[None]:
    """Its log is advice on steps that are taken here, and its errors are of many classes."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(_FATAL)
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(f"cannot {task}: {error or type(error).__name__}") from error
    finally:
        logging.disable(level)


def _whole_model(files: ModelFiles) -> onnx.ModelProto:
    """With its weights, which `onnx.load` would refuse to follow into a download cache."""
    model = onnx.load_from_string(files.model.contents())
    tensors = [tensor for graph in with_branches(model.graph) for tensor in graph.initializer]
    tensors += [attribute.t for node in nodes_in(model.graph) for attribute in node.attribute]
    for tensor in filter(onnx.external_data_helper.uses_external_data, tensors):
        place = onnx.external_data_helper.ExternalDataInfo(tensor)
        start = place.offset or 0
        tensor.raw_data = files.weights(place.location).data[
            start : start + place.length if place.length else None
        ]
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return model


def _name_nodes(model: onnx.ModelProto) -> None:
    """As `acl` names them in profiles, and each differently, since the quantizer picks them by name."""
    taken = set()
    for node in nodes_in(model.graph):
        node.name = node.name or node.output[0]
        while node.name in taken:
            node.name += "_"
        taken.add(node.name)


def save(model: onnx.ModelProto, path: str) -> None:
    """With the weights in a file of their own, as a model of over 2 GB needs. It takes them from `model`."""
    onnx.save(model, path, save_as_external_data=True, location=f"{os.path.basename(path)}.data")


def prepared(files: ModelFiles, method: str, folder: str) -> onnx.ModelProto:
    """The float model in a recent opset, with constants and batch norms folded into its layers."""
    model = _whole_model(files)
    if found := next(
        (n for n in nodes_in(model.graph) if any(op in n.op_type for op in _QUANTIZED_OPS)), None
    ):
        raise ValueError(
            f"{files.name} is already quantized: it has {found.op_type}; start from the float model"
        )
    opset = next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), None)
    if opset and opset < _OLDEST_OPSET[method]:
        with _in_onnxruntime(f"convert {files.name} from opset {opset} to {_OLDEST_OPSET[method]}"):
            model = onnx.version_converter.convert_version(model, _OLDEST_OPSET[method])
    model.ir_version = max(model.ir_version, _IR_OF_OPSET_13)
    weights = {tensor.name for tensor in model.graph.initializer}
    for value in [value for value in model.graph.input if value.name in weights]:
        model.graph.input.remove(value)
    _name_nodes(model)
    save(model, whole := os.path.join(folder, "whole.onnx"))

    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    settings.optimized_model_filepath = os.path.join(folder, "folded.onnx")
    settings.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", "folded.data"
    )
    with _in_onnxruntime(f"load {files.name} in onnxruntime"):
        # That fusion wraps layers in reshapes, which hide them from acl's own.
        onnxruntime.InferenceSession(
            whole, settings, ["CPUExecutionProvider"], disabled_optimizers=["MatMulAddFusion"]
        )
    model = onnx.load(settings.optimized_model_filepath)
    if method != "static":
        names = {f"{node.name}_MatMul": node.name for node in nodes_in(model.graph) if node.op_type == "Gemm"}
        ONNXModel(model).replace_gemm_with_matmul()
        for node in nodes_in(model.graph):
            node.name = names.get(node.name, node.name)
    _name_nodes(model)
    return model


def quantized(
    source: str, method: str, nodes: Sequence[onnx.NodeProto], samples: Iterable[dict[str, Array]]
) -> onnx.ModelProto:
    names, kinds = [node.name for node in nodes], sorted({node.op_type for node in nodes})
    target, remaining = f"{source}.quantized.onnx", iter(samples)
    shared = {
        "op_types_to_quantize": kinds,
        "nodes_to_quantize": names,
        "per_channel": True,
        "use_external_data_format": True,
    }
    # Shapes are not inferred past onnxruntime's own operators.
    extras = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    with _in_onnxruntime("quantize the model"):
        if method == "4bit":
            return _in_blocks(onnx.load(source), names, kinds)
        if method == "dynamic":
            quantization.quantize_dynamic(
                source, target, extra_options=extras | {"EnableSubgraph": True}, **shared
            )
        else:
            quantization.quantize_static(
                source,
                target,
                SimpleNamespace(get_next=lambda: next(remaining, None)),
                activation_type=quantization.QuantType.QUInt8,
                # Such a result is scores, or goes on to a norm or a softmax: rounding it would gain nothing.
                extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm", "MatMul"]},
                **shared,
            )
        return onnx.load(target)


def _in_blocks(model: onnx.ModelProto, names: Sequence[str], kinds: Sequence[str]) -> onnx.ModelProto:
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    MatMulNBitsQuantizer(
        model,
        block_size=_BLOCK_SIZE,
        accuracy_level=INT8_ACCURACY,
        op_types_to_quantize=tuple(kinds),
        nodes_to_exclude={node.name for node in nodes_in(model.graph)} - set(names),
    ).process()
    # For a table it raises the opset without converting the nodes, though its operator needs no newer one.
    for entry in model.opset_import:
        entry.version = opsets.get(entry.domain, entry.version)
    return model
