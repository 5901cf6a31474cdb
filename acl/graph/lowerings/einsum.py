"""Einsum, as matrix products from left to right."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from acl.core.dtypes import NUMBERS
from acl.core.tensor_info import broadcast_shapes
from acl.graph.lowerings import linear, reductions
from acl.graph.schema import operator
from acl.ops.movement import memory
from acl.plan.tensor import Tensor

# A letter, or for an axis under the ellipsis its distance from the ellipsis' end.
_Label: TypeAlias = str | int
_Term: TypeAlias = tuple[Tensor, list[_Label]]


def _labels(term: str, ndim: int) -> list[_Label]:
    before, ellipsis, after = term.partition("...")
    hidden = ndim - len(before + after)
    if hidden < 0 or (hidden and not ellipsis) or not all(map(str.isalpha, before + after)):
        raise ValueError(f"the term {term!r} does not describe {ndim} axes")
    return [*before, *range(hidden, 0, -1), *after]


def _diagonal(x: Tensor, labels: list[_Label], sizes: dict[_Label, int]) -> _Term:
    """A view with each label once, at its full size."""
    strides = dict.fromkeys(labels, 0)
    for label, size, stride in zip(labels, x.shape, x.strides, strict=True):
        strides[label] += stride if size > 1 else 0
    return x.strided([sizes[label] for label in strides], list(strides.values())), list(strides)


def _summed(term: _Term, kept: Sequence[_Label]) -> _Term:
    x, labels = term
    axes = [axis for axis, label in enumerate(labels) if label not in kept]
    return reductions.total(x, axes, keepdims=0) if axes else x, [label for label in labels if label in kept]


def _product(left: _Term, right: _Term, kept: Sequence[_Label], sizes: dict[_Label, int]) -> _Term:
    left, right = _summed(left, [*kept, *right[1]]), _summed(right, [*kept, *left[1]])
    shared = [label for label in left[1] if label in right[1]]
    batch, depth = (
        [label for label in shared if label in kept],
        [label for label in shared if label not in kept],
    )
    rows, columns = ([label for label in labels if label not in shared] for _, labels in (left, right))

    def matrices(term: _Term, first: list[_Label], second: list[_Label]) -> Tensor:
        x = term[0].transpose(*map(term[1].index, batch + first + second))
        sides = (math.prod(sizes[label] for label in side) for side in (first, second))
        return memory.reshape(x, (*x.shape[: len(batch)], *sides))

    y = linear.matmul(matrices(left, rows, depth), matrices(right, depth, columns))
    return memory.reshape(y, tuple(sizes[label] for label in batch + rows + columns)), batch + rows + columns


@operator("Einsum", types=NUMBERS)
def einsum(first: Tensor, *others: Tensor, equation: str) -> Tensor:
    operands = first, *others
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    if inputs.count(",") != len(others):
        raise ValueError(f"the equation {equation!r} does not have {len(operands)} operands")
    given = [(x, _labels(term, x.ndim)) for x, term in zip(operands, inputs.split(","), strict=True)]
    sizes: dict[_Label, int] = {}
    for x, labels in given:
        for label, size in zip(labels, x.shape, strict=True):
            [sizes[label]] = broadcast_shapes(f"the label {label}", (size,), (sizes.get(label, 1),))
    if not arrow:
        output = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    hidden = sum(isinstance(label, int) for label in sizes) if "..." in output else 0
    wanted = _labels(output, len(output.replace("...", "")) + hidden)
    if len(set(wanted)) < len(wanted) or not set(wanted) <= set(sizes):
        raise ValueError(f"the result of {equation!r} repeats a label, or has one that no operand has")
    result, *rest = (_diagonal(x, labels, sizes) for x, labels in given)
    for index, term in enumerate(rest):
        later = [label for _, labels in rest[index + 1 :] for label in labels]
        result = _product(result, term, wanted + later, sizes)
    y, labels = _summed(result, wanted)
    return y.transpose(*map(labels.index, wanted))
