"""What the build makes of a user's flags, platform and compiler. None of it compiles the package."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

pytest.importorskip("setuptools")
ROOT = Path(__file__).parents[2]
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


@pytest.fixture(autouse=True)
def build_code_on_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


def compiler_with(flags, folder):
    from distutils.ccompiler import new_compiler  # As setuptools provides it.

    from building.compiler import Compiler

    driver = new_compiler()
    driver.set_executables(compiler_so=f"cc -fPIC {flags}", linker_so=f"cc -shared {flags}", linker_exe="cc")
    return Compiler(driver, sysconfig.get_platform(), str(folder))


@needs_compiler
@pytest.mark.parametrize("flags", ["-Ofast", "-ffast-math", "-O2 -ffinite-math-only -march=native"])
def test_flags_that_change_results_reach_neither_compiler_nor_linker(flags, tmp_path, capsys):
    compiler = compiler_with(f"-DKEPT {flags}", tmp_path)
    assert compiler.holds("KEPT && !__FINITE_MATH_ONLY__ && !defined(__AVX__)")
    assert flags.split()[-1] not in compiler.driver.linker_so
    assert flags.split()[-1] in capsys.readouterr().err


@needs_compiler
@pytest.mark.parametrize(("flag", "is_refused"), [("-O2", False), ("-ffast-math", True)])
def test_the_sources_refuse_fast_math_from_anywhere_else(flag, is_refused):
    command = ["cc", flag, "-fsyntax-only", "-Icsrc", "csrc/loops/copy.c"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode != 0) == ("wrong results" in result.stderr) == is_refused


@needs_compiler
def test_an_old_compiler_gets_one_line(tmp_path, capfd):
    from setuptools.errors import PlatformError

    with pytest.raises(PlatformError, match=r"^acl needs GCC \d+ or clang \d+, or later, and cc is older.*$"):
        compiler_with("-U__GNUC__ -D__GNUC__=8 -U__clang_major__", tmp_path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "archflags", "machine", "expected"),
    [
        ("macosx-10.9-universal2", "", "arm64", "macosx-11.0-arm64"),
        ("macosx-10.13-universal2", "", "x86_64", "macosx-10.13-x86_64"),
        ("macosx-10.13-universal2", "-arch x86_64", "arm64", "macosx-10.13-x86_64"),
        ("macosx-14.5-arm64", "", "arm64", "macosx-14.0-arm64"),
        ("linux-aarch64", "-arch x86_64", "x86_64", "linux-aarch64"),
    ],
)
def test_a_mac_builds_for_one_architecture(name, archflags, machine, expected):
    from building.system import one_architecture

    assert one_architecture(name, archflags, machine) == expected


def test_python_orgs_two_architectures_become_one():
    from building.flags import own_command

    command = ["clang", "-arch", "arm64", "-arch", "x86_64", "-g"]
    assert own_command(command, "macosx-11.0-arm64") == ["clang", "-g", "-arch", "arm64"]
