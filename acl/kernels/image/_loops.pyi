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

def rows_in_ring(tables: int) -> int: ...

class PoolLoop(Loop): ...
class ScaleLoop(Loop): ...
class TapsLoop(Loop): ...
class ScaleTablesLoop(Loop): ...
class ChainLoop(Loop): ...
