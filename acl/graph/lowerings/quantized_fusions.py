"""What passes make of an operator together with the conversions around it."""

import math
from collections.abc import Sequence
from typing import Any

from acl.core.dtypes import FP32, Array
from acl.core.quantization import Quantization
from acl.graph.lowerings import arithmetic, linear, pooling
from acl.graph.lowerings.activations import activate
from acl.graph.lowerings.quantized import integer_layer, integer_product, zero_point_of
from acl.graph.lowerings.windows import Windows, windows_of
from acl.graph.schema import Packing, operator
from acl.kernels.elementwise.activation import Activation
from acl.kernels.product.quantized_output import magnitude
from acl.ops.layers.layer import Layer
from acl.ops.movement import memory
from acl.ops.quantized import arithmetic as integers
from acl.ops.quantized import conversion, product, tables
from acl.ops.quantized.scaling import Scaling
from acl.ops.quantized.tensor import Quantized, values_of
from acl.plan.tensor import Tensor

# Sums are int32, and their unit over any result's scale must be a float32.
SUM_LIMIT, _SMALLEST_UNIT = 1 << 31, 2.0**-94
_WEIGHTS = Packing(integer_layer, slice(1, 2))


@operator("acl.QuantizedCopy")
def requantize(x: Tensor, *, source: Quantization, target: Quantization) -> Tensor:
    return conversion.requantize(Quantized(x, source), target).values


@operator("acl.QuantizedActivation")
def activation_table(
    x: Tensor, *, source: Quantization, target: Quantization, activation: Activation
) -> Tensor:
    return values_of(tables.activate(Quantized(x, source), activation, target))


@operator("acl.QuantizedTable")
def table_of_bytes(x: Tensor, *, table: Array) -> Tensor:
    return conversion.look_up(x, table)


@operator("acl.QuantizedBinary")
def binary(
    a: Tensor,
    b: Tensor,
    *,
    name: str,
    sources: Sequence[Quantization],
    target: Quantization,
    clamp: Activation | None,
) -> Tensor:
    left, right = map(Quantized, (a, b), sources)
    return values_of(integers.binary(name, left, right, target, clamp))


@operator("acl.QuantizedSoftmax")
def softmax(x: Tensor, *, source: Quantization, target: Quantization, axis: int) -> Tensor:
    return values_of(tables.softmax(Quantized(x, source), axis, target))


@operator("acl.QuantizedAveragePool", forwards_to=windows_of)
def average(x: Tensor, *, source: Quantization, **options: Any) -> Tensor:
    geometry = {
        name: value for name, value in options.items() if name not in ("ceil_mode", "count_include_pad")
    }
    windows = windows_of(**geometry)
    is_unpadded = not any(before or after for before, after in windows.padding(x.shape))
    if is_unpadded and windows.kernel == tuple(windows.reaches) == x.shape[2:]:
        return mean(x, source=source, axes=None, keepdims=True)
    y = pooling.average_pool(conversion.centered(Quantized(x, source)), **options)
    return values_of(integers.scaled(y, source, None))


@operator("acl.QuantizedMean")
def mean(x: Tensor, *, source: Quantization, axes: Sequence[int] | None, keepdims: bool) -> Tensor:
    axes = range(2, x.ndim) if axes is None else axes
    return values_of(integers.mean(Quantized(x, source), axes, keepdims, None))


def largest_sum(depth: int, a: Quantization, b: Quantization) -> int:
    return depth * math.prod(magnitude(q.dtype, q.zero_point) for q in (a, b))


@operator("acl.QuantizedMatMul")
def matmul(
    a: Tensor,
    b: Tensor,
    *,
    sources: Sequence[Quantization],
    target: Quantization | None,
    activation: Activation | None,
) -> Tensor:
    left, right = map(Quantized, (a, b), sources)
    is_unit_normal = float(left.quantization.scale) * float(right.quantization.scale) >= _SMALLEST_UNIT
    if is_unit_normal and a.ndim and largest_sum(a.shape[-1], *sources) < SUM_LIMIT:
        return values_of(product.matmul(left, right, target, activation=activation))
    y = activate(linear.matmul(conversion.dequantize(left), conversion.dequantize(right)), activation)
    return values_of(conversion.concluded(y, target))


@operator("acl.QuantizedLayer", packing=_WEIGHTS)
def static_layer(
    x: Tensor,
    multipliers: Tensor,
    bias: Tensor | None = None,
    *,
    layer: Layer,
    scaling: Scaling,
    windows: Windows | None = None,
) -> Tensor:
    return integer_product(x, layer, windows, scaling._replace(multipliers=multipliers, bias=bias))


@operator("acl.QuantizedDynamicLayer", packing=_WEIGHTS)
def dynamic_layer(
    x: Tensor,
    zero_point: Tensor | None = None,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    addend: Tensor | None = None,
    input_scale: Tensor | None = None,
    *,
    layer: Layer,
    windows: Windows | None = None,
    activation: Activation | None = None,
) -> Tensor:
    """`activation(float(integer product) * scale + bias + addend)`, or without a scale the product.

    An `input_scale` multiplies the scale first. With one, the scale has a value for each channel.
    """
    sums, channels, is_dense = (
        Scaling(zero_point=zero_point_of(x, zero_point)),
        layer.outputs,
        windows is None,
    )
    if scale is None:
        return integer_product(x, layer, windows, sums)
    fits = addend is None or (is_dense and addend.shape == (*x.shape[:-1], channels))
    if input_scale is not None:
        if fits and zero_point and (choice := conversion.as_choice(input_scale, zero_point)):
            return layer.apply(x, Scaling(scale, bias, activation=activation, zero_point=choice), addend)
        scale = arithmetic.multiply(input_scale, scale)
    if fits and scale.shape in ((), (1,), (channels if is_dense else 1,)):
        multipliers = memory.contiguous(scale.broadcast_to((channels,)))
        scaling = sums._replace(multipliers=multipliers, bias=bias, activation=activation)
        return layer.apply(x, scaling, addend) if addend else integer_product(x, layer, windows, scaling)
    y = arithmetic.multiply(memory.cast(integer_product(x, layer, windows, sums), FP32), scale)
    bias = bias and bias.view(channels, *[1] * (0 if is_dense else x.ndim - 2))
    return activate(arithmetic.total(y, *filter(None, (bias, addend))), activation)
