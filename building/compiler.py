"""Runs the C compiler: to ask what it can do, and to make objects."""

import contextlib
import hashlib
import os
import re
import shlex
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy
from setuptools.errors import CompileError, LinkError, PlatformError

from building.flags import is_ignored, own_command

INCLUDE_FOLDERS = ["csrc", "acl/core", "acl/runtime", "acl/graph"]
OLDEST_GCC, OLDEST_CLANG = 11, 14


class Job(NamedTuple):
    source: Path
    name: str
    flags: list[str]


def note(message: str) -> None:
    print(f"acl: {message}", file=sys.stderr)


def with_headers(source: Path) -> list[Path]:
    """A C file and the project's headers that it includes, directly or not."""
    found = [source]
    for path in found:
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
            candidates = (Path(folder, name) for folder in (path.parent, *INCLUDE_FOLDERS))
            found += [header for header in candidates if header.is_file() and header not in found]
    return found


@contextlib.contextmanager
def errors_hidden() -> Iterator[None]:
    """A probe's failure is an answer, and its messages would only alarm."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as sink:
            os.dup2(sink.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


class Compiler:
    """Takes over setuptools' compiler object, whose commands it corrects for the platform."""

    def __init__(self, driver: Any, platform: str, folder: str) -> None:
        self.driver, self.folder = driver, folder
        if ignored := dict.fromkeys(filter(is_ignored, driver.compiler_so + driver.linker_so)):
            note(f"ignoring {' '.join(ignored)}; the build chooses instruction sets and arithmetic itself")
        driver.compiler_so = own_command(driver.compiler_so, platform)
        driver.linker_so = own_command(driver.linker_so, platform)
        # Nothing links to libpython, and its folder may hold a newer C library than the compiler's own.
        python_libraries = sysconfig.get_config_var("LIBDIR")
        driver.library_dirs = [path for path in driver.library_dirs if path != python_libraries]
        self.check_version()
        self.is_clang = self.holds("defined(__clang__)")

    def check_version(self) -> None:
        if self.holds(f"__clang_major__ >= {OLDEST_CLANG} || __GNUC__ >= {OLDEST_GCC}"):
            return
        name = " ".join(self.driver.linker_exe)
        needed = f"acl needs GCC {OLDEST_GCC} or clang {OLDEST_CLANG}, or later"
        if self.builds("", []):
            raise PlatformError(f"{needed}, and {name} is older; name a newer one in CC")
        # Here the compiler's own message is the explanation.
        if not self.builds("", [], is_quiet=False):
            raise PlatformError(f"{needed}, but {name} cannot build an empty file; check CC and CFLAGS")

    def holds(self, condition: str) -> bool:
        return self.builds(f"#if !({condition})\n#error\n#endif", ["-Wno-undef"])

    def if_accepted(self, flag: str) -> list[str]:
        return [flag] if self.builds("", [flag, "-Werror"]) else []

    def builds(self, code: str, flags: list[str], is_quiet: bool = True) -> bool:
        flags = [*flags, "-fno-lto", "-Werror=implicit-function-declaration"]
        hidden = errors_hidden() if is_quiet else contextlib.nullcontext()
        with tempfile.TemporaryDirectory() as folder, hidden:
            source = Path(folder, "probe.c")
            source.write_text(code + "\nint main(void) { return 0; }\n")
            try:
                objects = self.driver.compile([str(source)], folder, extra_postargs=flags)
                self.driver.link_shared_object(objects, "probe.so", folder, extra_postargs=flags)
            except (CompileError, LinkError):
                return False
        return True

    def compile(self, job: Job) -> str:
        """Compile one file, unless an object from the same text and command is there already."""
        flags = job.flags + shlex.split(os.environ.get("ACL_CFLAGS", ""))
        command = repr([self.driver.compiler_so, flags, sys.version, numpy.__version__])
        # pip installs the build requirements in a new folder each time.
        digest = hashlib.sha256(re.sub(r"[^']*/cmeel.prefix", "", command).encode())
        for path in with_headers(job.source):
            digest.update(path.read_bytes())
        folder = str(Path(self.folder, job.name, digest.hexdigest()[:12]))
        [target] = self.driver.object_filenames([str(job.source)], output_dir=folder)
        if not Path(target).exists():
            includes = [*INCLUDE_FOLDERS, numpy.get_include()]
            self.driver.compile([str(job.source)], folder, None, includes, extra_postargs=flags)
        return str(target)
