from collections.abc import Mapping
from typing import Any

from typing_extensions import disjoint_base

from acl.runtime._engine import Loop

@disjoint_base
class ElementwiseLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class QuantizedMapLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...
