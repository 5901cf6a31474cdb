from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any, Self, final

from typing_extensions import disjoint_base

from acl.core.dtypes import Array, DType
from acl.core.tensor_info import TensorInfo
from acl.runtime.cache import PlanCache
from acl.runtime.plan import Plan

class Role(IntEnum):
    OPTION = 0
    TENSOR = 1
    TENSORS = 2
    OUT = 3

def as_array(value: object) -> Array: ...
def as_keyed(value: object, sizes: Iterator[int]) -> object: ...
def run_plan(plan: Plan, arrays: list[Array]) -> int: ...

@final
class Allocator:
    def __new__(cls, shape: tuple[int, ...], dtype: DType) -> Self: ...

@final
class Rerun:
    def __init__(
        self,
        plan: Plan,
        inputs: dict[str, Array],
        arguments: Iterable[str],
        results: Sequence[tuple[str, tuple[int, ...], DType]],
        cap: int,
    ) -> None: ...
    def in_order(self, values: tuple[Any, ...]) -> list[Array] | None: ...
    def by_name(self, feeds: object) -> dict[str, Array] | None: ...

@final
class Entry:
    def __init__(
        self,
        plan: Plan,
        results: Iterable[TensorInfo],
        conversions: Iterable[tuple[int, DType]],
        in_place: Iterable[int],
        wrap: Callable[[list[Array]], object] | None,
        cautions: Iterable[tuple[int, float, float, bytes]],
    ) -> None: ...

@disjoint_base
class CachedCall:
    _cache: PlanCache
    def __init__(
        self, name: str, positional_roles: bytes, keyword_roles: dict[str, Role], cache: PlanCache
    ) -> None: ...
    def _cached_plans(self) -> list[Plan]: ...

class DirectCall:
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
