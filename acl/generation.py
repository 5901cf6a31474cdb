"""Text from a language model, a token at a time."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from acl.core import arguments
from acl.core.dtypes import Array
from acl.graph.language_model import LanguageModel
from acl.graph.network import Network
from acl.graph.sampling import Sampler
from acl.kernels.movement.indexing import IndexOutOfRange


def _checked_prompt(prompt_ids: Sequence[int] | Array, model: LanguageModel) -> Array:
    if isinstance(prompt_ids, str | bytes):
        raise TypeError(
            "generate: prompt_ids must be token ids, not text; encode it with the model's tokenizer"
        )
    prompt = np.asarray(prompt_ids)
    if prompt.ndim != 1:
        raise ValueError(f"generate: prompt_ids must be a list or a 1-D array, not of shape {prompt.shape}")
    if not prompt.size:
        raise ValueError(
            "generate: the prompt is empty; give at least one token, such as the one that starts a text"
        )
    if prompt.dtype.kind not in "iu":
        raise TypeError(f"generate: prompt_ids must be integers of at most 64 bits, not {prompt.dtype}")
    if len(prompt) > model.context:
        raise ValueError(
            f"generate: the prompt has {len(prompt)} tokens, and the model's context holds {model.context}"
        )
    for place, token in enumerate(prompt.tolist()):
        if not 0 <= token < min(model.vocabulary, 2**31):
            known = f" of {model.vocabulary}" if isinstance(model.vocabulary, int) else ""
            raise ValueError(
                f"generate: the token {token}, at position {place}, is outside the vocabulary{known}"
            )
    return prompt.astype(np.int64)


def _checked_stops(stop: Iterable[int]) -> set[int]:
    try:
        return {*map(operator.index, stop)}
    except TypeError:
        raise TypeError(f"generate: stop must be a collection of token ids, not {stop!r}") from None


def _tokens(
    model: LanguageModel, new: Array, count: int, stops: Collection[int], choose: Sampler
) -> Iterator[int]:
    for length in range(len(new), len(new) + count):
        if length > model.context:
            raise ValueError(f"generate: the model's context of {model.context} tokens is full")
        try:
            token = choose(model.logits_after(new))
        except IndexOutOfRange as error:
            raise ValueError(
                f"generate: {length} tokens are more than the model's context, "
                f"or one is outside its vocabulary: {error}"
            ) from error
        if token in stops:
            return
        yield token
        new = np.array([token], np.int64)


def generate(
    net: Network,
    prompt_ids: Sequence[int] | Array,
    *,
    max_new_tokens: int = 256,
    stop: Iterable[int] = (),
    temperature: float = 0.0,
    top_k: int | None = None,
    top_p: float | None = None,
    seed: int | None = None,
) -> Iterator[int]:
    """The tokens that a language model writes after a prompt, as they come.

    It ends before a token in `stop`, or after `max_new_tokens`. At a temperature of 0 it takes the likeliest
    token. Otherwise it draws from the `top_k` likeliest, and of those from the fewest whose probabilities add
    up to `top_p`. The same `seed` gives the same draws.

    Examples:
        >>> net = acl.load("decoder.onnx")
        >>> tokens = list(acl.generate(net, [1, 7, 4], max_new_tokens=5, temperature=0.8, seed=0))
        >>> len(tokens)
        5
    """
    if not isinstance(net, Network):
        raise TypeError(f"generate: net must come from acl.load, not be a {type(net).__name__}")
    count, stops = arguments.integer("generate", "max_new_tokens", max_new_tokens, 0), _checked_stops(stop)
    choose, model = Sampler(temperature, top_k, top_p, seed), LanguageModel(net)
    prompt = _checked_prompt(prompt_ids, model)
    model.expect(len(prompt) + count)
    return _tokens(model, prompt, count, stops, choose)
