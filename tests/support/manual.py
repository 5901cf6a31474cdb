"""The files that the examples in the manual and in docstrings open."""

import pytest


def write_models(folder, code):
    """Those that the code names. Only they need `onnx`."""
    if "smollm2/" in code:
        pytest.importorskip("tokenizers")
        from support import decoders

        decoders.write_chat_folder(folder / "smollm2")
    if '"decoder.onnx"' in code:
        from support import decoders

        (folder / "decoder.onnx").write_bytes(decoders.decoder("fused").SerializeToString())
    if '"model.onnx"' in code:
        from support import networks

        model = networks.classifier()
        model.graph.input[0].name = model.graph.node[0].input[0] = "input"
        (folder / "model.onnx").write_bytes(model.SerializeToString())
