from typing_extensions import disjoint_base

from acl.runtime._engine import Loop

REDUCE_COLUMNS: int
RANKING_ENTRY_BYTES: int
CHANNEL_TABLES: int
CHANNEL_SLACK: int
BOX_FIELDS: int

@disjoint_base
class ReduceLoop(Loop): ...

@disjoint_base
class AxisLoop(Loop): ...

@disjoint_base
class ChannelLoop(Loop): ...

@disjoint_base
class SuppressionLoop(Loop): ...
