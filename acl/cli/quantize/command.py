"""From the options to the written model and its report."""

from __future__ import annotations

import argparse
import contextlib
import errno
import os
import random
import sys
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx

import acl
from acl.cli import feeds, files, info, sizes
from acl.cli.outline import with_branches
from acl.cli.progress import Progress, warn
from acl.cli.quantize import quantizer, report, selection
from acl.graph.files import ModelFiles
from acl.graph.network import Network

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 32
_FEW_FOR_CALIBRATION = 16
_LARGE_ERROR = 0.1
# Protobuf's limit is 2 GiB, and the graph needs some of it.
_MOST_BYTES_IN_ONE_FILE = 2_000_000_000
_ADVICE = {
    "static": "check DATA, or try --keep-float on the layers above, or --method dynamic",
    "dynamic": "try --keep-float on the layers above",
    "4bit": "try --keep-float on the layers above, or --method dynamic",
}


def _announce(task: str) -> None:
    print(f"{task} ...", file=sys.stderr, flush=True)


def _samples(
    network: Network, paths: Sequence[str], options: argparse.Namespace, task: str
) -> Iterator[feeds.Sample]:
    with Progress(task) as progress:
        for sample in feeds.read_each(network, paths, options, progress):
            if all(np.isfinite(array).all() for array in sample.arrays.values()):
                yield sample
            else:
                warn(f"skipped: {sample.path} holds NaN or infinity")


def _split(
    network: Network, paths: Sequence[str], options: argparse.Namespace
) -> tuple[list[str], list[str]]:
    """The usable files: those for calibration, and those that are held out. Only their names are kept."""
    usable = [sample.path for sample in _samples(network, paths, options, "reading")]
    random.Random(0).shuffle(usable)  # Files often lie in the order of their classes.
    if options.method != "static":
        if paths and not usable:
            raise ValueError("the model takes none of the files in DATA")
        return [], usable[:_MOST_HELD_OUT]
    if len(usable) < 2:
        raise ValueError(
            f"too few inputs: DATA has {len(usable)} that the model takes, each in a file of its own. "
            "Calibration needs one and the check another, and 100 are better; --method dynamic needs none"
        )
    count = min(max(1, round(_HELD_OUT_SHARE * len(usable))), _MOST_HELD_OUT)
    if len(usable) - count < _FEW_FOR_CALIBRATION:
        warn(
            f"calibrating on only {len(usable) - count}, so other inputs may be clipped; a hundred are better"
        )
    return usable[count:], usable[:count]


def _chosen_nodes(model: onnx.ModelProto, options: argparse.Namespace) -> list[onnx.NodeProto]:
    if unknown := set(options.keep_float) - {node.name for node in selection.nodes_in(model.graph)}:
        raise ValueError(f"--keep-float: the model has no node {min(unknown)!r}; give a name from the report")
    if nodes := selection.chosen_nodes(model.graph, options.method, options.keep_float):
        return nodes
    others = [method for method in _ADVICE if selection.chosen_nodes(model.graph, method, options.keep_float)]
    advice = f"try --method {others[0]}" if others else "that takes Conv, Gemm or MatMul with float32 weights"
    raise ValueError(f"{options.model} has no layer that --method {options.method} can quantize; {advice}")


def _write(model: onnx.ModelProto, path: str) -> None:
    """In one file if it fits."""
    tensors = (tensor for graph in with_branches(model.graph) for tensor in graph.initializer)
    if sum(len(tensor.raw_data) for tensor in tensors) > _MOST_BYTES_IN_ONE_FILE:
        quantizer.save(model, path)
    else:
        onnx.save(model, path, "protobuf")


def _quantize(
    original: Network, paths: Sequence[str], target: str, folder: str, options: argparse.Namespace
) -> dict[str, str]:
    """Writes the model, and returns the report."""
    _announce("preparing the model")
    model = quantizer.prepared(ModelFiles.of(options.model), options.method, folder)
    nodes = _chosen_nodes(model, options)
    quantizer.save(model, source := os.path.join(folder, "float.onnx"))
    calibrating, held_out = _split(original, paths, options)
    samples = [*_samples(original, held_out, options, "reading")]
    checks = [sample.arrays for sample in samples]
    if not checks:
        shapes = sizes.chosen_shapes(original._model, dict(options.shape))
        example: dict[str, Any] = dict(
            zip(original._input_names, sizes.example_inputs(original.inputs, shapes), strict=True)
        )
    original.run(timed := checks[0] if checks else example)

    _announce(f"calibrating on {info.counted(len(calibrating), 'input')}" if calibrating else "quantizing")
    arrays = (sample.arrays for sample in _samples(original, calibrating, options, "calibrating"))
    result = quantizer.quantized(source, options.method, nodes, arrays)
    _write(result, target)

    _announce("measuring")
    networks = original, acl.load(target)
    fields = {"wrote": f"{options.output}, by the {options.method} method"}
    if samples and samples[0].notes:
        fields["images"] = samples[0].notes[0].removeprefix(f"{samples[0].path}: ")
    fields |= {"size": report.size(networks), "speed": report.speed(networks, timed)}
    error = 0.0
    if checks:
        fields["checked on"] = info.counted(
            len(checks), "input"
        ) + f", held out from the {len(calibrating)} that calibrated" * bool(calibrating)
        fields["error"], error = report.errors(networks, checks)
        names = {node.name for node in nodes}
        fields["lose most"] = report.losses((source, target), (model.graph, result.graph), names, checks)
    else:
        fields["error"] = "not measured, as there is no DATA"
    fields["in float"] = report.left_in_float(networks[1], result.graph)
    if error > _LARGE_ERROR:
        fields["warning"] = f"the error is large; {_ADVICE[options.method]}"
    return fields


@contextlib.contextmanager
def _working_folder(parent: str) -> Iterator[str]:
    try:
        folder = tempfile.TemporaryDirectory(prefix=".acl-", dir=parent)
    except OSError as error:
        raise ValueError(f"cannot write in {parent}: {error.strerror}") from None
    with folder as path:
        try:
            yield path
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise ValueError(
                f"{error.strerror}; OUT's folder needs room, and so does {parent} (TMPDIR)"
            ) from None


def run(options: argparse.Namespace) -> int:
    if options.threads:
        acl.set_num_threads(options.threads)
    files.check_writable(options.output)
    if os.path.exists(options.output) and not os.path.isfile(options.output):
        raise ValueError(f"cannot write {options.output}: it is not an ordinary file")
    if ModelFiles.of(options.model).is_tflite:
        raise ValueError(
            f"{options.model} is a TFLite file, and only ONNX is quantized; use TensorFlow's converter"
        )
    original, paths = acl.load(options.model), feeds.expanded(options.data)
    inputs = [*original._model.files.paths(), *paths]
    files.check_writable(options.output, inputs)
    home, name = os.path.split(os.path.realpath(options.output))
    # The result is made beside its place, so that one rename completes it.
    with _working_folder(home) as near, _working_folder(tempfile.gettempdir()) as folder:
        fields = _quantize(original, paths, os.path.join(near, name), folder, options)
        written = sorted(os.listdir(near), reverse=True)  # The weights come first.
        for file in written:
            files.check_writable(os.path.join(home, file), inputs)
        for file in written:
            os.replace(os.path.join(near, file), os.path.join(home, file))
    info.print_fields(fields)
    return 0
