"""Softmax and the normalisations."""

import math
from collections.abc import Callable
from typing import Literal

from acl.core import arguments
from acl.core.dtypes import FLOATS, FP32, FP64, NEURAL, DType
from acl.graph.ir import Node
from acl.graph.lowerings import arithmetic, formulas, reductions, shapes
from acl.graph.lowerings.arithmetic import converted, number, widened
from acl.graph.lowerings.memory_order import with_rank
from acl.graph.schema import Flag, Ints, operator, type_in
from acl.ops.movement import memory
from acl.ops.reduction import channels, normalization
from acl.plan.tensor import Tensor


@operator("Softmax", since=13, types=FLOATS)
def softmax(x: Tensor, *, axis: int = -1) -> Tensor:
    if x.dtype in NEURAL:
        return normalization.softmax("softmax", x, axis)
    powers = arithmetic.exp(arithmetic.subtract(x, reductions.maximum(x, [axis])))
    return arithmetic.divide(powers, reductions.total(powers, [axis]))


@operator("LogSoftmax", since=13, types=FLOATS)
def log_softmax(x: Tensor, *, axis: int = -1) -> Tensor:
    if x.dtype in NEURAL:
        return normalization.softmax("log_softmax", x, axis)
    # The peak's own term stays out of the sum, so that a confident class keeps its tiny logarithm.
    shifted = arithmetic.subtract(x, reductions.maximum(x, [axis]))
    is_peak = converted(arithmetic.equal(shifted, number(0, x)), x)
    others = reductions.total(arithmetic.subtract(arithmetic.exp(shifted), is_peak), [axis])
    ties = arithmetic.subtract(reductions.total(is_peak, [axis]), number(1, x))
    return arithmetic.subtract(shifted, formulas.log1p(arithmetic.add(others, ties)))


def over_later_axes(along_last_axis: Callable[[Tensor], Tensor], x: Tensor, axis: int) -> Tensor:
    """Before opset 13 a softmax took all the axes from `axis` onwards as one."""
    rows = shapes.flatten(x, axis=arguments.axis_index("the softmax", axis, x.ndim))
    return memory.reshape(along_last_axis(rows), x.shape)


def _register_before_13(name: str, along_last_axis: Callable[[Tensor], Tensor]) -> None:
    @operator(name, types=FLOATS)
    def lower(x: Tensor, *, axis: int = 1) -> Tensor:
        return over_later_axes(along_last_axis, x, axis)


_register_before_13("Softmax", softmax)
_register_before_13("LogSoftmax", log_softmax)
_register_before_13("Hardmax", reductions.hardmax)


def _is_channels_last(x: Tensor) -> bool:
    return x.moveaxis(1, -1).info.is_contiguous and not x.info.is_contiguous


def _each_channel(x: Tensor, weight: Tensor | None, bias: Tensor | None, epsilon: float) -> Tensor:
    """Instance norm, which leaves the channels last. It takes the tables that have a value for each."""

    def by_channel(table: Tensor | None) -> Tensor | None:
        if table is None or table.ndim > x.ndim or table.dtype != x.dtype:
            return None
        fits = with_rank(table, x.ndim).shape == (1, x.shape[1], *[1] * (x.ndim - 2))
        return table.view(table.size) if fits else None

    gains = by_channel(weight)
    shifts = by_channel(bias) if gains or not weight else None
    y = channels.instance_norm(x, gains, shifts, epsilon)
    y = arithmetic.multiply(y, weight) if weight and not gains else y
    return arithmetic.add(y, bias) if bias and not shifts else y


