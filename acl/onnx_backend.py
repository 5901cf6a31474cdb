"""`acl` as a backend for `onnx.backend.test`: pass this module to `BackendTest`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from acl.graph.errors import ModelError
from acl.graph.network import Network
from acl.graph.onnx.messages import INSTALL_ONNX

try:
    import onnx
    from onnx import helper
    from onnx.backend.base import BackendRep, namedtupledict
except ImportError as error:
    raise ImportError(f"acl.onnx_backend {INSTALL_ONNX}") from error

__all__ = ["is_compatible", "prepare", "run_model", "run_node", "supports_device"]


class _Prepared(BackendRep):
    def __init__(self, network: Network) -> None:
        self._network = network
        self._outputs = namedtupledict("Outputs", [spec.name for spec in network.outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The inputs are a dict, a sequence, or one array. The outputs are found by position or name."""
        if isinstance(inputs, Mapping):
            results = self._network(**inputs)
        else:
            results = self._network(*([inputs] if isinstance(inputs, np.ndarray) else inputs))
        return self._outputs(*(results if isinstance(results, tuple) else [results]))


def supports_device(device: str) -> bool:
    """True for "CPU".

    Examples:
        >>> acl.onnx_backend.supports_device("CUDA")
        False
    """
    return device.partition(":")[0] == "CPU"


def prepare(model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
    """Load a model, or raise `ModelError`.

    Examples:
        >>> import onnx
        >>> prepared = acl.onnx_backend.prepare(onnx.load("model.onnx"))
        >>> prepared.run([np.ones((1, 3, 32, 32), np.float32)])[0].shape
        (1, 10)
    """
    if not supports_device(device):
        raise ValueError(f"acl runs on the device 'CPU', not {device!r}")
    return _Prepared(Network(model))


def is_compatible(model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
    """Whether the model loads.

    Examples:
        >>> import onnx
        >>> acl.onnx_backend.is_compatible(onnx.load("model.onnx"))
        True
    """
    try:
        return supports_device(device) and bool(prepare(model))
    except ModelError:
        return False


def run_model(model: onnx.ModelProto, inputs: Any, device: str = "CPU", **kwargs: Any) -> tuple[Any, ...]:
    """Load a model and run it once.

    Examples:
        >>> import onnx
        >>> acl.onnx_backend.run_model(onnx.load("model.onnx"), [np.ones((1, 3, 32, 32), "f4")])[0].shape
        (1, 10)
    """
    return prepare(model, device).run(inputs)


def run_node(
    node: onnx.NodeProto, inputs: Sequence[Any], device: str = "CPU", outputs_info: Any = None, **kwargs: Any
) -> tuple[Any, ...]:
    """Run one node, in the newest opset or `opset_version`.

    Examples:
        >>> import onnx
        >>> acl.onnx_backend.run_node(onnx.helper.make_node("Neg", ["x"], ["y"]), [np.float32([1, -2])])[0]
        array([-1.,  2.], dtype=float32)
    """
    feeds = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in feeds.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    opset = helper.make_opsetid(node.domain, kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
    graph = helper.make_graph([node], node.op_type, declared, results)
    return run_model(helper.make_model(graph, opset_imports=[opset]), feeds, device)
