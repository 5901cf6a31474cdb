"""The part of onnxruntime's Python API that applications use, on `acl`'s networks."""

from __future__ import annotations

import dataclasses
import enum
import functools
import os
import sys
import types
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from acl.core.dtypes import Array
from acl.graph.errors import ModelError, UnreadableModel
from acl.graph.network import Network
from acl.graph.spec import TensorSpec, is_optional, is_sequence
from acl.runtime._engine import Stopped, check_stop_request, stop_request

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "install",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]
# The release of onnxruntime whose behaviour this follows. Libraries compare it with their minimum.
__version__ = "1.32.0"

_CPU = "CPUExecutionProvider"
# Each set of outputs that a session is asked for has plans of its own. So many sets keep theirs.
_OUTPUT_SETS = 8
_TYPE_NAMES = {"float32": "float", "float64": "double"}
_ERRORS = (
    "DeviceReset EPFail EngineError Fail InvalidArgument InvalidGraph InvalidProtobuf ModelLoadCanceled "
    "ModelLoaded ModelRequiresCompilation NoModel NoSuchFile NotFound NotImplemented RuntimeException"
)

# onnxruntime keeps its errors in this module, and libraries import them from there.
_state = types.ModuleType("onnxruntime.capi.onnxruntime_pybind11_state")
vars(_state).update(
    {
        name: type(
            name,
            (Exception,),
            {"__module__": __name__, "__qualname__": f"capi.onnxruntime_pybind11_state.{name}"},
        )
        for name in _ERRORS.split()
    }
)
capi = types.ModuleType("onnxruntime.capi")
vars(capi).update(onnxruntime_pybind11_state=_state)


def _lacks(name: str) -> str:
    return f"acl.ort, which stands in for onnxruntime, does not offer {name}"


class _Partial:
    """A class that has only some of the members of onnxruntime's, and says so."""

    __slots__ = ()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(_lacks(f"{type(self).__name__}.{name}"))


if not TYPE_CHECKING:

    def __getattr__(name: str) -> NoReturn:
        raise AttributeError(_lacks(name))


