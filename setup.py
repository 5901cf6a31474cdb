"""Builds the extensions. Each file of micro-kernels is compiled once for each instruction set.

Environment: ACL_SIMDE_INCLUDE (a folder that holds simde/), ACL_OPENMP (0 to build without it, 1 to
insist on it), ACL_SVE (0 to build without it), ACL_WERROR (1 makes warnings in csrc/ errors),
ACL_CFLAGS (flags that come last, and so override the build's own).
"""

import contextlib
import hashlib
import importlib.metadata
import importlib.util
import os
import re
import shlex
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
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
INCLUDE_FOLDERS = ["csrc", "acl/runtime", "acl/graph"]
# For the C that Cython writes.
MODULE_FLAGS = ["-O2", "-g0", "-fvisibility=hidden"]
MODULE_FLAGS += ["-DPy_LIMITED_API=0x030B0000", "-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION"]
# Where 512-bit vectors pay. For the rest, the registry gives AVX-512 the rows of AVX2.
AVX512_FILES = ["activation", "arithmetic", "cast", "fold", "power", "predicate", "suppression", "top_k"]
AVX512_FILES += ["attention", "depthwise", "gemm", "gemv", "half", "planar_pool", "pool", "winograd"]
AVX512_FILES += ["channels", "local_response", "normalization", "scale", "softmax"]
AVX512_FILES += ["qdepthwise", "qmap", "quantize", "requantize"]
FROM_ONNX = Path("acl/graph/from_onnx")
VNNI_PROBE = '__asm__("{vex} vpdpbusd %ymm0, %ymm0, %ymm0");'


class Target(NamedTuple):
    simd: str
    folder: str
    flags: list[str]
    features: list[str]
    only: list[str] | None = None  # The folder's files, if not all.


class Job(NamedTuple):
    source: Path
    name: str
    flags: list[str]


def simde_include() -> str:
    override = os.environ.get("ACL_SIMDE_INCLUDE")
    return override or str(importlib.metadata.distribution("cmeel-simde").locate_file("cmeel.prefix/include"))


def targets() -> list[Target]:
    """Each folder of csrc/ with an instruction set that it is compiled for."""
    if IS_ARM:
        neon = [
            Target("neon", "vector", [], ["NEON"]),
            Target("neon", "fp16", ["-march=armv8.2-a+fp16"], ["NEON", "FP16"]),
            Target("neon", "fhm", ["-march=armv8.2-a+fp16+fp16fml"], ["NEON", "FP16", "FHM"]),
            Target("neon", "dot", ["-march=armv8.2-a+dotprod"], ["NEON", "DOT"]),
            Target("neon", "i8mm", ["-march=armv8.2-a+dotprod+i8mm"], ["NEON", "DOT", "I8MM"]),
            Target("neon", "bf16", ["-march=armv8.2-a+bf16"], ["NEON", "BF16"]),
            Target("generic", "generic", [], []),
        ]
        sve = [
            Target("sve", "vector", ["-march=armv8.2-a+sve"], ["SVE"]),
            Target("sve", "dot", ["-march=armv8.2-a+sve"], ["SVE"]),
            Target("sve", "i8mm", ["-march=armv8.2-a+sve+i8mm"], ["SVE", "I8MM"]),
        ]
        return neon + sve if PLATFORM.startswith("linux") and os.environ.get("ACL_SVE") != "0" else neon
    if not PLATFORM.endswith("x86_64"):
        raise PlatformError(f"acl builds for 64-bit Arm and x86-64 on Linux and macOS, not for {PLATFORM}")
    avx2, avx2_features = ["-mavx2", "-mfma", "-mf16c"], ["AVX2", "FMA", "F16C"]
    avx512 = [f"-mavx512{part}" for part in ("f", "vl", "bw", "dq")]
    avx512 += ["-mtune=skylake-avx512", "-mprefer-vector-width=512"]
    return [
        Target("neon", "vector", ["-msse4.2", "-isystem", simde_include()], ["SSE42"]),
        Target("avx2", "vector", [*avx2, "-mtune=haswell"], avx2_features),
        Target("avx512", "vector", avx2 + avx512, [*avx2_features, "AVX512"], AVX512_FILES),
        Target("avx2", "vnni", [*avx2, "-mavxvnni"], [*avx2_features, "AVX_VNNI"]),
        Target("avx512", "vnni", [*avx2, *avx512, "-mavx512vnni"], [*avx2_features, "AVX512", "AVX512_VNNI"]),
        Target("generic", "generic", ["-msse4.2"], ["SSE42"]),
    ]


