"""llvm-mca's model of the inner loops in the wheel."""

import json
import re
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import in_order
from disassembly import Function, Library, Loop
from emulator import output_of, run_guest, tool

_N1 = {"neon", "fp16", "dot"}
_V1 = _N1 | {"fhm", "i8mm", "bf16", "sve"}
# Each core's features, and the bytes in its SVE vector.
CORES = {"neoverse-n1": (_N1, 0), "neoverse-v1": (_V1, 32), "neoverse-v2": (_V1 | {"sve2"}, 16)}
LEAST_SHARE = 0.95
# The share that the rows for an in-order core must reach in in_order.py's model, by their variant's ending.
IN_ORDER_SHARES = {"a53": 0.72, "a55": 0.93}
MULTIPLY_ADD = r"(b?fml[as]\w*|fmad|mla|[su]mlal\w*|\w+dot|\w+mmla)\s+[vz]"
# The tiles for block-quantized weights: their target, and their integer multiplies.
BLOCK_SHARE, BLOCK_MULTIPLY = 0.85, r"(smull2?|smlal2?|sdot|smmla)\s"
# Their functions for prompts, with float16 and float32 scales, and the blocks for which each is modelled.
BLOCK_TILES = {"folded": (32, 128, 256), "widened": (32,)}
ARITHMETIC = rf"{MULTIPLY_ADD}|f(add|sub|mul|max|min)\s+[vz]"
# Only a tail fills a vector lane by lane.
LANE_INSERT = r"(mov|ld1)\s.*\.s( })?\["
STREAMS = ("floor", "sub", "exp")
# Each simulation runs about this many instructions.
_SIMULATED = 20_000

Row = dict[str, Any]


def simulate(instructions: list[str], core: str) -> tuple[float, float]:
    """Cycles for an iteration: as simulated, and if only the busiest pipelines limited it."""
    iterations = _SIMULATED // len(instructions)
    flags = "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={iterations}", "--json"
    # llvm-mca makes a store's update of its pointer wait for the data, and so chains the iterations.
    code = re.sub(r"(st[rp]\s.*\[(x\d+)\]), (#\w+)", r"\1\nadd \2, \2, \3", "\n".join(instructions))
    text = output_of(tool("llvm-mca-19", "llvm-19"), *flags, stdin=code)
    summary = json.loads(text)["CodeRegions"][0]["SummaryView"]
    return summary["TotalCycles"] / iterations, summary["BlockRThroughput"]


def share_of_peak(loop: Loop, core: str, work: str = MULTIPLY_ADD) -> float:
    """The peak is the rate at which the core could issue the instructions that match `work` alone."""
    return simulate(loop.matching(work), core)[1] / simulate(loop.instructions, core)[0]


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


def main_loop(loops: Iterable[Loop], work: str = MULTIPLY_ADD) -> Loop:
    """The one with the most work; of equals, the worst."""
    return max(loops, key=lambda loop: (len(loop.matching(work)), loop.spills, len(loop.instructions)))


def report_share(row: Row, loop: Loop, least: float | None = None, work: str = MULTIPLY_ADD) -> bool:
    """Whether it misses. A loop with a least share may not spill either."""
    shares = {core: share_of_peak(loop, core, work) for core in cores_for(row)}
    misses = least is not None and (loop.spills > 0 or min(shares.values()) < least)
    print_line(row, loop, {core: f"{share:.1%}" for core, share in shares.items()}, "MISS" * misses)
    return misses


def product_loop(row: Row, library: Library) -> Loop:
    """One file holds several rows, whose functions bear the name of their core, or of Winograd."""
    core = row["variant"][-3:] if row["core"] else ""
    loops = library.loops_under(row["address"])
    loops = [loop for loop in loops if loop.function.startswith("winograd") == (row["dtype"] == "qs16")]
    loops = [loop for loop in loops if "".join(re.findall(r"_(a5\d)", loop.function)) == core]
    loops = [loop for loop in loops if loop.matching(MULTIPLY_ADD) and not loop.matching(LANE_INSERT)]
    return main_loop([loop for loop in loops if loop.is_straight] or loops)


def report_product(row: Row, library: Library) -> bool:
    """Memory limits a gemv, which only has to keep its sums in registers."""
    return report_share(row, product_loop(row, library), LEAST_SHARE if "gemm" in row["op"] else 0)


def report_published() -> int:
    """Only the model that is built on these figures must give them."""
    misses = 0
    print(f"{'Cycles':<44}{'published':>10}{'llvm-mca':>10}{'rules':>10}")
    for name, (lines, *counts) in in_order.PUBLISHED.items():
        for core, count in zip(in_order.PAIRS, counts, strict=True):
            if count:
                modelled = in_order.cycles(lines, core)
                misses += modelled != count
                print(f"{name:<32}{core:<12}{count:>10}{simulate(lines, core)[0]:>10.0f}{modelled:>10.0f}")
    return misses


