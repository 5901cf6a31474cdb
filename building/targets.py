"""Which files of micro-kernels are compiled for each instruction set, and with what flags."""

import importlib.metadata
import os
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from building.system import IS_MAC

# For each feature that a build can do without: a header, and a function that needs the compiler and
# the assembler to know it. The first target that lists the feature supplies the flags.
PROBES = {
    "FP16": ("arm_neon.h", "float16x8_t f(float16x8_t x) { return vfmaq_f16(x, x, x); }"),
    "FHM": ("arm_neon.h", "float32x4_t f(float32x4_t s, float16x8_t x) { return vfmlalq_low_f16(s, x, x); }"),
    "DOT": ("arm_neon.h", "int32x4_t f(int32x4_t s, int8x16_t x) { return vdotq_laneq_s32(s, x, x, 0); }"),
    "I8MM": ("arm_neon.h", "int32x4_t f(int32x4_t s, int8x16_t x) { return vmmlaq_s32(s, x, x); }"),
    "BF16": ("arm_neon.h", "float32x4_t f(float32x4_t s, bfloat16x8_t x) { return vbfmlalbq_f32(s, x, x); }"),
    "SVE": ("arm_sve.h", "uint64_t f(void) { return svcntw(); }"),
    "SME2": ("stdint.h", r'void f(void) { __asm__(".arch armv8-a+sme2\n ptrue pn8.s"); }'),
    "AVX512": ("immintrin.h", "__m512 f(__m512 x) { return _mm512_and_ps(x, _mm512_add_ps(x, x)); }"),
    "AVX_VNNI": ("immintrin.h", '__asm__("{vex} vpdpbusd %ymm0, %ymm0, %ymm0");'),
    "AVX512_VNNI": ("immintrin.h", '__asm__("vpdpbusd %zmm0, %zmm0, %zmm0");'),
}


class Target(NamedTuple):
    simd: str
    sources: list[Path]
    flags: list[str]
    features: list[str]


def simde_include() -> str:
    override = os.environ.get("ACL_SIMDE_INCLUDE")
    return override or str(importlib.metadata.distribution("cmeel-simde").locate_file("cmeel.prefix/include"))


def targets(architecture: str) -> Iterator[Target]:
    # Importing acl would need the extensions that are being built.
    sets = runpy.run_path("acl/core/instruction_sets.py")["INSTRUCTION_SETS"]
    sources = sorted(Path("csrc/ukernels").glob("*/*.c"))
    generic = {source.stem for source in sources if source.stem.startswith("generic")}
    extended = {file for isa in sets for extension in isa.extensions for file in extension.files.split()}
    extended |= {file for isa in sets if isa.is_streaming for file in isa.own_files.split()}
    portable = {source.stem for source in sources} - generic - extended
    for isa in sets:
        if isa.architecture != architecture or (IS_MAC and isa.name == "sve"):
            continue
        flags, features = isa.flags.split(), isa.features.split()
        if (isa.name, architecture) == ("neon", "x86_64"):
            flags += ["-isystem", simde_include()]
        files = generic if isa.name == "generic" else isa.own_files.split() or portable
        yield Target(isa.name, [source for source in sources if source.stem in files], flags, features)
        for names, more_flags, more_features in isa.extensions:
            found = [source for source in sources if source.stem in names.split()]
            yield Target(isa.name, found, flags + more_flags.split(), features + more_features.split())
