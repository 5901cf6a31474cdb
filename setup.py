"""Builds the extensions. Each file of micro-kernels is compiled once for each instruction set.

Environment: ACL_SIMDE_INCLUDE (a folder that holds simde/), ACL_OPENMP (0 to build without it, 1 to
insist on it), ACL_WERROR (1 makes warnings in csrc/ errors).
"""

import hashlib
import importlib.metadata
import os
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError, PlatformError

PLATFORM = sysconfig.get_platform()  # The target's, also in a cross build.
IS_ARM = PLATFORM.endswith(("aarch64", "arm64"))
IS_CROSS_BUILD = "_PYTHON_HOST_PLATFORM" in os.environ


class Target(NamedTuple):
    simd: str
    folder: str
    flags: list[str]
    features: list[str]


class Job(NamedTuple):
    source: Path
    name: str
    flags: list[str]


def simde_include() -> str:
    override = os.environ.get("ACL_SIMDE_INCLUDE")
    return override or str(importlib.metadata.distribution("cmeel-simde").locate_file("cmeel.prefix/include"))


def targets() -> list[Target]:
    if IS_ARM:
        found = [Target("neon", "vector", [], ["NEON"]), Target("generic", "generic", [], [])]
        if PLATFORM.startswith("linux"):
            found.append(Target("sve", "vector", ["-march=armv8.2-a+sve"], ["SVE"]))
        return found
    if not PLATFORM.endswith("x86_64"):
        raise PlatformError(f"acl builds for 64-bit Arm and x86-64 on Linux and macOS, not for {PLATFORM}")
    return [
        Target("neon", "vector", ["-msse4.2", "-isystem", simde_include()], ["SSE42"]),
        Target("avx2", "vector", ["-mavx2", "-mfma", "-mf16c", "-mtune=haswell"], ["AVX2", "FMA", "F16C"]),
        Target("generic", "generic", ["-msse4.2"], ["SSE42"]),
    ]


def ukernel_jobs() -> list[Job]:
    jobs = []
    for target in targets():
        features = "|".join(f"ACL_FEATURE_{name}" for name in target.features) or "0"
        for source in sorted(Path("csrc", target.folder).glob("*.c")):
            name = f"acl_{target.simd}_{target.folder}_{source.stem}"
            defines = [f"-DACL_TARGET={target.simd}", f"-DACL_TARGET_IS_{target.simd}"]
            defines += [f"-DACL_TARGET_FEATURES=({features})", f"-DACL_TABLE_NAME={name}"]
            jobs.append(Job(source, name, target.flags + defines))
    tables = " ".join(f"ACL_EACH({job.name})" for job in jobs)
    registry = Job(Path("csrc/core/registry.c"), "registry", [f"-DACL_TABLES={tables}"])
    return [*jobs, registry, Job(Path("csrc/core/cpu.c"), "cpu", [])]


def loop_jobs(extension: Extension) -> list[Job]:
    """The loop nests whose headers an extension's .pyx declares."""
    text = Path(*extension.name.split(".")).with_suffix(".pyx").read_text()
    sources = sorted(Path("csrc/loops").glob("*.c"))
    return [
        Job(source, f"loop_{source.stem}", []) for source in sources if f'"loops/{source.stem}.h"' in text
    ]


class BuildExtensions(build_ext):
    def run(self) -> None:
        super().run()
        # In a clone, acl/ shadows the installed package, so it gets the extensions too.
        if not (self.inplace or IS_CROSS_BUILD):
            self.copy_extensions_to_source()

    def build_extensions(self) -> None:
        self.parallel = os.cpu_count() or 1
        self.force = True
        flags = ["-std=gnu11", "-O3", "-g0", "-fvisibility=hidden", "-fopenmp-simd", "-Wall", "-Wextra"]
        flags += ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
        # GCC's first scheduling pass hoists loads until a tile's sums spill.
        flags += [flag for flag in ["-fno-schedule-insns"] if self.builds("", [flag, "-Werror"])]
        flags += ["-Werror"] * (os.environ.get("ACL_WERROR") == "1")
        by_name = {extension.name: extension for extension in self.extensions}
        with ThreadPoolExecutor(self.parallel) as pool:
            for name, extension in by_name.items():
                jobs = ukernel_jobs() if name == "acl.core._native" else loop_jobs(extension)
                extension.extra_objects = list(pool.map(lambda job: self.compile(job, flags), jobs))
        openmp = self.openmp_flags()
        by_name["acl.runtime._engine"].extra_compile_args += openmp
        by_name["acl.runtime._engine"].extra_link_args += openmp
        super().build_extensions()

    def compile(self, job: Job, common: list[str]) -> str:
        """Compile one file, unless an object from the same text and command is there already."""
        digest = hashlib.sha256(repr([self.compiler.compiler_so, common, job.flags]).encode())
        for path in [job.source, *sorted(Path("csrc").rglob("*.h"))]:
            digest.update(path.read_bytes())
        folder = Path(self.build_temp, job.name, digest.hexdigest()[:12])
        [target] = self.compiler.object_filenames([str(job.source)], output_dir=str(folder))
        if not Path(target).exists():
            arguments = {"include_dirs": ["csrc"], "extra_postargs": common + job.flags}
            self.compiler.compile([str(job.source)], str(folder), **arguments)
        return target

    def openmp_flags(self) -> list[str]:
        wanted = os.environ.get("ACL_OPENMP")
        probe = "#include <omp.h>\nint probe(void) { return omp_pause_resource_all(omp_pause_soft); }"
        if wanted == "1" or (wanted != "0" and self.builds(probe, ["-fopenmp"])):
            return ["-fopenmp"]
        print("acl: building without OpenMP; the default scheduler will use one thread", file=sys.stderr)
        return []

    def builds(self, code: str, flags: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text(code + "\nint main(void) { return 0; }\n")
            try:
                objects = self.compiler.compile([str(source)], folder, extra_postargs=flags)
                self.compiler.link_shared_object(objects, "probe.so", folder, extra_postargs=flags)
            except (CompileError, LinkError):
                return False
        return True


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        include_dirs=["csrc", "acl/runtime", numpy.get_include()],
        define_macros=[("Py_LIMITED_API", "0x030B0000"), ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=["-O2", "-g0", "-fvisibility=hidden"],
        libraries=["m"],
        py_limited_api=True,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("acl").rglob("*.pyx"))],
        build_dir="build/cython",
        compiler_directives={"language_level": 3, "auto_pickle": False, "cdivision": True},
    ),
    cmdclass={"build_ext": BuildExtensions},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
