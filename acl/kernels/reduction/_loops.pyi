from collections.abc import Mapping
from typing import Any

from typing_extensions import disjoint_base

from acl.runtime._engine import Loop

FOLD_COLUMNS: int

@disjoint_base
class FoldLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class AxisLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class ChannelLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class SuppressionLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...
