"""`acl info` and `acl bench` on TFLite files."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("ai_edge_litert")
from support.tflite_files import File

ONES = np.ones((2, 8), np.float32)


def write(kind):
    file = File()
    x = file.main.input(ONES, name="x")
    file.main.give(file.main.op(kind, [x, file.main.constant(np.ones((8, 8), np.float32))], ONES))
    Path("model.tflite").write_bytes(bytes(file))


def test_info_shows_the_inputs_of_a_refused_model(command_line):
    write("MyOperator")
    printed = command_line("info model.tflite", 1)
    assert (
        "x: float32[2, 8]" in printed.out and "parameters 64" in printed.out and "MyOperator" in printed.err
    )


def test_bench_names_the_files_operators_and_runs_litert(command_line, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    write("FULLY_CONNECTED")
    printed = command_line("bench model.tflite --profile --peers --runs 1").out
    assert "FULLY_CONNECTED (1)" in printed and re.search(r"^ai_edge_litert .*x  0.00%$", printed, re.M)
