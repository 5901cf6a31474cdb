"""Fails unless a wheel is small, portable, complete with OpenMP, and free of sources."""

import re
import sys
import zipfile
from pathlib import Path

wheel = Path(sys.argv[1])
archive = zipfile.ZipFile(wheel)
names = archive.namelist()
glibc = re.search(r"-cp311-abi3-.*manylinux_2_(\d+)_", wheel.name)
requirements = {
    "be cp311-abi3 for glibc 2.28 or older": glibc and int(glibc[1]) <= 28,
    "be under 5 MB": wheel.stat().st_size < 5_000_000,
    "include OpenMP": any("libgomp" in name for name in names),
    "name no folder of this machine": not any(
        str(Path.cwd()).encode() in archive.read(name) for name in names if name.endswith(".so")
    ),
    "hold no sources": not any(name.endswith((".c", ".h", ".pyx")) for name in names),
}
if unmet := [requirement for requirement, is_met in requirements.items() if not is_met]:
    sys.exit(f"{wheel.name} must {', and '.join(unmet)}")
