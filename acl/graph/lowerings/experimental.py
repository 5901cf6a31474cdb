"""Operators that ONNX tried and dropped. Old exporters wrote them, and onnxruntime still runs them."""

import numpy as np

from acl.core.dtypes import FLOATS, NEURAL
from acl.graph.lowerings import activations, arithmetic, reductions, shapes
from acl.graph.lowerings.activations import affine
from acl.graph.schema import Flag, Floats, Ints, operator
from acl.plan.tensor import Tensor


@operator("Affine", types=NEURAL)
def line(x: Tensor, *, alpha: float = 1.0, beta: float = 0.0) -> Tensor:
    return affine(x, scale=alpha, shift=beta)


@operator("Scale", types=NEURAL)
def scaled(x: Tensor, *, scale: float = 1.0) -> Tensor:
    return arithmetic.multiply(x, arithmetic.number(scale, x))


@operator("ScaledTanh", types=NEURAL)
def scaled_tanh(x: Tensor, *, alpha: float, beta: float) -> Tensor:
    return scaled(arithmetic.tanh(scaled(x, scale=beta)), scale=alpha)


@operator("ParametricSoftplus", types=NEURAL)
def parametric_softplus(x: Tensor, *, alpha: float, beta: float) -> Tensor:
    return scaled(activations.softplus(scaled(x, scale=beta)), scale=alpha)


@operator("ImageScaler", types=NEURAL)
def image_scaler(x: Tensor, *, bias: Floats = (), scale: float = 1.0) -> Tensor:
    if x.ndim != 4 or (bias and len(bias) != x.shape[1]):
        raise ValueError("the input must have 4 axes, and the bias one value for each channel")
    offsets = Tensor.constant(np.array(bias or [0], x.dtype).reshape(-1, 1, 1))
    return arithmetic.add(scaled(x, scale=scale), offsets)


@operator("Crop")
def crop(x: Tensor, *, border: Ints, scale: Ints | None = None) -> Tensor:
    """`border` is left, top, right and bottom. A `scale` is the height and width to keep."""
    if x.ndim != 4 or len(border) != 4 or (scale and len(scale) != 2) or min(*border, *scale or ()) < 0:
        raise ValueError("it needs 4 axes, 4 borders and any 2 sizes, none of them negative")
    (left, top, right, bottom), (height, width) = border, x.shape[2:]
    rows, columns = (top + scale[0], left + scale[1]) if scale else (height - bottom, width - right)
    if not (top <= rows <= height and left <= columns <= width):
        raise ValueError("the crop does not fit the image")
    return x[:, :, top:rows, left:columns]


def _standardized(x: Tensor, axes: Ints, scales: Flag = 1, epsilon: float = 1e-9) -> Tensor:
    wide = arithmetic.widened(x)
    y = arithmetic.subtract(wide, reductions.mean(wide, axes))
    if scales:
        deviation = arithmetic.sqrt(reductions.mean(arithmetic.multiply(y, y), axes))
        y = arithmetic.divide(y, arithmetic.add(deviation, arithmetic.number(epsilon, y)))
    return arithmetic.converted(y, x)


@operator("MeanVarianceNormalization", types=FLOATS)
def standardize_images(x: Tensor, *, across_channels: Flag = 0, normalize_variance: Flag = 1) -> Tensor:
    return _standardized(x, (0, 1, 2, 3) if across_channels else (0, 2, 3), normalize_variance)


@operator("MeanVarianceNormalization", since=9, types=FLOATS)
def standardize(x: Tensor, *, axes: Ints = (0, 2, 3), epsilon: float = 1e-9) -> Tensor:
    """The form that the standard kept."""
    return _standardized(x, axes, epsilon=epsilon)


operator("DynamicSlice")(shapes.sliced)
