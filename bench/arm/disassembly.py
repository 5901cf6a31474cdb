"""Finds the inner loops of a micro-kernel in a compiled library."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from emulator import output_of, tool

_BRANCH = re.compile(r"(b|bl|b\.\w+|cbn?z|tbn?z)\s.*?0x([0-9a-f]+)")
_TRANSFER = re.compile(r"(br|blr|bl|b)\s|ret")


class Loop(NamedTuple):
    function: str
    instructions: list[str]

    def matching(self, pattern: str) -> list[str]:
        return [text for text in self.instructions if re.match(pattern, text)]

    @property
    def is_straight(self) -> bool:
        return not any(re.match(r"b\.|cbn?z|tbn?z", text) for text in self.instructions[:-1])

    @property
    def spills(self) -> int:
        """Loads and stores on the stack."""
        return len(self.matching(r".*\[sp\b"))


class Function(NamedTuple):
    name: str
    unit: int  # Which object file it came from.
    code: dict[int, str]

    def branches(self) -> Iterator[tuple[int, int]]:
        for address, text in self.code.items():
            if branch := _BRANCH.match(text):
                yield address, int(branch[2], 16)

    def spans(self) -> Iterator[range]:
        """The stretches that end by branching to their start, and that hold no call or jump."""
        for end, start in self.branches():
            body = range(start, end, 4)
            if start in self.code and body and not any(_TRANSFER.match(self.code[at]) for at in body):
                yield range(start, end + 4, 4)

    def loop(self, addresses: Iterable[int]) -> Loop:
        return Loop(self.name, [re.sub(r"0x\w+ <.*", ".", self.code[at]) for at in addresses])

    def inner_loops(self) -> Iterator[Loop]:
        """The loops that other branches only leave."""
        for span in self.spans():
            if not any(at in span[:-1] and target in span for at, target in self.branches()):
                yield self.loop(span)

    def nests(self, trips: int) -> Iterator[Loop]:
        """One pass of each loop that holds one other, which runs `trips` times. No branch skips anything."""
        spans = list(self.spans())
        for outer in spans:
            match [span for span in spans if span != outer and span[-1] in outer]:
                case [inner] if inner[0] in outer:
                    before, after = range(outer.start, inner.start, 4), range(inner.stop, outer.stop, 4)
                    yield self.loop([*before, *list(inner) * trips, *after])


class Library:
    def __init__(self, path: Path) -> None:
        objdump = tool("llvm-objdump-19", "llvm-19")
        listing = output_of(objdump, "-d", "--no-show-raw-insn", "--mattr=+all", path)
        lines = re.findall(r"^ +([0-9a-f]+):\s+(.*?)\s*(?://.*)?$", listing, re.MULTILINE)
        code = {int(address, 16): text for address, text in lines}
        self.functions: dict[int, Function] = {}
        unit = 0
        # Each object's local symbols follow an entry for its file.
        for fields in map(str.split, output_of(objdump, "-t", path).splitlines()):
            unit += "df" in fields
            if "F" in fields and ".text" in fields:
                start, size = int(fields[0], 16), int(fields[4], 16)
                body = {address: code[address] for address in range(start, start + size, 4)}
                self.functions[start] = Function(fields[-1], unit, body)

    def functions_under(self, address: int) -> list[Function]:
        """A function and all that it calls. An indirect call may reach any function of its file."""
        reached = [address]
        for function in map(self.functions.get, reached):
            targets = {target for _, target in function.branches()}
            if any(re.match(r"bl?r\b", text) for text in function.code.values()):
                targets |= {start for start, other in self.functions.items() if other.unit == function.unit}
            reached += sorted(targets & self.functions.keys() - set(reached))
        return [self.functions[start] for start in reached]

    def loops_under(self, address: int) -> list[Loop]:
        return [loop for function in self.functions_under(address) for loop in function.inner_loops()]
