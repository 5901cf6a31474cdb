"""`load`, and the network that it returns. The rest of this package is imported only when needed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

from acl.core import arguments, lazy
from acl.core.dtypes import Array
from acl.graph.calling import Runnable
from acl.graph.errors import ModelError
from acl.graph.files import Blob, ModelFiles
from acl.graph.spec import TensorSpec
from acl.graph.stream import Stream
from acl.runtime.scheduling import current
from acl.runtime.scheduling.capped import CappedScheduler
from acl.runtime.scheduling.planning import collector_paused

if TYPE_CHECKING:
    import os

    from onnx import ModelProto

    from acl.graph.execution.model import Model

# The second format adds the options. Without any the first is written, which older releases open.
# The third is the second with a TFLite model, which older releases would take for a damaged one.
_PLAIN_PICKLE, _PICKLE_WITH_OPTIONS, _TFLITE_PICKLE = 1, 2, 3

Result = TypeVar("Result")


def _model_class() -> type[Model]:
    with lazy.importing:
        from acl.graph.execution.model import Model
    return Model


def import_reader() -> type[Model]:
    """Perform the imports that loading an ONNX file may need, so that they can be timed apart from it."""
    with lazy.importing:
        from acl.graph import lowerings
        from acl.graph.execution import state  # noqa: F401
        from acl.graph.onnx import reader  # noqa: F401

        lowerings.register_all()
        model_class = _model_class()
        lazy.import_deferred()
    return model_class


def _output_names(outputs: Sequence[str]) -> list[str]:
    names = [] if isinstance(outputs, str) else list(outputs)
    if isinstance(outputs, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"load: outputs must be a list of names, not {outputs!r}")
    if not names or len(set(names)) < len(names):
        raise ValueError(f"load: outputs must name at least one tensor, and none twice, not {names}")
    return [*map(str, names)]


class Network(Runnable):
    """A loaded model; see `load`. It can be pickled, and several threads may run it at once.

    Examples:
        >>> net = acl.load("model.onnx")
        >>> results = net.run({"input": np.ones((1, 3, 32, 32), np.float32)})
        >>> {name: y.shape for name, y in results.items()}
        {'y': (1, 10)}
    """

    __module__ = "acl"
    _is_divisible = False

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes | ModelProto,
        *,
        outputs: Sequence[str] | None = None,
        num_threads: int | None = None,
        seed: int | None = None,
        signature: str | None = None,
    ) -> None:
        options: dict[str, Any] = {}
        if outputs is not None:
            options["outputs"] = _output_names(outputs)
        if num_threads is not None:
            options["num_threads"] = arguments.integer("load", "num_threads", num_threads, 1)
        if seed is not None:
            options["seed"] = arguments.seed("load", seed)
        if signature is not None:
            if not isinstance(signature, str):
                raise TypeError(f"load: signature must be a name, not {signature!r}")
            options["signature"] = str(signature)
        self._load(ModelFiles.of(model), options)

    def _load(self, files: ModelFiles, options: dict[str, Any]) -> None:
        self._options = options
        chosen = map(options.get, ("outputs", "seed", "signature"))
        with collector_paused():
            self._model = self._within_share(_model_class(), files, *chosen, self._is_divisible)

    def _within_share(self, work: Callable[..., Result], *operands: Any) -> Result:
        if "num_threads" not in self._options:
            return work(*operands)
        share = CappedScheduler(current.get_scheduler(), self._options["num_threads"])
        token = current.context_scheduler.set(share)
        try:
            return work(*operands)
        finally:
            current.context_scheduler.reset(token)

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        """What must be given, in the model's order."""
        return self._model.inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """What a run returns, in the model's order."""
        return self._model.outputs

    @property
    def metadata(self) -> Mapping[str, str | bytes]:
        """The file's own keys and values, read-only. A TFLite file's binary entries are bytes."""
        return MappingProxyType(self._model.metadata)

    def _results(self, values: Sequence[Any]) -> list[Array]:
        results, self._rerun = self._within_share(
            self._model.run, values, self._options.get("num_threads", 0)
        )
        return results

    def stream(
        self, carry: Mapping[str, str] | None = None, *, initial: Mapping[str, Any] | None = None
    ) -> Stream:
        """A way to run this network in which outputs are fed back to inputs, as `carry` pairs them.

        `carry` is `{input name: output name}`. By default `past_key_values.*` comes from `present.*`.
        State starts empty or at zero, unless `initial` has an array for that input.
        """
        return Stream(self._model, self._within_share, carry, initial)

    def __getstate__(self) -> tuple[Any, ...]:
        contents = self._model.files.contents()
        if self._model.files.is_tflite:
            return _TFLITE_PICKLE, *contents, self._options
        return (
            (_PICKLE_WITH_OPTIONS, *contents, self._options) if self._options else (_PLAIN_PICKLE, *contents)
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[0] not in (_PLAIN_PICKLE, _PICKLE_WITH_OPTIONS, _TFLITE_PICKLE):
            raise ModelError(f"this network was pickled in format {state[0]}; upgrade acl to read it")
        options = {} if state[0] == _PLAIN_PICKLE else state[3]
        if unknown := sorted(options.keys() - {"outputs", "num_threads", "seed", "signature"}):
            raise ModelError(f"this network was pickled with the options {unknown}; upgrade acl to read it")
        self._load(ModelFiles(Blob(state[1]), "the model", weights=state[2]), options)


def load(
    model: str | os.PathLike[str] | bytes | ModelProto,
    *,
    outputs: Sequence[str] | None = None,
    num_threads: int | None = None,
    seed: int | None = None,
    signature: str | None = None,
) -> Network:
    """Load an ONNX or TFLite model from a path, bytes or an `onnx.ModelProto`.

    `outputs` names the outputs or intermediate tensors to compute; the rest is never run or packed.
    `num_threads` caps this network's share of the current scheduler.
    `seed` makes random operators give the same series of runs after each load.
    `signature` picks one of the several functions that a TFLite file may hold.

    Raises `ModelError`, listing every cause, if the model cannot run.

    Examples:
        >>> net = acl.load("model.onnx", num_threads=2)
        >>> net(np.ones((4, 3, 32, 32), np.float32)).shape
        (4, 10)
    """
    return Network(model, outputs=outputs, num_threads=num_threads, seed=seed, signature=signature)
