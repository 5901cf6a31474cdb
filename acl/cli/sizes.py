"""Counts and shapes on the command line."""

from __future__ import annotations

import argparse
import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from acl.cli import info
from acl.core.dtypes import Array, DType
from acl.core.tensor_info import Shape
from acl.graph.spec import TensorSpec, fixed_shape, is_sequence
from acl.graph.stream import BRANCH_FLAG, cache_pairs

if TYPE_CHECKING:
    from acl.graph.execution.model import Model

# What `info` and `bench` take for a size that the model leaves open, beside a batch of 1.
_IMAGE_SIDE, _SEQUENCE_LENGTH = 224, 128
# Of neighbouring inputs with one shape. A cache has dozens.
_MOST_NAMED = 3


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 1 << 31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _named_sizes(text: str) -> tuple[str, Shape]:
    name, _, sizes = text.rpartition("=")
    parts = sizes.lower().replace(",", "x").split("x")
    if not name or not all(parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not like batch=4 or input=1x3x224x224")
    return name, tuple(map(positive, parts))


def add_shape_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--shape",
        type=_named_sizes,
        action="append",
        default=[],
        metavar="NAME=SIZE",
        help="a size that the model leaves open (batch=4), or an input's shape (input=1x3x224x224)",
    )


def chosen_shapes(model: Model, given: Mapping[str, Shape]) -> tuple[Shape, ...]:
    """Sizes of one name are equal."""
    inputs = model.inputs
    open_sizes = {size for spec in inputs for size in spec.shape or () if isinstance(size, str)}
    names = sorted(open_sizes | {spec.name for spec in inputs})
    for name, sizes in given.items():
        if name not in names:
            raise ValueError(f"--shape: the model has no input or size {name!r}, only {', '.join(names)}")
        if len(sizes) > 1 and all(spec.name != name for spec in inputs):
            raise ValueError(f"--shape: {name!r} is one size, not a shape")
    known: dict[int | str | None, int] = {name: given[name][0] for name in open_sizes & given.keys()}
    for spec in inputs:
        pairs = zip(spec.shape or (), given.get(spec.name, ()), strict=False)
        known |= {size: value for size, value in pairs if isinstance(size, str)}

    caches = _empty_caches(model)

    def shape_of(spec: TensorSpec) -> Shape:
        if spec.name in given:
            return given[spec.name]
        if spec.shape is None:
            raise ValueError(
                f"the model does not state the shape of {spec.name!r}; give --shape {spec.name}=..."
            )
        other = _IMAGE_SIDE if len(spec.shape) == 4 else _SEQUENCE_LENGTH
        usual = caches.get(spec.name) or [
            other if axis and "batch" not in str(size).lower() else 1 for axis, size in enumerate(spec.shape)
        ]
        pairs = [*zip(spec.shape, usual, strict=True)]
        known.update({size: value for size, value in pairs if isinstance(size, str) and size not in known})
        return tuple(size if isinstance(size, int) else known.get(size, value) for size, value in pairs)

    # A cache comes last, since its batch is that of the other inputs.
    shapes = {spec.name: shape_of(spec) for spec in sorted(inputs, key=lambda spec: spec.name in caches)}
    return tuple(shapes[spec.name] for spec in inputs)


def _empty_caches(model: Model) -> dict[str, Shape]:
    """The shapes with which a stream starts, so that a decoder reads a prompt."""
    pairs = cache_pairs(model)
    if not pairs or model.takes_containers or any(spec.shape is None for spec in model.inputs):
        return {}
    state = model.new_state(pairs, {}, None, keeps_on_empty=False)
    specs = state.carrier.given
    smallest = [tuple(size if isinstance(size, int) else 1 for size in spec.shape or ()) for spec in specs]
    return state.first_shapes([*map(example_input, smallest, (spec.dtype for spec in specs))])


@contextlib.contextmanager
def suggesting_shapes(inputs: Sequence[TensorSpec]) -> Iterator[None]:
    """Many files leave open a size that can have only one value, such as the height of a line of text."""
    try:
        yield
    except ValueError as error:
        name = next((spec.name for spec in inputs if fixed_shape(spec) is None), None)
        if name is None:
            raise
        advice = f"The inputs are made up: give the sizes that the model needs, as in --shape {name}=AxBxC"
        raise ValueError(f"{error}. {advice}") from error


def example_input(shape: Shape, dtype: DType) -> Array:
    """Random floats, or else ones, which are valid both as indices and as masks."""
    if dtype.kind != "f":
        return np.ones(shape, dtype)
    return np.asarray(np.random.default_rng(0).random(shape, np.float32), dtype)


def example_inputs(inputs: Sequence[TensorSpec], shapes: Sequence[Shape]) -> list[Array | list[Array]]:
    """A sequence has one element, and a merged decoder is told whether its cache holds anything."""
    has_past = all(map(all, shapes))
    arrays = [
        np.full(shape, has_past, spec.dtype) if spec.name == BRANCH_FLAG else example_input(shape, spec.dtype)
        for spec, shape in zip(inputs, shapes, strict=True)
    ]
    return [[array] if is_sequence(spec) else array for spec, array in zip(inputs, arrays, strict=True)]


def describe_shapes(inputs: Sequence[TensorSpec], shapes: Sequence[Shape]) -> str:
    parts = []
    for shape, pairs in itertools.groupby(zip(inputs, shapes, strict=True), lambda pair: pair[1]):
        names = [spec.name for spec, _ in pairs]
        names = [f"{names[0]} and {len(names) - 1} more"] if len(names) > _MOST_NAMED else names
        parts += [f"{name} {list(shape)}" for name in names]
    return info.listed(parts)
