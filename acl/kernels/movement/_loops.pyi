from collections.abc import Mapping
from typing import Any

from typing_extensions import disjoint_base

from acl.runtime._engine import Loop

@disjoint_base
class CopyLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class PadLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class Im2ColLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class IndexLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class SequenceLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...
