"""What quantizing cost and gained."""

from __future__ import annotations

import os
import textwrap
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial

from onnx import GraphProto

import acl
from acl.cli import info, timing
from acl.cli.quantize.selection import LAYERS, float_layers
from acl.cli.results import Difference, arrays_among, class_scores
from acl.core.dtypes import Array
from acl.graph.network import Network

Feeds = dict[str, Array]

_LAYERS_SHOWN = 5
# Every layer's result is kept for these, so they are few.
_SAMPLES_FOR_LAYERS = 4


def size(networks: Sequence[Network]) -> str:
    before, after = (sum(map(os.path.getsize, network._model.files.paths())) for network in networks)
    return f"{info.amount(before)} -> {info.amount(after)} ({after / before:.0%} as large)"


def speed(networks: Sequence[Network], feeds: Feeds) -> str:
    before, after = timing.networks_in_turns([partial(network.run, feeds) for network in networks])
    times = f"{timing.duration(before)} -> {timing.duration(after)}"
    return f"{times} ({before / after:.2f} times as fast, on {info.counted(acl.get_num_threads(), 'thread')})"


def errors(networks: Sequence[Network], samples: Sequence[Feeds]) -> tuple[str, float]:
    """A line for each output, and the largest error."""
    differences: dict[str, Difference] = defaultdict(Difference)
    agreements: dict[str, list[bool]] = defaultdict(list)
    for feeds in samples:
        exact, rounded = (dict(arrays_among(network.run(feeds))) for network in networks)
        for name, expected in exact.items():
            differences[name].add(expected, rounded.get(name))
            scores = class_scores(expected) if expected.ndim > 1 and expected.dtype.kind == "f" else None
            if scores is not None and not differences[name].shapes_differ:
                agreements[name] += list(scores.argmax(1) == rounded[name].reshape(scores.shape).argmax(1))
    lines = [
        f"{name}: {difference}"
        + (f", and the same best class in {sum(same)} of {len(same)}" if (same := agreements[name]) else "")
        for name, difference in differences.items()
    ]
    return "\n".join(lines), max((difference.share for difference in differences.values()), default=0)


def _results(before: GraphProto, after: GraphProto, names: Collection[str]) -> dict[str, tuple[str, str]]:
    """For each layer, the tensor that holds its result in each graph: clamped, and after any rounding."""
    readers = defaultdict(list)
    for node in before.node:
        for name in node.input:
            readers[name].append(node)
    defined = {name for node in after.node for name in node.output}
    found = {}
    for layer in (node for node in before.node if node.op_type in LAYERS and node.name in names):
        following = readers[layer.output[0]]
        is_clamped = len(following) == 1 and following[0].op_type in ("Relu", "Clip")
        result = (following[0] if is_clamped else layer).output[0]
        if twins := [name for name in (f"{result}_DequantizeLinear_Output", result) if name in defined]:
            found[layer.name] = result, twins[0]
    return found


def losses(
    paths: Sequence[str], graphs: Sequence[GraphProto], names: Collection[str], samples: Sequence[Feeds]
) -> str:
    """The layers at which the error rises most above that of the layers that feed them."""
    results = _results(graphs[0], graphs[1], names)
    if not results:
        return "not measured inside branches and loops"
    exact, rounded = (
        acl.load(path, outputs=tensors)
        for path, tensors in zip(paths, zip(*results.values(), strict=True), strict=True)
    )
    differences = {name: Difference() for name in results}
    for feeds in samples[:_SAMPLES_FOR_LAYERS]:
        pairs = zip(exact.run(feeds).values(), rounded.run(feeds).values(), strict=True)
        for difference, pair in zip(differences.values(), pairs, strict=True):
            difference.add(*pair)
    reached: dict[str, float] = {}
    rises = []
    for node in graphs[0].node:
        error = inherited = max((reached.get(name, 0) for name in node.input), default=0)
        if node.name in differences:
            error = differences[node.name].share
            rises.append((error - inherited, f"{inherited:6.2%} -> {error:6.2%}  {node.op_type} {node.name}"))
        reached |= dict.fromkeys(node.output, error if node.op_type != "Shape" else 0)
    worst = sorted((rise for rise in rises if rise[0] > 0), reverse=True)[:_LAYERS_SHOWN]
    return "\n".join(line for _, line in worst) or "none"


def left_in_float(network: Network, graph: GraphProto) -> str:
    kinds = {node.name: node.op_type for node in float_layers(graph)}
    for other in network._model.left_in_float:
        kinds.setdefault(other.name, other.kind)
    groups = defaultdict(list)
    for name, kind in kinds.items():
        groups[kind].append(name)
    lines = [f"{len(names)} {kind}: {', '.join(names)}" for kind, names in groups.items()]
    return (
        "\n".join(textwrap.shorten(line, info.TEXT_WIDTH, placeholder=" ...") for line in lines) or "no layer"
    )
