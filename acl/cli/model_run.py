"""`acl run MODEL`."""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

import acl
from acl.cli import files, images
from acl.cli.sizes import positive
from acl.core.dtypes import Array
from acl.graph.network import Network
from acl.graph.spec import ContainerSpec

_VALUES_SHOWN = 8
_PROBABILITY_STEPS = 256


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an ONNX or TFLite file")
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help=".npy files or images, in the model's order or as NAME=FILE; or an .npz file of all inputs. "
        "A model with one input runs on each file in turn",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="save the output as .npy, or several as .npz")
    parser.add_argument("--labels", metavar="FILE", help="class names, one on a line or as JSON")
    parser.add_argument("--top", type=positive, metavar="K", help="show the K best classes (5 with --labels)")
    parser.add_argument("--threads", type=positive, metavar="N")
    parser.add_argument("--profile", action="store_true", help="show the time of each node and kernel")
    parser.add_argument("--trace", metavar="FILE", help="save a trace for ui.perfetto.dev")
    images.add_options(parser)


def _read_inputs(network: Network, paths: Sequence[str], options: argparse.Namespace) -> dict[str, Array]:
    specs = {spec.name: spec for spec in network.inputs}
    named = [file.partition("=")[::2] for file in paths if "=" in file and not os.path.exists(file)]
    unnamed = [("", file) for file in paths if "=" not in file or os.path.exists(file)]
    feeds: dict[str, Array] = {}
    for name, path in named + unnamed:
        arrays = files.read_arrays(path) if files.holds_arrays(path) else None
        if isinstance(arrays, dict):
            feeds |= arrays
            continue
        name = name or next((name for name in specs if name not in feeds), "")
        if name not in specs or name in feeds:
            fault = f"the input {name!r} is unknown or given twice" if name else "there are too many files"
            raise ValueError(f"{fault}; the model's inputs are {', '.join(specs) or 'none'}")
        if arrays is None:
            arrays, done = images.read(path, specs[name], options)
            print(f"{path}: {done}")
        feeds[name] = arrays
    return feeds


def _arrays_among(results: Mapping[str, Array | list[Array] | None]) -> Iterator[tuple[str, Array]]:
    """A sequence's elements are numbered, and an empty optional is left out."""
    for name, result in results.items():
        if isinstance(result, list):
            yield from ((f"{name}.{index}", array) for index, array in enumerate(result))
        elif result is not None:
            yield name, result


def _summary(array: Array) -> str:
    heading = f"{array.dtype}{list(array.shape)}"
    if array.size <= _VALUES_SHOWN:
        return f"{heading} {np.array2string(array.reshape(-1), precision=6, max_line_width=1000)}"
    with np.errstate(all="ignore"):
        return (
            f"{heading} min {array.min():.6g}, mean {array.mean(dtype=np.float64):.6g}, max {array.max():.6g}"
        )


def _dequantized(network: Network, outputs: Mapping[str, Array]) -> dict[str, Array]:
    return dict(outputs) | {
        spec.name: acl.dequantize(acl.QTensor(outputs[spec.name], spec.scale, spec.zero_point or 0))
        for spec in network.outputs
        if spec.scale
    }


def _rankings(outputs: Mapping[str, Array], labels: list[str] | None, count: int) -> Iterator[str]:
    """For the first output with a score for each class. Logits are shown as probabilities."""
    batches = [np.atleast_2d(array) for array in outputs.values() if array.size]
    rows = [batch.reshape(len(batch), -1) for batch in batches if sum(n > 1 for n in batch.shape[1:]) == 1]
    scores = next((table for table in rows if labels is None or table.shape[1] == len(labels)), None)
    if scores is None:
        wanted = f"the {len(labels)} labels" if labels else "each class"
        shapes = ", ".join(f"{name} {list(array.shape)}" for name, array in outputs.items())
        raise ValueError(f"no output has one score for {wanted}: they are {shapes}")
    for index, row in enumerate(acl.cast(scores, np.float32)):
        # In 8 bits the many least probabilities round to zero, and the rest do not add up to one.
        is_rounded = 0 < row.sum() < 1.1 and not (row * _PROBABILITY_STEPS % 1).any()
        shares = row if row.min() >= 0 and (abs(row.sum() - 1) < 1e-2 or is_rounded) else acl.softmax(row)
        if len(scores) > 1:
            yield f"entry {index}"
        for best in np.argsort(-row, kind="stable")[:count]:
            yield f"{shares[best]:8.2%}  {best:>5}  {labels[best] if labels else ''}".rstrip()


def _check_destinations(options: argparse.Namespace, network: Network, runs: int) -> None:
    sources = [
        options.model,
        options.labels or "",
        *options.inputs,
        *(f.partition("=")[2] for f in options.inputs),
    ]
    for path in options.output, options.trace:
        if path is not None:
            files.check_writable(path)
            if os.path.realpath(path) in map(os.path.realpath, sources):
                raise ValueError(f"saving to {path} would overwrite one of the inputs")
    if options.output and not files.holds_arrays(options.output):
        raise ValueError(f"-o saves a .npy or .npz file, not {options.output}")
    if options.output and runs > 1:
        raise ValueError(f"-o saves one run, but {runs} files were given for the model's one input")
    is_npy = options.output and not options.output.lower().endswith(".npz")
    if is_npy and any(isinstance(spec, ContainerSpec) for spec in network.outputs):
        raise ValueError("the model gives a sequence or an optional, so save its outputs to an .npz file")
    if is_npy and len(network.outputs) > 1:
        raise ValueError(f"the model has {len(network.outputs)} outputs, so save them to an .npz file")


def run(options: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Labels may be in any script.
    if options.threads:
        acl.set_num_threads(options.threads)
    labels = None if options.labels is None else files.read_labels(options.labels)
    network = acl.load(options.model)
    runs = [[file] for file in options.inputs] if len(network.inputs) == 1 else []
    _check_destinations(options, network, len(runs))
    is_timed = options.profile or options.trace
    for paths in runs or [options.inputs]:
        feeds = _read_inputs(network, paths, options)
        if is_timed:
            network.run(feeds)  # The first run also pays for fresh memory.
        with acl.profile() if is_timed else contextlib.nullcontext() as profile:
            results = network.run(feeds)
        outputs = dict(_arrays_among(results))
        if labels is not None or options.top:
            print("\n".join(_rankings(_dequantized(network, outputs), labels, options.top or 5)))
        else:
            print("\n".join(f"{name}: {_summary(array)}" for name, array in outputs.items()))
        if options.profile:
            print(f"\n{profile}")
    if options.output:
        files.write_arrays(options.output, outputs)
    if options.trace and profile:
        profile.save(options.trace)
    return 0
