"""What a layer needs of its weights. Each number format implements it once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Generic, Self, TypeVar

from acl.core.dtypes import DType
from acl.core.quantization import QuantInfo, Quantization
from acl.core.records import Record
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import Slide, Sliding
from acl.ops.movement import memory
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor

# With more filters than this for each channel, a GEMM for each channel beats repeating the input.
_LARGEST_DEPTH_MULTIPLIER = 8
# What follows the sums, in the form that one format's kernels take. Its `result` is the layer's.
Epilogue = TypeVar("Epilogue")


class Terms(Record):
    """A layer's arithmetic, apart from its geometry and the values of its weights."""

    op: str
    bias: Tensor | None
    activation: ActivationLike
    dtype: DType | None  # Of the input and the result; None if the input is quantized.
    fast_math: bool = False
    requantize: QuantInfo | Quantization | None = None
    quantization: Quantization | None = None  # Of the weights, whose axis 0 is the result's channels.


class PackedWeights(ABC, Generic[Epilogue]):
    """Weights in the form that their kernels read. Constant ones are packed once, for every plan."""

    tensor: Tensor
    ends_in_planes = False  # Whether a convolution's result is wanted in NCHW order.
    is_depthwise = False  # Then there is a channel of the input for each filter.

    @staticmethod
    @abstractmethod
    def checked(weights: Tensor | Quantized, terms: Terms) -> Terms:
        """The terms as this format keeps them."""

    @classmethod
    @abstractmethod
    def for_product(cls, matrix: Tensor, terms: Terms) -> Self:
        """From (depth, columns)."""

    @classmethod
    @abstractmethod
    def for_convolution(cls, filters: Tensor, groups: int, sliding: Sliding, terms: Terms) -> Self:
        """From (O, H, W, I/groups)."""

    @abstractmethod
    def unpacked(self) -> Tensor:
        """The values, in the order (outputs, depth)."""

    @staticmethod
    @abstractmethod
    def operands(x: Tensor | Quantized, terms: Terms, outputs: int) -> tuple[Tensor, Epilogue]:
        """The values of a checked input, and the epilogue for it."""

    @abstractmethod
    def multiply(self, op: str, a: Tensor, epilogue: Epilogue, addend: Tensor | None = None) -> Tensor:
        """`a` is (..., rows, depth). The addend joins before the activation."""

    def reads_planes(self, x: Tensor, slides: tuple[Slide, Slide]) -> bool:
        """Whether it convolves these NHWC images plane by plane, which takes any strides and no repeats."""
        return False

    @abstractmethod
    def convolve(
        self, op: str, x: Tensor, slides: tuple[Slide, Slide], epilogue: Epilogue, addend: Tensor | None
    ) -> Tensor:
        """On NHWC images."""


def suits_depthwise(filters: Tensor, groups: int) -> bool:
    return (
        filters.shape[3] == 1 and groups > 1 and 0 < filters.shape[0] // groups <= _LARGEST_DEPTH_MULTIPLIER
    )


def as_matrices(filters: Tensor, groups: int) -> Tensor:
    """(O, H, W, I/groups) as (groups, depth, columns)."""
    outputs, height, width, depth = filters.shape
    return memory.reshape(filters, (groups, outputs // groups, height * width * depth)).transpose(0, 2, 1)
