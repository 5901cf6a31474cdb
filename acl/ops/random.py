"""Random tensors. Each time that a plan runs one of these, it takes its generator's next draw."""

from __future__ import annotations

import math

import numpy as np

from acl.core import dtypes
from acl.core.dtypes import FLOATS, FP32, FP64, DType
from acl.core.tensor_info import Shape
from acl.kernels.elementwise.random import CpuChoiceKernel, CpuDrawKernel, CpuNoiseKernel, Generator
from acl.ops.movement import memory
from acl.plan.tensor import Tensor, emit

__all__ = ["Generator", "choice", "normal", "uniform"]


def _key(generator: Generator) -> Tensor:
    return emit(CpuDrawKernel.configure(generator))


def _noise(
    op: str, generator: Generator, shape: Shape, dtype: DType, terms: tuple[float, float, float, float]
) -> Tensor:
    kernel = CpuNoiseKernel.configure(op, shape, FP64 if dtype == FP64 else FP32, terms)
    return memory.cast(emit(kernel, _key(generator)), dtype)


@np.errstate(over="ignore")
def uniform(generator: Generator, shape: Shape, dtype: DType, low: float = 0, high: float = 1) -> Tensor:
    """From `low` up to `high`, which not even rounding reaches."""
    dtypes.require("uniform", dtype, FLOATS)
    first, last = dtype.type(low), dtype.type(high)
    if not (math.isfinite(first) and math.isfinite(last)):
        raise ValueError(f"uniform: the bounds {low} and {high} must be finite in {dtype}")
    least, most = sorted([float(first), float(np.nextafter(last, first))])
    return _noise("random_uniform", generator, shape, dtype, (low, high, least, most))


def normal(generator: Generator, shape: Shape, dtype: DType, mean: float = 0, deviation: float = 1) -> Tensor:
    dtypes.require("normal", dtype, FLOATS)
    return _noise("random_normal", generator, shape, dtype, (mean, deviation, -math.inf, math.inf))


def choice(generator: Generator, weights: Tensor, samples: int) -> Tensor:
    """For each row of weights, none negative, int64 indices in proportion to them, with replacement."""
    weights = memory.contiguous(memory.cast(weights, FP32))
    return emit(CpuChoiceKernel.configure(weights.info, samples), _key(generator), weights)
