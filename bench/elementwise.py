"""Every elementwise function on 262,144 fp32 elements, then broadcasts, other types and other sizes."""

from collections.abc import Iterator
from typing import Any

import harness
import numpy as np
from contest import contest, onnx
from harness import Case

SHAPE = (512, 512)
LEVEL = 1.0

# Each name has its spellings in NumPy, PyTorch, ONNX and OpenCV.
UNARY = {
    "floor": ("floor", "floor", "Floor"),
    "ceil": ("ceil", "ceil", "Ceil"),
    "round": ("rint", "round", "Round"),
    "trunc": ("trunc", "trunc"),
    "negative": ("negative", "neg", "Neg"),
    "abs": ("abs", "abs", "Abs"),
    "sign": ("sign", "sign", "Sign"),
    "square": ("square", "square"),
    "reciprocal": ("reciprocal", "reciprocal", "Reciprocal"),
    "exp": ("exp", "exp", "Exp", "exp"),
    "sin": ("sin", "sin", "Sin"),
    "cos": ("cos", "cos", "Cos"),
    "tanh": ("tanh", "tanh", "Tanh"),
    "erf": (None, "erf", "Erf"),
    "isnan": ("isnan", "isnan", "IsNaN"),
    "isinf": ("isinf", "isinf", "IsInf"),
    "identity": ("copy", "clone"),
    "relu": (lambda np, x: np.maximum(x, 0), "relu", "Relu"),
    "relu6": (None, "relu6", onnx("Clip", 0.0, 6.0)),
    "bounded_relu": (None, "relu6", onnx("Clip", 0.0, 6.0)),
    "hardtanh": (None, "hardtanh", onnx("Clip", -1.0, 1.0)),
    "leaky_relu": (None, "leaky_relu", "LeakyRelu"),
    "affine": (None, lambda _, x: x.mul(1.0).add_(0.0), None, lambda cv, x: cv.addWeighted(x, 1, x, 0, 0)),
    "sigmoid": (None, "sigmoid", "Sigmoid"),
    "scaled_tanh": ("tanh", "tanh", "Tanh"),
    "softplus": (None, "softplus", "Softplus"),
    "elu": (None, "elu", "Elu"),
    "selu": (None, "selu", "Selu"),
    "hardsigmoid": (None, "hardsigmoid", onnx("HardSigmoid", alpha=1 / 6)),
    "hardswish": (None, "hardswish", "HardSwish"),
    "silu": (None, "silu"),
    "gelu": (None, "gelu", "Gelu"),
    "mish": (None, "mish", "Mish"),
}
OF_POSITIVES = {
    "sqrt": ("sqrt", "sqrt", "Sqrt", "sqrt"),
    "rsqrt": (None, "rsqrt", None, lambda cv, x: cv.pow(x, -0.5)),
    "log": ("log", "log", "Log", "log"),
}
BINARY = {
    "add": ("add", "add", "Add", "add"),
    "subtract": ("subtract", "sub", "Sub", "subtract"),
    "multiply": ("multiply", "mul", "Mul", "multiply"),
    "divide": ("divide", "div", "Div", "divide"),
    "floor_divide": ("floor_divide", "floor_divide"),
    "remainder": ("remainder", "remainder"),
    "minimum": ("minimum", "minimum", "Min", "min"),
    "maximum": ("maximum", "maximum", "Max", "max"),
    "squared_difference": (lambda np, a, b: np.square(a - b), lambda _, a, b: a.sub(b).square_()),
    "prelu": (None, None, "PRelu"),
    "equal": ("equal", "eq", "Equal", lambda cv, a, b: cv.compare(a, b, cv.CMP_EQ)),
    "not_equal": ("not_equal", "ne", None, lambda cv, a, b: cv.compare(a, b, cv.CMP_NE)),
    "less": ("less", "lt", "Less", lambda cv, a, b: cv.compare(a, b, cv.CMP_LT)),
    "less_equal": ("less_equal", "le", "LessOrEqual", lambda cv, a, b: cv.compare(a, b, cv.CMP_LE)),
    "greater": ("greater", "gt", "Greater", lambda cv, a, b: cv.compare(a, b, cv.CMP_GT)),
    "greater_equal": ("greater_equal", "ge", "GreaterOrEqual", lambda cv, a, b: cv.compare(a, b, cv.CMP_GE)),
}


