"""The flags that the build needs, and those of a user's CFLAGS that it must not take."""

import re

from building.system import HAS_LIMITED_API

# A user's CFLAGS replace Python's own, so nothing that the code relies on is left to those.
# Without -fwrapv, GCC 11 and 12 also crash on some SVE loops. Link-time optimisation would mix files
# that have different instruction sets.
_ALWAYS = ["-DNDEBUG", "-fwrapv", "-fno-lto", "-g0", "-fvisibility=hidden", "-ffp-contract=off"]
KERNEL_FLAGS = [*_ALWAYS, "-std=gnu11", "-O3", "-fopenmp-simd", "-Wall", "-Wextra"]
KERNEL_FLAGS += ["-fno-math-errno", "-fno-trapping-math"]
# For the C that Cython writes.
MODULE_FLAGS = [*_ALWAYS, "-O2", "-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION"]
MODULE_FLAGS += ["-DPy_LIMITED_API=0x030B0000"] * HAS_LIMITED_API

# Each file has an instruction set of its own, which the registry checks against the CPU.
_CHOOSES_CPU = r"-m(arch|cpu|tune|sve-vector-bits|prefer-vector-width)=.*|-m(no-)?(avx|s?sse|fma|f16c).*"
# These change results. On a link's command line, some make the whole process flush subnormals to zero.
_RELAXES_ARITHMETIC = (
    r"-Ofast|-f(fast-math|unsafe-math-optimizations|finite-math-only|associative-math|reciprocal-math)"
    r"|-f(no-signed-zeros|no-honor-\w+|approx-func|single-precision-constant|fp-model=.*|denormal-fp-math.*)"
    r"|-m(daz-ftz|fpmath=.*|recip.*|low-precision-.*)"
)


def is_ignored(flag: str) -> bool:
    """Whether to take it off the command line. No later flag would undo all that these do."""
    return bool(re.fullmatch(f"{_CHOOSES_CPU}|{_RELAXES_ARITHMETIC}", flag))


def own_command(command: list[str], platform: str) -> list[str]:
    """A command to compile or link, for the baseline of the platform's architecture."""
    words = [word for word in command if not is_ignored(word)]
    architecture = platform.rpartition("-")[2]
    if platform.startswith("macosx"):
        while "-arch" in words:
            at = words.index("-arch")
            del words[at : at + 2]
        words += ["-arch", architecture]
    # Some distributions' compilers assume AVX2, which the sources would take for the file's target.
    return words + ["-march=x86-64"] * (architecture == "x86_64")
