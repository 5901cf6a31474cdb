"""The schemas of the operators that onnxruntime's quantizer writes beside the standard ones."""

import functools
from collections.abc import Sequence
from typing import Any

from acl.core.dtypes import FP32, U8, DType
from acl.core.quantization import BYTES
from acl.graph.ir import Node
from acl.graph.lowerings.windows import windows_of
from acl.graph.schema import Flag, operator
from acl.plan.tensor import Tensor

_WINDOW = "auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides"
# The inputs that each must have, and the attributes that its float form takes.
MICROSOFT_QLINEAR: dict[str, tuple[int, Sequence[str]]] = {
    "com.microsoft.QGemm": (6, ["alpha", "transA", "transB"]),
    "com.microsoft.QLinearAdd": (7, []),
    "com.microsoft.QLinearMul": (7, []),
    "com.microsoft.QLinearConcat": (5, ["axis"]),
    "com.microsoft.QLinearSigmoid": (4, []),
    "com.microsoft.QLinearLeakyRelu": (4, ["alpha"]),
    "com.microsoft.QLinearSoftmax": (4, ["axis"]),
    "com.microsoft.QLinearAveragePool": (4, _WINDOW),
    "com.microsoft.QLinearGlobalAveragePool": (4, []),
}


def _microsoft_result(node: Node, given: Sequence[DType | None]) -> DType | None:
    if node.op.endswith("QGemm"):
        return given[8] if node.input(8) else U8 if node.input(7) else FP32
    return given[1] if node.op.endswith("Concat") and node.input(1) else given[0]


def _foreign_attributes(node: Node) -> str | None:
    known = {*MICROSOFT_QLINEAR[node.op][1], "opset", "channels_last" if node.op.endswith("Pool") else ""}
    foreign = sorted(node.attributes.keys() - known)
    return f"the attributes {foreign} are not supported" if foreign else None


_CONCAT = "com.microsoft.QLinearConcat"
_qlinear = functools.partial(
    operator, types=(*BYTES, FP32), result=_microsoft_result, check=_foreign_attributes
)


@_qlinear(_CONCAT)
def qlinear_concat(first: Tensor, *others: Tensor, axis: int = -1) -> None:
    """Only a schema, as below."""


@_qlinear(*(op for op in MICROSOFT_QLINEAR if op != _CONCAT), forwards_to=windows_of)
def microsoft_qlinear(
    first: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    fourth: Tensor | None = None,
    fifth: Tensor | None = None,
    sixth: Tensor | None = None,
    seventh: Tensor | None = None,
    eighth: Tensor | None = None,
    ninth: Tensor | None = None,
    *,
    alpha: float = 1.0,
    axis: int = -1,
    ceil_mode: Flag = 0,
    channels_last: Flag = 0,
    count_include_pad: Flag = 0,
    opset: int = 13,
    transA: Flag = 0,
    transB: Flag = 0,
    **geometry: Any,
) -> None:
    """Only a schema: the first pass spells these operators out."""
