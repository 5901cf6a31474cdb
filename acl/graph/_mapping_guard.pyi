from typing import Self

from typing_extensions import disjoint_base

@disjoint_base
class MappingGuard:
    def __new__(cls, address: int, length: int) -> Self: ...
    @property
    def tripped(self) -> bool: ...
