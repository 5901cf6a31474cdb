from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar, final

from acl.core.sizes import Tape

_Template = TypeVar("_Template")

@final
class Recent:
    items: OrderedDict[Hashable, tuple[Any, int]]
    nbytes: int
    def __init__(self, most_items: int, most_bytes: int) -> None: ...
    def get(self, key: Hashable) -> Any: ...
    def put(self, key: Hashable, value: object, nbytes: int) -> list[Hashable]: ...

@final
class PlanCache:
    bound: Recent
    templates: Recent
    def __init__(self, bound: Recent, templates: Recent) -> None: ...
    def bind(self, family: Hashable, words: bytes) -> Any: ...
    def trace(
        self, family: Hashable, words: list[int], varying: Iterable[bool], lower: Callable[[Tape], _Template]
    ) -> _Template: ...
