"""Which files each extension is made of. A file of micro-kernels is compiled for each instruction set."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension
from setuptools.command.build_ext import build_ext
from setuptools.errors import PlatformError

from building.compiler import Compiler, Job, note
from building.flags import KERNEL_FLAGS, MODULE_FLAGS
from building.from_onnx import FROM_ONNX
from building.system import HAS_LIMITED_API, IS_CROSS_BUILD, architecture_of, target_platform
from building.targets import PROBES, Target, targets


def extensions() -> list[Extension]:
    modules = []
    for source in sorted(Path("acl").rglob("*.pyx")):
        name = ".".join(source.with_suffix("").parts)
        modules.append(Extension(name, [str(source)], libraries=["m"], py_limited_api=HAS_LIMITED_API))
    directives = {"language_level": 3, "auto_pickle": False, "cdivision": True}
    return list(cythonize(modules, build_dir="build/cython", compiler_directives=directives))


def features_left_out(compiler: Compiler, wanted: list[Target]) -> list[str]:
    left_out = []
    for feature, (header, code) in PROBES.items():
        first = next((target for target in wanted if feature in target.features), None)
        if feature == "SVE" and first and os.environ.get("ACL_SVE") == "0":
            left_out.append(feature)
        elif first and not compiler.builds(f"#include <{header}>\n{code}", first.flags):
            note(f"the compiler lacks {feature.lower()}; building without it")
            left_out.append(feature)
    return left_out


def feature_mask(features: list[str]) -> str:
    return "(" + ("|".join(f"ACL_FEATURE_{name}" for name in features) or "0") + ")"


def ukernel_jobs(compiler: Compiler, wanted: list[Target]) -> list[Job]:
    left_out = features_left_out(compiler, wanted)
    jobs = []
    for target in wanted:
        if set(target.features) & set(left_out):
            continue
        # GCC 12's range analysis crashes on some comparisons with SVE's lane count.
        flags = target.flags + (compiler.if_accepted("-fno-tree-vrp") if target.simd == "sve" else [])
        for source in target.sources:
            name = "_".join(["acl", target.simd, *target.features[-1:], source.parent.name, source.stem])
            defines = [f"-DACL_TARGET={target.simd}", f"-DACL_TARGET_IS_{target.simd}"]
            defines += [f"-DACL_HAS_{feature}" for feature in target.features]
            defines += [f"-DACL_TARGET_FEATURES={feature_mask(target.features)}", f"-DACL_TABLE_NAME={name}"]
            # Tuned for a core, GCC 12 moves this tile's sums between registers in its inner loop.
            is_wide_tile = target.simd == "avx512" and source.match("gemm/fp32.c")
            jobs.append(Job(source, name, flags + ["-mtune=generic"] * is_wide_tile + defines))
    tables = " ".join(f"ACL_EACH({job.name})" for job in jobs)
    defines = [f"-DACL_TABLES={tables}", f"-DACL_LEFT_OUT={feature_mask(left_out)}"]
    registry = Job(Path("csrc/core/registry.c"), "registry", defines)
    return [*jobs, registry, Job(Path("csrc/core/cpu.c"), "cpu", [])]


def loop_jobs(extension: Extension) -> list[Job]:
    """The loop nests whose headers an extension's .pyx declares."""
    text = Path(*extension.name.split(".")).with_suffix(".pyx").read_text()
    sources = sorted(Path("csrc/loops").glob("*.c"))
    return [
        Job(source, f"loop_{source.stem}", []) for source in sources if f'"loops/{source.stem}.h"' in text
    ]


def kernel_flags(compiler: Compiler) -> list[str]:
    # GCC's first scheduling pass hoists loads until a tile's sums spill.
    flags = KERNEL_FLAGS + compiler.if_accepted("-fno-schedule-insns")
    # From GCC 14 on, Arm's early register allocation copies the sum before each step of a gemv.
    flags += compiler.if_accepted("-mearly-ra=none")
    if compiler.is_clang:
        # Some hints and some of Python's flags are for GCC, and ACL_VECTORIZE only permits vectors.
        flags += ["-Wno-unknown-pragmas", "-Wno-pass-failed", "-Wno-ignored-optimization-argument"]
    return flags + ["-Werror"] * (os.environ.get("ACL_WERROR") == "1")


def openmp_flags(compiler: Compiler) -> list[str]:
    wanted = os.environ.get("ACL_OPENMP")
    probe = "#include <omp.h>\nint probe(void) { return omp_pause_resource_all(omp_pause_soft); }"
    if wanted == "1" or (wanted != "0" and compiler.builds(probe, ["-fopenmp"])):
        return ["-fopenmp"]
    note("building without OpenMP; the default scheduler will use one thread")
    return []


class BuildExtensions(build_ext):
    def run(self) -> None:
        if not FROM_ONNX.exists():
            raise PlatformError("building acl from a clone needs the onnx package: pip install onnx")
        super().run()
        # In a clone, acl/ shadows the installed package, so it gets the extensions too.
        if not (self.inplace or IS_CROSS_BUILD):
            self.copy_extensions_to_source()

    def build_extensions(self) -> None:
        platform = target_platform()
        wanted = list(targets(architecture_of(platform)))
        compiler = Compiler(self.compiler, platform, self.build_temp)
        flags, openmp = kernel_flags(compiler), openmp_flags(compiler)
        ukernels = ukernel_jobs(compiler, wanted)
        objects = {}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for extension in self.extensions:
                threading = openmp if extension.name == "acl.runtime._engine" else []
                module = Job(Path(extension.sources[0]), extension.name, MODULE_FLAGS + threading)
                jobs = ukernels if extension.name == "acl.core._native" else loop_jobs(extension)
                objects[extension.name] = [pool.submit(compiler.compile, module)]
                objects[extension.name] += [
                    pool.submit(compiler.compile, job._replace(flags=flags + job.flags)) for job in jobs
                ]
                extension.extra_link_args += threading
        for extension in self.extensions:
            extension.sources = []
            extension.extra_objects = [future.result() for future in objects[extension.name]]
        # Only linking is left. Cached objects of an earlier source can be older than the last library.
        self.force = self.compiler.force = True
        super().build_extensions()

    def get_source_files(self) -> list[str]:
        """None: MANIFEST.in names the sources, and an sdist holds no generated C."""
        return []