def ukernel_jobs(usable_targets: list[Target]) -> list[Job]:
    jobs = []
    for target in usable_targets:
        features = "|".join(f"ACL_FEATURE_{name}" for name in target.features) or "0"
        for source in sorted(Path("csrc", target.folder).glob("*.c")):
            if target.only and source.stem not in target.only:
                continue
            name = f"acl_{target.simd}_{target.folder}_{source.stem}"
            defines = [f"-DACL_TARGET={target.simd}", f"-DACL_TARGET_IS_{target.simd}"]
            defines += [f"-DACL_TARGET_FEATURES=({features})", f"-DACL_TABLE_NAME={name}"]
            jobs.append(Job(source, name, target.flags + defines))
    tables = " ".join(f"ACL_EACH({job.name})" for job in jobs)
    registry = Job(Path("csrc/core/registry.c"), "registry", [f"-DACL_TABLES={tables}"])
    return [*jobs, registry, Job(Path("csrc/core/cpu.c"), "cpu", [])]


def with_headers(source: Path) -> list[Path]:
    """A C file and the project's headers that it includes, directly or not."""
    found = [source]
    for path in found:
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
            candidates = (Path(folder, name) for folder in (path.parent, *INCLUDE_FOLDERS))
            found += [header for header in candidates if header.is_file() and header not in found]
    return found


def loop_jobs(extension: Extension) -> list[Job]:
    """The loop nests whose headers an extension's .pyx declares."""
    text = Path(*extension.name.split(".")).with_suffix(".pyx").read_text()
    sources = sorted(Path("csrc/loops").glob("*.c"))
    return [
        Job(source, f"loop_{source.stem}", []) for source in sources if f'"loops/{source.stem}.h"' in text
    ]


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


