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
from acl.cli import feeds, files, images, labels
from acl.cli.progress import Progress
from acl.cli.results import arrays_among, class_scores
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
        default=[],
        metavar="INPUT",
        help=".npy files or images, in the model's order or as NAME=FILE; or an .npz file of all inputs. "
        "A folder is a batch, as are several files for a model with one input",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="save the output as .npy, or several as .npz")
    parser.add_argument("--labels", metavar="FILE", help="class names: text, CSV or JSON")
    parser.add_argument("--top", type=positive, metavar="K", help="show the K best classes (5 with --labels)")
    parser.add_argument("--threads", type=positive, metavar="N")
    parser.add_argument("--profile", action="store_true", help="show the time of each node and kernel")
    parser.add_argument("--trace", metavar="FILE", help="save a trace for ui.perfetto.dev")
    images.add_options(parser)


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


def _rankings(outputs: Mapping[str, Array], classes: labels.Labels | None, count: int) -> Iterator[str]:
    """For the first output with a score for each class. Logits are shown as probabilities."""
    rows = [table for table in map(class_scores, outputs.values()) if table is not None]
    scores = next((table for table in rows if not classes or classes.for_classes(table.shape[1])), None)
    if scores is None:
        wanted = f"the {len(classes.readings[0])} labels in {classes.path}" if classes else "each class"
        shapes = ", ".join(f"{name} {list(array.shape)}" for name, array in outputs.items())
        hint = ""
        if classes and any(table.shape[1] < len(classes.readings[0]) for table in rows):
            hint = f"; if {classes.readings[0][0]!r} is a title or a class that the model lacks, remove it"
        raise ValueError(f"no output has one score for {wanted}: they are {shapes}{hint}")
    names = classes and classes.for_classes(scores.shape[1])
    for index, row in enumerate(acl.cast(scores, np.float32)):
        # In 8 bits the many least probabilities round to zero, and the rest do not add up to one.
        is_rounded = 0 < row.sum() < 1.1 and not (row * _PROBABILITY_STEPS % 1).any()
        shares = row if row.min() >= 0 and (abs(row.sum() - 1) < 1e-2 or is_rounded) else acl.softmax(row)
        if len(scores) > 1:
            yield f"entry {index}"
        for best in np.argsort(-row, kind="stable")[:count]:
            yield f"{shares[best]:8.2%}  {best:>5}  {names[best] if names else ''}".rstrip()


def _check_destinations(options: argparse.Namespace, network: Network, batch: Sequence[str]) -> None:
    sources = [
        *network._model.files.paths(),
        options.labels or "",
        *map(feeds.path_in, batch or options.inputs),
    ]
    for path in options.output, options.trace:
        if path is not None:
            files.check_writable(path, sources)
    if options.output and not files.holds_arrays(options.output):
        raise ValueError(f"-o saves a .npy or .npz file, not {options.output}")
    is_npy = options.output and not options.output.lower().endswith(".npz")
    if is_npy and batch:
        raise ValueError(f"the batch has {len(batch)} files, so save its outputs to an .npz file")
    if is_npy and any(isinstance(spec, ContainerSpec) for spec in network.outputs):
        raise ValueError("the model gives a sequence or an optional, so save its outputs to an .npz file")
    if is_npy and len(network.outputs) > 1:
        raise ValueError(f"the model has {len(network.outputs)} outputs, so save them to an .npz file")


def _batch(network: Network, arguments: Sequence[str]) -> list[str]:
    """The files that each make a run, or none if the arguments make one together."""
    has_folder = any(os.path.isdir(feeds.path_in(argument)) for argument in arguments)
    return feeds.expanded(arguments) if has_folder or len(network.inputs) == 1 < len(arguments) else []


def _run_once(
    network: Network, sample: feeds.Sample, classes: labels.Labels | None, options: argparse.Namespace
) -> tuple[dict[str, Array], list[str]]:
    """The outputs, and the lines that describe them."""
    is_timed = options.profile or options.trace
    if is_timed:
        network.run(sample.arrays)  # The first run also pays for fresh memory.
    with acl.profile() if is_timed else contextlib.nullcontext() as profile:
        outputs = dict(arrays_among(network.run(sample.arrays)))
    if classes or options.top:
        lines = [*_rankings(_dequantized(network, outputs), classes, options.top or 5)]
    else:
        lines = [f"{name}: {_summary(array)}" for name, array in outputs.items()]
    if options.trace and profile:
        profile.save(options.trace)
    return outputs, [*lines, f"\n{profile}"] if options.profile else lines


def run(options: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Labels may be in any script.
    if options.threads:
        acl.set_num_threads(options.threads)
    classes = None if options.labels is None else labels.read(options.labels)
    network = acl.load(options.model)
    batch = _batch(network, options.inputs)
    _check_destinations(options, network, batch)
    saved: dict[str, Array] = {}
    skipped = len(batch)
    with Progress("running") as progress:
        samples = feeds.read_each(network, batch, options, progress)
        for sample in samples if batch else [feeds.read(network, options.inputs, options)]:
            outputs, lines = _run_once(network, sample, classes, options)
            progress.clear()
            print(*sample.notes or [f"{sample.path}:"] * bool(batch), *lines, sep="\n", flush=True)
            if batch:
                skipped -= 1
                outputs = {f"{sample.path}:{name}": array for name, array in outputs.items()}
            if options.output:
                saved |= outputs
    if options.output and (saved or not batch):
        files.write_arrays(options.output, saved)
    if skipped:
        raise ValueError(f"{skipped} of the {len(batch)} files could not be used")
    return 0
