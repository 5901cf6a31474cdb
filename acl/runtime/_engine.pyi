from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVarTuple, final

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from acl.core.window import Dimension

HAS_OPENMP: bool
MAX_THREADS: int
MAX_DIMS: int
PAGE: int
CONSTANTS: int
ARENA: int
FIRST_ARGUMENT: int

_Arguments = TypeVarTuple("_Arguments")

def now() -> int: ...
def in_this_float_mode(function: Callable[[*_Arguments], None]) -> Callable[[*_Arguments], None]: ...
def thread_limit() -> int: ...
def forget_thread_limit() -> None: ...

@final
class Fenced:
    def __init__(self, memory: NDArray[Any], base: int, holes: Sequence[int]) -> None: ...

@disjoint_base
class Loop:
    _names: tuple[Sequence[str], Sequence[str]]
    def _set_ukernels(self, addresses: Sequence[int]) -> None: ...
    def _set_sharing(self, sharing: Mapping[str, float]) -> None: ...
    def _workloads(self, machine: Mapping[str, float], threads: int) -> float: ...
    def _guard_scratch(self, scratch_bytes: int, holes: Sequence[int]) -> int: ...

@disjoint_base
class Team:
    _requested_threads: int
    def _threads(self) -> int: ...
    def _for_each(self, run_one: Callable[[int, int, int], object], count: int) -> None: ...

@disjoint_base
class Program:
    def __init__(
        self,
        steps: Sequence[tuple[Loop, Sequence[Dimension], Sequence[tuple[int, int]]]],
        arena_size: int,
        scratch_size: int,
        machine: Mapping[str, float],
        holes: Sequence[int] = (),
        split: Sequence[int] | None = None,
    ) -> None: ...
    def _splits(self, threads: int) -> NDArray[Any] | None: ...
    def _run(
        self, arrays: list[NDArray[Any]], team: Team, spans: list[NDArray[Any]] | None = None
    ) -> None: ...

def address_of(array: NDArray[Any]) -> int: ...
