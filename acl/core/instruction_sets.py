"""The instruction sets. The build reads this file too, so it imports nothing from acl."""

from typing import NamedTuple


class Extension(NamedTuple):
    """Files of csrc/ukernels that need more flags and features than their instruction set has."""

    files: str
    flags: str = ""
    features: str = ""


class InstructionSet(NamedTuple):
    name: str
    architecture: str
    vector_bytes: int  # The least, if `is_scalable`.
    flags: str
    features: str  # As csrc/core/cpu.h names them.
    extensions: tuple[Extension, ...] = ()
    is_scalable: bool = False
    # Where wider vectors gain nothing, a set runs another's code, and compiles only `own_files`.
    borrows_from: str = ""
    own_files: str = ""
    # Such a set has only tiles, in `own_files`. They stand in for a vector set's on large products.
    is_streaming: bool = False


_ARMV8_2 = "-march=armv8.2-a"
_AVX2 = "-mavx2 -mfma -mf16c"

# Wider vectors rank higher, and equal ones in this order. At 128 bits SVE does the same work as NEON,
# and cannot load a pair of registers at once.
INSTRUCTION_SETS = (
    InstructionSet(
        "avx512",
        "x86_64",
        64,
        f"{_AVX2} -mavx512f -mavx512vl -mavx512bw -mavx512dq -mtune=skylake-avx512 -mprefer-vector-width=512",
        "AVX2 FMA F16C AVX512",
        (Extension("vnni qdepthwise_dot block_vnni", "-mavx512vnni", "AVX512_VNNI"),),
        borrows_from="avx2",
        own_files="activation arithmetic attention cast cells channels depthwise fft32 fft64 fp32 gemv half "
        "argmax_pool int16 planar_conv regions sample warp "
        "local_response normalization planar_pool pool power predicate qdepthwise qmap quantize reduce "
        "requantize scale softmax suppression top_k winograd block_round block_unpack",
    ),
    InstructionSet(
        "avx2",
        "x86_64",
        32,
        f"{_AVX2} -mtune=haswell",
        "AVX2 FMA F16C",
        (Extension("vnni qdepthwise_dot block_vnni", "-mavxvnni -mtune=generic", "AVX_VNNI"),),
    ),
    InstructionSet("neon", "x86_64", 16, "-msse4.2", "SSE42"),
    InstructionSet(
        "neon",
        "aarch64",
        16,
        "",
        "NEON",
        (
            Extension("half_lanes", f"{_ARMV8_2}+fp16", "FP16"),
            Extension("half_lanes", f"{_ARMV8_2}+fp16+fp16fml", "FP16 FHM"),
            Extension("half_lanes", f"{_ARMV8_2}+bf16", "BF16"),
            Extension("dot qdepthwise_dot block_dot", f"{_ARMV8_2}+dotprod", "DOT"),
            Extension("i8mm block_i8mm", f"{_ARMV8_2}+dotprod+i8mm", "DOT I8MM"),
        ),
    ),
    InstructionSet(
        "sve",
        "aarch64",
        16,
        f"{_ARMV8_2}+sve",
        "SVE",
        (Extension("dot block_dot"), Extension("i8mm block_i8mm", f"{_ARMV8_2}+sve+i8mm", "I8MM")),
        is_scalable=True,
    ),
    InstructionSet(
        "sme2", "aarch64", 16, "-mgeneral-regs-only", "SME2", own_files="outer_product", is_streaming=True
    ),
    InstructionSet("generic", "x86_64", 16, "-msse4.2", "SSE42"),
    InstructionSet("generic", "aarch64", 16, "", ""),
)
