"""Recurrent layers, variables, branches and loops, against LiteRT over several runs."""

import numpy as np
import pytest

import acl

pytest.importorskip("tflite")
pytest.importorskip("ai_edge_litert")

from support.onnx_text import floats
from support.tflite_files import File, LiteRT, Stored, options, quantized, schema

F32 = np.float32
RELU, RELU6, TANH = 1, 3, 4
BATCH, STEPS, DEPTH, UNITS = 2, 5, 6, 7


def check_stream(file, runs, tolerance=2e-5):
    """A stream follows LiteRT's interpreter. A plain run, and a stream that is reset, start afresh."""
    data = bytes(file)
    network, oracle = acl.load(data), LiteRT(data)
    stream, expected = network.stream({}), [oracle(*inputs) for inputs in runs]

    def compare(runner, index):
        feeds = {spec.name: x for spec, x in zip(network.inputs, runs[index], strict=True)}
        for found, wanted in zip(runner.run(feeds).values(), expected[index], strict=True):
            assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
            np.testing.assert_allclose(F32(found), F32(wanted), 2e-5, tolerance)

    for index in range(len(runs)):
        compare(stream, index)
    stream.reset()
    compare(stream, 0)
    compare(network, 0)


def state(main, *shape):
    return main.tensor(np.zeros(shape, F32), isVariable=True)


def lstm_weights(main, rng, features):
    """The 17 inputs from the input's weights to the projection's bias, and the width of the result."""
    width, is_coupled = 3 if "projection" in features else UNITS, "coupled" in features

    def tables(count, *shape, present=True, has_input_gate=True):
        absent = count if not present else is_coupled and has_input_gate
        return [-1] * absent + [main.constant(floats(rng, *shape) / 2) for _ in range(count - absent)]

    inputs = (
        tables(4, UNITS, DEPTH) + tables(4, UNITS, width) + tables(3, UNITS, present="peepholes" in features)
    )
    inputs += tables(4, UNITS)
    for shape in (width, UNITS), (width,):
        inputs += tables(1, *shape, present="projection" in features, has_input_gate=False)
    return inputs, tables(4, UNITS, present="norm" in features), width


LSTM_FEATURES = [
    "",
    "clip time",
    "coupled peepholes relu clip",
    "projection clip",
    "norm coupled peepholes time",
]


def lstm_options(features):
    activation = RELU if "relu" in features else TANH
    return {"fusedActivationFunction": activation, "cellClip": 0.6 * ("clip" in features), "projClip": 0.7}


@pytest.mark.parametrize("kind", ["UNIDIRECTIONAL_SEQUENCE_LSTM", "LSTM"])
@pytest.mark.parametrize("features", LSTM_FEATURES)
def test_lstm(kind, features, rng):
    file = File()
    main, shape, table = file.main, (BATCH, DEPTH), options("LSTM", **lstm_options(features))
    if kind != "LSTM":
        shape = (STEPS, BATCH, DEPTH) if "time" in features else (BATCH, STEPS, DEPTH)
        table = options("UnidirectionalSequenceLSTM", timeMajor="time" in features, **lstm_options(features))
    x, (weights, gains, width) = main.input(floats(rng, *shape)), lstm_weights(main, rng, features)
    inputs = [x, *weights, state(main, BATCH, width), state(main, BATCH, UNITS), *gains]
    main.give(main.op(kind, inputs, F32, options=table))
    check_stream(file, [[floats(rng, *shape)] for _ in range(3)])


def test_lstm_of_integers(rng):
    file = File()
    main, x = file.main, quantized(floats(rng, 3, BATCH, STEPS, DEPTH))
    hidden = Stored(np.zeros((BATCH, UNITS), np.int8), 1 / 128, 3)
    weights = [quantized(floats(rng, UNITS, n) / 2, is_symmetric=True) for n in [DEPTH] * 4 + [UNITS] * 4]
    biases = [Stored(rng.integers(-999, 999, UNITS, np.int32), x.scale * w.scale) for w in weights[:4]]
    states = hidden, Stored(np.zeros((BATCH, UNITS), np.int16), 2.0**-11)
    inputs = [main.input(x._replace(values=x.values[0])), *map(main.constant, weights), -1, -1, -1]
    inputs += [
        *map(main.constant, biases),
        -1,
        -1,
        *(main.tensor(s, isVariable=True) for s in states),
        *[-1] * 4,
    ]
    table = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=10.0)
    result = hidden._replace(values=np.zeros((BATCH, STEPS, UNITS), np.int8))
    main.give(main.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, result, options=table))
    main.table.operators[0].intermediates = [*(main.tensor(F32) for _ in range(4)), main.tensor(hidden)]
    check_stream(file, [[run] for run in x.values], 1)