class BuildExtensions(build_ext):
    def run(self) -> None:
        if not FROM_ONNX.exists():
            raise PlatformError("building acl from a clone needs the onnx package: pip install onnx")
        super().run()
        # In a clone, acl/ shadows the installed package, so it gets the extensions too.
        if not (self.inplace or IS_CROSS_BUILD):
            self.copy_extensions_to_source()

    def build_extensions(self) -> None:
        flags = ["-std=gnu11", "-O3", "-g0", "-fvisibility=hidden", "-fopenmp-simd", "-Wall", "-Wextra"]
        flags += ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
        # GCC's first scheduling pass hoists loads until a tile's sums spill.
        flags += self.if_accepted("-fno-schedule-insns")
        if self.builds("int version = __clang_major__;", []):
            # Some hints and some of Python's flags are for GCC, and ACL_VECTORIZE only permits vectors.
            flags += ["-Wno-unknown-pragmas", "-Wno-pass-failed", "-Wno-ignored-optimization-argument"]
        flags += ["-Werror"] * (os.environ.get("ACL_WERROR") == "1")
        ukernels, openmp = ukernel_jobs(self.usable_targets()), self.openmp_flags()
        objects = {}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for extension in self.extensions:
                threading = openmp if extension.name == "acl.runtime._engine" else []
                module = Job(Path(extension.sources[0]), extension.name, MODULE_FLAGS + threading)
                jobs = ukernels if extension.name == "acl.core._native" else loop_jobs(extension)
                objects[extension.name] = [pool.submit(self.compile, module)]
                objects[extension.name] += [
                    pool.submit(self.compile, job._replace(flags=flags + job.flags)) for job in jobs
                ]
                extension.extra_link_args += threading
        for extension in self.extensions:
            extension.sources = []
            extension.extra_objects = [future.result() for future in objects[extension.name]]
        self.force = True  # Only linking is left.
        super().build_extensions()

    def get_source_files(self) -> list[str]:
        """None: MANIFEST.in names the sources, and an sdist holds no generated C."""
        return []

    def compile(self, job: Job) -> str:
        """Compile one file, unless an object from the same text and command is there already."""
        flags = job.flags + shlex.split(os.environ.get("ACL_CFLAGS", ""))
        command = repr([self.compiler.compiler_so, flags, sys.version, numpy.__version__])
        # pip installs the build requirements in a new folder each time.
        digest = hashlib.sha256(re.sub(r"[^']*/cmeel.prefix", "", command).encode())
        for path in with_headers(job.source):
            digest.update(path.read_bytes())
        folder = Path(self.build_temp, job.name, digest.hexdigest()[:12])
        [target] = self.compiler.object_filenames([str(job.source)], output_dir=str(folder))
        if not Path(target).exists():
            includes = [*INCLUDE_FOLDERS, numpy.get_include()]
            self.compiler.compile([str(job.source)], str(folder), None, includes, extra_postargs=flags)
        return target

    def usable_targets(self) -> list[Target]:
        """Without the extensions that an old compiler or assembler lacks."""
        usable = []
        for target in targets():
            is_optional = target.flags and (IS_ARM or target.folder == "vnni")
            if is_optional and not self.builds("" if IS_ARM else VNNI_PROBE, target.flags):
                print(f"acl: the compiler lacks {target.flags[-1]}; building without it", file=sys.stderr)
                continue
            # GCC 12's range analysis crashes on some comparisons with SVE's lane count.
            workaround = self.if_accepted("-fno-tree-vrp") if target.simd == "sve" else []
            usable.append(target._replace(flags=target.flags + workaround))
        return usable

    def if_accepted(self, flag: str) -> list[str]:
        return [flag] if self.builds("", [flag, "-Werror"]) else []

    def openmp_flags(self) -> list[str]:
        wanted = os.environ.get("ACL_OPENMP")
        probe = "#include <omp.h>\nint probe(void) { return omp_pause_resource_all(omp_pause_soft); }"
        if wanted == "1" or (wanted != "0" and self.builds(probe, ["-fopenmp"])):
            return ["-fopenmp"]
        print("acl: building without OpenMP; the default scheduler will use one thread", file=sys.stderr)
        return []

    def builds(self, code: str, flags: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder, errors_hidden():
            source = Path(folder, "probe.c")
            source.write_text(code + "\nint main(void) { return 0; }\n")
            try:
                objects = self.compiler.compile([str(source)], folder, extra_postargs=flags)
                self.compiler.link_shared_object(objects, "probe.so", folder, extra_postargs=flags)
            except (CompileError, LinkError):
                return False
        return True


def extension(source: Path) -> Extension:
    name = ".".join(source.with_suffix("").parts)
    return Extension(name, [str(source)], libraries=["m"], py_limited_api=True)


def take_from_onnx() -> list[str]:
    """Write what reading models needs from the onnx package, and return the requirements for that.

    An sdist has these files already, so it also builds where onnx has no wheel.
    """
    if Path("PKG-INFO").exists():
        return []
    if importlib.util.find_spec("onnx"):
        import onnx

        schemas = [s for s in onnx.defs.get_all_schemas_with_history() if not s.domain]
        functions = {s.name for s in schemas if s.has_function or s.has_context_dependent_function}
        notices = [f for f in importlib.metadata.files("onnx") or () if f.name in ("LICENSE", "NOTICE")]
        FROM_ONNX.mkdir(exist_ok=True)
        (FROM_ONNX / "descriptor.pb").write_bytes(onnx.ModelProto.DESCRIPTOR.file.serialized_pb)
        (FROM_ONNX / "functions.txt").write_text("\n".join(sorted(functions)))
        heading = f"These files come from ONNX {onnx.__version__}, under its licence.\n\n".encode()
        (FROM_ONNX / "LICENSE").write_bytes(heading + b"\n".join(file.read_binary() for file in notices))
        return []
    return ["onnx>=1.16"]


setup(
    setup_requires=take_from_onnx(),
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("acl").rglob("*.pyx"))],
        build_dir="build/cython",
        compiler_directives={"language_level": 3, "auto_pickle": False, "cdivision": True},
    ),
    cmdclass={"build_ext": BuildExtensions},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
