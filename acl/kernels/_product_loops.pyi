from collections.abc import Mapping
from typing import Any

from typing_extensions import disjoint_base

from acl.runtime._engine import Loop

@disjoint_base
class GemvLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class WinogradLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

MAX_LINKS: int
MAX_TENSORS: int

@disjoint_base
class ChainLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...
