"""Tells a model's format by its content, and hands it to that format's reader."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from acl.core import lazy
from acl.core.records import Record
from acl.graph.errors import ModelError, UnreadableModel
from acl.graph.files import ModelFiles
from acl.graph.ir import Graph
from acl.graph.spec import TensorSpec, Variable

_START_BYTES = 512
_EXPORT = "export the model to ONNX, with torch.onnx.export or optimum-cli"
# How each well-known kind of file begins, what it is, and what to do with it.
_FOREIGN = [
    (rb"version https://git-lfs", "a Git LFS pointer to one", "fetch the file itself with git lfs pull"),
    (rb"GGUF", "a GGUF file", f"run it with llama.cpp, or take the original checkpoint and {_EXPORT}"),
    (rb".{4}\0{4}\{\s*\"", "a safetensors file, which holds only weights", _EXPORT),
    (rb"PK\x03\x04.{26}[^/]*/(data\.pkl|data/|code/|\.data/|archive_format)", "a PyTorch file", _EXPORT),
    (rb"\x80[\x02-\x05]", "a pickle, such as an old PyTorch checkpoint", _EXPORT),
    (
        rb"\x89HDF|PK\x03\x04.{26}metadata\.json",
        "a Keras or HDF5 file",
        "convert it with tf.lite.TFLiteConverter",
    ),
    (rb".{4}ORTM", "in onnxruntime's own format", "use the .onnx file that it was made from"),
    (rb".{4}ET\d\d", "an ExecuTorch program", _EXPORT),
    (
        rb".{0,4}PK\x03\x04",
        "a zip archive, as MediaPipe's .task files are",
        "unpack it, and load a model from it",
    ),
    (rb"\x1f\x8b", "a gzip archive", "unpack it, and load a model from it"),
    (rb"(?i)\s*<(!doctype html|html)", "a web page", "download the raw file, and not the page about it"),
]


class Contents(Record):
    graph: Graph
    inputs: list[TensorSpec]
    outputs: list[TensorSpec]
    metadata: Mapping[str, str | bytes]
    header: dict[str, Any]
    variables: Sequence[Variable] = ()  # Their specs come last among the inputs and the outputs.


def _read_tflite(files: ModelFiles, outputs: Sequence[str] | None, signature: str | None) -> Contents:
    try:
        with lazy.importing:
            from acl.graph.tflite import reader
    except ImportError as error:
        if (error.name or "").partition(".")[0] not in ("tflite", "flatbuffers"):
            raise
        needs = 'needs the tflite package: pip install "acl-kernels[tflite]"'
        raise ModelError(f"{files.name} is a TFLite file, which {needs}") from None
    return reader.read(files, outputs, signature)


def read(files: ModelFiles, outputs: Sequence[str] | None = None, signature: str | None = None) -> Contents:
    if files.is_tflite:
        return _read_tflite(files, outputs, signature)
    with lazy.importing:
        from acl.graph.onnx import reader
    try:
        contents = reader.read(files, outputs)
    except UnreadableModel:
        start = files.model.data[:_START_BYTES]
        for pattern, kind, advice in _FOREIGN:
            if re.match(pattern, start, re.DOTALL):
                raise UnreadableModel(
                    f"{files.name} is not an ONNX file or a TFLite file but {kind}; {advice}"
                ) from None
        raise
    if signature is not None:
        raise ModelError(f"{files.name} is an ONNX file, and only TFLite files have signatures")
    return contents
