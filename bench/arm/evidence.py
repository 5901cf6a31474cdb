"""Modelled figures for the Arm kernels, without Arm hardware. None of them is a measured time.

The exit status is 1 if a figure misses its target.
"""

import argparse
import importlib
import sys
from pathlib import Path

from emulator import TOOLS, output_of

PARTS = ("pipelines", "instructions")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that picks lines")
    parser.add_argument("--wheel", type=Path, help="an aarch64 wheel; by default one is built")
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    wheel = options.wheel or TOOLS.parent / output_of(TOOLS / "build-wheel", "aarch64").split()[-1]
    parts = [options.only] if options.only else PARTS
    misses = sum(importlib.import_module(part).report(wheel.resolve(), options.pattern) for part in parts)
    print(f"{misses} missed")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
