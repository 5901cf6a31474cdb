"""Chooses a token from a row of logits."""

from __future__ import annotations

import math

import numpy as np

from acl.core import arguments
from acl.core.dtypes import FP32, Array
from acl.functions.reductions import argmax
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.arithmetic import number
from acl.ops import random
from acl.ops.movement import indexing, memory
from acl.ops.reduction import normalization, reductions
from acl.ops.tracing import TracedCall
from acl.plan.tensor import Tensor
from acl.runtime._call import Role

# `top_p` seldom reaches further than this many tokens, which are far quicker to rank than all.
_LIKELY_TOKENS = 256
_LEAST_FLOAT, _LARGEST_FLOAT = float(np.finfo(FP32).tiny), float(np.finfo(FP32).max)


class Sampler:
    """The temperature applies first, then `top_k`, and `top_p` to the probabilities of what is left."""

    def __init__(self, temperature: float, top_k: int | None, top_p: float | None, seed: int | None) -> None:
        self._temperature = arguments.real("generate", "temperature", temperature)
        self._top_k = None if top_k is None else arguments.integer("generate", "top_k", top_k, 1)
        self._top_p = 1.0 if top_p is None else arguments.real("generate", "top_p", top_p)
        if not 0 <= self._temperature <= _LARGEST_FLOAT:
            raise ValueError(f"generate: temperature must be finite and at least 0, not {temperature}")
        if not 0 < self._top_p <= 1:
            raise ValueError(f"generate: top_p must be above 0 and at most 1, not {top_p}")
        generator = random.Generator(None if seed is None else arguments.seed("generate", seed))
        self._draw = _drawing(generator, max(self._temperature, _LEAST_FLOAT), self._top_p)

    def __call__(self, logits: Array) -> int:
        best = int(argmax(logits))  # NaN counts as the largest.
        if not math.isfinite(logits[best]):
            raise ValueError(f"generate: the model's largest logit is {logits[best]}")
        if not self._temperature:
            return best
        count = min(self._top_k or logits.size, logits.size)
        if self._top_p < 1 and count == logits.size > _LIKELY_TOKENS:
            token, covered = self._draw(logits, _LIKELY_TOKENS, True)
            if covered >= self._top_p:
                return int(token)
        return int(self._draw(logits, count, False)[0])


def _drawing(generator: random.Generator, temperature: float, top_p: float) -> TracedCall:
    def probabilities(logits: Tensor) -> Tensor:
        # The peak goes first, so that a low temperature cannot overflow.
        shifted = arithmetic.subtract(logits, reductions.extreme("max", logits, keepdims=True))
        return normalization.softmax("softmax", arithmetic.divide(shifted, number(temperature, logits)), 0)

    def draw(logits: Tensor, count: int, weighs_all: bool) -> tuple[Tensor, Tensor]:
        """One of the `count` likeliest tokens, and their share: of all tokens if `weighs_all`, or else 1."""
        logits = memory.cast(logits, FP32)
        if count == logits.size and top_p == 1:
            return random.choice(generator, probabilities(logits)[None], 1)[0, 0], number(1, logits)
        best, tokens = reductions.top_k(logits, count)
        weights = indexing.take(probabilities(logits), tokens) if weighs_all else probabilities(best)
        totals = reductions.cumulative_sum(weights, 0, include_initial=True)
        if top_p < 1:
            is_needed = arithmetic.less(totals[:-1], number(max(top_p, _LEAST_FLOAT), totals))
            weights = arithmetic.where(is_needed, weights, number(0, weights))
        return indexing.take(tokens, random.choice(generator, weights[None], 1)[0, 0]), totals[-1]

    return TracedCall(
        "generate",
        draw,
        {"logits": Role.TENSOR, "count": Role.OPTION, "weighs_all": Role.OPTION},
        3,
        set(),
        bf16=True,
    )
