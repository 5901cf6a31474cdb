from typing_extensions import disjoint_base

from acl.runtime._engine import Loop

WINOGRAD_NEAR: float
WINOGRAD_FAR: float
ATTENTION_MASKS: int
MASK_NONE: int
MASK_BOOL: int
MASK_ADDED: int
MASK_FILLING: int
GUARDS: dict[str, int]
BIAS_S32: int
BIAS_WHOLE: int
BIAS_REAL: int
STORE_BYTES: int
STORE_FP32: int
STORE_S32: int
SPARE_COLUMNS: int
COLUMN_BYTES: int
POSITIONS: int
EXACT_TAPS: int
BLOCK_OUTPUTS: int

@disjoint_base
class GemmLoop(Loop): ...

@disjoint_base
class GemvLoop(Loop): ...

@disjoint_base
class DepthwiseLoop(Loop): ...

@disjoint_base
class WinogradLoop(Loop): ...

@disjoint_base
class AttentionLoop(Loop): ...

@disjoint_base
class QuantizedGemmLoop(Loop): ...

@disjoint_base
class QuantizedWinogradLoop(Loop): ...

@disjoint_base
class QuantizedPackLoop(Loop): ...

@disjoint_base
class QuantizedDepthwiseLoop(Loop): ...
