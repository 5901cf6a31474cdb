from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any, final

from typing_extensions import disjoint_base

from acl.core.dtypes import Array, DType
from acl.core.tensor_info import TensorInfo
from acl.runtime.plan import Plan

class Role(IntEnum):
    OPTION = 0
    TENSOR = 1
    TENSORS = 2
    OUT = 3

def as_array(value: object) -> Array: ...
def as_keyed(value: object) -> object: ...
def run_plan(plan: Plan, arrays: list[Array]) -> int: ...

@final
class Allocator:
    def __init__(self, info: TensorInfo) -> None: ...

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
    def __init__(
        self, name: str, positional_roles: bytes, keyword_roles: dict[str, Role], capacity: int
    ) -> None: ...
    def _cached_plans(self) -> list[Plan]: ...

class DirectCall:
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
