"""The two ways to run a network or a stream: on a dict, and as a call."""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from acl.core.dtypes import Array
from acl.graph.spec import TensorSpec, is_optional
from acl.runtime._call import Rerun


class Runnable(abc.ABC):
    # For messages: what users name it.
    _usual_name = "net"
    _rerun: Rerun | None = None

    @property
    @abc.abstractmethod
    def inputs(self) -> tuple[TensorSpec, ...]: ...

    @property
    @abc.abstractmethod
    def outputs(self) -> tuple[TensorSpec, ...]: ...

    @abc.abstractmethod
    def _results(self, values: Sequence[Any]) -> list[Array]:
        """From what `_in_order` gives."""

    @property
    def _input_names(self) -> list[str]:
        return [spec.name for spec in self.inputs]

    def _in_order(self, feeds: Mapping[str, Any]) -> list[Any]:
        names = self._input_names
        if len(feeds) == len(names) and all(name in feeds for name in names):
            return [feeds[name] for name in names]
        missing = [spec for spec in self.inputs if spec.name not in feeds and not is_optional(spec)]
        faults = [f"the input {spec.name!r}, {spec}, is missing" for spec in missing]
        faults += [f"there is no input {name!r}" for name in feeds if name not in names]
        owner = "model" if self._usual_name == "net" else self._usual_name
        if not faults:
            return [feeds.get(name) for name in names]
        raise ValueError(f"{'; '.join(faults)}. The {owner}'s inputs are {names}")

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Run on arrays given by name. The outputs are new arrays, by name, in the model's order."""
        if (rerun := self._rerun) and (outputs := rerun.by_name(inputs)):
            return outputs
        if not isinstance(inputs, Mapping):
            raise TypeError(
                f"run takes a dict with the keys {self._input_names}; or call {self._usual_name}(x) instead"
            )
        results = self._results(self._in_order(inputs))
        return {spec.name: result for spec, result in zip(self.outputs, results, strict=True)}

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Run on arrays given in order or by name. Returns an array, or a tuple for several outputs."""
        rerun = None if named else self._rerun
        results = (rerun and rerun.in_order(inputs)) or self._results(self._as_given(inputs, named))
        return results[0] if len(results) == 1 else tuple(results)

    def _as_given(self, inputs: Sequence[Any], named: dict[str, Any]) -> Sequence[Any]:
        if inputs and type(inputs[0]) is not np.ndarray and isinstance(inputs[0], Mapping):
            name = self._usual_name
            raise TypeError(f"for a dict of inputs, call {name}.run(inputs) or {name}(**inputs)")
        if named or len(inputs) != len(self.inputs):
            feeds = dict(zip(self._input_names, inputs, strict=False))
            if len(inputs) > len(self.inputs) or feeds.keys() & named.keys():
                raise ValueError(f"too many inputs; the model's inputs are {self._input_names}")
            return self._in_order(feeds | named)
        return inputs

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{s.name}: {s}" for s in specs) for specs in (self.inputs, self.outputs)
        )
        return f"<acl.{type(self).__name__} ({inputs}) -> ({outputs})>"
