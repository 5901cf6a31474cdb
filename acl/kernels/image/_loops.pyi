from typing_extensions import disjoint_base

from acl.runtime._engine import Loop

LONGEST_SIDE: int
MAX_LINKS: int
MAX_TENSORS: int
AT_ADDRESS: int
IN_PREVIOUS_BAND: int
IN_OWN_BAND: int

@disjoint_base
class PoolLoop(Loop): ...

@disjoint_base
class ScaleLoop(Loop): ...

@disjoint_base
class ChainLoop(Loop): ...
