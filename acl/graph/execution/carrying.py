"""A model whose outputs are fed back to its inputs. Caches among them stay in buffers, and grow there."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from acl.core.dtypes import S64, Array
from acl.core.records import Record
from acl.core.tensor_info import Shape
from acl.graph.errors import ModelError
from acl.graph.execution.last_row import last_row_only
from acl.graph.execution.stages import Stage, Value
from acl.graph.ir import Node, fresh_name
from acl.graph.spec import TensorSpec, check_shape

if TYPE_CHECKING:
    from acl.graph.execution.model import Model

# The operators that append to some of their inputs along axis 2, with the places of those.
_ATTENTION_PASTS = {
    "Attention": (4, 5),
    "com.microsoft.GroupQueryAttention": (3, 4),
    "com.microsoft.MultiHeadAttention": (6, 7),
}


class Cache(Record):
    """A carried input that one node appends to."""

    spec: TensorSpec
    axis: int
    buffer: str
    length: str


class Decoding(Record):
    """What `generate` promises: it reads one output's last row, and gives only ones for one input."""

    logits: str
    mask: str


def nested_nodes(nodes: Sequence[Node]) -> Iterator[Node]:
    """An If reads only its condition itself, and passes on what its branches give."""
    for node in nodes:
        if node.op != "If":
            yield node
            continue
        yield Node("If", [node.inputs[0], *(name for b in node.branches for name in b.outputs)], [])
        for branch in node.branches:
            yield from nested_nodes(branch.nodes)


def _appending_axis(node: Node, place: int, spec: TensorSpec) -> int | None:
    if not spec.shape:
        return None
    if node.op in ("Concat", "acl.Concat") and place == 0:
        axis: int = node.attributes["axis"]
    elif place in _ATTENTION_PASTS.get(node.op, ()):
        axis = 2
    else:
        return None
    is_open = -len(spec.shape) <= axis < len(spec.shape) and not isinstance(spec.shape[axis], int)
    return axis % len(spec.shape) if is_open else None


def _counting_ones(node: Node, mask: str) -> Node:
    """The sum of a mask of ones is a size, so attention that waits for it does not cut the plan."""
    is_sum = (node.op, node.input(0)) == ("ReduceSum", mask) and not node.attributes.get(
        "noop_with_empty_axes"
    )
    return node.but(op="acl.SumOfOnes") if is_sum else node


