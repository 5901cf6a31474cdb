"""Runs a decoder on one text, a piece at a time, and gives the logits of its last position."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from acl.core.dtypes import Array
from acl.graph.errors import ModelError
from acl.graph.execution.carrying import Decoding, nested_nodes
from acl.graph.stream import Stream, cache_pairs

if TYPE_CHECKING:
    from acl.graph.network import Network

_IDS, _MASK, _POSITIONS, _LOGITS = "input_ids", "attention_mask", "position_ids", "logits"
# In tokens. Longer pieces were no faster, and their intermediates take more memory.
_PIECE = 256
# Room for more positions than this is made only once they come.
_MOST_RESERVED = 4096
# Where these operators have their indices, and the table that those select rows of.
_LOOK_UPS = {
    "Gather": (1, 0),
    "RotaryEmbedding": (3, 1),
    "com.microsoft.RotaryEmbedding": (1, 2),
    "com.microsoft.MRotaryEmbedding": (1, 2),
}
_SAME_NUMBERS = ("Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze")


def _table_lengths(network: Network, source: str) -> Iterator[int]:
    """Of the constant tables that an input indexes. GroupQueryAttention counts positions for itself."""
    runner, names = network._model.runner, {source}
    for node in nested_nodes(runner.graph_parts()[0]):
        indices, table = _LOOK_UPS.get(node.op, (0, -1))
        if node.op == "com.microsoft.GroupQueryAttention" and source == _POSITIONS:
            table = 7 if node.attributes.get("do_rotary") else -1
        elif node.input(indices) not in names or node.attributes.get("axis", 0):
            continue
        if node.op in _SAME_NUMBERS:
            names.update(node.outputs)
        elif table >= 0 and (shape := runner.weight_shape(node.input(table))):
            yield shape[0]


class LanguageModel:
    """`vocabulary` and `context` are infinite where the file does not show them."""

    def __init__(self, network: Network) -> None:
        model = network._model
        pairs = cache_pairs(model)
        outputs = {spec.name: spec for spec in model.outputs if spec.name not in pairs.values()}
        if _IDS not in model.input_names or not outputs:
            raise ModelError(
                f"generate needs a language model, with the input {_IDS!r} and an output of logits"
            )
        logits = outputs.get(_LOGITS, next(iter(outputs.values())))
        if logits.name != _LOGITS and (len(outputs) > 1 or not pairs):
            raise ModelError(f"generate needs the output {_LOGITS!r}, and the model has only {[*outputs]}")
        self._stream = Stream(model, network._within_share, pairs, None, Decoding(logits.name, _MASK))
        if others := [
            spec.name for spec in self._stream.inputs if spec.name not in (_IDS, _MASK, _POSITIONS)
        ]:
            raise ModelError(f"generate cannot supply the inputs {others}; give them to a `net.stream()`")
        width = logits.shape[-1] if logits.shape else None
        self.vocabulary = min(
            _table_lengths(network, _IDS), default=width if isinstance(width, int) else math.inf
        )
        self.context = min(_table_lengths(network, _POSITIONS), default=math.inf)
        self._has_cache, self._length, self._text = bool(pairs), 0, np.empty(0, np.int64)

        shape = next(spec.shape for spec in model.inputs if spec.name == _IDS)
        self._piece: float = 1 if shape and shape[-1] == 1 else _PIECE
        if self._stream._flag or not pairs:
            self._piece = math.inf  # A merged decoder's later branch may have no causal mask.

    def expect(self, length: int) -> None:
        """Lets the cache start at the size that it will reach."""
        self._stream._state.expected_length = min(length, _MOST_RESERVED)

    def _run(self, tokens: Array) -> Array:
        end = self._length + len(tokens)
        values = []
        for spec in self._stream.inputs:
            if spec.name == _IDS:
                row = tokens.astype(spec.dtype)
            elif spec.name == _MASK:
                row = np.ones(end, spec.dtype)
            else:
                row = np.arange(self._length, end, dtype=spec.dtype)
            # A multimodal model takes three positions for a token, which are equal in text.
            is_threefold = spec.name == _POSITIONS and len(spec.shape or ()) == 3
            values.append(np.tile(row, (3, 1, 1)) if is_threefold else row[None])
        [logits] = self._stream._results(values)
        self._length = end
        return logits

    def _run_in_pieces(self, tokens: Array) -> Array:
        """Pieces of one length, to within a token, leave none that is too short for the tiles."""
        count = max(1, math.ceil(len(tokens) / self._piece))
        for index in range(count):
            logits = self._run(tokens[index * len(tokens) // count : (index + 1) * len(tokens) // count])
        return logits

    def logits_after(self, tokens: Array) -> Array:
        """Adds at least one token to the text."""
        if not self._has_cache:
            tokens = self._text = np.concatenate([self._text, tokens])
            self._length = 0
        try:
            logits = self._run_in_pieces(tokens)
        except ModelError:
            if not 0 < self._length < len(tokens):
                raise
            # Some files make a mask that fits either a whole prompt or one token.
            self._stream.reset()
            self._length = 0
            logits = self._run(tokens)
        row: Array = logits.reshape(-1, logits.shape[-1])[-1]
        return row
