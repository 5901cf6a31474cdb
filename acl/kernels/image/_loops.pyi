from acl.runtime._engine import Loop

LONGEST_SIDE: int
PICK_FLOOR: int
PICK_CEILING: int
TRIANGLE: int
CUBIC: int
COVER: int
TAP_INDICES: int
TAP_WEIGHTS: int
TAP_IS_OUTSIDE: int
SEGMENT: int
GROUP_OVERRUN: int
HEADER_BYTES: int
OUTPUT_BYTES: int
SCALE_ARITHMETIC: dict[str, int]
MAX_LINKS: int
MAX_TENSORS: int
AT_ADDRESS: int
IN_PREVIOUS_BAND: int
IN_OWN_BAND: int
POOLED_AXES: int
SAMPLE_BLOCK: int
SAMPLED_AXES: int
SAMPLE_TAPS: dict[str, int]
BORDERS: dict[str, int]
BOX_PLACEMENTS: dict[str, int]
NARROW_PIXEL: int
BIN_BYTES: int
BIN_TAP_BYTES: int

def rows_in_ring(tables: int) -> int: ...

class PoolLoop(Loop): ...
class ScaleLoop(Loop): ...
class TapsLoop(Loop): ...
class ScaleTablesLoop(Loop): ...
class ChainLoop(Loop): ...
class ArgmaxPoolLoop(Loop): ...
class SampleLoop(Loop): ...
class RegionsLoop(Loop): ...

TAP_PAIR_BYTES: int
COLOR_BITS: int
PACKINGS: dict[str, int]
WARP_COLUMNS: int
WARP_ROWS: int

class ColorLoop(Loop): ...
class WarpLoop(Loop): ...
class WarpMatrixLoop(Loop): ...
