"""The strings that options take, for type checkers. A test holds each to what its functions accept."""

from typing import Literal, TypeAlias

Layout: TypeAlias = Literal["NHWC", "NCHW"]
Layout1d: TypeAlias = Literal["NLC", "NCL"]
Layout3d: TypeAlias = Literal["NDHWC", "NCDHW"]
PaddingName: TypeAlias = Literal["same", "valid"]

ActivationName: TypeAlias = Literal[
    "abs", "affine", "bounded_relu", "elu", "gelu", "hardsigmoid", "hardswish", "hardtanh", "identity",
    "leaky_relu", "mish", "relu", "relu6", "scaled_tanh", "selu", "sigmoid", "silu", "softplus", "sqrt",
    "square", "tanh",
]  # fmt: skip
Approximation: TypeAlias = Literal["none", "tanh"]
Nonlinearity: TypeAlias = Literal["tanh", "relu"]
OverflowPolicy: TypeAlias = Literal["wrap", "saturate"]

PadMode: TypeAlias = Literal["constant", "edge", "reflect", "symmetric", "wrap"]
BlockOrder: TypeAlias = Literal["DCR", "CRD"]
ScatterReduction: TypeAlias = Literal["add", "multiply", "min", "max"]

Interpolation: TypeAlias = Literal["nearest", "bilinear", "bicubic"]
ResizeMethod: TypeAlias = Literal[Interpolation, "area"]
Sampling: TypeAlias = Literal["center", "top_left", "align_corners"]
Border: TypeAlias = Literal["constant", "replicate", "reflect", "reflect_101"]
GridPadding: TypeAlias = Literal["zeros", "border", "reflection"]
Fit: TypeAlias = Literal["stretch", "crop", "letterbox"]
ColorTarget: TypeAlias = Literal["rgb", "bgr", "rgba", "bgra", "gray"]
ColorSource: TypeAlias = Literal[ColorTarget, "nv12", "nv21", "i420", "yuyv"]
ColorMatrix: TypeAlias = Literal["bt601", "bt709"]

FourierNorm: TypeAlias = Literal["backward", "ortho", "forward"]
Strategy: TypeAlias = Literal["static", "dynamic"]
