"""A user's type checker accepts right calls and finds wrong ones."""

import inspect
import re
import typing

import pytest
from support.calls import FUNCTIONS, calls_of
from support.processes import run_python

PROGRAM = """
from typing import Any, assert_type

import numpy as np

import acl

Array = np.ndarray[Any, np.dtype[Any]]
x = np.ones((1, 8, 8, 3), np.float32)
conv = acl.ops.Conv2d(x, padding="same", activation=acl.Activation("elu", alpha=2), layout="NHWC")

assert_type(acl.resize(x, (4, 4), method="area", sampling="top_left"), Array)
assert_type(acl.fft.rfft(x, norm="ortho"), Array)
assert_type(acl.top_k(x, 2), tuple[Array, Array])
assert_type(acl.split(x, 2), list[Array])
q = assert_type(acl.quantize(x, 0.5), acl.QTensor)
assert_type(acl.add(q, q, requantize=acl.QuantInfo(0.25)), acl.QTensor)
assert_type(acl.add(x, q), Array)
assert_type(acl.concat([x, x]), Array)
assert_type(acl.relu([1.0]), Array)
assert_type(acl.dequantize(q), Array)
print(acl.reshape(q, -1).values, acl.concat([q, q]).scale, acl.matmul(q, q).sum())
assert_type(conv(x), Array)
assert_type(acl.ops.LSTM({})(x)[1], tuple[Array, Array])
assert_type(acl.ops.GRU({})(x, lengths=[1])[1], Array)

# Strict mode reports any of these comments that hides no error.
acl.resize(x, (4, 4), method="linear")  # type: ignore[call-overload]
acl.resize(x, (4, 4), metod="area")  # type: ignore[call-overload]
acl.warp_affine(x, x, 4, metod="nearest")  # type: ignore[call-arg]
acl.warp_affine(x, x, 4, border="wrap")  # type: ignore[arg-type]
acl.pad(x, 1, "mirror")  # type: ignore[call-overload]
acl.conv1d(x, x, layout="NHWC")  # type: ignore[arg-type]
acl.conv2d(x, x, padding="full")  # type: ignore[arg-type]
acl.linear(x, x, activation="swish")  # type: ignore[call-overload]
acl.Activation("swish")  # type: ignore[arg-type]
acl.ops.Conv2d(x, layout="nchw")  # type: ignore[arg-type]
acl.ops.RNN({}, nonlinearity="gelu")  # type: ignore[arg-type]
conv(x, stride=2)  # type: ignore[call-overload]
acl.ops.LSTM({})(x, length=[1])  # type: ignore[call-arg]
"""


def test_a_program_is_checked(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    # As for an installed package, faults inside acl and what it imports are not the user's.
    check = "mypy.api.run(['--strict', '--follow-imports=silent', 'program.py'])"
    report = run_python(f"import mypy.api; print(*{check}[:2])", cwd=tmp_path)
    assert report.startswith("Success"), report


def strings_of(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return set(typing.get_args(annotation))
    return {value for part in typing.get_args(annotation) for value in strings_of(part)}


def options_of(function):
    scope = vars(inspect.getmodule(inspect.unwrap(function))) | {"DTypeLike": object}
    return {name: eval(text, scope) for name, text in function.__annotations__.items()}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_options_type_has_the_strings_that_the_function_takes(name):
    for option, annotation in options_of(FUNCTIONS[name]).items():
        assert str not in (annotation, *typing.get_args(annotation)), option
        if typed := strings_of(annotation):
            with pytest.raises(ValueError, match="must be one of") as error:
                calls_of(name)[0](**{option: "?"})
            assert set(re.findall(r"'(\w+)'", str(error.value))) == typed, option
