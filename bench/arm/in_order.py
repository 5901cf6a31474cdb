"""The Cortex-A53 and A55: llvm-mca beside published cycle counts, and a model that keeps to those.

The model issues up to two instructions a cycle, in order. docs/arm.md gives the sources of its rules.
"""

import re

from disassembly import Loop

_KINDS = {
    "load_q": r"(ld[rp]|ldur)\s+q|ld1\s+\{ v\d+\.(16b|8h|4s|2d)",
    "load_d": r"(ld[rp]|ldur)\s+[sd]\d",
    "insert": r"(mov|ins)\s+v\d+\.d\[",
    "load_x": r"ld|prf",
    "vector": r"\w+\s+v\d",
    "integer": "",
}
# Cycles until a result can be used. Those of `load_x` and `vector` are assumed.
_LATENCY = {"load_q": 4, "load_d": 3, "insert": 2, "load_x": 3, "vector": 3, "integer": 1}
_SHARED_PAIRS = {("vector", "load_x"), ("vector", "integer"), ("load_d", "insert"), ("insert", "load_d")}
_SHARED_PAIRS |= {("insert", "insert"), ("integer", "integer"), ("load_x", "integer"), ("integer", "load_x")}
# The first and second instructions that can share a cycle.
PAIRS = {
    "cortex-a53": _SHARED_PAIRS,
    "cortex-a55": _SHARED_PAIRS | {("vector", "load_d"), ("vector", "insert")},
}
_ITERATIONS = 12


def _beside_multiplies(*companions: str) -> list[str]:
    """Twelve independent multiplies, with a companion after each."""
    return [
        text
        for i in range(12)
        for text in (f"fmla v{i}.4s, v30.4s, v31.s[0]", companions[i % len(companions)].format(12 + i))
        if text
    ]


_LOAD_Q, _LOAD_D, _LOAD_X, _INSERT = "ldr q{}, [x0]", "ldr d{}, [x0]", "ldr x{}, [x0]", "ins v{}.d[1], x1"
# Each loop, with its published cycles on the A53 and on the A55.
PUBLISHED = {
    "12 fmla": (_beside_multiplies(""), 12, 12),
    "12 x (fmla, ldr q)": (_beside_multiplies(_LOAD_Q), 36, 36),
    "12 x (fmla, ldr d)": (_beside_multiplies(_LOAD_D), 24, 12),
    "12 x (fmla, ldr x)": (_beside_multiplies(_LOAD_X), 12, 12),
    "4 x (3 fmla, ldr d, ins)": (_beside_multiplies("", "", f"{_LOAD_D}\nins v29.d[1], x1"), 16, None),
    "12 x (fmla, ins)": (_beside_multiplies(_INSERT), None, 12),
}


def cycles(instructions: list[str], core: str) -> float:
    """For an iteration, with all data in L1."""
    ready: dict[str, int] = {}
    now, alone, ends = 0, "", []
    for _ in range(_ITERATIONS):
        for text in "\n".join(instructions).splitlines():
            kind = next(name for name, pattern in _KINDS.items() if re.match(pattern, text))
            found = re.findall(r"\b([vqdsxw])(\d+)\b", text)
            names = [("x" if letter in "xw" else "v") + number for letter, number in found]
            if kind in ("load_q", "load_d"):
                results = [name for name in names if name[0] == "v"]
            else:
                results = [] if re.match(r"prf|cmp|b\.|cb", text) else names[:1]
            sources = names if kind == "insert" else names[len(results) :]
            available = max((ready.get(name, 0) for name in sources), default=0)
            if (alone, kind) in PAIRS[core] and available <= now and len(results) < 2:
                alone = ""
            else:
                now, alone = max(now + 1, available), kind
            # The path from L1 is 64 bits wide.
            beats = 2 if kind == "load_q" else 1
            ready |= {name: now + i * beats + _LATENCY[kind] for i, name in enumerate(results)}
            if beats * len(results) > 1:
                now, alone = now + beats * len(results) - 1, ""
        ends.append(now)
    return (ends[-1] - ends[1]) / (_ITERATIONS - 2)


def share_of_peak(loop: Loop, core: str, work: str) -> float:
    """The peak is a multiply-add in every cycle."""
    return len(loop.matching(work)) / cycles(loop.instructions, core)
