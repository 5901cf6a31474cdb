"""What a TFLite file says beside its operators, and the files that are refused."""

import pickle
import struct
import sys

import numpy as np
import pytest

import acl
from acl import cli

pytest.importorskip("tflite")
pytest.importorskip("ai_edge_litert")

from support.processes import run_python
from support.tflite_files import File, LiteRT, Stored, options, quantized, schema

F32 = np.float32


def ramp(*shape):
    return np.sin(np.arange(np.prod(shape), dtype=F32)).reshape(shape)


def refusal(file, **arguments):
    with pytest.raises(acl.ModelError) as caught:
        acl.load(bytes(file), **arguments)
    return str(caught.value)


def dense(weights, **fields):
    file = File()
    main = file.main
    operands = [main.input(ramp(2, 8)), main.constant(weights, **fields), -1]
    main.give(main.op("FULLY_CONNECTED", operands, ramp(2, 6), options=options("FullyConnected")))
    return file


def block(file):
    """Every kind of node that layers absorb, on images of any size."""
    main, like, image = file.main, ramp(1, 8, 8, 4), {"shapeSignature": [-1, -1, -1, 4]}
    x = main.input(like, name="image", **image)
    y = main.op("PAD", [x, main.constant([[0, 0], [1, 1], [1, 1], [0, 0]])], like)
    weights = main.op("DEQUANTIZE", [main.constant(ramp(4, 3, 3, 4).astype(np.float16))], ramp(4, 3, 3, 4))
    window = options("Conv2D", padding=1, strideH=1, strideW=1)
    y = main.op("CONV_2D", [y, weights, main.constant(ramp(4))], like, options=window)
    y = main.op("MUL", [y, main.constant(ramp(4))], like)
    y = main.op("RELU6", [main.op("ADD", [y, x], like)], like)
    main.give(y)
    for tensor in main.table.tensors:
        tensor.shapeSignature = image["shapeSignature"] if tensor.shape == list(like.shape) else None
    return file


def test_open_sizes_come_from_the_shape_signature():
    data = bytes(block(File()))
    network, oracle = acl.load(data), LiteRT(data)
    assert [spec.shape for spec in (*network.inputs, *network.outputs)] == [(None, None, None, 4)] * 2
    for shape in (1, 8, 8, 4), (3, 5, 11, 4):
        np.testing.assert_allclose(network(ramp(*shape)), oracle(ramp(*shape))[0], 1e-5, 1e-5)
    with pytest.raises(ValueError, match=r"must be float32\[\?, \?, \?, 4\]"):
        network(ramp(1, 8, 8, 3))


def test_a_layer_absorbs_its_neighbours():
    network = acl.load(bytes(block(File())))
    assert [node.op for node in network._model.runner._nodes if node.op != "Transpose"] == ["acl.Conv"]


def test_shapes_that_the_model_computes_pin_no_size():
    file = File()
    main, whole = file.main, np.int32(0)
    x = main.input(ramp(1, 4, 6), shapeSignature=[-1, -1, 6])
    shape = main.op("SHAPE", [x], np.int32, options=options("Shape", outType=2))
    first = options("StridedSlice", shrinkAxisMask=1)
    batch = main.op("STRIDED_SLICE", [shape, *map(main.constant, ([0], [1], [1]))], whole, options=first)
    sizes = [batch, main.constant(-1), main.constant(3)]
    target = main.op("PACK", sizes, np.int32([0] * 3), options=options("Pack", valuesCount=3))
    main.give(main.op("NEG", [main.op("RESHAPE", [x, target], F32)], F32))
    network = acl.load(bytes(file))
    np.testing.assert_array_equal(network(ramp(5, 7, 6)), -ramp(5, 14, 3))
    stage = network._model.first_stage(((5, 7, 6),))
    assert (stage.rest, stage.pinning) == (None, [])


def two_signatures():
    file = File()
    for key, subgraph, kind in ("negate", file.main, "NEG"), ("measure", file.subgraph(), "ABS"):
        x = subgraph.input(ramp(5))
        y = subgraph.op("SQUARE", [x], ramp(5))
        subgraph.give(z := subgraph.op(kind, [subgraph.op("SUB", [x, y], ramp(5))], ramp(5)))
        file.sign(key, subgraph, {"signal": x}, {f"{key}d": z})
    return file


def test_signatures_give_the_names():
    data, x = bytes(two_signatures()), ramp(5)
    for key, asked in ("negate", None), ("negate", "negate"), ("measure", "measure"):
        network = pickle.loads(pickle.dumps(acl.load(data, signature=asked)))
        expected = LiteRT(data).interpreter.get_signature_runner(key)(signal=x)
        np.testing.assert_equal(network.run({"signal": x}), expected)
    assert "its signatures are ['negate', 'measure']" in refusal(data, signature="other")


def test_chosen_outputs():
    data = bytes(two_signatures())
    np.testing.assert_array_equal(acl.load(data, outputs=["t1", "negated"])(ramp(5))[0], ramp(5) ** 2)
    assert "no tensors named ['t9']; its outputs are ['negated']" in refusal(data, outputs=["t9"])


