"""The system that the build is for, which in a cross build is not the one that runs it."""

import os
import platform
import re
import sysconfig

from setuptools.errors import PlatformError

_ARCHITECTURES = {"aarch64": "aarch64", "arm64": "aarch64", "x86_64": "x86_64"}


def one_architecture(name: str, archflags: str, machine: str) -> str:
    """A platform's name, narrowed on a Mac to the architecture in ARCHFLAGS, or else to this machine's.

    python.org's Python asks for two at once, but each has its own files and flags.
    """
    if not name.startswith("macosx"):
        return name
    _, version, architecture = name.split("-")
    wanted = set(re.findall(r"-arch\s+(\S+)", archflags))
    if len(wanted) > 1:
        raise PlatformError("acl builds for one architecture at a time: name only one in ARCHFLAGS")
    if wanted:
        [architecture] = wanted
    elif architecture not in _ARCHITECTURES:
        architecture = machine
    major = int(version.partition(".")[0])
    if architecture == "arm64" or major >= 11:
        version = f"{max(major, 11)}.0"  # pip takes no other tag for these.
    return f"macosx-{version}-{architecture}"


def architecture_of(name: str) -> str:
    system, ending = name.partition("-")[0], name.rpartition("-")[2]
    if system not in ("linux", "macosx") or ending not in _ARCHITECTURES:
        raise PlatformError(f"acl builds for 64-bit Arm and x86-64 on Linux and macOS, not for {name}")
    return _ARCHITECTURES[ending]


def target_platform() -> str:
    return one_architecture(sysconfig.get_platform(), os.environ.get("ARCHFLAGS", ""), platform.machine())


IS_CROSS_BUILD = "_PYTHON_HOST_PLATFORM" in os.environ
IS_MAC = sysconfig.get_platform().startswith("macosx")
# Free-threaded Python has no limited API, so there a build serves one version.
HAS_LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")
