"""`load`, and the network that it returns. The rest of this package is imported only when needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from acl.core.dtypes import Array, DType
from acl.core.tensor_info import Shape, TensorInfo
from acl.graph.errors import ModelError
from acl.runtime._call import as_array

if TYPE_CHECKING:
    import os

    from onnx import ModelProto

    from acl.graph.files import ModelFiles
    from acl.graph.stages import Stage

_PICKLE_VERSION = 1


class TensorSpec(NamedTuple):
    """A network's input or output. A size that varies is a name or None; an unknown shape is None."""

    name: str
    dtype: DType
    shape: tuple[int | str | None, ...] | None

    def __str__(self) -> str:
        sizes = ["..."] if self.shape is None else ["?" if size is None else size for size in self.shape]
        return f"{self.dtype}[{', '.join(map(str, sizes))}]"


def _fixed_shape(spec: TensorSpec) -> Shape | None:
    sizes = tuple(size for size in spec.shape or () if isinstance(size, int))
    return sizes if sizes == spec.shape else None


def _fits(shape: Shape, spec: TensorSpec) -> bool:
    if spec.shape is None:
        return True
    pairs = zip(shape, spec.shape, strict=False)
    return len(shape) == len(spec.shape) and all(a == b for a, b in pairs if isinstance(b, int))


def _mismatch(spec: TensorSpec, dtype: DType, shape: Shape) -> str:
    return f"the input {spec.name!r} must be {spec}, not {dtype}{list(shape)}"


def _input_array(spec: TensorSpec, value: Any) -> Array:
    """Lists and Python numbers take the input's type, unless that would turn floats into integers."""
    try:
        array = as_array(value)
        if type(value) in (list, tuple, int, float) and (array.dtype.kind in "iu" or spec.dtype.kind == "f"):
            array = np.asarray(value, spec.dtype) if array.dtype.kind in "iuf" else array
    except (ValueError, OverflowError) as error:
        raise ValueError(f"the input {spec.name!r} must be {spec}: {error}") from None
    if array.dtype != spec.dtype:
        raise InputTypeError(f"{_mismatch(spec, array.dtype, array.shape)}; convert it with astype")
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy()


class InputTypeError(TypeError, ValueError):
    """An input has the wrong element type. Either base class catches it."""


def import_reader() -> None:
    """Perform the imports that loading needs, so that they can be timed apart from it."""
    try:
        import onnx  # noqa: F401
    except ImportError as error:
        raise ImportError('reading models needs the onnx package: pip install "acl-kernels[onnx]"') from error
    from acl.graph import passes, reader  # noqa: F401


class Network:
    """A loaded model; see `load`. It can be pickled, and several threads may run it at once."""

    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]

    def __init__(self, model: str | os.PathLike[str] | bytes | ModelProto) -> None:
        from acl.graph.files import ModelFiles

        self._load(ModelFiles.of(model))

    def _load(self, files: ModelFiles) -> None:
        import_reader()
        from acl.graph import passes, reader, stages
        from acl.graph.passes.qdq import left_in_float

        graph, inputs, outputs = reader.read(files)
        passes.simplify(graph)
        files.unmap()
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self._files, self._runner = files, stages.Runner(graph)
        self._input_names = [spec.name for spec in inputs]
        self._left_in_float = [node.but(attributes=None) for node in left_in_float(graph)]
        del graph
        self._fixed: dict[tuple[Shape, ...], Stage] = {}
        shapes = tuple(shape for shape in map(_fixed_shape, inputs) if shape is not None)
        if len(shapes) == len(inputs):
            self._fixed[shapes] = self._runner.only_stage(self._infos(shapes))

    def _infos(self, shapes: tuple[Shape, ...]) -> dict[str, TensorInfo]:
        try:
            return {s.name: TensorInfo(shape, s.dtype) for s, shape in zip(self.inputs, shapes, strict=True)}
        except ValueError as error:
            raise ModelError(f"an input cannot exist: {error}") from None

    def _first_stage(self, shapes: tuple[Shape, ...]) -> Stage:
        if stage := self._fixed.get(shapes) or self._runner.cache.get(shapes):
            return stage
        pairs = list(zip(self.inputs, shapes, strict=True))
        for spec, shape in pairs:
            if not _fits(shape, spec):
                raise ValueError(_mismatch(spec, spec.dtype, shape))
        try:
            return self._runner.first_stage(shapes, self._infos(shapes))
        except ModelError as error:
            given = ", ".join(f"{spec.name!r} of shape {list(shape)} for {spec}" for spec, shape in pairs)
            raise ModelError(f"the model cannot run on the inputs {given}: {error}") from error

    def _run(self, values: Sequence[Any]) -> list[Array]:
        arrays = list(map(_input_array, self.inputs, values))
        stage = self._first_stage(tuple([array.shape for array in arrays]))
        return self._runner.run(stage, dict(zip(self._input_names, arrays, strict=True)))

    def _in_order(self, feeds: Mapping[str, Any]) -> list[Any]:
        if len(feeds) == len(self.inputs) and all(name in feeds for name in self._input_names):
            return [feeds[name] for name in self._input_names]
        faults = [f"the input {s.name!r}, {s}, is missing" for s in self.inputs if s.name not in feeds]
        faults += [f"there is no input {name!r}" for name in feeds if name not in self._input_names]
        raise ValueError(f"{'; '.join(faults)}. The model's inputs are {self._input_names}")

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Run on arrays given by name. The outputs are new arrays, by name, in the model's order."""
        if not isinstance(inputs, Mapping):
            raise TypeError(f"run takes a dict with the keys {self._input_names}; or call net(x) instead")
        results = self._run(self._in_order(inputs))
        return {spec.name: result for spec, result in zip(self.outputs, results, strict=True)}

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Run on arrays given in order or by name. Returns an array, or a tuple for several outputs."""
        values: Sequence[Any] = inputs
        if named or len(inputs) != len(self.inputs):
            feeds = dict(zip(self._input_names, inputs, strict=False))
            if len(inputs) > len(self.inputs) or feeds.keys() & named.keys():
                raise ValueError(f"too many inputs; the model's inputs are {self._input_names}")
            values = self._in_order(feeds | named)
        results = self._run(values)
        return results[0] if len(results) == 1 else tuple(results)

    def __getstate__(self) -> tuple[int, bytes, dict[str, bytes]]:
        return _PICKLE_VERSION, *self._files.contents()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        from acl.graph.files import Blob, ModelFiles

        if state[0] != _PICKLE_VERSION:
            raise ModelError(f"this network was pickled in format {state[0]}; upgrade acl to read it")
        self._load(ModelFiles(Blob(state[1]), "the model", weights=state[2]))

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{s.name}: {s}" for s in specs) for specs in (self.inputs, self.outputs)
        )
        return f"<acl.Network ({inputs}) -> ({outputs})>"


def load(model: str | os.PathLike[str] | bytes | ModelProto) -> Network:
    """Load an ONNX model from a path, bytes or an `onnx.ModelProto`. Needs the `onnx` extra.

    Raises `ModelError`, listing every cause, if the model cannot run.
    """
    return Network(model)
