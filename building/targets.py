"""The instruction sets, and the groups of micro-kernels that are compiled for each."""

import importlib.metadata
import os
from typing import NamedTuple

from building.system import IS_MAC

# Where 512-bit vectors pay. For the rest, the registry gives AVX-512 the rows of AVX2.
AVX512_FILES = ["activation", "arithmetic", "cast", "reduce", "power", "predicate", "suppression", "top_k"]
AVX512_FILES += ["attention", "depthwise", "fp32", "gemv", "half", "planar_pool", "pool", "winograd"]
AVX512_FILES += ["channels", "local_response", "normalization", "scale", "softmax"]
AVX512_FILES += ["qdepthwise", "qmap", "quantize", "requantize"]

# For each feature that a build can do without: a header, and a function that needs the compiler and
# the assembler to know it. The first target that lists the feature supplies the flags.
PROBES = {
    "FP16": ("arm_neon.h", "float16x8_t f(float16x8_t x) { return vfmaq_f16(x, x, x); }"),
    "FHM": ("arm_neon.h", "float32x4_t f(float32x4_t s, float16x8_t x) { return vfmlalq_low_f16(s, x, x); }"),
    "DOT": ("arm_neon.h", "int32x4_t f(int32x4_t s, int8x16_t x) { return vdotq_laneq_s32(s, x, x, 0); }"),
    "I8MM": ("arm_neon.h", "int32x4_t f(int32x4_t s, int8x16_t x) { return vmmlaq_s32(s, x, x); }"),
    "BF16": ("arm_neon.h", "float32x4_t f(float32x4_t s, bfloat16x8_t x) { return vbfmlalbq_f32(s, x, x); }"),
    "SVE": ("arm_sve.h", "uint64_t f(void) { return svcntw(); }"),
    "AVX512": ("immintrin.h", "__m512 f(__m512 x) { return _mm512_and_ps(x, _mm512_add_ps(x, x)); }"),
    "AVX_VNNI": ("immintrin.h", '__asm__("{vex} vpdpbusd %ymm0, %ymm0, %ymm0");'),
    "AVX512_VNNI": ("immintrin.h", '__asm__("vpdpbusd %zmm0, %zmm0, %zmm0");'),
}


class Target(NamedTuple):
    simd: str
    group: str
    flags: list[str]
    features: list[str]
    only: list[str] | None = None  # The group's files, if not all.


def simde_include() -> str:
    override = os.environ.get("ACL_SIMDE_INCLUDE")
    return override or str(importlib.metadata.distribution("cmeel-simde").locate_file("cmeel.prefix/include"))


def targets(architecture: str) -> list[Target]:
    """Each group of files with an instruction set that it is compiled for."""
    if architecture == "aarch64":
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
        return neon if IS_MAC else neon + sve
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
