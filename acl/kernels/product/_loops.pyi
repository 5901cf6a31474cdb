from acl.runtime._engine import Loop

WINOGRAD_1D_OUTPUTS: int
WINOGRAD_1D_GROUPS: int
WINOGRAD_1D_BLOCK: int
WINOGRAD_NEAR: float
WINOGRAD_FAR: float
ATTENTION_MASKS: int
PHASES: dict[str, int]
PART_STATISTICS: int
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
STACKED_ROWS: int
STACKED_CHANNELS: int
EXACT_TAPS: int
BLOCK_OUTPUTS: int
SHORTEST_BLOCK: int
LONGEST_BLOCK: int
TERM_BYTES: int
GATE_ACTIVATIONS: dict[str, int]
PLANE_KEPT: int
PLANES: int
RECURRENCE_TILES: int
RECURRENCE_BLOCKS: int

class GemmLoop(Loop): ...
class GemvLoop(Loop): ...
class DepthwiseLoop(Loop): ...
class PlanarConvLoop(Loop): ...
class WinogradLoop(Loop): ...
class Winograd1dLoop(Loop): ...
class AttentionLoop(Loop): ...
class QuantizedGemmLoop(Loop): ...
class QuantizedWinogradLoop(Loop): ...
class QuantizedPackLoop(Loop): ...
class QuantizedDepthwiseLoop(Loop): ...
class BlockGemmLoop(Loop): ...
class BlockPackLoop(Loop): ...
class BlockGatherLoop(Loop): ...
class RecurrenceLoop(Loop): ...
