"""`zig cc` in GCC's spelling, for tools/cross-compile. Usage: zig_cc.py TARGET ARGUMENT..."""

import os
import sys
from pathlib import Path

import ziglang

_FEATURES = {"armv8.2-a": "generic+v8_2a", "fp16": "fullfp16", "x86-64": "x86_64"}


def translated(argument: str) -> str:
    if not argument.startswith("-march="):
        return argument
    parts = argument.removeprefix("-march=").split("+")
    return "-mcpu=" + "+".join(_FEATURES.get(part, part) for part in parts)


if __name__ == "__main__":
    target, *arguments = sys.argv[1:]
    if "-arch" in arguments:  # The target says the same.
        at = arguments.index("-arch")
        del arguments[at : at + 2]
    if "-shared" in arguments:  # zig would build its runtime library anew for each CPU.
        arguments = [argument for argument in arguments if not argument.startswith("-march=")]
    zig = Path(ziglang.__file__).with_name("zig")
    os.execv(zig, [zig, "cc", "-target", target, *map(translated, arguments)])
