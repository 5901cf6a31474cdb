from acl.runtime._engine import Loop

LONGEST_SIDE: int
MAX_LINKS: int
MAX_TENSORS: int
AT_ADDRESS: int
IN_PREVIOUS_BAND: int
IN_OWN_BAND: int

class PoolLoop(Loop): ...
class ScaleLoop(Loop): ...
class ChainLoop(Loop): ...
