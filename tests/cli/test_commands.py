"""`acl info` and `acl bench` without a model."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import acl
from acl.cli import bench, info, main, scaling
from acl.cli.bench_cases import Case


def command(*arguments, stdout=subprocess.PIPE, **variables):
    line = [sys.executable, "-m", "acl", *arguments]
    return subprocess.run(line, stdout=stdout, stderr=subprocess.PIPE, text=True, env=os.environ | variables)


def test_info_shows_features_threads_and_selectors(capsys, isa):
    assert main(["info"]) == 0
    words = capsys.readouterr().out.split()
    assert acl.cpu_info().features <= set(words)
    assert words[words.index("threads") + 1] == str(acl.get_num_threads())
    assert {f"{isa}_fp32_gemm", f"{isa}_fp32_floor"} <= set(words)


def test_info_lists_every_selector(capsys):
    assert main(["info", "--selectors"]) == 0
    assert capsys.readouterr().out.splitlines() == acl.registry.names()


@pytest.mark.parametrize("has_openmp", [False, True])
def test_info_says_whether_openmp_is_absent(capsys, monkeypatch, has_openmp):
    monkeypatch.setattr(info, "HAS_OPENMP", has_openmp)
    main(["info"])
    assert ("without OpenMP" in capsys.readouterr().out) != has_openmp


def test_bench_agrees_with_numpy_and_saves_what_it_prints(capsys, tmp_path, isa):
    assert main(["bench", "--json", str(tmp_path / "out.json")]) == 0
    report, table = json.loads((tmp_path / "out.json").read_text()), capsys.readouterr().out
    assert report["machine"]["cpu"]["features"] == sorted(acl.cpu_info().features)
    assert {"floor", "matmul", "conv2d"} <= {result["name"].split()[0] for result in report["results"]}
    assert {"int8", "4-bit", "fp16"} <= {result["name"].split()[1] for result in report["results"]}
    for result in report["results"]:
        line = next(line for line in table.splitlines() if line.startswith(result["name"] + " "))
        assert result["agrees"] and line.split()[-2:] == ["yes", result["selector"]]
        assert result["selector"] in acl.registry.names() and result["selector"].startswith(isa)


def test_scaling_runs_on_each_number_of_threads(capsys):
    seen = set()
    with acl.use_scheduler(acl.OpenMPScheduler(3)):
        most, seconds = (
            acl.get_num_threads(),
            scaling.show({"probe": lambda: seen.add(acl.get_num_threads())}),
        )
    assert sorted(seen) == list(seconds.get("probe", [])) == ([1, 2, 3] if most == 3 else [])


@pytest.mark.parametrize("expected", [[1, 2.01], [1, np.nan], [[1, 2]]])
def test_bench_fails_when_a_result_differs(capsys, monkeypatch, expected):
    case = Case("floor", lambda: acl.floor(np.float32([1.5, 2.5])), lambda: np.float32(expected))
    monkeypatch.setattr(bench, "cases", lambda: [case])
    assert main(["bench"]) == 1
    captured = capsys.readouterr()
    assert " NO " in captured.out and "differ from NumPy's results: floor" in captured.err


@pytest.mark.parametrize("name", ["", "absent/out.json"])
def test_bench_refuses_a_bad_file_name_before_it_starts(capsys, tmp_path, name):
    assert main(["bench", "--json", str(tmp_path / name)]) == 1
    captured = capsys.readouterr()
    assert not captured.out and str(tmp_path) in captured.err


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        ([], {}, "COMMAND"),
        (["inof"], {}, "inof"),
        (["bench", "--json"], {}, "--json"),
        (["info"], {"ACL_ISA": "mmx"}, "ACL_ISA"),
    ],
)
def test_a_mistake_is_one_line_and_a_failure(arguments, variables, cause):
    result = command(*arguments, **variables)
    [line] = result.stderr.splitlines()
    assert result.returncode != 0 and line.startswith("acl: error: ") and cause in line


def test_version():
    assert command("--version").stdout == f"acl {acl.__version__}\n"


def test_a_closed_pipe_is_silent():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        assert command("info", stdout=pipe).stderr == ""
