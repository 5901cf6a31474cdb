"""`load`, and the network that it returns. The rest of this package is imported only when needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from acl.core import lazy
from acl.core.dtypes import Array
from acl.graph.errors import ModelError
from acl.graph.files import Blob, ModelFiles
from acl.graph.spec import TensorSpec

if TYPE_CHECKING:
    import os

    from onnx import ModelProto

    from acl.graph.execution.model import Model

_PICKLE_VERSION = 1


def import_reader() -> type[Model]:
    """Perform the imports that loading needs, so that they can be timed apart from it."""
    with lazy.importing:
        from acl.graph.execution.model import Model
    return Model


class Network:
    """A loaded model; see `load`. It can be pickled, and several threads may run it at once."""

    __module__ = "acl"

    def __init__(self, model: str | os.PathLike[str] | bytes | ModelProto) -> None:
        self._model = import_reader()(ModelFiles.of(model))

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        """What must be given, in the model's order."""
        return self._model.inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """What a run returns, in the model's order."""
        return self._model.outputs

    def _in_order(self, feeds: Mapping[str, Any]) -> list[Any]:
        names = self._model.input_names
        if len(feeds) == len(names) and all(name in feeds for name in names):
            return [feeds[name] for name in names]
        faults = [f"the input {s.name!r}, {s}, is missing" for s in self.inputs if s.name not in feeds]
        faults += [f"there is no input {name!r}" for name in feeds if name not in names]
        raise ValueError(f"{'; '.join(faults)}. The model's inputs are {names}")

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Run on arrays given by name. The outputs are new arrays, by name, in the model's order."""
        if not isinstance(inputs, Mapping):
            raise TypeError(
                f"run takes a dict with the keys {self._model.input_names}; or call net(x) instead"
            )
        results = self._model.run(self._in_order(inputs))
        return {spec.name: result for spec, result in zip(self.outputs, results, strict=True)}

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Run on arrays given in order or by name. Returns an array, or a tuple for several outputs."""
        values: Sequence[Any] = inputs
        if inputs and isinstance(inputs[0], Mapping):
            raise TypeError("for a dict of inputs, call net.run(inputs) or net(**inputs)")
        if named or len(inputs) != len(self._model.inputs):
            feeds = dict(zip(self._model.input_names, inputs, strict=False))
            if len(inputs) > len(self._model.inputs) or feeds.keys() & named.keys():
                raise ValueError(f"too many inputs; the model's inputs are {self._model.input_names}")
            values = self._in_order(feeds | named)
        results = self._model.run(values)
        return results[0] if len(results) == 1 else tuple(results)

    def __getstate__(self) -> tuple[int, bytes, dict[str, bytes]]:
        return _PICKLE_VERSION, *self._model.files.contents()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[0] != _PICKLE_VERSION:
            raise ModelError(f"this network was pickled in format {state[0]}; upgrade acl to read it")
        self._model = import_reader()(ModelFiles(Blob(state[1]), "the model", weights=state[2]))

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{s.name}: {s}" for s in specs) for specs in (self.inputs, self.outputs)
        )
        return f"<acl.Network ({inputs}) -> ({outputs})>"


def load(model: str | os.PathLike[str] | bytes | ModelProto) -> Network:
    """Load an ONNX model from a path, bytes or an `onnx.ModelProto`.

    Raises `ModelError`, listing every cause, if the model cannot run.
    """
    return Network(model)
