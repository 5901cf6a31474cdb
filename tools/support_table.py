"""Rewrite the support table in docs/micro-kernels.md from the registry: python tools/support_table.py

The error bounds come from the tests that enforce them.
"""

import fnmatch
import itertools
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from support import bounds  # noqa: E402
from support.elementwise import ORACLES  # noqa: E402

from acl.core import registry  # noqa: E402

MANUAL = ROOT / "docs" / "micro-kernels.md"
MARKER = "<!-- tools/support_table.py writes everything below. -->\n"

# Any other operator that has a float row sums, and any that has none is exact.
_SUMS = f"{bounds.written(bounds.SUMS)} of the largest result; fp16 {bounds.written(bounds.HALF_SUMS)}"
_PRODUCTS = _SUMS.replace(bounds.written(bounds.SUMS), bounds.written(bounds.PRODUCTS))
_BOUNDS = {
    "gem[mv]*": _PRODUCTS,
    "small_gemm": _PRODUCTS,
    "block_round": "exact to its formula",
    "random_choice": "exact to its formula",
    "random_uniform": "exact to its formula",
    "random_normal": f"{bounds.NORMAL_EPSILONS} epsilons",
    "cast_*": "exact",
    "reduce_m*": "exact",
    "arg*": "exact",
    "top_k": "exact",
    "*max_pool": "exact",
    "suppression": "exact",
    "col2im": "exact, step by step",
    "cumulative_prod": "exact, step by step",
    "cumulative_log_sum_exp": "each step rounded in float64",
    "determinant": "eliminated in float64",
    "region_mean": f"{_SUMS}; u8 rounded to nearest",
    "convert_color": f"{bounds.COLOR_LEVELS} of a level",
    "warp": "positions and sums in float32; u8 rounded to nearest",
    "value_range": "exact",
    "rotary": "exact, step by step",
    "scatter_*": "exact, step by step",
    "arange": "rounded once from float64",
    "cumulative_sum": "rounded once from float64",
    "*quantize": "exact to its formula",
    "scale": f"{_SUMS}; u8 {bounds.RESIZE_LEVELS} of a level",
    "fft": f"{bounds.FOURIER_EPSILONS} epsilons, in root mean square",
    "fft_table": "fp32 rounded once from float64",
    "winograd_*": f"{bounds.written(bounds.CONVOLUTIONS)} of the largest result",
}
_TYPE_ORDER = ["fp", "bf", "s", "u", "b", "q", "x"]


def is_everywhere(row: registry.Row) -> bool:
    """Whether every build has the row. A baseline NEON row stands for its SVE and AVX twins."""
    return row.simd in ("neon", "generic") and row.features <= {"neon", "sse4.2"}


def _bound(op: str, types: set[str]) -> str:
    if op in ORACLES:
        ulp = ORACLES[op].ulp
        return "exact" if ulp <= 0.5 else f"{ulp:g} ULP"
    listed = (bound for pattern, bound in _BOUNDS.items() if fnmatch.fnmatchcase(op, pattern))
    return next(listed, _SUMS if types & {"fp32", "fp16"} else "exact")


def _types(tokens: set[str]) -> str:
    def place(token: str) -> tuple[int, int, str]:
        return (
            next((i for i, kind in enumerate(_TYPE_ORDER) if token.startswith(kind)), 99),
            len(token),
            token,
        )

    return " ".join(sorted(tokens, key=place))


def table() -> str:
    rows = sorted((row.op, row.simd, row.dtype) for row in registry.compiled_rows() if is_everywhere(row))
    lines = [
        "| Operator | `neon`, `sve`, `avx2`, `avx512` | `generic` | Error bound |",
        "|---|---|---|---|",
    ]
    for op, group in itertools.groupby(rows, key=lambda row: row[0]):
        pairs = [(simd, dtype) for _, simd, dtype in group]
        vector, generic = (
            {dtype for simd, dtype in pairs if simd == target} for target in ("neon", "generic")
        )
        lines.append(f"| `{op}` | {_types(vector)} | {_types(generic)} | {_bound(op, vector | generic)} |")
    return "\n".join(lines) + "\n"


def current_manual() -> str:
    return MANUAL.read_text().partition(MARKER)[0] + MARKER + "\n" + table()


if __name__ == "__main__":
    MANUAL.write_text(current_manual())
