"""A mutated ONNX model gives the right answer or a clean exception."""

import multiprocessing
import warnings
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

import numpy as np
import pytest
from support import mischief, sample
from support.networks import onnx
from support.second_opinion import agree, undisputed_outputs
from support.seed_networks import NETWORKS, seed_network

import acl

_SMALL = 20_000  # Bytes of input.


@pytest.fixture(scope="module")
def operator_seeds():
    """The standard's own examples of each operator, as (model, inputs)."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        examples = collect_testcases(None)
    seeds = []
    for example in examples:
        inputs = example.data_sets[0][0]
        is_plain = all(isinstance(x, np.ndarray | np.generic) and x.nbytes < _SMALL for x in inputs)
        is_numeric = is_plain and all(x.dtype.kind not in "OSU" for x in inputs)
        if is_numeric and len(example.model.graph.node) == 1:
            seeds.append((example.model, inputs))
    return seeds


class Referee:
    """The other runtimes may crash on these models, so they have a process of their own."""

    pool = None

    def outputs(self, model, inputs):
        self.pool = self.pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return self.pool.submit(undisputed_outputs, model.SerializeToString(), inputs).result()
        except BrokenExecutor:
            self.pool = None
            return None


@pytest.fixture(scope="module")
def referee():
    pytest.importorskip("onnxruntime")
    yield (referee := Referee())
    if referee.pool:
        referee.pool.shutdown()


def run(model, inputs):
    """The outputs, or None for a clean refusal."""
    try:
        network = acl.load(model)
    except acl.ModelError:
        return None
    try:
        outputs = network(*inputs)
    except (ValueError, TypeError, IndexError, MemoryError):
        return None
    return outputs if isinstance(outputs, tuple) else [outputs]


def int64(random):
    return (
        random.randint(-3, 5)
        if random.random() < 0.7
        else int(np.clip(mischief.integer(random), -(2**63), 2**63 - 1))
    )


def changed_array(random, array):
    array, roll = np.array(array), random.random()
    if roll < 0.5 and array.size and array.dtype.kind in "iuf":
        array.flat[random.randrange(array.size)] = np.array(int64(random)).astype(array.dtype)
        return array
    if roll < 0.9:
        return np.resize(array, mischief.shape_near(random, array.shape))
    return array.astype(random.choice(mischief.TYPES))


def change_attribute(random, model, inputs):
    node = random.choice(model.graph.node)
    declared = onnx.defs.get_schema(node.op_type).attributes if onnx.defs.has(node.op_type) else {}
    # A window function that is cast to integers turns on the last bit of a value near 1.
    name = random.choice([*sorted(set(declared) - {"output_datatype"}), "unknown"])
    kind = declared[name].type.name if name in declared and random.random() < 0.9 else "INT"
    old = next((attribute for attribute in node.attribute if attribute.name == name), None)
    integers = list(old.ints if old and old.ints else [1] * random.choice([1, 2, 2, 4]))
    integers[random.randrange(len(integers))] = int64(random)
    values = {
        "INTS": integers,
        "FLOAT": random.choice([0.0, -1.0, 0.3, 2.0, np.inf, np.nan]),
        "STRING": random.choice(
            ["", "SAME_LOWER", "SAME_UPPER", "VALID", "linear", "reflect", "add", "floor"]
        ),
    }
    if old is not None:
        node.attribute.remove(old)
    node.attribute.append(onnx.helper.make_attribute(name, values.get(kind, int64(random))))


def change_input(random, model, inputs):
    if inputs:
        index = random.randrange(len(inputs))
        x = inputs[index] = changed_array(random, inputs[index])
        element, declared = onnx.helper.np_dtype_to_tensor_dtype(x.dtype), model.graph.input[index]
        declared.CopyFrom(onnx.helper.make_tensor_value_info(declared.name, element, x.shape))


def change_constant(random, model, inputs):
    if inputs and (not model.graph.initializer or random.random() < 0.1):
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(np.array(inputs.pop()), model.graph.input.pop().name)
        )
    if model.graph.initializer:
        tensor = random.choice(model.graph.initializer)
        values = changed_array(random, onnx.numpy_helper.to_array(tensor))
        tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))


def change_wiring(random, model, inputs):
    node, roll = random.choice(model.graph.node), random.random()
    names = [name for other in model.graph.node for name in (*other.input, *other.output)]
    if roll < 0.5 and node.input:
        node.input[random.randrange(len(node.input))] = random.choice([*names, "", "nowhere"])
    elif roll < 0.7:  # A pass must not fuse away what is now an output.
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info(random.choice(node.output)))
    elif roll < 0.8:
        random.choice([node.input, node.output]).append("extra")
    elif roll < 0.9:
        node.op_type = random.choice(
            ["Add", "Sub", "Mul", "Div", "Relu", "Tanh", "MatMul", "Conv", "If", "Slice"]
        )
    else:
        model.opset_import[0].version = random.randint(0, 30)


def check_mutant(random, referee, seed, inputs):
    model, inputs = onnx.ModelProto(), list(inputs)
    model.CopyFrom(seed)
    for output in model.graph.output:
        output.ClearField("type")
    for _ in range(random.choice([1, 1, 2, 3])):
        random.choice([change_attribute, change_input, change_constant, change_wiring])(random, model, inputs)
    try:
        outputs = run(model, inputs)
        expected = None if outputs is None else referee.outputs(model, inputs)
        if expected is not None and not agree(outputs, expected):
            raise AssertionError(f"{outputs} is not {expected}")
    except Exception as error:
        error.add_note(f"{onnx.printer.to_text(model)[:3000]}\ninputs: {[np.ravel(x)[:8] for x in inputs]}")
        raise
    return expected is not None


pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("name", NETWORKS)
def test_mutated_networks(name, referee, cases):
    model, x = seed_network(name), sample(NETWORKS[name])
    assert sum(check_mutant(random, referee, model, [x]) for random in cases(120)), "none was compared"


@pytest.mark.parametrize("share", range(6))
def test_mutated_operators(operator_seeds, referee, cases, share):
    seeds = operator_seeds[share::6]
    assert sum(check_mutant(random, referee, *random.choice(seeds)) for random in cases(200)), (
        "none was compared"
    )


@pytest.mark.parametrize("name", NETWORKS)
def test_damaged_files(name, cases):
    original, x = seed_network(name).SerializeToString(), sample(NETWORKS[name])
    refused = 0
    for random in cases(200):
        damaged = bytearray(original)
        for _ in range(random.choice([1, 1, 2, 8])):
            # The nodes are at the start, and most of the rest is weights.
            at = random.randrange(random.choice([min(900, len(damaged)), len(damaged)]))
            damaged[at : at + random.choice([1, 1, 1, 0, 5])] = random.randbytes(1)
        refused += run(bytes(damaged[: random.choice([None] * 9 + [at])]), [x]) is None
    assert refused
