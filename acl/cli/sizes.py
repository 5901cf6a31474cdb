"""Counts and shapes on the command line."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence

import numpy as np

from acl.core.dtypes import Array, DType
from acl.core.tensor_info import Shape
from acl.graph.spec import TensorSpec, is_sequence

# What `info` and `bench` take for a size that the model leaves open, beside a batch of 1.
_IMAGE_SIDE, _SEQUENCE_LENGTH = 224, 128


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


def chosen_shapes(inputs: Sequence[TensorSpec], given: Mapping[str, Shape]) -> tuple[Shape, ...]:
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

    def shape_of(spec: TensorSpec) -> Shape:
        if spec.name in given:
            return given[spec.name]
        if spec.shape is None:
            raise ValueError(
                f"the model does not state the shape of {spec.name!r}; give --shape {spec.name}=..."
            )
        usual = [1, *[_IMAGE_SIDE if len(spec.shape) == 4 else _SEQUENCE_LENGTH] * len(spec.shape)]
        return tuple(
            s if isinstance(s, int) else known.get(s, u) for s, u in zip(spec.shape, usual, strict=False)
        )

    return tuple(map(shape_of, inputs))


def example_input(shape: Shape, dtype: DType) -> Array:
    """Random floats, or else ones, which are valid both as indices and as masks."""
    if dtype.kind != "f":
        return np.ones(shape, dtype)
    return np.asarray(np.random.default_rng(0).random(shape, np.float32), dtype)


def example_inputs(inputs: Sequence[TensorSpec], shapes: Sequence[Shape]) -> list[Array | list[Array]]:
    """A sequence has one element."""
    arrays = [example_input(shape, spec.dtype) for spec, shape in zip(inputs, shapes, strict=True)]
    return [[array] if is_sequence(spec) else array for spec, array in zip(inputs, arrays, strict=True)]


def describe_shapes(inputs: Sequence[TensorSpec], shapes: Sequence[Shape]) -> str:
    return ", ".join(f"{spec.name} {list(shape)}" for spec, shape in zip(inputs, shapes, strict=True))
