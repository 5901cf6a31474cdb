"""A mutated or damaged TFLite model runs, or gives a clean exception."""

import numpy as np
import pytest
from support import mischief

import acl

pytest.importorskip("tflite")
pytest.importorskip("ai_edge_litert")

from support.tflite_cases import CASES, TYPES, model_of, quantized_form
from support.tflite_files import File, path_of, schema

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
# Fields of a byte take only the first few. No size lies where it would really fill the memory.
_SMALL, _EXTREME = [0, 0, 1, 1, 2, 3, 4, 7], [-5, -2, -1, -1, 33, 2**31 - 1, -(2**31)]
_BYTES = (
    "padding",
    "fusedActivationFunction",
    "mode",
    "outputType",
    "outType",
    "idxOutType",
    "weightsFormat",
)
_BYTES += ("weightsFormat", "quantizedBiasType", "kernelType")


def runs(data, inputs):
    try:
        network = acl.load(data)
    except acl.ModelError:
        return False
    try:
        network(*inputs)
    except mischief.REFUSALS:
        return False
    return True


def int32(random):
    return random.choice(random.choice([_SMALL, _EXTREME]))


def change_option(random, model, subgraph):
    if (table := random.choice(subgraph.operators).builtinOptions) and vars(table):
        name, old = random.choice([*vars(table).items()])
        if isinstance(old, bool | float):
            setattr(table, name, type(old)(random.choice([0, 0, -1, 0.3, np.inf, np.nan])))
        elif isinstance(old, int):
            setattr(table, name, random.choice(_SMALL) if name in _BYTES else int32(random))


def change_tensor(random, model, subgraph):
    tensor, roll = random.choice(subgraph.tensors), random.random()
    if roll < 0.4:
        tensor.shape = mischief.shape_near(random, () if tensor.shape is None else tensor.shape)
    elif roll < 0.5:
        tensor.shapeSignature = [int32(random) for _ in range(random.randint(1, 4))]
    elif roll < 0.7:
        tensor.type = random.randrange(20)
    elif roll < 0.75:
        tensor.isVariable = not tensor.isVariable
    else:
        tensor.quantization = q = schema.QuantizationParametersT()
        q.scale = [random.choice([0, -1, 0.1, 0.1, 1e-40, 1e38, np.nan])] * random.choice([1, 1, 1, 2, 5])
        q.zeroPoint, q.quantizedDimension = [int32(random)] * len(q.scale), int32(random)


def change_constant(random, model, subgraph):
    buffer = model.buffers[random.choice(subgraph.tensors).buffer]
    if buffer.data is not None and len(buffer.data) >= 4:
        at, buffer.data = 4 * random.randrange(len(buffer.data) // 4), buffer.data.copy()
        buffer.data[at : at + 4] = np.array([int32(random)], np.int32).view(np.uint8)


def change_wiring(random, model, subgraph):
    operator, roll = random.choice(subgraph.operators), random.random()
    if roll < 0.25:
        code = model.operatorCodes[operator.opcodeIndex]
        code.builtinCode, code.deprecatedBuiltinCode = random.randrange(165), 0
        operator.builtinOptionsType, operator.builtinOptions = 0, None
        return
    owner, side = random.choice([operator, operator, subgraph]), random.choice(["inputs", "outputs"])
    indices = [] if getattr(owner, side) is None else list(getattr(owner, side))
    at, other = random.randint(0, len(indices)), random.randint(-1, len(subgraph.tensors))
    indices[at : at + random.choice([0, 1, 1])] = [other] * random.choice([0, 1, 1])
    setattr(owner, side, indices)


def mutant(random, data):
    file = File()
    file.model = schema.ModelT.InitFromPackedBuf(data)
    for _ in range(random.choice([1, 1, 2, 3])):
        change = random.choice([change_option, change_tensor, change_constant, change_wiring])
        change(random, file.model, random.choice(file.model.subgraphs))
    return bytes(file)


def damaged(random, data):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 8])):
        at = random.randrange(len(data))
        data[at : at + random.choice([1] * 8 + [0, 5])] = random.choice([random.randbytes(1), b"\0", b"\1"])
    return bytes(data[: random.choice([None] * 9 + [at])])


def operator_seed(random):
    case = random.choice(CASES)
    if case.types and random.random() < 0.5:
        case = quantized_form(case, TYPES[random.choice(case.types)])
    file, inputs = model_of(case)
    return bytes(file), inputs


@pytest.mark.parametrize("spoil", [mutant, damaged])
def test_operators(spoil, cases):
    outcomes = set()
    for random in cases(400):
        data, inputs = operator_seed(random)
        outcomes.add(runs(spoil(random, data), inputs))
    assert outcomes == {False, True}


@pytest.mark.parametrize("spoil", [mutant, damaged])
def test_a_network_with_variables(spoil, cases):
    data = path_of("pymicro_wakeword", "alexa").read_bytes()
    frame = np.zeros(acl.load(data).inputs[0].shape, np.int8)
    assert {runs(spoil(random, data), [frame]) for random in cases(20)} == {False, True}