def test_names_that_are_empty_or_repeat():
    file = File()
    a, b, c = (file.main.input(ramp(2), name=name) for name in ("", "x", "x"))
    file.main.give(*[file.main.op("ADD_N", [a, b, c], ramp(2))] * 2, a)
    results = acl.load(bytes(file)).run({"input_0": ramp(2), "x": 2 * ramp(2), "x_2": ramp(2)})
    np.testing.assert_equal(results, {"t3": 4 * ramp(2), "t3_1": 4 * ramp(2), "output_2": ramp(2)})


def test_metadata():
    file = dense(ramp(6, 8))
    file.describe("min_runtime_version", b"1.14.0\0\0\0\0")
    file.describe("TFLITE_METADATA", b"\x1c\0\0\0M001\xff")
    expected = {"min_runtime_version": "1.14.0", "TFLITE_METADATA": b"\x1c\0\0\0M001\xff"}
    assert acl.load(bytes(file) + b"PK\x03\x04 labels, as MediaPipe appends them").metadata == expected


def classifier():
    """The mean of each colour, as probabilities."""
    file = File()
    main = file.main
    x = main.input(Stored(np.zeros((1, 6, 6, 3), np.int8), 1 / 32, -128), name="image")
    means = Stored(np.zeros((1, 3), np.int8), 1 / 32, -128)
    y = main.op("MEAN", [x, main.constant([1, 2])], means, options=options("Reducer"))
    main.give(main.op("SOFTMAX", [y], means._replace(scale=1 / 256), options=options("Softmax", beta=1.0)))
    return file


def test_specs_show_the_scale_and_the_zero_point():
    network = acl.load(bytes(classifier()))
    assert [(s.scale, s.zero_point) for s in (*network.inputs, *network.outputs)] == [
        (1 / 32, -128),
        (1 / 256, -128),
    ]
    [plain] = acl.load(bytes(dense(ramp(6, 8)))).inputs
    assert (plain.scale, plain.zero_point) == (None, None)


def test_every_command_takes_it_whatever_its_name(tmp_path, capsys):
    model, image = str(tmp_path / "model.bin"), str(tmp_path / "green.png")
    (tmp_path / "model.bin").write_bytes(bytes(classifier()))
    pytest.importorskip("PIL.Image").new("RGB", (9, 9), (0, 64, 0)).save(image)

    def output(*arguments):
        assert cli.main(list(arguments)) == 0
        return capsys.readouterr().out

    assert "int8[1, 6, 6, 3], scale 0.03125, zero point -128" in output("info", model)
    assert "load" in output("bench", model, "--runs", "2")
    for more, logit in ([], 2), (["--normalize", "unit"], 0.25):
        share, best = output("run", model, image, "--top", "1", *more).splitlines()[-1].split()
        assert best == "1"
        assert float(share[:-1]) / 100 == pytest.approx(np.exp(logit) / (np.exp(logit) + 2), abs=1 / 256)


def compressed(mask):
    """The last axis of a mask as compressed rows."""
    level = schema.DimensionMetadataT(schema.DimensionType.SPARSE_CSR)
    level.arraySegmentsType, level.arrayIndicesType = 1, 3
    level.arraySegments = schema.Int32VectorT([0, *np.cumsum(mask.sum(1)).tolist()])
    level.arrayIndices = schema.Uint8VectorT(np.nonzero(mask)[1].tolist())
    return level


