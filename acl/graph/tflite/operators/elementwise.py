"""Arithmetic, activations, comparisons and conversions."""

from collections.abc import Callable

import numpy as np

from acl.core.dtypes import FP32, U8
from acl.graph.errors import Unsupported
from acl.graph.tflite import tensors
from acl.graph.tflite.translation import Site, translates

_SAME = {
    **{name.upper(): name for name in ("Abs", "Ceil", "Cos", "Elu", "Exp", "Floor", "Log", "Neg", "Relu")},
    **{name.upper(): name for name in ("Round", "Sign", "Sin", "Sqrt", "Tanh", "Pow", "PRelu")},
    **{name.upper(): name for name in ("Add", "Sub", "Mul", "Div", "Equal", "Less", "Greater")},
    "ADD_N": "Sum",
    "BITWISE_XOR": "BitwiseXor",
    "FLOOR_MOD": "Mod",
    "GREATER_EQUAL": "GreaterOrEqual",
    "HARD_SWISH": "HardSwish",
    "LESS_EQUAL": "LessOrEqual",
    "LOGICAL_AND": "And",
    "LOGICAL_NOT": "Not",
    "LOGICAL_OR": "Or",
    "LOGISTIC": "Sigmoid",
    "MAXIMUM": "Max",
    "MINIMUM": "Min",
    "SELECT_V2": "Where",
}
_BOUNDS = {"RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}

# NumPy widens so many float16 in less time than a kernel takes to plan.
_FEW_WEIGHTS = 1 << 15


def _suits_planes(site: Site) -> bool:
    def has_rank(position: int) -> bool:
        return 0 < site.rank(position) <= 4 or (
            not site.rank(position) and site.constant(position) is not None
        )

    return any(map(site.is_planes, site.inputs)) and all(
        site.is_planes(i) or has_rank(i) for i in site.inputs
    )


def _map(site: Site, formula: Callable[..., str], activation: int = 0) -> None:
    planes = _suits_planes(site)
    site.give(formula(*(site.real(position, planes) for position in site.inputs)), 0, planes, activation)


@translates(*_SAME)
def same(site: Site, *, fused_activation_function: int = 0) -> None:
    _map(site, lambda *operands: site.emit(_SAME[site.kind], *operands), fused_activation_function)


@translates(*_BOUNDS)
def bounded(site: Site) -> None:
    _map(site, lambda x: site.clipped(x, *_BOUNDS[site.kind]))


@translates("LEAKY_RELU")
def leaky_relu(site: Site, *, alpha: float = 0.0) -> None:
    _map(site, lambda x: site.emit("LeakyRelu", x, alpha=alpha))


@translates("GELU")
def gelu(site: Site, *, approximate: bool = False) -> None:
    _map(site, lambda x: site.emit("Gelu", x, approximate="tanh" if approximate else "none"))


@translates("RSQRT")
def reciprocal_root(site: Site) -> None:
    _map(site, lambda x: site.emit("Reciprocal", site.emit("Sqrt", x)))


@translates("SQUARE")
def square(site: Site) -> None:
    _map(site, lambda x: site.emit("Mul", x, x))


@translates("SQUARED_DIFFERENCE")
def squared_difference(site: Site) -> None:
    _map(site, lambda a, b: site.emit("Mul", *[site.emit("Sub", a, b)] * 2))


@translates("NOT_EQUAL")
def not_equal(site: Site) -> None:
    _map(site, lambda a, b: site.emit("Not", site.emit("Equal", a, b)))


@translates("RIGHT_SHIFT")
def right_shift(site: Site) -> None:
    _map(site, lambda a, b: site.emit("BitShift", a, b, direction="RIGHT"))


@translates("FLOOR_DIV")
def floor_divide(site: Site) -> None:
    def formula(a: str, b: str) -> str:
        quotient = site.emit("Div", a, b)
        if site.dtype(a).kind == "f":
            return site.emit("Floor", quotient)
        is_floor = site.emit("Equal", site.emit("Mod", a, b), site.emit("Mod", a, b, fmod=1))
        return site.emit("Where", is_floor, quotient, site.emit("Sub", quotient, site.number(1, a)))

    _map(site, formula)


@translates("ATAN2")
def angle(site: Site) -> None:
    def formula(y: str, x: str) -> str:
        def mirrored(a: str, about: float, side: str) -> str:
            # With its reciprocal added, a zero shows its sign.
            is_below = site.emit(
                "Less", site.emit("Add", side, site.emit("Reciprocal", side)), site.number(0, a)
            )
            return site.emit("Where", is_below, site.emit("Sub", site.number(about, a), a), a)

        height, width = site.emit("Abs", y), site.emit("Abs", x)
        slope = site.emit("Div", height, width)
        slope = site.emit("Where", site.emit("Equal", height, width), site.emit("Sign", height), slope)
        return mirrored(mirrored(site.emit("Atan", slope), np.pi, x), 0, y)

    _map(site, formula)


@translates("SELECT")
def select(site: Site) -> None:
    """A condition of one axis chooses among the entries of the first."""
    condition = site.raw(0)
    if site.rank(0) == 1 < site.rank(1):
        condition = site.emit("Unsqueeze", condition, range(1, site.rank(1)))
    site.give(site.emit("Where", condition, site.real(1), site.real(2)))


@translates("QUANTIZE", "DEQUANTIZE")
def convert(site: Site) -> None:
    """Also from float16, and between two quantizations."""
    if any(t.type[0] != "f" and not tensors.is_quantized(t) for t in (site.tensor(0), site.result())):
        raise Unsupported("integers without a scale, or of more than 16 bits, are not supported")
    array = site.constant(0)
    if array is not None and array.dtype.kind == "f" and array.size <= _FEW_WEIGHTS:
        site.give(site.scope.add_constant(array.astype(FP32)))
        return
    _map(site, lambda x: x if site.dtype(x) == FP32 else site.emit("Cast", x, to=FP32))


@translates("DENSIFY")
def densify(site: Site) -> None:
    """Sparse weights are made dense as they are read."""
    site.give_raw(site.raw(0))


@translates("CAST")
def cast(site: Site) -> None:
    planes = site.is_planes(0)
    site.give_cast(site.raw(0, planes), 0, planes)


@translates("BITCAST")
def bit_cast(site: Site) -> None:
    x, dtype = site.raw(0), tensors.dtype_of(site.result())
    if dtype.itemsize != site.dtype(x).itemsize:
        raise Unsupported("types of different sizes are not supported")
    site.give_raw(site.emit("BitCast", x, to=dtype))


@translates("FAKE_QUANT")
def fake_quantize(site: Site, *, min: float = 0.0, max: float = 0.0, num_bits: int = 0) -> None:
    """The range is moved so that zero is one of its steps."""
    if not (2 <= num_bits <= 16 and min < max):
        raise ValueError("it needs a range, and 2 to 16 bits")
    last = 2**num_bits - 1
    scale = np.array((max - min) / last, FP32)
    zero_point = np.clip(np.floor(0.5 - np.float32(min) / scale), 0, last)
    rounding = scale, np.array(zero_point, U8 if num_bits <= 8 else np.uint16)

    def formula(x: str) -> str:
        within = site.clipped(x, -zero_point * scale, (last - zero_point) * scale)
        return site.emit("DequantizeLinear", site.emit("QuantizeLinear", within, *rounding), *rounding)

    _map(site, formula)