def fp32() -> Iterator[Case]:
    x, y = harness.random(*SHAPE), harness.random(*SHAPE, seed=1)
    for table, arrays in (UNARY, [x]), (OF_POSITIVES, [abs(x)]), (BINARY, [x, y]):
        for name, peers in table.items():
            yield contest(name, arrays, name, *peers, target=LEVEL if name in ("exp", "gelu") else 0.8)
    yield contest(
        "gelu tanh form",
        [x],
        lambda acl, x: acl.gelu(x, "tanh"),
        torch=lambda torch, x: torch.nn.functional.gelu(x, approximate="tanh"),
        onnxruntime=onnx("Gelu", approximate="tanh"),
    )
    yield contest("pow", [abs(x), y], "pow", "power", "pow", "Pow")
    for exponent in 2.0, 3.0, 0.5, -1.0, 2.2:
        yield contest(f"pow {exponent}", [abs(x), exponent], "pow", "power", "pow", "Pow", "pow")
    yield contest("where", [x > 0, x, y], "where", "where", "where", "Where")
    yield contest("clip", [x, -0.5, 0.5], "clip", "clip", "clip", "Clip")
    yield contest("multiply by a number", [x, 0.5], "multiply", *BINARY["multiply"][:3])
    yield contest("less than a number", [x, 0.5], "less", *BINARY["less"][:3])


def other_types() -> Iterator[Case]:
    x, y = harness.random(*SHAPE), harness.random(*SHAPE, seed=1)
    for op in "and", "or", "xor":
        logical, bitwise = f"logical_{op}", f"bitwise_{op}"
        yield contest(f"{logical} bool", [x > 0, y > 0], logical, logical, logical, op.title())
        words = [x.view(np.int32), y.view(np.int32)]
        yield contest(f"{bitwise} int32", words, bitwise, bitwise, bitwise, f"Bitwise{op.title()}", bitwise)
    yield contest("logical_not bool", [x > 0], "logical_not", "logical_not", "logical_not", "Not")
    yield contest("logical_and fp32", [x, y], "logical_and", "logical_and", "logical_and")
    yield contest("logical_not fp32", [x], "logical_not", "logical_not", "logical_not")
    yield contest("bitwise_invert int32", words[:1], "bitwise_invert", "invert", "bitwise_not", "BitwiseNot")
    for shift in "bitwise_left_shift", "bitwise_right_shift":
        yield contest(f"{shift} int32", [words[0], words[1] & 31], shift, shift, shift)
    yield contest("add fp16", [x.astype("f2"), y.astype("f2")], "add", *BINARY["add"], target=LEVEL)
    yield contest("add fp64", [x.astype("f8"), y.astype("f8")], "add", *BINARY["add"], target=None)
    pixels = [np.clip(abs(a) * 64, 0, 255).astype(np.uint8) for a in (x, y)]
    saturating = lambda acl, a, b: acl.add(a, b, policy="saturate")  # noqa: E731
    yield contest("add uint8, saturating", pixels, saturating, opencv="add", target=None)
    pairs = [("float32", other) for other in ("float16", "float64", "uint8", "int32", "int64", "bool")]
    pairs.append(("uint8", "int32"))
    for source, to in pairs + [pair[::-1] for pair in pairs]:
        yield contest(
            f"cast {source} to {to}",
            [pixels[0].astype(source)],
            lambda acl, x, to=to: acl.cast(x, to),
            lambda _, x, to=to: x.astype(to),
            lambda torch, x, to=to: x.to(getattr(torch, to)),
            onnx("Cast", to=_ONNX_TYPES[to]),
        )


_ONNX_TYPES = {"float32": 1, "uint8": 2, "int32": 6, "int64": 7, "bool": 9, "float16": 10, "float64": 11}


def broadcasts() -> Iterator[Case]:
    def by_scalar(cv: Any, x: Any, mean: Any) -> Any:
        return cv.subtract(x.reshape(512, -1, 3), (*mean.tolist(), 0))

    peers = BINARY["subtract"][:3]
    for shape, other, opencv, target in [
        ((262144, 3), (3,), by_scalar, LEVEL),
        ((1, 112, 112, 32), (32,), None, LEVEL),
        ((1, 32, 112, 112), (32, 1, 1), None, 0.8),
        ((1, 512, 7, 7), (512, 1, 1), None, 0.8),
        ((512, 512), (512, 1), None, 0.8),
        ((65536, 4), (65536, 1), None, 0.8),
    ]:
        arrays = [harness.random(*shape), harness.random(*other)]
        yield contest(f"broadcast {shape} - {other}", arrays, "subtract", *peers, opencv, target)


def sizes() -> Iterator[Case]:
    for count in 1 << 12, 1 << 14, 1 << 16, 1 << 18, 1 << 20, 1 << 22, 1 << 24:
        x, y = harness.random(count), harness.random(count, seed=1)
        for name, arrays in ("floor", [x]), ("subtract", [x, y]), ("relu", [x]):
            yield contest(f"size {count} {name}", arrays, name, *(UNARY | BINARY)[name][:2], target=0.95)
    yield contest("size 300000 exp", [harness.random(300_000)], "exp", *UNARY["exp"], target=LEVEL)


def cases() -> Iterator[Case]:
    for group in fp32, other_types, broadcasts, sizes:
        yield from group()


if __name__ == "__main__":
    harness.main(__file__)
