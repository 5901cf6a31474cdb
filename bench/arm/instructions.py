"""Instructions executed by one warm call on an emulated Neoverse N1, beside those of three peers."""

import pickle
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from cases import Layer, cases
from emulator import HERE, TOOLS, output_of, run_guest, tool
from model_files import as_onnx, as_tflite

# What each library is given.
MODELS = {"acl": as_tflite, "compute_library": list, "litert": as_tflite, "onnxruntime": as_onnx}
# The mean difference between results, as a share of their mean size. Each library rounds int8 in its own way.
TOLERANCES = {"float32": 1e-4, "int8": 0.15}


def build_plugin(folder: str) -> Path:
    qemu = re.search(r"version (\d+)", output_of(tool("qemu-aarch64", "qemu-user"), "--version"))
    plugin, version = Path(folder, "count.so"), 1 if int(qemu[1]) < 9 else 2
    flags = "-O2", "-shared", "-fPIC", f"-DPLUGIN_VERSION={version}"
    output_of(tool("gcc", "gcc"), *flags, HERE / "count_instructions.c", "-o", plugin)
    return plugin


def build_shim(folder: str) -> Path:
    root = output_of(TOOLS / "fetch-compute-library").strip()
    shim, libraries = Path(folder, "shim.so"), f"{root}/usr/lib/aarch64-linux-gnu"
    flags = "-shared", "-fPIC", f"-I{root}/usr/include/aarch64-linux-gnu", f"-L{libraries}"
    links = "-larm_compute", "-larm_compute_core", f"-Wl,--disable-new-dtags,-rpath,{libraries}"
    compiler = tool("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
    output_of(compiler, *flags, HERE / "compute_library.cpp", "-o", shim, *links)
    return shim


def count(
    wheel: Path | None, library: str, networks: list[list[Layer]]
) -> tuple[list[int], list[np.ndarray]]:
    """The instructions and the result of each network."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "jobs.pickle")
        file.write_bytes(pickle.dumps([(MODELS[library](net), net[0]["values"]) for net in networks]))
        variables = {"QEMU_PLUGIN": str(build_plugin(folder)), "ORT_DISABLE_TELEMETRY": "1"}
        if library == "compute_library":
            variables["COMPUTE_LIBRARY_SHIM"] = str(build_shim(folder))
        text = run_guest(wheel, "run", library, file, **variables)
        counts = re.findall(r"^instructions (\d+)", text, re.MULTILINE)[1::2]
        return [*map(int, counts)], pickle.loads(file.read_bytes())


def differs(ours: np.ndarray, theirs: np.ndarray) -> bool:
    difference = np.abs(np.float32(ours) - theirs).mean()
    return not difference <= TOLERANCES[ours.dtype.name] * np.abs(np.float32(ours)).mean()


def report(wheel: Path, pattern: str) -> int:
    """Print the table, and return the number of misses."""
    chosen = {name: build() for name, build in cases() if re.search(pattern, name)}
    if not chosen:
        return 0
    output_of(TOOLS / "make-sysroot", "onnxruntime", "ai-edge-litert", "tflite")
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda library: count(wheel, library, [*chosen.values()]), MODELS)
        counts, results = zip(*runs, strict=True)
    print(f"{'Instructions on Neoverse N1':<36}", *(f"{library:>15}" for library in MODELS), " ratio")
    misses = 0
    for name, (ours, *theirs), (result, *others) in zip(
        chosen, zip(*counts, strict=True), zip(*results, strict=True), strict=True
    ):
        pairs = zip([*MODELS][1:], others, strict=True)
        unlike = [library for library, other in pairs if differs(result, other)]
        # A result that only one peer disputes is taken to be that peer's fault.
        is_miss = ours > min(theirs) or len(unlike) > 1
        cells = *(f"{number:>15,}" for number in (ours, *theirs)), f"{ours / min(theirs):6.2f}"
        print(f"{name:<36}", *cells, "MISS" * is_miss, *(f"({library} differs)" for library in unlike))
        misses += is_miss
    return misses
