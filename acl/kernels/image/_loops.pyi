from collections.abc import Mapping
from typing import Any

from typing_extensions import disjoint_base

from acl.runtime._engine import Loop

MAX_LINKS: int
MAX_TENSORS: int

@disjoint_base
class PoolLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class ScaleLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class ChainLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...
