from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Self, TypeVarTuple, final

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from acl.core.dtypes import DType
from acl.core.sizes import Binding
from acl.core.window import Window

HAS_OPENMP: bool
MAX_THREADS: int
MAX_DIMS: int
PAGE: int
CONSTANTS: int
ARENA: int
OWN: int
FIELD_TYPES: dict[DType, int]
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
    def _set_up(
        self,
        params: Mapping[str, Any],
        ukernels: list[int],
        sharing: Mapping[str, float],
        window: Window,
        flushes: bool,
    ) -> None: ...
    def _open_sizes(self) -> list[int]: ...
    def _native_bytes(self) -> bytes: ...
    def _over(self, window: Window) -> Loop: ...
    def _bind_from(self, origin: Loop, binding: Binding) -> bool: ...
    def _workloads(self, machine: Mapping[str, float], threads: int) -> float: ...
    def _guard_scratch(self, scratch_bytes: int, holes: Sequence[int]) -> int: ...

@disjoint_base
class Team:
    _requested_threads: int
    def _threads(self) -> int: ...
    def _for_each(self, run_one: Callable[[int, int, int], object], count: int) -> None: ...

stop_request: ContextVar[NDArray[Any] | None]

class Stopped(Exception): ...

def check_stop_request() -> None: ...

@disjoint_base
class Program:
    step_count: int
    _own_address: int
    _template: Self
    _binding: Binding | None
    _holes: Sequence[int]
    def __init__(
        self,
        steps: Sequence[tuple[Loop, Sequence[tuple[int, int, int]]]],
        arena_bytes: int,
        scratch_bytes: int,
        machine: Mapping[str, float],
        holes: Sequence[int] = (),
        repetitions: Sequence[tuple[int, int, int, tuple[int, int, int] | None]] = (),
        own_bytes: int = 0,
        literals: Sequence[tuple[int, DType, float]] = (),
        set_up: Program | None = None,
        split: Sequence[int] | None = None,
    ) -> None: ...
    @property
    def arena_bytes(self) -> int: ...
    @property
    def scratch_bytes(self) -> int: ...
    def _bound(self, binding: Binding) -> Self | None: ...
    def _open_sizes(self) -> list[int]: ...
    def _native_size(self) -> int: ...
    def _splits(self, threads: int) -> NDArray[Any] | None: ...
    def _run(
        self, arrays: list[NDArray[Any]], team: Team, spans: list[NDArray[Any]] | None = None
    ) -> None: ...

def address_of(array: NDArray[Any]) -> int: ...
