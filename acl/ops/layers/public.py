"""The public classes of `acl.ops`, each of which calls one layer."""

from __future__ import annotations

import copy
import copyreg
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from acl.core import lazy, registry
from acl.core.dtypes import FP32, Array
from acl.core.options import Layout
from acl.core.quantization import QTensor, QuantInfo
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.image.sliding import Padding, Pair
from acl.ops.layers.convolution import Convolution
from acl.ops.layers.dense import Dense
from acl.ops.layers.layer import Layer
from acl.ops.layers.transposed import TransposedConvolution
from acl.ops.movement import memory
from acl.ops.promotion import Literal, neural_type
from acl.ops.quantized.tensor import Quantized
from acl.ops.tracing import TracedCall
from acl.plan.tensor import Tensor
from acl.runtime._call import Entry, Role, as_array
from acl.runtime.native_kernel import flushing_products

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# The second is only for weights in blocks, which it holds quantized.
_PICKLE_VERSION, _BLOCKS_VERSION = 1, 2


def _block_weights() -> Any:
    """Programs that quantize nothing never pay for this import."""
    with lazy.importing:
        from acl.ops.layers import block_weights
    return block_weights


def given_array(value: Any) -> Array:
    """A torch Parameter lends its memory only once it is detached, and this is a copy anyway."""
    return as_array(value.detach() if getattr(value, "requires_grad", False) else value)


def _array(constant: Tensor) -> Array:
    return memory.evaluate(constant).copy()


def _constants(op: str, weights: Any, bias: Any, bf16: bool = True) -> dict[str, Any]:
    given = [weights] if bias is None else [weights, bias]
    arrays = [given_array(value) for value in given]
    kinds = [Literal if isinstance(value, list | tuple) else Tensor.constant for value in given]
    dtype = neural_type(op, *(kind(array) for kind, array in zip(kinds, arrays, strict=True)), bf16=bf16)
    tensors = (Tensor.constant(array.astype(dtype, copy=not array.flags.aligned)) for array in arrays)
    return {"weights": next(tensors), "bias": next(tensors, None), "dtype": dtype}


def _operands(
    op: str,
    weights: ArrayLike | QTensor,
    bias: ArrayLike | None,
    fast_math: bool,
    requantize: QuantInfo | None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A layer's weights, bias and type, and those of the two options that apply to them."""
    if isinstance(weights, QTensor):
        dtype = FP32 if isinstance(bias, list | tuple) else None
        offsets = None if bias is None else Tensor.constant(np.array(given_array(bias), dtype))
        values = Quantized(Tensor.constant(weights.values), weights._quantization)
        return {"weights": values, "bias": offsets}, {"requantize": requantize}
    if requantize is not None:
        raise TypeError(f"{op}: requantize needs weights that are a QTensor; see acl.quantize")
    return _constants(op, weights, bias), {"fast_math": True} if fast_math else {}


class OperatorCall(TracedCall):
    """It pickles as its constructor's arguments."""

    _options: dict[str, Any]

    def __init__(self, name: str, lower: Callable[..., Any], *signature: Any, **options: Any) -> None:
        lower.__qualname__ = f"{type(self).__name__}.__call__"  # Python names it for a wrong argument.
        super().__init__(name, lower, *signature, **options)

    def _compile(self, *call: Any) -> Entry:
        with flushing_products():
            return super()._compile(*call)

    def _definition(self) -> dict[str, Any]:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), (_PICKLE_VERSION, self._definition())  # type: ignore[attr-defined]

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        version, definition = state
        if version > _PICKLE_VERSION:
            raise ValueError(
                f"this {type(self).__name__} was pickled by a newer acl (format {version}); upgrade acl"
            )
        # A user's subclass may take other arguments.
        built_in: Any = next(kind for kind in type(self).__mro__ if kind.__module__ == "acl.ops")
        built_in.__init__(self, **definition)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._options.items())})"
        )


class LayerCall(OperatorCall):
    def __init__(self, name: str, layer: Layer, options: dict[str, Any]) -> None:
        isa = registry.current_isa.get()

        def lower(x: Tensor | Quantized) -> Tensor | Quantized:
            with registry.restricted_to(isa):
                return layer.lower(x)

        super().__init__(name, lower, {"x": Role.TENSOR, "out": Role.OUT}, 1, set(), bf16=True)
        self._layer, self._options = layer, copy.deepcopy(options)

    if TYPE_CHECKING:

        @overload
        def __call__(self, x: QTensor, *, out: Array | QTensor | None = None) -> Any: ...
        @overload
        def __call__(self, x: ArrayLike, *, out: Array | None = None) -> Array: ...
        def __call__(self, x: Any, *, out: Any = None) -> Any: ...

    def _definition(self) -> dict[str, Any]:
        """The constructor's arguments."""
        terms, values = self._layer.terms, self._layer.unpacked()
        bias = terms.bias
        if terms.dtype is not None:  # Halves may have been widened.
            values, bias = memory.cast(values, terms.dtype), bias and memory.cast(bias, terms.dtype)
        weights = terms.quantization.attach([_array(values)]) if terms.quantization else _array(values)
        return {"weights": weights, "bias": bias and _array(bias), **self._options}


