"""Runs guest.py on the wheel, under QEMU."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[1] / "tools"


def tool(name: str, package: str) -> str:
    return shutil.which(name) or sys.exit(f"{name} is missing: apt-get install {package}")


def output_of(*command: str | Path, stdin: str | None = None, **variables: str) -> str:
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, env=os.environ | variables)
    if result.returncode:
        sys.exit(f"{result.stderr}{command[0]} failed")
    return result.stdout


def run_guest(wheel: Path | None, *arguments: str | Path, cpu: str = "neoverse-n1", **variables: str) -> str:
    """Without a wheel, on a cross build of this tree."""
    launcher = TOOLS / "test-emulated", *(("--wheel", wheel) if wheel else ()), cpu, "--python"
    return output_of(*launcher, HERE / "guest.py", *arguments, **variables)
