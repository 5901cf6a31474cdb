"""Writes TFLite models, and runs them in LiteRT. The benchmarks use it too."""

import importlib.util
import os
from pathlib import Path
from typing import NamedTuple

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema


class Stored(NamedTuple):
    """Quantized values."""

    values: np.ndarray
    scale: object
    zero_point: object = 0
    axis: int = 0


def quantized(x, dtype=np.int8, axis=None, is_symmetric=False):
    """Over the range of x, or of each entry of one axis."""
    limits, others = np.iinfo(dtype), tuple(a for a in range(x.ndim) if a != axis)
    low, high = np.minimum(x.min(others, keepdims=True), 0), np.maximum(x.max(others, keepdims=True), 1e-6)
    if is_symmetric:
        scale = np.float32(np.maximum(high, -low) / limits.max)
        zero_point = np.zeros(scale.shape)
    else:
        scale = np.float32((high - low) / (limits.max - limits.min))
        zero_point = np.rint(limits.min - low / scale)
    values = np.clip(np.rint(x / scale) + zero_point, limits.min, limits.max).astype(dtype)
    return Stored(values, scale.ravel(), zero_point.ravel().astype(int), axis or 0)


def options(table, **fields):
    """`options("Add", fusedActivationFunction=1)`."""
    made = getattr(schema, f"{table}OptionsT")()
    assert fields.keys() <= vars(made).keys()
    vars(made).update(fields)
    return made


class Subgraph:
    """Tensors are their numbers."""

    def __init__(self, file):
        self.file, self.table, self.number = file, schema.SubGraphT(), len(file.model.subgraphs)
        self.table.tensors, self.table.operators, self.table.inputs, self.table.outputs = [], [], [], []
        file.model.subgraphs.append(self.table)

    def tensor(self, like, **fields):
        """`like` is an array, a `Stored`, a NumPy type or the name of a type."""
        entry = schema.TensorT()
        entry.name = f"t{len(self.table.tensors)}"
        if isinstance(like, Stored):
            entry.quantization = q = schema.QuantizationParametersT()
            q.scale, q.quantizedDimension = np.float32(like.scale).ravel(), like.axis
            q.zeroPoint, like = np.full(q.scale.shape, like.zero_point, np.int64), like.values
        is_array = isinstance(like, np.ndarray | np.generic)
        kind = like if isinstance(like, str) else np.dtype(like.dtype if is_array else like).name
        entry.type, entry.shape = (
            getattr(schema.TensorType, kind.upper()),
            list(like.shape) if is_array else [],
        )
        vars(entry).update(fields)
        self.table.tensors.append(entry)
        return len(self.table.tensors) - 1

    def input(self, like, **fields):
        self.table.inputs.append(self.tensor(like, **fields))
        return self.table.inputs[-1]

    def constant(self, value, **fields):
        """Python's integers become int32."""
        value = np.array(value, np.int32) if isinstance(value, list | int) else value
        data = (value.values if isinstance(value, Stored) else value).tobytes()
        return self.tensor(value, buffer=self.file.buffer(data), **fields)

    def op(self, kind, inputs, *results, options=None, custom=b""):
        """Adds an operator whose outputs are like `results`, and returns them, or the only one."""
        entry, code = schema.OperatorT(), schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, kind, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = 2 if kind == "BROADCAST_TO" else 1  # LiteRT knows no first version of it.
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, entry.customOptions = kind, list(custom)
        if options is not None:
            name = type(options).__name__[:-1]
            field = "builtinOptions" if hasattr(schema.BuiltinOptions, name) else "builtinOptions2"
            number = getattr(getattr(schema, "B" + field[1:]), name)
            vars(entry).update({field: options, f"{field}Type": number})
        entry.opcodeIndex, entry.inputs = len(self.file.model.operatorCodes), list(inputs)
        entry.outputs = [*map(self.tensor, results)]
        self.file.model.operatorCodes.append(code)
        self.table.operators.append(entry)
        return entry.outputs[0] if len(results) == 1 else entry.outputs

    def give(self, *outputs):
        self.table.outputs += outputs
        return self


class File:
    def __init__(self):
        self.model = model = schema.ModelT()
        model.version, model.buffers, model.subgraphs, model.operatorCodes = 3, [schema.BufferT()], [], []
        model.metadata, model.signatureDefs = [], []
        self.main = Subgraph(self)

    def subgraph(self):
        return Subgraph(self)

    def buffer(self, data):
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(data, np.uint8)))
        return len(self.model.buffers) - 1

    def describe(self, key, value):
        self.model.metadata.append(schema.MetadataT(key, self.buffer(value)))

    def sign(self, key, subgraph, inputs, outputs):
        sides = ([schema.TensorMapT(*pair) for pair in side.items()] for side in (inputs, outputs))
        self.model.signatureDefs.append(schema.SignatureDefT(*sides, key, subgraph.number))

    def __bytes__(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def with_shapes(self, *inputs):
        """The file with every tensor's shape, as a converter would write it."""
        runner = LiteRT(bytes(self), keeps_tensors=True)
        runner(*inputs)
        for details in runner.interpreter.get_tensor_details():
            if details["index"] < len(tensors := self.main.table.tensors):
                tensors[details["index"]].shape = details["shape"].tolist()
        return bytes(self)


class LiteRT:
    """Keeps its variables from call to call. Without XNNPACK it runs the reference kernels."""

    def __init__(self, data, *, xnnpack=False, threads=1, keeps_tensors=False):
        kinds = litert.OpResolverType
        self.interpreter = litert.Interpreter(
            model_content=data,
            num_threads=threads,
            experimental_op_resolver_type=kinds.AUTO if xnnpack else kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            experimental_preserve_all_tensors=keeps_tensors,
        )
        self.interpreter.allocate_tensors()
        self.shapes = {
            entry["index"]: tuple(entry["shape"]) for entry in self.interpreter.get_input_details()
        }
        self.outputs = [entry["index"] for entry in self.interpreter.get_output_details()]

    def __call__(self, *inputs):
        if [x.shape for x in inputs] != [*self.shapes.values()]:
            self.shapes = {index: x.shape for index, x in zip(self.shapes, inputs, strict=True)}
            for index, shape in self.shapes.items():
                self.interpreter.resize_tensor_input(index, shape)
            self.interpreter.allocate_tensors()
        for index, x in zip(self.shapes, inputs, strict=True):
            self.interpreter.set_tensor(index, x)
        self.interpreter.invoke()
        return [*map(self.interpreter.get_tensor, self.outputs)]


def published(package):
    """The models in an installed package, by name. It is not imported, so it needs no dependencies."""
    spec = importlib.util.find_spec(package)
    folders = spec.submodule_search_locations if spec else ()
    return {path.stem: path for folder in folders for path in sorted(Path(folder).rglob("*.tflite"))}


def path_of(package, name):
    if name not in (models := published(package)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{package} is not installed")
    return models[name]


# Those that LiteRT can run.
MEDIAPIPE = [
    *("face_detection_full_range_sparse", "face_detection_short_range", "face_landmark", "iris_landmark"),
    *(
        "hand_landmark_full",
        "hand_landmark_lite",
        "hand_recrop",
        "palm_detection_full",
        "palm_detection_lite",
    ),
    *("pose_detection", "pose_landmark_full", "selfie_segmentation", "selfie_segmentation_landscape"),
]