class Linear(LayerCall):
    """`acl.linear` with its weights copied and packed once. Call it as `layer(x, out=None)`.

    `bits`, 4 or 8, quantizes float weights, with a scale for each `block_size` inputs of each output.
    Then `fast_math=True` also rounds `x` to int8, block by block, which is several times faster.

    Examples:
        >>> layer = acl.ops.Linear([[1.0, 1.0], [1.0, -1.0]], [10.0, 0.0], activation="relu")
        >>> layer(np.float32([1, 2]))
        array([13.,  0.], dtype=float32)
    """

    __module__ = "acl.ops"

    def __init__(
        self,
        weights: ArrayLike | QTensor,
        bias: ArrayLike | None = None,
        *,
        activation: ActivationLike = None,
        fast_math: bool = False,
        requantize: QuantInfo | None = None,
        bits: int | None = None,
        block_size: int = 32,
    ) -> None:
        operands, extras = _operands("linear", weights, bias, fast_math, requantize)
        options: dict[str, Any] = {"activation": activation} | extras
        if bits is None and block_size != 32:
            raise ValueError("linear: block_size needs bits, of 4 or 8")
        if bits is None:
            super().__init__("linear", Dense(**operands, **options), options)
            return
        blocks = _block_weights().quantized_in_blocks(operands["weights"], bits, block_size)
        operands["weights"] = _block_weights().BlockWeights([blocks], bool(fast_math))
        sizes = {"bits": blocks.layout.bits, "block_size": blocks.layout.block}
        super().__init__("linear", Dense(**operands, **options), options | sizes)

    def __reduce__(self) -> tuple[Any, ...]:
        if "bits" not in self._options:
            return super().__reduce__()
        new, arguments, (_, definition) = super().__reduce__()
        weights = _block_weights().compressed(
            definition["weights"], definition["bits"], definition["block_size"]
        )
        return new, arguments, (_BLOCKS_VERSION, definition | {"weights": weights})

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        version, definition = state
        if version == _BLOCKS_VERSION:
            sizes = definition["bits"], definition["block_size"]
            weights = _block_weights().expanded(*definition["weights"], *sizes)
            state = _PICKLE_VERSION, definition | {"weights": weights}
        super().__setstate__(state)


class Conv2d(LayerCall):
    """`acl.conv2d` with its weights copied and packed once. Call it as `layer(x, out=None)`.

    Examples:
        >>> conv = acl.ops.Conv2d(np.ones((8, 5, 5, 3), np.float32), stride=2, padding=2)
        >>> conv(np.ones((1, 32, 48, 3), np.float32)).shape
        (1, 16, 24, 8)
    """

    __module__ = "acl.ops"

    def __init__(
        self,
        weights: ArrayLike | QTensor,
        bias: ArrayLike | None = None,
        *,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        groups: int = 1,
        activation: ActivationLike = None,
        layout: Layout = "NHWC",
        fast_math: bool = False,
        requantize: QuantInfo | None = None,
    ) -> None:
        operands, extras = _operands("conv2d", weights, bias, fast_math, requantize)
        options: dict[str, Any] = {"stride": stride, "padding": padding, "dilation": dilation}
        options |= {"groups": groups, "activation": activation, "layout": layout} | extras
        super().__init__("conv2d", Convolution(**operands, **options), options)


class ConvTranspose2d(LayerCall):
    """`acl.conv_transpose2d` with its weights copied and packed once. Call it as `layer(x, out=None)`.

    Examples:
        >>> upsample = acl.ops.ConvTranspose2d(np.ones((16, 2, 2, 3), np.float32), stride=2)
        >>> upsample(np.ones((1, 5, 7, 16), np.float32)).shape
        (1, 10, 14, 3)
    """

    __module__ = "acl.ops"

    def __init__(
        self,
        weights: ArrayLike,
        bias: ArrayLike | None = None,
        *,
        stride: Pair = 1,
        padding: Padding = 0,
        output_padding: Pair = 0,
        dilation: Pair = 1,
        groups: int = 1,
        activation: ActivationLike = None,
        layout: Layout = "NHWC",
    ) -> None:
        options: dict[str, Any] = {"stride": stride, "padding": padding, "output_padding": output_padding}
        options |= {"dilation": dilation, "groups": groups, "activation": activation, "layout": layout}
        layer = TransposedConvolution(**_constants("conv_transpose2d", weights, bias, bf16=False), **options)
        super().__init__("conv_transpose2d", layer, options)
