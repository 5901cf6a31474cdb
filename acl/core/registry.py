"""The registry of micro-kernels, and the choice among them."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from contextvars import ContextVar

from acl.core import _native
from acl.core.cpu import ARM_PARTS, CPUInfo, cpu_info
from acl.core.instruction_sets import INSTRUCTION_SETS
from acl.core.records import Record

_SETS = {isa.name: isa for isa in INSTRUCTION_SETS}

# Holds an instruction set, or "" for any. Tests may put a whole selector here, to prefer that row.
_ISA_FROM_ENVIRONMENT = os.environ.get("ACL_ISA", "")
current_isa: ContextVar[str] = ContextVar("acl_isa", default=_ISA_FROM_ENVIRONMENT)


class Row(Record):
    simd: str
    dtype: str
    layout: str
    op: str
    variant: str
    features: frozenset[str]
    cost: float  # Cycles for 8 elements.
    tile_rows: int
    tile_vectors: int
    depth_step: int  # These three are as acl_ukernel describes them.
    left_size: int
    pairs_rows: bool
    core: int  # The part number of the core for which it is scheduled, or 0.
    address: int
    compiled_for: str  # `simd`, unless the row is borrowed from a narrower instruction set.

    @property
    def name(self) -> str:
        return "_".join(filter(None, self[:5]))

    @property
    def vector_bytes(self) -> int:
        return _vector_bytes(self.compiled_for, cpu_info())

    @property
    def is_streaming(self) -> bool:
        return _SETS[self.simd].is_streaming

    def is_short_run(self, floats: int) -> bool:
        """Whether runs this long are worth transposing. Measured with AVX2 and AVX-512."""
        return 1 < floats < min(16, self.vector_bytes // 2)


def _vector_bytes(name: str, cpu: CPUInfo) -> int:
    isa = _SETS[name]
    return max(isa.vector_bytes, cpu.sve_bits // 8 if isa.is_scalable else 0)


def preference(cpu: CPUInfo) -> list[str]:
    return sorted(_SETS, key=lambda name: -_vector_bytes(name, cpu))


def _misfit(row: Row, cpu: CPUInfo) -> int:
    """A core's own rows come first if all cores are such. On a mixed board, each part swaps them in."""
    return 0 if not row.core else -1 if set(cpu.cores) == {ARM_PARTS[row.core]} else 1


def _borrowed_by(name: str, rows: list[Row]) -> list[Row]:
    own = {(row.op, row.dtype, row.variant) for row in rows if row.simd == name}
    return [
        row._replace(simd=name, features=row.features.union(_SETS[name].features.lower().split()))
        for row in rows
        if row.simd == _SETS[name].borrows_from and (row.op, row.dtype, row.variant) not in own
    ]


@functools.cache
def compiled_rows(op: str = "") -> tuple[Row, ...]:
    """The rows in this build, of one op or of all, best first, whether or not this CPU can run them."""
    cpu = cpu_info()
    order = preference(cpu)
    rows = [Row(*fields, compiled_for=fields[0]) for fields in _native.rows(op.encode())]
    rows += [row for name in order for row in _borrowed_by(name, rows)]
    return tuple(sorted(rows, key=lambda row: (order.index(row.simd), -len(row.features), _misfit(row, cpu))))


@functools.cache
def runnable_rows(op: str = "") -> tuple[Row, ...]:
    return tuple(row for row in compiled_rows(op) if row.features <= cpu_info().features)


@functools.cache
def _candidates(op: str, dtype: str) -> list[Row]:
    """Listing every row would take a few milliseconds of the first call."""
    return [row for row in runnable_rows(op) if (row.op, row.dtype) == (op, dtype)]


@functools.cache
def _nameable_sets() -> tuple[str, ...]:
    return tuple(dict.fromkeys(row.simd for row in runnable_rows() if row.simd != "generic"))


@functools.cache
def instruction_sets() -> tuple[str, ...]:
    """Those that can compute everything."""
    return tuple(name for name in _nameable_sets() if not _SETS[name].is_streaming)


def _check_isa(isa: str, origin: str) -> None:
    if isa not in _nameable_sets():
        choices = ", ".join(map(repr, _nameable_sets()))
        raise ValueError(f"{origin}: this CPU cannot run the instruction set {isa!r}; it has {choices}")


def exists(op: str, dtype: str) -> bool:
    return bool(_candidates(op, dtype))


def allowed(op: str, dtype: str) -> list[Row]:
    """The rows that the CPU and the current instruction set allow, best first."""
    rows = _candidates(op, dtype)
    if preferred := current_isa.get():
        isa = preferred.partition("_")[0]
        if preferred.startswith("generic_"):
            isa = instruction_sets()[-1]
        _check_isa(isa, "ACL_ISA")
        if isa in instruction_sets():  # A streaming one leaves the other work to the best set.
            rows = [row for row in rows if row.simd in (isa, "generic")]
        if isa != preferred:
            rows = sorted(rows, key=lambda row: row.name != preferred)
    return rows


def select(op: str, dtype: str, ukernel: str | None = None) -> Row:
    """The named row, or else the first allowed one that suits work of any size."""
    if ukernel is not None:
        return _named(ukernel, _candidates(op, dtype), f"{op} on {dtype}")
    for row in allowed(op, dtype):
        if not row.is_streaming:
            return row
    raise TypeError(f"this CPU has no micro-kernel for {op} on {dtype}")


def _named(ukernel: str, rows: list[Row], request: str) -> Row:
    for row in rows:
        if row.name == ukernel:
            return row
    known = {row.name: row for row in compiled_rows()}
    if ukernel not in known:
        reason = f"is not in this {cpu_info().architecture} build"
    elif missing := known[ukernel].features - cpu_info().features:
        reason = f"needs {', '.join(sorted(missing))}, which this CPU lacks"
    else:
        reason = f"does not compute {request}"
    raise ValueError(f"micro-kernel {ukernel!r} {reason}; choose from {[row.name for row in rows]}")


@contextlib.contextmanager
def restricted_to(isa: str) -> Iterator[None]:
    token = current_isa.set(isa)
    try:
        yield
    finally:
        current_isa.reset(token)


def use_isa(isa: str) -> contextlib.AbstractContextManager[None]:
    """Within a `with` block, select only micro-kernels of this instruction set, or generic ones.

    Examples:
        >>> with acl.use_isa("neon"):
        ...     acl.kernels.CpuFloorKernel.configure(acl.TensorInfo((8,), np.float32)).name
        'CpuFloorKernel/neon_fp32_floor'
    """
    _check_isa(isa, "use_isa")
    return restricted_to(isa)
