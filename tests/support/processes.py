"""Runs code in a fresh interpreter, where a hang or a crash fails only one test."""

import contextlib
import contextvars
import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import acl

ROOT = Path(__file__).parents[2]
# Only a hang takes this long, however busy the machine is.
_PATIENCE = 300


def run_python(*pieces, cwd=None, **environment):
    """What the code printed. It imports this same `acl`, and inherits no setting of threads."""
    settings = "OMP_", "GOMP_", "KMP_", "ACL_ISA"
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(settings)}
    paths = [Path(acl.__file__).resolve().parents[1], ROOT / "tests"]
    with subprocess.Popen(
        [sys.executable, "-P", "-X", "faulthandler", "-c", "\n".join(map(textwrap.dedent, pieces))],
        env={**inherited, "PYTHONPATH": os.pathsep.join(map(str, paths)), **environment},
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=_PATIENCE)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # Its forked children too.
            raise
    assert process.returncode == 0, f"exit status {process.returncode}\n{output}\n{errors}"
    return output.strip()


def in_another_thread(function, *arguments):
    """With a context of its own, which on free-threaded Python a new thread would inherit instead."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(contextvars.Context().run, function, *arguments).result()