class Carrier:
    """What the streams of one model and one choice of pairs share, above all their templates.

    A run takes the given inputs, the carried ones that are replaced whole, and the caches. It returns the
    outputs that are not carried, and then the successors of those two.
    """

    def __init__(self, model: Model, pairs: Mapping[str, str], decoding: Decoding | None) -> None:
        nodes, graph_outputs = model.runner.graph_parts()
        values = dict(zip((spec.name for spec in model.all_outputs), graph_outputs, strict=True))
        readers = defaultdict(list)
        for node in nested_nodes(nodes):
            for place, name in enumerate(node.inputs):
                if name in pairs and node.op not in ("Shape", "Size"):
                    readers[name].append((node, place))
        self.given = tuple(spec for spec in model.all_inputs if spec.name not in pairs)
        self.outputs = tuple(spec for spec in model.all_outputs if spec.name not in pairs.values())
        self.outputs = tuple(spec for spec in self.outputs if not decoding or spec.name == decoding.logits)
        self.replaced: list[TensorSpec] = []
        self.caches: list[Cache] = []
        self.growing_axes: dict[str, int] = {}
        for spec in (spec for spec in model.all_inputs if spec.name in pairs):
            axes = [_appending_axis(node, place, spec) for node, place in readers[spec.name]]
            if found := [axis for axis in axes if axis is not None]:
                self.growing_axes[spec.name] = found[0]
            # A second reader might append too, into the same memory.
            if len(axes) == 1 and found and spec.name not in graph_outputs:
                self.caches.append(Cache(spec, found[0], fresh_name(spec.name), fresh_name(spec.name)))
            else:
                self.replaced.append(spec)
        # The shape of each cache's first part, which gives the sizes that the file leaves open.
        self.seen_shapes: dict[str, Shape] = {}
        self._names = [spec.name for spec in (*self.given, *self.replaced)] + [c.buffer for c in self.caches]
        self.runner, self._only_stage = model.runner, model.only_stage
        wanted = [spec.name for spec in self.outputs] + [pairs[spec.name] for spec in self.replaced]
        if self._only_stage:  # Its nodes are gone, and nothing grows.
            self.places = [[*values].index(name) for name in wanted]
            return
        outputs = [values[name] for name in wanted]
        nodes, stored = self._with_buffers(nodes, [values[pairs[cache.spec.name]] for cache in self.caches])
        outputs += stored
        if decoding:
            nodes, outputs = last_row_only(nodes, outputs, 0)
            nodes = [_counting_ones(node, decoding.mask) for node in nodes]
        self.runner = model.runner.variant(nodes, outputs)

    def whole_stage(self) -> Stage | None:
        """The one plan that every run is, if there is such and it gives back the shapes that it takes."""
        stage = self._only_stage
        if stage is None or stage.rest or stage.returned is not None or not stage.plan.step_count:
            return None
        successors = [
            (stage.shapes[place], stage.dtypes[place]) for place in self.places[len(self.outputs) :]
        ]
        return stage if successors == [(spec.shape, spec.dtype) for spec in self.replaced] else None

    def _with_buffers(self, nodes: Sequence[Node], successors: Sequence[str]) -> tuple[list[Node], list[str]]:
        """A successor is stored as soon as it is made, since the end of a stage would copy it."""
        rewritten, results = [], []
        storing: defaultdict[str, list[Node]] = defaultdict(list)
        for (spec, axis, buffer, length), successor in zip(self.caches, successors, strict=True):
            attributes = {"name": spec.name, "axis": axis}
            rewritten.append(Node("acl.Filled", [buffer, length], [spec.name], attributes, spec.name))
            results.append(fresh_name(successor))
            storing[successor].append(Node("acl.Stored", [successor, buffer], results[-1:], {"axis": axis}))
        for node in nodes:
            rewritten += [node, *(store for name in node.outputs for store in storing.pop(name, ()))]
        return rewritten + [store for stores in storing.values() for store in stores], results

    def _new_first_stage(self, arrays: Sequence[Array], lengths: Sequence[int]) -> Stage:
        specs = [*self.given, *self.replaced, *(cache.spec for cache in self.caches)]
        values, varying = [], []
        for name, spec, array in zip(self._names, specs, arrays, strict=True):
            check_shape(spec, array.shape)
            values.append(Value(name, array.shape, spec.dtype))
            varying += [not isinstance(size, int) for size in spec.shape or [None] * array.ndim]
        values += [Value(c.length, (), S64, [n]) for c, n in zip(self.caches, lengths, strict=True)]
        try:
            return self.runner.new_first_stage(values, varying + [True] * len(lengths))
        except ModelError as error:
            pairs = zip(self.given, arrays, strict=False)
            given = ", ".join(f"{spec.name!r} of shape {list(array.shape)}" for spec, array in pairs)
            held = f" after {lengths[0]} positions" if lengths else ""
            raise ModelError(f"the stream cannot run on the inputs {given}{held}: {error}") from error

    def run(self, arrays: Sequence[Array], lengths: Sequence[int]) -> list[Array]:
        """The arrays are contiguous, aligned and of the right types."""
        named = dict(zip(self._names, arrays, strict=True))
        if self._only_stage:
            for spec in (*self.given, *self.replaced):
                check_shape(spec, named[spec.name].shape)
            results = self.runner.run(self._only_stage, named)
            return [results[place] for place in self.places]
        family = (*[array.ndim for array in arrays], *[0] * len(lengths))
        words = [size for array in arrays for size in array.shape]
        words += lengths
        # A cache never has the same length twice, so only without one is a binding worth keeping.
        key = None if lengths else (family, *words)
        stage = key and self.runner.cache.bound.get(key)
        if not stage:
            stage = self.runner.known_stage(family, words) or self._new_first_stage(arrays, lengths)
            if key:
                self.runner.keep(key, stage)
        return self.runner.run(stage, named)
