"""Any call of a function gives a consistent result or a clean exception."""

import numpy as np
import pytest
from support import STRIDES, Shredder, assert_identical, mischief
from support.calls import FUNCTIONS, Call, calls_of

import acl


def mutated(random, name):
    shape = [
        random.choice(sizes) for sizes in [(0, 1, 1, 2), (1, 2, 5, 8), (1, 2, 6, 9), (1, 6, 8, 12, 20, 67)]
    ]
    call = random.choice(calls_of(name, shape, random.choice(mischief.TYPES[:5])))
    arguments = call.with_arrays(lambda x: STRIDES[random.choice(sorted(STRIDES))](x)).arguments
    for _ in range(random.choice([0, 1, 1, 1, 2])):
        key = random.choice([key for key in call.signature.parameters if key != "out"])
        old = arguments.get(key)
        if isinstance(old, np.ndarray) and old.dtype.kind in "fiub" and random.random() < 0.8:
            dtype = random.choice([old.dtype, random.choice(mischief.TYPES)])
            arguments[key] = mischief.array(random, mischief.shape_near(random, old.shape), dtype)
        else:
            arguments[key] = mischief.value(random)
    if random.random() < 0.5 and (name == "dequantize" or "requantize" in call.signature.parameters):
        quantize(random, arguments)
    return Call(name, arguments)


def quantize(random, arguments):
    def parameters():
        return random.choice([1e-30, 0.02, 0.02, 1, 1e30]), random.choice([0, 0, 3, 127])

    for key in "x", "a", "b", "q", "weights":
        if isinstance(arguments.get(key), np.ndarray):
            values = mischief.array(random, arguments[key].shape, random.choice([np.int8, np.uint8]))
            axis = random.choice([None, None, 0, -1]) if values.ndim else None
            arguments[key] = acl.QTensor(values, *parameters(), axis=axis)
    if "q" not in arguments and random.random() < 0.6:
        arguments["requantize"] = acl.QuantInfo(*parameters())


def check(call):
    try:
        results = call()
    except mischief.REFUSALS as error:
        assert str(error)
        return
    with acl.use_scheduler(Shredder()):
        for again, result in zip(call(), results, strict=True):
            assert_identical(getattr(again, "values", again), getattr(result, "values", result))
    if "out" in call.signature.parameters and isinstance(results[0], np.ndarray):
        for filler in 0, 1:  # An element that is never written cannot equal both.
            assert_identical(
                call(out=STRIDES["guard_after"](np.full_like(results[0], filler)))[0], results[0]
            )


def describe(value):
    is_large = isinstance(value, np.ndarray) and value.size > 2
    return acl.TensorInfo.of(value) if is_large else value


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_mutated_calls(name, cases):
    for random in cases(4 * len(calls_of(name)[0].signature.parameters)):
        call = mutated(random, name)
        try:
            check(call)
        except Exception as error:
            error.add_note(f"{name}: { ({key: describe(value) for key, value in call.arguments.items()}) }")
            raise