# With merged outputs and the batch first, LiteRT reads the states of later sequences at the wrong place.
@pytest.mark.parametrize(
    ("features", "merges"), [("clip", False), ("clip time", True), ("projection time", False)]
)
def test_bidirectional_lstm(features, merges, rng):
    file, shape = File(), (STEPS, BATCH, DEPTH) if "time" in features else (BATCH, STEPS, DEPTH)
    main = file.main
    (forward, _, width), (backward, _, _) = (lstm_weights(main, rng, features) for _ in range(2))
    states = [state(main, BATCH, size) for size in (width, UNITS) * 2]
    layout = {"timeMajor": "time" in features, "mergeOutputs": merges}
    table = options("BidirectionalSequenceLSTM", **layout, **lstm_options(features))
    inputs = [main.input(floats(rng, *shape)), *forward, *backward, *states, *[-1] * 9]
    main.give(*np.ravel(main.op("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, *[F32] * (2 - merges), options=table)))
    check_stream(file, [[floats(rng, *shape)] for _ in range(2)])


@pytest.mark.parametrize(
    ("kind", "shape", "table"),
    [
        ("RNN", (BATCH, DEPTH), options("RNN", fusedActivationFunction=TANH)),
        (
            "UNIDIRECTIONAL_SEQUENCE_RNN",
            (BATCH, STEPS, DEPTH),
            options("SequenceRNN", fusedActivationFunction=RELU6),
        ),
        ("SVDF", (BATCH, DEPTH), options("SVDF", rank=2, fusedActivationFunction=RELU)),
    ],
)
def test_simple_recurrences(kind, shape, table, rng):
    file = File()
    main, rows, columns = file.main, *((2 * UNITS, 3) if kind == "SVDF" else (UNITS, UNITS))
    weights = [main.constant(floats(rng, *sizes) / 2) for sizes in ((rows, DEPTH), (rows, columns), (UNITS,))]
    memory = state(main, BATCH, rows * columns if kind == "SVDF" else UNITS)
    main.give(main.op(kind, [main.input(floats(rng, *shape)), *weights, memory], F32, options=table))
    check_stream(file, [[floats(rng, *shape)] for _ in range(5)])


ROW = np.arange(1, 5, dtype=F32)


def handle(subgraph, name):
    return subgraph.op("VAR_HANDLE", [], "resource", options=options("VarHandle", sharedName=name))


def with_variables(*names):
    file = File()
    setup = file.subgraph()
    for name in names:
        setup.op("ASSIGN_VARIABLE", [handle(setup, name), setup.op("NEG", [setup.constant(ROW)], ROW)])
    file.main.op("CALL_ONCE", [], options=options("CallOnce", initSubgraphIndex=setup.number))
    return file


def accumulate(subgraph, variable, x):
    total = subgraph.op("ADD", [subgraph.op("READ_VARIABLE", [variable], ROW), x], ROW)
    subgraph.op("ASSIGN_VARIABLE", [variable, total])


def test_variables(rng):
    file = with_variables("total", "never changed", "last")
    main = file.main
    x, last = main.input(ROW), main.op("READ_VARIABLE", [handle(main, "last")], ROW)
    accumulate(main, handle(main, "total"), x)
    main.op("ASSIGN_VARIABLE", [handle(main, "last"), x])
    main.give(
        last, *(main.op("READ_VARIABLE", [handle(main, name)], ROW) for name in ("total", "never changed"))
    )
    check_stream(file, [[floats(rng, 4)] for _ in range(4)])
    assert len(acl.load(bytes(file))._model.variables) == 2


def test_a_variable_that_has_no_value_is_refused():
    file = File()
    file.main.give(file.main.op("READ_VARIABLE", [handle(file.main, "v")], ROW))
    with pytest.raises(acl.ModelError, match="without an initial value"):
        acl.load(bytes(file))


def test_branches(rng):
    file = with_variables("total")
    main, first, second = file.main, file.subgraph(), file.subgraph()
    x = first.input(ROW)
    accumulate(first, first.input("resource"), x)
    first.give(first.op("MUL", [x, first.constant(ROW)], ROW))
    second.give(second.op("ABS", [second.input(ROW)], ROW)).input("resource")
    table = options("If", thenSubgraphIndex=first.number, elseSubgraphIndex=second.number)
    y = main.op(
        "IF", [main.input(np.array([True])), main.input(ROW), handle(main, "total")], ROW, options=table
    )
    main.give(y, main.op("READ_VARIABLE", [handle(main, "total")], ROW))
    check_stream(file, [[np.array([bool(taken)]), floats(rng, 4)] for taken in (1, 0, 1, 1, 0)])


def loop(file, step, like):
    """Repeats `step` as often as the first input says."""
    main, test, body, count = file.main, file.subgraph(), file.subgraph(), np.int32(0)
    test.give(test.op("GREATER", [test.input(count), test.constant(0)], bool)).input(like)
    left, x = body.input(count), body.input(like)
    body.give(body.op("SUB", [left, body.constant(1)], count), step(body, x))
    table = options("While", condSubgraphIndex=test.number, bodySubgraphIndex=body.number)
    return main.op("WHILE", [main.input(count), main.input(like)], count, like, options=table)


def test_a_loop_with_a_layer_and_a_variable(rng):
    def step(body, x):
        accumulate(body, handle(body, "total"), x)
        table = options("FullyConnected", fusedActivationFunction=RELU6)
        y = body.op("FULLY_CONNECTED", [x, body.constant(floats(rng, 4, 4)), -1], ROW[None], options=table)
        return body.op("RESHAPE", [y, body.constant([4])], ROW)

    file = with_variables("total")
    file.main.give(*loop(file, step, ROW), file.main.op("READ_VARIABLE", [handle(file.main, "total")], ROW))
    check_stream(file, [[np.array(trips, np.int32), floats(rng, 4)] for trips in (3, 0, 1, 6)])


def test_a_loop_whose_value_grows():
    def step(body, x):
        return body.op("CONCATENATION", [x, body.constant(ROW)], ROW, options=options("Concatenation"))

    file = File()
    file.main.give(loop(file, step, ROW)[1])
    check_stream(file, [[np.array(trips, np.int32), -ROW] for trips in (2, 0, 3)])


@pytest.mark.parametrize("gap", [1, 0, 2])
def test_a_loop_that_sets_the_items_of_a_list(gap, rng):
    """With any other gap it is no such thing, and the list changes its length."""
    rows = floats(rng, 9, 4)

    def step(body, x):
        def vector(number, other):
            first = body.op("RESHAPE", [number, body.constant([1])], np.zeros(1, np.int32))
            parts = [first, body.constant([other])]
            return body.op("CONCATENATION", parts, np.zeros(2, np.int32), options=options("Concatenation"))

        index = body.table.inputs[0]
        after = body.op("ADD", [index, body.constant(gap)], np.int32(0))
        head = body.op("SLICE", [x, body.constant([0, 0]), vector(index, -1)], F32)
        tail = body.op("SLICE", [x, vector(after, 0), body.constant([-1, -1])], F32)
        item = body.op("GATHER", [x, body.op("RESHAPE", [after, body.constant([1])], np.int32)], rows[:1])
        y = body.op("CONCATENATION", [head, item, tail], F32, options=options("Concatenation"))
        for tensor in map(body.table.tensors.__getitem__, (x, head, tail, y)):
            tensor.shape, tensor.shapeSignature = [1, 4], [-1, 4]
        return y

    file = File()
    file.main.give(loop(file, step, rows)[1])
    check_stream(file, [[np.array(trips, np.int32), rows] for trips in (3, 0, 1)])
    assert bool(acl.load(bytes(file))._model.only_stage.tasks) == (gap != 1)


def composite(caller, callee, x):
    table = schema.StableHLOCompositeOptionsT("example.twice", callee.number, [1])
    return caller.op("STABLEHLO_COMPOSITE", [x], ROW, options=table)


def test_a_composite_is_its_decomposition():
    file = File()
    main, inner = file.main, file.subgraph()
    inner.give(inner.op("MUL", [inner.input(ROW), inner.constant(ROW)], ROW))
    main.give(composite(main, inner, main.input(ROW)))
    check_stream(file, [[-ROW]])


@pytest.mark.parametrize(
    ("depth", "is_cycle", "message"), [(1, True, "call themselves"), (22, False, "1,000,000")]
)
def test_calls_without_end_are_refused_at_once(depth, is_cycle, message):
    file = File()
    levels = [file.main, *(file.subgraph() for _ in range(depth))]
    for caller, callee in zip(levels, [*levels[1:], file.main if is_cycle else None], strict=True):
        x = caller.input(ROW)
        caller.give(composite(caller, callee, composite(caller, callee, x)) if callee else x)
    with pytest.raises(acl.ModelError, match=message):
        acl.load(bytes(file))