@operator("acl.Normalize")
def normalize(
    x: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    axes: Ints,
    epsilon: float,
    is_centered: bool,
) -> Tensor:
    """Layer norm, or else RMS norm, over any axes, with a weight and a bias that broadcast in any way."""
    chosen = sorted(arguments.axis_indices("the normalisation", axes, x.ndim))
    if x.dtype == FP64:
        y = arithmetic.subtract(x, reductions.mean(x, chosen)) if is_centered else x
        y = arithmetic.multiply(y, _inverse_rms(y, chosen, epsilon))
        y = arithmetic.multiply(converted(y, weight), weight) if weight else y
        return arithmetic.add(y, bias) if bias else y
    if is_centered and x.ndim > 2 and chosen == [*range(2, x.ndim)] and _is_channels_last(x):
        return _each_channel(x, weight, bias, epsilon)
    order = [axis for axis in range(x.ndim) if axis not in chosen] + chosen
    rows, first = x.transpose(*order), x.ndim - len(chosen)

    def as_row(table: Tensor | None) -> Tensor | None:
        if table is None or table.ndim > x.ndim or table.dtype != x.dtype:
            return None
        row = with_rank(table, x.ndim).transpose(*order)
        fits = all(size in (1, full) for size, full in zip(row.shape, rows.shape, strict=True))
        return row if fits and math.prod(row.shape[:first]) == 1 else None

    weight_row = as_row(weight)
    bias_row = as_row(bias) if is_centered and (weight_row or not weight) else None
    if is_centered:
        y = normalization.layer_norm(rows, weight_row, bias_row, first, epsilon).untransposed(order)
    else:
        y = normalization.rms_norm(rows, weight_row, first, epsilon).untransposed(order)
    if weight and not weight_row:
        y = arithmetic.multiply(converted(y, weight), weight)
    return arithmetic.add(y, bias) if bias and not bias_row else y


def _later_axes(x: Tensor, axis: int) -> range:
    return range(arguments.axis_index("the normalisation", axis, x.ndim), x.ndim)


def _inverse_rms(x: Tensor, axes: Ints, epsilon: float) -> Tensor:
    squares = reductions.mean(arithmetic.multiply(x, x), axes)
    return arithmetic.reciprocal(arithmetic.sqrt(arithmetic.add(squares, number(epsilon, x))))


@operator("acl.InverseRms", result=FP32)
def inverse_rms(x: Tensor, *, axis: int = -1, epsilon: float) -> Tensor:
    return arithmetic.cast(_inverse_rms(widened(x), _later_axes(x, axis), epsilon), to=FP32)


# Whatever the stash type, sums are float32, or float64 for float64.
_STASHED = type_in("stash_type", FP32)


@operator("LayerNormalization", types=FLOATS, result=(0, _STASHED, _STASHED))
def layer_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: DType = FP32,
    outputs: int,
) -> list[Tensor]:
    axes = _later_axes(x, axis)
    y = normalize(x, weight, bias, axes=axes, epsilon=epsilon, is_centered=True)
    if outputs == 1:
        return [y]
    mean = reductions.mean(wide := widened(x), axes)
    statistics = mean, _inverse_rms(arithmetic.subtract(wide, mean), axes, epsilon)
    return [y, *(arithmetic.cast(values, to=stash_type) for values in statistics)]


def _moments(x: Tensor, axes: Ints) -> tuple[Tensor, Tensor]:
    mean = reductions.mean(x, axes)
    deviations = arithmetic.subtract(x, mean)
    return mean, reductions.mean(arithmetic.multiply(deviations, deviations), axes)


@operator("RMSNormalization", types=FLOATS, result=1)
def rms_norm(
    x: Tensor, weight: Tensor, *, axis: int = -1, epsilon: float = 1e-5, stash_type: DType = FP32
) -> Tensor:
    return normalize(x, weight, axes=_later_axes(x, axis), epsilon=epsilon, is_centered=False)


def _training_fault(node: Node) -> str | None:
    has_statistics = any(node.outputs[1:]) and not node.attributes.get("training_mode")
    return "the outputs of training need training_mode=1, from opset 14" if has_statistics else None


