"""llvm-mca's model of the inner loops in the wheel."""

import itertools
import json
import re
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from disassembly import Library, Loop
from emulator import output_of, run_guest, tool

_N1 = {"neon", "fp16", "dot"}
_V1 = _N1 | {"fhm", "i8mm", "bf16", "sve"}
# Each core's features, and the bytes in its SVE vector.
CORES = {"neoverse-n1": (_N1, 0), "neoverse-v1": (_V1, 32), "neoverse-v2": (_V1 | {"sve2"}, 16)}
LEAST_SHARE = 0.95
MULTIPLY_ADD = r"(b?fml[as]\w*|fmad|mla|[su]mlal\w*|\w+dot|\w+mmla)\s+[vz]"
STREAMS = ("floor", "sub", "exp")
_ITERATIONS = 300

Row = dict[str, Any]


def simulate(instructions: list[str], core: str) -> tuple[float, float]:
    """Cycles for an iteration: as simulated, and if only the busiest pipelines limited it."""
    flags = "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={_ITERATIONS}", "--json"
    text = output_of(tool("llvm-mca-19", "llvm-19"), *flags, stdin="\n".join(instructions))
    summary = json.loads(text)["CodeRegions"][0]["SummaryView"]
    return summary["TotalCycles"] / _ITERATIONS, summary["BlockRThroughput"]


def share_of_peak(loop: Loop, core: str) -> float:
    """The peak is the rate at which the core could issue the loop's multiply-adds alone."""
    return simulate(loop.matching(MULTIPLY_ADD), core)[1] / simulate(loop.instructions, core)[0]


def vectors_stored(loop: Loop) -> int:
    stores = loop.matching(r"st\w+\s+(q|\{ [vz])(?!.*\[sp)")
    return sum(len(re.findall(r"\b[qvz]\d", store)) for store in stores)


def cores_for(row: Row) -> list[str]:
    return [core for core, (features, _) in CORES.items() if set(row["features"]) <= features]


def print_line(row: Row, loop: Loop, figures: dict[str, str], verdict: str = "") -> None:
    cells = "".join(f"{figures.get(core, '-'):>13}" for core in CORES)
    print(f"{row['name']:<32}{len(loop.instructions):>7}{loop.spills:>7}{cells}  {loop.function} {verdict}")


def print_heading(title: str) -> None:
    print(f"{title:<32}{'length':>7}{'spills':>7}" + "".join(f"{core:>13}" for core in CORES))


def report_multiplier(row: Row, loops: list[Loop], has_target: bool) -> bool:
    """Whether it misses. A tile's main loop has the most multiply-adds; of equals, the longest is taken."""
    loops = [loop for loop in loops if loop.is_straight] or loops
    loop = max(
        loops, key=lambda loop: (len(loop.matching(MULTIPLY_ADD)), loop.spills, len(loop.instructions))
    )
    shares = {core: share_of_peak(loop, core) for core in cores_for(row)}
    misses = has_target and (loop.spills > 0 or min(shares.values()) < LEAST_SHARE)
    print_line(row, loop, {core: f"{share:.1%}" for core, share in shares.items()}, "MISS" * misses)
    return misses


def report_stream(row: Row, loops: list[Loop]) -> None:
    """A branch out of the loop, as to exp's rare cases, is modelled as not taken."""
    loop = max(loops, key=lambda loop: (vectors_stored(loop), len(loop.matching("ld"))))
    figures = {}
    for core in cores_for(row):
        elements = vectors_stored(loop) * (CORES[core][1] if row["simd"] == "sve" else 16) / 4
        figures[core] = f"{elements / simulate(loop.instructions, core)[0]:.2f}"
    print_line(row, loop, figures)


def report(wheel: Path, pattern: str) -> int:
    """Print the tables, and return the number of misses."""
    rows = [row for row in json.loads(run_guest(wheel, "rows")) if row["simd"] != "generic"]
    rows = [row for row in rows if re.search(pattern, row["name"])]
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
        library = Library(Path(archive.extract("acl/core/_native.abi3.so", folder)))
    misses = 0
    print_heading("Share of the multiply-add peak")
    for row in rows:
        if "gemm" in row["op"] and row["tile_rows"]:
            misses += report_multiplier(row, library.loops_under(row["address"]), has_target=True)
    for row in rows:
        if row["op"] == "depthwise" and row["dtype"] == "fp32":
            loops = [loop for loop in library.loops_under(row["address"]) if loop.matching(MULTIPLY_ADD)]
            for _, of_one_shape in itertools.groupby(loops, lambda loop: loop.function):
                report_multiplier(row, list(of_one_shape), has_target=False)
    print()
    print_heading("Elements a cycle")
    for row in rows:
        if row["op"] in STREAMS and row["dtype"] == "fp32":
            report_stream(row, library.loops_under(row["address"]))
    print()
    return misses