class GraphOptimizationLevel(enum.IntEnum):
    """Accepted; every pass runs at each level.

    Examples:
        >>> level = acl.ort.GraphOptimizationLevel.ORT_ENABLE_ALL
        >>> options = acl.ort.SessionOptions(graph_optimization_level=level)
    """

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Accepted; nodes run one after another.

    Examples:
        >>> options = acl.ort.SessionOptions(execution_mode=acl.ort.ExecutionMode.ORT_PARALLEL)
    """

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    """Accepted; the order changes no result.

    Examples:
        >>> options = acl.ort.SessionOptions(execution_order=acl.ort.ExecutionOrder.DEFAULT)
    """

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclasses.dataclass(slots=True, kw_only=True, eq=False)
class _Options(_Partial):
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = dataclasses.field(default_factory=dict, init=False, repr=False)

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"{type(self).__name__} does not have configuration with key: {key}")
        return self._entries[key]


@dataclasses.dataclass(slots=True, kw_only=True, eq=False)
class SessionOptions(_Options):
    """`intra_op_num_threads` caps the threads. Profiling and saving the optimized model are refused.

    The others tune onnxruntime's own machinery, and have no effect.

    Examples:
        >>> session = acl.ort.InferenceSession("model.onnx", acl.ort.SessionOptions(intra_op_num_threads=2))
    """

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    optimized_model_filepath: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Keep an entry, which has no effect."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """An entry that was added."""
        return self._entry(key)


@dataclasses.dataclass(slots=True, kw_only=True, eq=False)
class RunOptions(_Options):
    """Setting `terminate`, from any thread, stops the runs that have these options, and lets none start.

    Examples:
        >>> session, options = acl.ort.InferenceSession("model.onnx"), acl.ort.RunOptions()
        >>> [y] = session.run(None, {"input": np.ones((1, 3, 32, 32), np.float32)}, options)
        >>> options.terminate = True
    """

    only_execute_path_to_fetches: bool = False
    _stop_request: Array = dataclasses.field(
        default_factory=lambda: np.zeros(1, bool), init=False, repr=False
    )
    terminate: bool = False

    def __setattr__(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
        if name == "terminate":
            self._stop_request[0] = bool(value)

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Keep an entry, which has no effect."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """An entry that was added."""
        return self._entry(key)


@dataclasses.dataclass(frozen=True)
class NodeArg:
    """An input or output as the file declares it, with a type such as "tensor(float)".

    Examples:
        >>> [given] = acl.ort.InferenceSession("model.onnx").get_inputs()
        >>> given.name, given.type, given.shape
        ('input', 'tensor(float)', ['n', 3, 'h', 'w'])
    """

    name: str
    type: str
    shape: list[int | str | None]


@dataclasses.dataclass(frozen=True)
class ModelMetadata:
    """What the file says of itself.

    Examples:
        >>> acl.ort.InferenceSession("model.onnx").get_modelmeta().custom_metadata_map
        {}
    """

    custom_metadata_map: dict[str, str]
    description: str
    domain: str
    graph_description: str
    graph_name: str
    producer_name: str
    version: int


def _node_arg(spec: TensorSpec) -> NodeArg:
    element = _TYPE_NAMES.get(spec.dtype.name, spec.dtype.name)
    kind = f"seq(tensor({element}))" if is_sequence(spec) else f"tensor({element})"
    shape = [] if is_sequence(spec) else list(spec.shape or ())
    return NodeArg(spec.name, f"optional({kind})" if is_optional(spec) else kind, shape)


class _Network(Network):
    _is_divisible = True

    def part_for(self, names: Collection[str]) -> Network:
        part = object.__new__(Network)
        vars(part).update(vars(self), _model=self._model.part_for(names), _rerun=None)
        return part


class InferenceSession(_Partial):
    """A loaded model. Several threads may run it at once.

    Examples:
        >>> session = acl.ort.InferenceSession("model.onnx")
        >>> [y] = session.run(None, {"input": np.ones((1, 3, 32, 32), np.float32)})
        >>> y.shape
        (1, 10)
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[Any, Any]]] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        *,
        disabled_optimizers: object = None,
        enable_fallback: object = None,
    ) -> None:
        if not isinstance(path_or_bytes, str | os.PathLike | bytes):
            raise TypeError(f"a session needs a path or bytes, not {type(path_or_bytes).__name__}")
        options = self._sess_options = SessionOptions() if sess_options is None else sess_options
        for name in "enable_profiling", "optimized_model_filepath":
            if getattr(options, name):
                raise _state.NotImplemented(_lacks(f"SessionOptions.{name}"))
        self.set_providers(providers, provider_options)
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        threads = options.intra_op_num_threads
        try:
            self._network = _Network(path_or_bytes, num_threads=threads if threads > 0 else None)
        except FileNotFoundError as error:
            raise _state.NoSuchFile(str(error)) from error
        except UnreadableModel as error:
            raise _state.InvalidProtobuf(str(error)) from error
        except (ModelError, OSError) as error:
            raise _state.Fail(str(error)) from error
        self._output_names = dict.fromkeys(spec.name for spec in self._network.outputs)
        self._part_for = functools.lru_cache(_OUTPUT_SETS)(self._network.part_for)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """The outputs that are named, or with None all of them."""
        if missing := [
            s.name for s in self._network.inputs if s.name not in input_feed and not is_optional(s)
        ]:
            raise ValueError(f"Required inputs ({missing}) are missing from input feed ({[*input_feed]}).")
        if unknown := [name for name in output_names or () if name not in self._output_names]:
            raise _state.InvalidArgument(f"there is no output {unknown[0]!r}, only {[*self._output_names]}")
        token = stop_request.set(None if run_options is None else run_options._stop_request)
        try:
            check_stop_request()
            network = self._part_for(frozenset(output_names)) if output_names else self._network
            results = network.run(input_feed)
        except Stopped:
            raise _state.Fail("the run's terminate flag is set") from None
        except ModelError as error:
            raise _state.Fail(str(error)) from error
        except ValueError as error:
            raise _state.InvalidArgument(str(error)) from error
        finally:
            stop_request.reset(token)
        return (
            [results[spec.name] for spec in self._network.outputs]
            if not output_names
            else [results[name] for name in output_names]
        )

    def get_inputs(self) -> list[NodeArg]:
        """What must be fed."""
        return [*map(_node_arg, self._network.inputs)]

    def get_outputs(self) -> list[NodeArg]:
        """What a run can return."""
        return [*map(_node_arg, self._network.outputs)]

    def get_modelmeta(self) -> ModelMetadata:
        """What the file says of itself."""
        texts = {key: value for key, value in self._network.metadata.items() if isinstance(value, str)}
        return ModelMetadata(texts, **self._network._model.header)

    def get_session_options(self) -> SessionOptions:
        """The options that the session was made with."""
        return self._sess_options

    def get_providers(self) -> list[str]:
        """Only the CPU."""
        return [_CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The CPU has none."""
        return {_CPU: {}}

    def set_providers(
        self,
        providers: Sequence[str | tuple[str, Mapping[Any, Any]]] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
    ) -> None:
        """Accept any list that includes the CPU."""
        names = [entry if isinstance(entry, str) else entry[0] for entry in providers or ()]
        if names and _CPU not in names:
            raise _state.NotImplemented(f"{_lacks(f'the providers {providers}')}; add {_CPU!r} to the list")

    def disable_fallback(self) -> None:
        """There is no other provider to fall back on."""

    def enable_fallback(self) -> None:
        """There is no other provider to fall back on."""


def get_available_providers() -> list[str]:
    """Only the CPU.

    Examples:
        >>> acl.ort.get_available_providers()
        ['CPUExecutionProvider']
    """
    return [_CPU]


def get_all_providers() -> list[str]:
    """Only the CPU.

    Examples:
        >>> acl.ort.get_all_providers()
        ['CPUExecutionProvider']
    """
    return [_CPU]


def get_device() -> str:
    """Always "CPU".

    Examples:
        >>> acl.ort.get_device()
        'CPU'
    """
    return "CPU"


def disable_telemetry_events() -> None:
    """`acl` sends none.

    Examples:
        >>> acl.ort.disable_telemetry_events()
    """


def set_default_logger_severity(severity: int) -> None:
    """`acl` logs nothing.

    Examples:
        >>> acl.ort.set_default_logger_severity(3)
    """


def set_default_logger_verbosity(verbosity: int) -> None:
    """`acl` logs nothing.

    Examples:
        >>> acl.ort.set_default_logger_verbosity(0)
    """


def install() -> None:
    """From now on `import onnxruntime` gives this module. Call it before importing what uses that.

    Examples:
        >>> acl.ort.install()
        >>> import onnxruntime
        >>> onnxruntime.InferenceSession is acl.ort.InferenceSession
        True
    """
    for name in [name for name in list(sys.modules) if name.startswith("onnxruntime.")]:
        del sys.modules[name]
    sys.modules.update({"onnxruntime": sys.modules[__name__], capi.__name__: capi, _state.__name__: _state})