def sparse(height, width, dtype=F32):
    mask = ramp(6 // height, 8 // width) > 0
    blocks = ramp(6, 8).astype(dtype).reshape(-1, height, 8 // width, width).transpose(0, 2, 1, 3)
    sizes = [(axis, size) for axis, size in enumerate((height, width)) if size > 1]
    rows, *inner = (schema.DimensionMetadataT(0, size) for size in (len(mask), *dict(sizes).values()))
    layout = schema.SparsityParametersT(
        [*range(2 + len(sizes))], [*dict(sizes)], [rows, compressed(mask), *inner]
    )
    file = File()
    main = file.main
    weights = main.op("DENSIFY", [main.constant(blocks[mask], shape=[6, 8], sparsity=layout)], dtype)
    weights = weights if dtype == F32 else main.op("DEQUANTIZE", [weights], F32)
    main.give(main.op("ADD", [main.input(ramp(6, 8)), weights], F32))
    return file


@pytest.mark.parametrize("form", [(1, 1), (1, 4), (3, 2), (2, 1, np.float16)])
def test_sparse_weights(form):
    data = bytes(sparse(*form))
    np.testing.assert_array_equal(acl.load(data)(ramp(6, 8)), LiteRT(data)(ramp(6, 8))[0])


def test_sparse_indices_out_of_range():
    file = sparse(1, 1)
    file.main.table.tensors[0].sparsity.dimMetadata[1].arrayIndices.values[0] = 8
    assert "'t0' has wrong indices" in refusal(file)


def test_weights_of_four_bits(rng):
    steps = rng.integers(-7, 8, (6, 8), np.int8)
    pairs = (steps.ravel()[::2] & 15) | (steps.ravel()[1::2] << 4)
    data = bytes(dense(Stored(pairs, 0.25), shape=[6, 8], type=schema.TensorType.INT4))
    whole = np.rint(200 * ramp(2, 8)).clip(-127, 127)  # Rounding to 8 bits leaves these as they are.
    np.testing.assert_allclose(acl.load(data)(whole), whole @ steps.T / 4, 1e-5, 1e-5)
    np.testing.assert_allclose(acl.load(data)(ramp(2, 8)), LiteRT(data)(ramp(2, 8))[0], 0, 0.05)


def test_weights_after_the_flatbuffer():
    file = dense(ramp(6, 8))
    file.model.buffers[1] = schema.BufferT(offset=4096, size=ramp(6, 8).nbytes)
    data = bytes(file).ljust(4096, b"\0") + ramp(6, 8).tobytes()
    np.testing.assert_allclose(acl.load(data)(ramp(2, 8)), ramp(2, 8) @ ramp(6, 8).T, 1e-5, 1e-5)
    assert "truncated" in refusal(data[:-1])


def test_a_large_file_is_not_needed_once_it_is_loaded(tmp_path):
    file, table = File(), ramp(600, 512)
    file.main.give(file.main.op("GATHER", [file.main.constant(table), file.main.input(np.int32([0]))], F32))
    (tmp_path / "m.tflite").write_bytes(bytes(file))
    network = acl.load(tmp_path / "m.tflite")
    again = pickle.loads(pickle.dumps(network))
    (tmp_path / "m.tflite").write_bytes(b"")
    for each in network, again:
        np.testing.assert_array_equal(each([599]), table[599:])


def test_all_that_is_lacking_is_in_one_error():
    file = File()
    main = file.main
    y = main.op("FlexErf", [main.input(ramp(2, 8))], ramp(2, 8))
    y = main.op("MyOperator", [y, main.input("string", name="words")], ramp(2, 8))
    y = main.op("LSH_PROJECTION", [y], ramp(2, 8))
    shuffled = options("FullyConnected", weightsFormat=1)
    y = main.op("FULLY_CONNECTED", [y, main.constant(ramp(8, 8))], ramp(2, 8), options=shuffled)
    main.op("NeverRead", [y], F32)
    main.give(main.op("ADD", [y, y], ramp(2, 8), options=options("Add", fusedActivationFunction=5)))
    assert refusal(file).splitlines() == [
        "the model cannot run:",
        "  the type string is not supported (input 'words')",
        "  the Flex operator FlexErf is not supported (FlexErf node 't1')",
        "  the custom operator MyOperator is not supported (MyOperator node 't3')",
        "  the operator LSH_PROJECTION is not supported (LSH_PROJECTION node 't4')",
        "  the option weights_format is not supported (FULLY_CONNECTED node 't6')",
        "  the fused activation number 5 is not supported (ADD node 't8')",
    ]


def test_what_a_later_schema_adds_is_refused():
    file = dense(quantized(ramp(6, 8), is_symmetric=True))
    file.main.table.operators[0].builtinOptions.quantSpec = [1]
    assert "the option number 5 is not supported" in refusal(file)
    file = dense(quantized(ramp(6, 8), is_symmetric=True))
    vars(file.main.table.tensors[1].quantization).update(
        detailsType=2, details=schema.BlockwiseQuantizationT()
    )
    assert "quantization by blocks" in refusal(file)


def test_weights_that_do_not_fill_their_shape():
    assert "'t1' does not fill its shape" in refusal(dense(ramp(5, 8), shape=[6, 8]))


def test_every_truncation_is_refused():
    data = bytes(block(File()))
    # The last bytes are the padding of a name.
    for length in range(8, len(data) - 4, 7):
        assert "truncated" in refusal(data[:length])


def test_a_count_beyond_the_file_is_refused_at_once():
    data = bytearray(bytes(dense(ramp(6, 8))))
    table = schema.Model.GetRootAs(data)._tab
    struct.pack_into("<I", data, table.Vector(table.Offset(8)) - 4, 2**31 - 1)
    assert "damaged" in refusal(data)


def test_without_the_extra(monkeypatch):
    import acl.graph.tflite as package

    for name in "reader", "tables", "operators":
        monkeypatch.delitem(sys.modules, f"acl.graph.tflite.{name}", raising=False)
        monkeypatch.delattr(package, name, raising=False)
    monkeypatch.setitem(sys.modules, "tflite", None)
    assert 'pip install "acl-kernels[tflite]"' in refusal(dense(ramp(6, 8)))


def test_loading_waits_for_neither_protobuf_nor_the_whole_schema(tmp_path):
    (path := tmp_path / "model.tflite").write_bytes(bytes(dense(ramp(6, 8))))
    loaded = run_python(f"import acl, sys; acl.load({str(path)!r}); print(*sys.modules)").split()
    assert not {"google.protobuf", "tflite"} & set(loaded)
