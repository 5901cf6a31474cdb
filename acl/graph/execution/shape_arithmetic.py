"""What exporters compute from shapes, worked out on sizes so that no step runs and no size is pinned."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from acl.core import sizes
from acl.core.dtypes import BOOL, FP32, FP64, S32, S64, DType
from acl.graph import interpreter
from acl.graph.ir import Node
from acl.ops.movement import memory
from acl.plan.tensor import Tensor

# A shape, or two numbers for each of its axes.
MOST_NUMBERS = 128
_LARGEST_EXACT_DOUBLE = 2**53
_RANGES = {S32: (-(2**31), 2**31 - 1), S64: (-(2**63), 2**63 - 1)}


def _divide(a: Any, b: Any) -> Any:
    return a // b if sizes.is_whole(a) and a >= 0 and b > 0 else None if sizes.is_whole(a) else a / b


def _rounding(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A zero keeps the operand's sign."""
    return lambda x: x if sizes.is_whole(x) else sizes.select(function(x) == 0, x * 0.0, function(x) * 1.0)


def _folded(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *operands: functools.reduce(function, operands)


# Each gives None where only a kernel has the answer.
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("Cast", "CastLike"), lambda x, *like: x),
    "Add": operator.add,
    # Kernels round a longer sum of reals after each term.
    "Sum": lambda *terms: (
        _folded(operator.add)(*terms) if len(terms) < 3 or sizes.is_whole(terms[0]) else None
    ),
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": _divide,
    "Mod": lambda a, b: a % b if (a >= 0 if sizes.is_whole(a) else a > 0) and b > 0 else None,
    "Pow": lambda a, b: a * a if sizes.is_whole(a) and b == 2 else None,
    "Neg": operator.neg,
    "Abs": abs,
    "Reciprocal": lambda x: 1 / x,
    "Sqrt": sizes.sqrt,
    "Floor": _rounding(math.floor),
    "Ceil": _rounding(math.ceil),
    "Min": sizes.minimum,
    "Max": sizes.maximum,
    "Equal": operator.eq,
    "Less": operator.lt,
    "LessOrEqual": operator.le,
    "Greater": operator.gt,
    "GreaterOrEqual": operator.ge,
    "Not": lambda x: x == 0,
    "And": operator.and_,
    "Or": operator.or_,
    "Xor": operator.xor,
    "Where": sizes.select,
}
_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "ReduceProd": _folded(operator.mul),
    "ReduceSum": _folded(operator.add),
    "ReduceMin": sizes.minimum,
    "ReduceMax": sizes.maximum,
}
# The inputs whose elements these operators only move.
_MOVED = dict.fromkeys(("Gather", "GatherElements", "GatherND", "Tile", "Reshape", "Flatten"), slice(1))
_MOVED["Concat"] = slice(None)


def _stored(value: Any, dtype: DType) -> Any:
    if value is None or not abs(value) < math.inf:
        return None
    if dtype == FP32 and sizes.is_whole(value) and abs(value) > _LARGEST_EXACT_DOUBLE:
        return None  # It would be rounded twice.
    if dtype in (FP32, FP64):
        return sizes.to_single(value) if dtype == FP32 else value * 1.0
    if dtype == BOOL:
        return value != 0
    value = math.trunc(value)
    return value if dtype in _RANGES and _RANGES[dtype][0] <= value <= _RANGES[dtype][1] else None


def _moved(node: Node, values: Mapping[str, Tensor]) -> Sequence[Any] | None:
    """The lowering itself says where each goes, when it is given their serial numbers."""
    numbers: list[Any] = []
    operands = [values[name] for name in node.inputs]
    for place, x in enumerate(operands[_MOVED[node.op]]):
        operands[place] = Tensor.constant(np.arange(len(numbers), len(numbers) + x.size).reshape(x.shape))
        numbers += memory.numbers(x)
    if not all(x.is_known for x in operands):
        return None
    # By place, since one value may be both the elements and their indices.
    given = {str(place): x for place, x in enumerate(operands)}
    return [
        numbers[serial] for serial in memory.numbers(interpreter.lower(node.but(inputs=[*given]), given)[0])
    ]


def _computed(node: Node, operands: Sequence[Tensor], result: Tensor) -> Sequence[Any] | None:
    if node.op in _REDUCTIONS:
        is_whole = result.size == 1 and operands[0].size and result.dtype in _RANGES
        return [_REDUCTIONS[node.op](*memory.numbers(operands[0]))] if is_whole else None
    operands = operands[:1] if node.op == "CastLike" else operands
    columns = [memory.numbers(x.broadcast_to(result.shape)) for x in operands]
    if not all(abs(number) < math.inf for column in columns for number in column):
        return None
    try:
        return [*map(_ELEMENTWISE[node.op], *columns)]
    except (ArithmeticError, ValueError):
        return None


def is_small(x: Tensor) -> bool:
    return not sizes.varies(x.offset, *x.shape, *x.strides) and x.size <= MOST_NUMBERS


def as_numbers(node: Node, values: Mapping[str, Tensor], result: Tensor) -> Tensor | None:
    """The result of a node on constants as numbers, if it reads sizes and is one of those above."""
    operands = [values[name] for name in node.inputs if name]
    if result.is_constant or not any(x.storage.numbers for x in operands):
        return None
    if not (is_small(result) and all(is_small(x) and (x.is_known or x.storage.numbers) for x in operands)):
        return None
    if node.op in _MOVED:
        numbers = _moved(node, values)
    elif node.op in _ELEMENTWISE or node.op in _REDUCTIONS:
        numbers = _computed(node, operands, result)
        numbers = numbers and [_stored(number, result.dtype) for number in numbers]
    else:
        return None
    if numbers is None or any(number is None for number in numbers):
        return None
    return Tensor.of_numbers(numbers, result.shape, result.dtype)
