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
    environment = os.environ | variables
    result = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, env=environment)
    if result.returncode:
        sys.exit(f"{command[0]} failed")
    return result.stdout


def run_guest(wheel: Path, *arguments: str | Path, **variables: str) -> str:
    launcher = TOOLS / "test-emulated", "--wheel", wheel, "neoverse-n1", "--python"
    return output_of(*launcher, HERE / "guest.py", *arguments, **variables)
