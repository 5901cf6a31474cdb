"""A network with state that is carried from run to run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from acl.core.dtypes import BOOL, Array
from acl.graph.calling import Runnable
from acl.graph.spec import TensorSpec, check_shape, input_array

if TYPE_CHECKING:
    from acl.graph.execution.carrying import Decoding
    from acl.graph.execution.model import Model

_PAST, _PRESENT = "past_key_values", "present"
# A merged decoder runs one branch first and the other from then on.
BRANCH_FLAG = "use_cache_branch"


def cache_pairs(model: Model) -> dict[str, str]:
    """Each `past_key_values.*` that has its `present.*`, and likewise other state, such as `past.0.conv`."""
    outputs = {spec.name for spec in model.outputs}
    return {
        name: output
        for name in model.input_names
        for prefix in ("past", _PAST)
        if name.startswith(prefix) and (output := _PRESENT + name.removeprefix(prefix)) in outputs
    }


def _checked_pairs(model: Model, carry: Mapping[str, str] | None) -> dict[str, str]:
    if not (carry is None or isinstance(carry, Mapping)):
        raise TypeError(f"stream: carry must be a dict from input names to output names, not {carry!r}")
    inputs, outputs = ({spec.name: spec for spec in specs} for specs in (model.inputs, model.outputs))
    pairs = cache_pairs(model) if carry is None else dict(carry)
    if carry is None and not pairs and not model.variables:
        raise ValueError(
            f"stream: the model has no {_PAST}.* with a {_PRESENT}.*; say what is fed back, as in "
            f"carry={{input: output}}. Its inputs are {[*inputs]}, and its outputs {[*outputs]}"
        )
    for target, source in pairs.items():
        for kind, name, known in ("input", target, inputs), ("output", source, outputs):
            if name not in known:
                raise ValueError(f"stream: there is no {kind} {name!r}; the model's {kind}s are {[*known]}")
        taken, made = inputs[target], outputs[source]
        sizes = (
            [] if taken.shape is None or made.shape is None else [*zip(taken.shape, made.shape, strict=False)]
        )
        differs = any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in sizes)
        if (
            taken.dtype != made.dtype
            or differs
            or (sizes and len(taken.shape or ()) != len(made.shape or ()))
        ):
            raise ValueError(
                f"stream: the output {source!r}, {made}, does not fit the input {target!r}, {taken}"
            )
    return pairs | {variable.input: variable.output for variable in model.variables}


def _first_values(model: Model, pairs: Mapping[str, str], initial: Mapping[str, Any]) -> dict[str, Array]:
    if not isinstance(initial, Mapping):
        raise TypeError(
            f"stream: initial must be a dict from input names to arrays, not {type(initial).__name__}"
        )
    carried = {spec.name: spec for spec in model.inputs if spec.name in pairs}
    values = {variable.input: variable.initial for variable in model.variables}
    for name, value in initial.items():
        if name not in carried:
            raise ValueError(f"stream: initial names {name!r}, but the carried inputs are {[*carried]}")
        values[name] = input_array(carried[name], value).copy()
        check_shape(carried[name], values[name].shape)
    return values


class Stream(Runnable):
    """A network's state from run to run; see `Network.stream`. It belongs to one thread at a time.

    Examples:
        >>> stream = acl.load("decoder.onnx").stream()
        >>> stream(input_ids=[[1, 7, 4]], attention_mask=[[1, 1, 1]]).shape
        (1, 3, 50)
        >>> stream(input_ids=[[9]], attention_mask=[[1, 1, 1, 1]]).shape  # The cache holds the other three.
        (1, 1, 50)
    """

    _usual_name = "stream"

    def __init__(
        self,
        model: Model,
        within_share: Callable[..., list[Array]],
        carry: Mapping[str, str] | None,
        initial: Mapping[str, Any] | None,
        decoding: Decoding | None = None,
    ) -> None:
        pairs = _checked_pairs(model, carry)
        first_values = _first_values(model, pairs, {} if initial is None else initial)
        flags = (s for s in model.inputs if (s.name, s.dtype) == (BRANCH_FLAG, BOOL) and s.name not in pairs)
        self._flag = next(flags, None)
        # In its later runs such a decoder returns empty tensors for the encoder's keys and values.
        self._state = model.new_state(pairs, first_values, decoding, keeps_on_empty=self._flag is not None)
        self._within_share, self._given = within_share, self._state.carrier.given
        self._inputs = tuple(spec for spec in self._given if spec is not self._flag)
        self._starts_filled = any(value.size for value in first_values.values())

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        """What must be given: the model's inputs that are not carried."""
        return self._inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """What a run returns: the model's outputs that are not carried."""
        return self._state.carrier.outputs

    def reset(self) -> None:
        """Go back to the state before the first run."""
        self._state.held = None

    def _in_order(self, feeds: Mapping[str, Any]) -> list[Any]:
        if self._flag is None or BRANCH_FLAG not in feeds:
            return super()._in_order(feeds)
        values = super()._in_order({name: value for name, value in feeds.items() if name != BRANCH_FLAG})
        values.insert(self._given.index(self._flag), feeds[BRANCH_FLAG])
        return values

    def _results(self, values: Sequence[Any]) -> list[Array]:
        if self._flag is not None and len(values) < len(self._given):
            values, has_past = list(values), self._starts_filled or self._state.held is not None
            values.insert(self._given.index(self._flag), np.full([1] * len(self._flag.shape or ()), has_past))
        return self._within_share(self._state.run, [*map(input_array, self._given, values)])

    def __reduce__(self) -> NoReturn:
        raise TypeError("a stream cannot be pickled or copied; pickle its network, and make another stream")
