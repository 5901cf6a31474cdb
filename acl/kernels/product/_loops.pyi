from collections.abc import Mapping
from typing import Any

from typing_extensions import disjoint_base

from acl.runtime._engine import Loop

BIAS_S32: int
BIAS_WHOLE: int
BIAS_REAL: int
STORE_BYTES: int
STORE_FP32: int
STORE_S32: int
SPARE_COLUMNS: int
COLUMN_BYTES: int
EXACT_TAPS: int
BLOCK_OUTPUTS: int

@disjoint_base
class GemmLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class GemvLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class DepthwiseLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class WinogradLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class AttentionLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class QuantizedGemmLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class QuantizedWinogradLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class QuantizedPackLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...

@disjoint_base
class QuantizedDepthwiseLoop(Loop):
    def _set_params(self, values: Mapping[str, Any]) -> None: ...
