"""The random operators. A node's `seed` is already in its generator."""

from typing import Annotated

from acl.core.dtypes import BOOL, FLOATS, FP32, FP64, S32, S64, DType
from acl.graph.lowerings import arithmetic, reductions
from acl.graph.lowerings.arithmetic import number, widened
from acl.graph.schema import Ints, operator, type_in
from acl.ops import random
from acl.ops.movement import memory
from acl.ops.random import Generator
from acl.plan.tensor import Tensor

_Float = Annotated[DType, FLOATS]


@operator("RandomNormal", result=type_in("dtype", FP32))
def normal(
    *,
    shape: Ints,
    dtype: _Float = FP32,
    mean: float = 0,
    scale: float = 1,
    seed: float = 0,
    generator: Generator,
) -> Tensor:
    return random.normal(generator, tuple(shape), dtype, mean, scale)


@operator("RandomUniform", result=type_in("dtype", FP32))
def uniform(
    *,
    shape: Ints,
    dtype: _Float = FP32,
    low: float = 0,
    high: float = 1,
    seed: float = 0,
    generator: Generator,
) -> Tensor:
    return random.uniform(generator, tuple(shape), dtype, low, high)


@operator("RandomNormalLike", result=type_in("dtype"))
def normal_like(
    x: Tensor,
    *,
    dtype: _Float | None = None,
    mean: float = 0,
    scale: float = 1,
    seed: float = 0,
    generator: Generator,
) -> Tensor:
    return random.normal(generator, x.shape, x.dtype if dtype is None else dtype, mean, scale)


@operator("RandomUniformLike", result=type_in("dtype"))
def uniform_like(
    x: Tensor,
    *,
    dtype: _Float | None = None,
    low: float = 0,
    high: float = 1,
    seed: float = 0,
    generator: Generator,
) -> Tensor:
    return random.uniform(generator, x.shape, x.dtype if dtype is None else dtype, low, high)


@operator("Bernoulli", types=FLOATS, result=type_in("dtype"))
def bernoulli(chance: Tensor, *, dtype: DType | None = None, seed: float = 0, generator: Generator) -> Tensor:
    wide = widened(chance)
    is_one = arithmetic.less(random.uniform(generator, wide.shape, wide.dtype), wide)
    return arithmetic.cast(is_one, to=chance.dtype if dtype is None else dtype)


@operator("Multinomial", types=FLOATS, result=type_in("dtype", S32))
def multinomial(
    logits: Tensor,
    *,
    dtype: Annotated[DType, (S32, S64)] = S32,
    sample_size: int = 1,
    seed: float = 0,
    generator: Generator,
) -> Tensor:
    if logits.ndim != 2 or logits.shape[1] < 1 or sample_size < 1:
        raise ValueError("the input must be (batch, classes), with at least one class and one sample")
    logits = widened(logits)
    weights = arithmetic.exp(arithmetic.subtract(logits, reductions.maximum(logits, [1])))
    return memory.cast(random.choice(generator, weights, sample_size), dtype)


@operator("Dropout")
def dropout_with_numeric_mask(x: Tensor, *, ratio: float = 0.5, outputs: int) -> tuple[Tensor, Tensor]:
    return x, memory.scalar(1, x.dtype).broadcast_to(x.shape)


@operator("Dropout", since=10, result=(0, BOOL))
def dropout(
    x: Tensor, ratio: float = 0.5, training_mode: bool = False, *, seed: int = 0, generator: Generator
) -> tuple[Tensor, Tensor]:
    if not training_mode or ratio == 0:
        return x, memory.scalar(True, BOOL).broadcast_to(x.shape)
    if not 0 < ratio < 1 or x.dtype not in FLOATS:
        raise ValueError(f"training needs floats, and a ratio of at least 0 and below 1, not {ratio}")
    chances, wide = random.uniform(generator, x.shape, FP64 if x.dtype == FP64 else FP32), widened(x)
    mask = arithmetic.less_or_equal(number(ratio, chances), chances)
    factors = arithmetic.where(mask, number(1 / (1 - ratio), wide), number(0, wide))
    return arithmetic.converted(arithmetic.multiply(wide, factors), x), mask
