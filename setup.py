"""Builds the extensions, with the code in building/.

Environment: ACL_SIMDE_INCLUDE (a folder that holds simde/), ACL_OPENMP (0 to build without it, 1 to
insist on it), ACL_SVE (0 to build without it), ACL_WERROR (1 makes warnings in csrc/ errors),
ACL_CFLAGS (flags that come last, and so override the build's own).
"""

import sys
from pathlib import Path

from setuptools import setup
from setuptools.errors import PlatformError

sys.path.insert(0, str(Path(__file__).resolve().parent))  # pip leaves this folder off the path.
from building.extensions import BuildExtensions, extensions
from building.from_onnx import take_from_onnx
from building.system import HAS_LIMITED_API, IS_MAC, target_platform

wheel_options = {"py_limited_api": "cp311"} if HAS_LIMITED_API else {}
if IS_MAC:
    try:
        wheel_options["plat_name"] = target_platform()
    except PlatformError as error:
        sys.exit(f"error: {error}")

setup(
    setup_requires=take_from_onnx(),
    ext_modules=extensions(),
    cmdclass={"build_ext": BuildExtensions},
    options={"bdist_wheel": wheel_options},
)