def report_in_order(row: Row, plain: Row, library: Library) -> bool:
    loops, ending = [product_loop(each, library) for each in (plain, row)], row["variant"][-3:]
    core = f"cortex-{ending}"
    shares = [in_order.share_of_peak(loop, core, MULTIPLY_ADD) for loop in loops]
    by_mca = [len(loop.matching(MULTIPLY_ADD)) / simulate(loop.instructions, core)[0] for loop in loops]
    misses = loops[1].spills > 0 or shares[1] < IN_ORDER_SHARES[ending]
    print(f"{row['name']:<32}" + "".join(f"{share:>13.0%}" for share in shares + by_mca), "MISS" * misses)
    return misses


def report_blocks(row: Row, functions: list[Function]) -> int:
    """One block of depth: its multiplies, and the float steps that scale its sums. Those share the same
    pipelines, so no tile can reach the target with short blocks. That is printed, and only a spill fails."""
    failures = 0
    for name, blocks in BLOCK_TILES.items():
        forms = [function for function in functions if re.fullmatch(rf"{name}_\d", function.name)]
        short = [loop for form in functions if form.name == f"short_{name}" for loop in form.inner_loops()]
        for block in blocks:
            nests = (loop for form in forms for loop in form.nests(block // 16))
            loop = main_loop(short if short and block == 32 else nests, BLOCK_MULTIPLY)
            report_share(row | {"name": f"{row['name']}/{block}"}, loop, BLOCK_SHARE, BLOCK_MULTIPLY)
            failures += loop.spills > 0
    return failures


def report_depthwise(row: Row, functions: list[Function]) -> None:
    """A whole block under a square kernel, from loading the bias to storing the outputs."""
    for function in functions:
        if shape := re.fullmatch(r"depthwise_([1-9])_\d(_by_8)?", function.name):
            report_share(row, main_loop(function.nests(trips=int(shape[1]))))


def report_stacked_depthwise(row: Row, functions: list[Function]) -> None:
    """Three outputs of eight channels under three rows of signed bytes, from the loads to the bytes."""
    for function in functions:
        if re.fullmatch(r"plain_3_\d", function.name):
            loops = [
                loop for loop in map(function.loop, function.spans()) if len(loop.matching("sdot")) == 18
            ]
            report_share(row, min(loops, key=lambda loop: len(loop.instructions)))


def report_transform(row: Row, functions: list[Function]) -> None:
    """One vector of channels of a tile. The 36 values of the larger one outnumber the registers."""
    for function in functions:
        if loops := [function.loop(span) for span in function.spans()]:
            report_share(row, main_loop(loops, ARITHMETIC), work=ARITHMETIC)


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
    rows = [row for row in json.loads(run_guest(wheel, "rows")) if row["simd"] in ("neon", "sve")]
    plain = {(row["op"], row["dtype"], *row["features"]): row for row in rows if not row["core"]}
    rows = [row for row in rows if re.search(pattern, row["name"])]
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
        library = Library(Path(archive.extract("acl/core/_native.abi3.so", folder)))
    misses = 0
    print_heading("Share of the multiply-add peak")
    for row in rows:
        if re.match("gem[mv]", row["op"]) and row["tile_rows"] and not row["core"]:
            misses += report_product(row, library)
    for row in rows:
        if row["op"] == "depthwise":
            report_depthwise(row, library.functions_under(row["address"]))
        if row["op"] == "stacked_depthwise":
            report_stacked_depthwise(row, library.functions_under(row["address"]))
    print()
    print_heading("Share of the integer peak")
    for row in rows:
        if row["op"] == "block_gemm":
            misses += report_blocks(row, library.functions_under(row["address"]))
    print()
    print_heading("Share of the arithmetic peak")
    for row in rows:
        if row["op"].startswith("winograd"):
            report_transform(row, library.functions_under(row["address"]))
    print()
    print_heading("Elements a cycle")
    for row in rows:
        if row["op"] in STREAMS and row["dtype"] == "fp32":
            report_stream(row, library.loops_under(row["address"]))
    print()
    misses += report_published()
    print()
    headings = "plain, rules", "own, rules", "plain, mca", "own, mca"
    print(f"{'Share of the peak, in order':<32}" + "".join(f"{heading:>13}" for heading in headings))
    for row in rows:
        if row["core"]:
            misses += report_in_order(row, plain[row["op"], row["dtype"], *row["features"]], library)
    print()
    return misses