@operator("BatchNormalization", types=FLOATS, result=(0, 3, 4), check=_training_fault)
def batch_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: Flag = 1,
    training_mode: Flag = 0,
) -> list[Tensor]:
    wide = x if all(table.dtype == x.dtype for table in (weight, bias, mean, variance)) else widened(x)
    moments, running = [mean, variance], []
    if training_mode:
        moments = [m.view(m.size) for m in _moments(widened(x), [0, *range(2, x.ndim)])]
        for old, new in zip((mean, variance), moments, strict=True):
            kept = arithmetic.multiply(converted(old, new), number(momentum, new))
            running.append(
                converted(arithmetic.add(kept, arithmetic.multiply(new, number(1 - momentum, new))), old)
            )
    center, spread, gain, offset = (converted(table, wide) for table in (*moments, weight, bias))
    if x.dtype == FP64 or (not spatial and gain.ndim > 1):
        # Without `spatial`, each element of a sample has statistics of its own.
        shape = x.shape[1:] if not spatial and gain.ndim > 1 else x.shape[1:2] or (1,)
        if any(table.shape != shape for table in (center, spread, gain, offset)):
            raise ValueError(f"the statistics, the weight and the bias must have shape {shape}")
        center, spread, gain, offset = (
            widened(t)[(..., *[None] * (x.ndim - 1 - len(shape)))] for t in (center, spread, gain, offset)
        )
        scale = arithmetic.divide(gain, arithmetic.sqrt(arithmetic.add(spread, number(epsilon, spread))))
        y = arithmetic.add(arithmetic.multiply(arithmetic.subtract(widened(x), center), scale), offset)
        return [converted(y, x), *running]
    y = channels.batch_norm(wide if x.ndim > 1 else wide[:, None], center, spread, gain, offset, epsilon)
    return [converted(y if x.ndim > 1 else y[:, 0], x), *running]


@operator("InstanceNormalization", types=NEURAL)
def instance_norm(x: Tensor, weight: Tensor, bias: Tensor, *, epsilon: float = 1e-5) -> Tensor:
    return channels.instance_norm(x, weight, bias, epsilon)


@operator("GroupNormalization", types=NEURAL)
def group_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: DType = FP32,
) -> Tensor:
    if weight.shape == (num_groups,) != x.shape[1:2]:  # Opset 18 has one value for each group.
        repeated = (num_groups, x.shape[1] // num_groups)
        weight, bias = (
            memory.reshape(t[:, None].broadcast_to(repeated), (math.prod(repeated),)) for t in (weight, bias)
        )
    return channels.group_norm(x, num_groups, weight, bias, epsilon)


@operator("acl.GroupNorm")
def recognised_group_norm(
    x: Tensor, shape: Ints, weight: Tensor, bias: Tensor, *, groups: int, epsilon: float
) -> Tensor:
    """Each group is normalised, the result takes `shape`, and then the weight and the bias apply."""
    by_channel = (*x.shape[1:2], *[1] * (x.ndim - 2))
    is_usual = x.ndim > 2 and x.size and tuple(shape) == x.shape and x.shape[1] % groups == 0
    if is_usual and weight.shape == bias.shape == by_channel:
        return channels.group_norm(x, groups, weight.view(weight.size), bias.view(bias.size), epsilon)
    y = channels.instance_norm(shapes.reshape(x, [0, groups, -1]), None, None, epsilon)
    return arithmetic.add(arithmetic.multiply(shapes.reshape(y, shape), weight), bias)


@operator("LRN", types=NEURAL)
def local_response_norm(
    x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Tensor:
    return channels.local_response_norm(x, size, alpha, beta, bias, leans_back=False)


@operator("LpNormalization", types=FLOATS)
def lp_normalize(x: Tensor, *, axis: int = -1, p: Literal[1, 2] = 2) -> Tensor:
    wide = widened(x)
    norm = (reductions.l1_norm if p == 1 else reductions.l2_norm)(wide, [axis])
    divisor = arithmetic.where(arithmetic.equal(norm, number(0, norm)), number(math.inf, norm), norm)
    return converted(arithmetic.divide(wide, divisor), x)


@operator("acl.Rescale")
def rescale(x: Tensor, center: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
    """`(x - center) * scale + offset`, with fp32 values for each channel."""
    if x.ndim == 1:
        return rescale(x[:, None], center, scale, offset)[:, 0]
    if center.shape != x.shape[1:2]:
        raise ValueError("the statistics must have one value for each channel")
    return channels.rescale("BatchNormalization", x, center, scale, offset)
